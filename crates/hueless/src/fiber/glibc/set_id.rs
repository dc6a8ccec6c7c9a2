//! Keeps `setuid` and its kin working.
//!
//! Linux keeps credentials for each kernel thread. So glibc marks every descriptor, sends signal 33 to the id in each,
//! and waits for an answer to every signal that the kernel accepted. It repeats that until none is accepted. The
//! handler clears the mark of the current descriptor.
//!
//! 1. The kernel refuses a made-up id, so a fiber is skipped.
//! 2. The signal for a carrier may arrive under a fiber's identity. The handler must still clear the carrier's mark.
//! 3. A thread must not exit with the signal pending, or the answer never comes.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

use super::descriptor::Layout;
use super::{Failure, arch, ids};
use crate::fiber::as_carrier;

const SIGSETXID: c_int = 33;

type Handler = unsafe extern "C" fn(c_int, usize, usize);

static RELAYED: OnceLock<(Handler, Layout)> = OnceLock::new();

/// The kernel's `struct sigaction`. glibc's own call refuses this signal.
#[repr(C)]
#[derive(Default)]
struct Action {
    handler: usize,
    flags: u64,
    restorer: usize,
    mask: u64,
}

/// Wraps glibc's handler, for rule 2. glibc has installed that by the time that it has started a thread.
pub(super) fn install_relay(layout: Layout) -> Result<(), Failure> {
    if RELAYED.get().is_some() {
        return Ok(());
    }
    let (mut action, none) = (Action::default(), ptr::null_mut::<Action>());
    // SAFETY: `action` is ours to write.
    let found =
        unsafe { libc::syscall(libc::SYS_rt_sigaction, SIGSETXID, none, &raw mut action, 8usize) } == 0;
    if !found || action.handler <= libc::SIG_IGN || action.flags & libc::SA_SIGINFO as u64 == 0 {
        return Err(Failure::Unsupported(
            "this C library does not pass `setuid` between threads as glibc does",
        ));
    }
    // SAFETY: the flag says that the handler has this signature.
    RELAYED.get_or_init(|| (unsafe { mem::transmute::<usize, Handler>(action.handler) }, layout));
    action.handler = relay as *const () as usize;
    // SAFETY: only the handler differs from what the kernel gave, and it has the same signature.
    match unsafe { libc::syscall(libc::SYS_rt_sigaction, SIGSETXID, &raw const action, none, 8usize) } {
        0 => Ok(()),
        _ => Err(Failure::Unsupported("the handler that `setuid` uses could not be replaced")),
    }
}

extern "C" fn relay(signal: c_int, info: usize, context: usize) {
    let Some(&(original, layout)) = RELAYED.get() else { return };
    // SAFETY: these are the kernel's arguments for that handler.
    let handle = move || unsafe { original(signal, info, context) };
    // The id is asked first, because in a shared library a thread's first use of a thread-local allocates.
    // SAFETY: the word is in the current descriptor.
    let id = unsafe { layout.id_word(arch::thread_pointer()).read_volatile() };
    if ids::RANGE.contains(&id) { as_carrier(handle) } else { handle() }
}

/// Returns once any `setuid` that began earlier is over, and answers its signal meanwhile. A thread that has taken a
/// made-up id can then exit, by rules 1 and 3.
///
/// `setuid` holds the lock on the list of threads throughout. No call only takes that lock, but `pthread_create`
/// takes it to look for a cached stack. Asked for more than the address space, it then fails without allocating.
pub(super) fn wait_for_any_in_progress() {
    extern "C" fn never_runs(_: *mut c_void) -> *mut c_void {
        ptr::null_mut()
    }
    // SAFETY: the attributes are initialised before use, and `errno` is this thread's.
    unsafe {
        let (mut attributes, mut thread) = mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, 1 << 62);
        libc::pthread_create(&mut thread, &attributes, never_runs, ptr::null_mut());
        libc::pthread_attr_destroy(&mut attributes);
        *libc::__errno_location() = 0;
    }
}
