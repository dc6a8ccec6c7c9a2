//! Short-lived kernel threads: starting them with signals blocked, and waiting until they are gone.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Acquire;
use std::{io, mem, ptr};

pub(super) type Routine = extern "C" fn(*mut c_void) -> *mut c_void;

/// Starts a pthread whose descriptor and thread-locals are at the top of `stack`.
///
/// # Safety
/// The memory is the thread's until it has ended, and `argument` is what `routine` expects.
pub(super) unsafe fn start(
    stack: Range<usize>,
    detach_state: c_int,
    routine: Routine,
    argument: *mut c_void,
) -> io::Result<libc::pthread_t> {
    // SAFETY: the attributes are initialised before use. The rest is the caller's promise.
    unsafe {
        let (mut attributes, mut thread) = mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setdetachstate(&mut attributes, detach_state);
        let floor = ptr::with_exposed_provenance_mut(stack.start);
        let mut error = libc::pthread_attr_setstack(&mut attributes, floor, stack.len());
        if error == 0 {
            error = libc::pthread_create(&mut thread, &attributes, routine, argument);
        }
        libc::pthread_attr_destroy(&mut attributes);
        if error == 0 { Ok(thread) } else { Err(no_thread(error)) }
    }
}

pub(super) fn no_thread(error: c_int) -> io::Error {
    let error = io::Error::from_raw_os_error(error);
    let advice = "check `ulimit -u`, the cgroup's pids.max, kernel.threads-max and free memory";
    io::Error::new(
        error.kind(),
        format!("a fiber needs a thread for a moment, and none could be started: {error}; {advice}"),
    )
}

/// Runs `body` with signals blocked. Threads that it starts inherit that, so the kernel gives them no signal that was
/// meant for the process. glibc leaves its own signals open.
pub(super) fn with_signals_blocked<T>(body: impl FnOnce() -> T) -> T {
    struct Restore(libc::sigset_t);

    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: the set is valid.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
        }
    }

    // SAFETY: all zeroes is a valid set, and both are ours to write.
    let _restore = unsafe {
        let (mut all, mut previous) = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut previous);
        Restore(previous)
    };
    body()
}

/// The calling kernel thread's blocked signals.
pub(super) fn signal_mask() -> u64 {
    let mut mask = 0u64;
    // SAFETY: the call only writes `mask`.
    unsafe {
        libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_BLOCK, ptr::null::<u64>(), &raw mut mask, 8usize)
    };
    mask
}

#[inline(never)]
pub(super) fn set_signal_mask(mask: u64) {
    // SAFETY: the call only reads `mask`.
    unsafe {
        libc::syscall(
            libc::SYS_rt_sigprocmask,
            libc::SIG_SETMASK,
            &raw const mask,
            ptr::null::<u64>(),
            8usize,
        )
    };
}

/// A word that the kernel clears once a thread has left its stack for good.
pub(super) struct Running(AtomicU32);

impl Running {
    pub(super) fn new() -> Self {
        Self(AtomicU32::new(1))
    }

    pub(super) fn as_ptr(&self) -> *mut u32 {
        self.0.as_ptr()
    }

    pub(super) fn wait(&self) {
        while self.0.load(Acquire) != 0 {
            // SAFETY: the word is valid. The kernel's wake-up is not a private one, so neither is the wait.
            unsafe {
                libc::syscall(
                    libc::SYS_futex,
                    self.as_ptr(),
                    libc::FUTEX_WAIT,
                    1,
                    ptr::null::<libc::timespec>(),
                )
            };
        }
    }
}

/// Starts a thread for each item in turn, and waits until all are gone. Returns how many were started, and the error
/// that stopped the rest.
pub(super) fn run_batch<T>(
    items: &[T],
    start: impl Fn(&T) -> io::Result<()>,
    running: impl Fn(&T) -> &Running,
) -> (usize, Option<io::Error>) {
    let mut started = 0;
    loop {
        let before = started;
        let outcome = with_signals_blocked(|| {
            items[before..].iter().try_for_each(|item| start(item).map(|()| started += 1))
        });
        // The last is likely to end last, so this sleeps about once.
        items[before..started].iter().rev().for_each(|item| running(item).wait());
        // Our own threads may have been what filled the limit, so any progress earns another round.
        if outcome.is_ok() || started == before {
            return (started, outcome.err());
        }
    }
}
