//! Waits for a child, a thread or a file's lock.
//!
//! Where a pidfd tells of the end, that is waited for. Otherwise the call is tried again on a timer.

use std::ffi::{c_int, c_uint, c_void};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::ptr;

use hueless::__std_calls::Call;
use hueless::report::WaitKind;
use libc::{WNOHANG, id_t, idtype_t, pid_t, pthread_t, rusage, siginfo_t};

use super::descriptor::{self, Direction};
use super::errno::{Errno, Result, check};
use super::retry::Retry;
use super::waiters::Role;

/// The second asks only about children of the kernel's thread, which a task may leave.
const PASSED_ON: c_int = WNOHANG | libc::__WNOTHREAD;
/// A pidfd does not tell of these.
const BESIDE_THE_END: c_int = libc::WSTOPPED | libc::WCONTINUED;

/// Makes attempts until one gives a result. `open` gives a descriptor that is readable once one would.
fn until_some(
    call: &Call,
    kind: WaitKind,
    open: impl FnOnce() -> Option<OwnedFd>,
    mut attempt: impl FnMut() -> Option<Result<c_int>>,
) -> Result<c_int> {
    if let Some(outcome) = attempt() {
        return outcome;
    }
    let end = open();
    let mut retry = if end.is_some() { Retry::new(call, kind, None) } else { Retry::on_a_timer(call, kind) };
    end.iter().for_each(|end| retry.add(end.as_raw_fd(), Role::Poller, libc::EPOLLIN as u32));
    // An attempt comes first, which shows that the id was not yet another's when it was opened.
    loop {
        if let Some(outcome) = attempt() {
            return outcome;
        }
        retry.wait();
    }
}

fn pidfd(id: pid_t, flags: c_uint) -> Option<OwnedFd> {
    // SAFETY: it takes no pointer, and a new descriptor is ours.
    unsafe {
        check(libc::syscall(libc::SYS_pidfd_open, id, flags)).ok().map(|fd| OwnedFd::from_raw_fd(fd as RawFd))
    }
}

pub(super) unsafe fn wait(call: &Call, status: *mut c_int) -> Result<pid_t> {
    // SAFETY: rule 1.
    unsafe { waitpid(call, -1, status, 0) }
}

pub(super) unsafe fn waitpid(call: &Call, child: pid_t, status: *mut c_int, options: c_int) -> Result<pid_t> {
    // SAFETY: rule 1.
    unsafe { wait4(call, child, status, options, ptr::null_mut()) }
}

pub(super) unsafe fn wait4(
    call: &Call,
    child: pid_t,
    status: *mut c_int,
    options: c_int,
    usage: *mut rusage,
) -> Result<pid_t> {
    // SAFETY: rule 1.
    let wait = |options| check(unsafe { libc::wait4(child, status, options, usage) });
    if options & PASSED_ON != 0 {
        return wait(options);
    }
    let open = || (child > 0 && options & BESIDE_THE_END == 0).then(|| pidfd(child, 0))?;
    until_some(call, WaitKind::Process, open, || {
        Some(wait(options | WNOHANG)).filter(|found| *found != Ok(0))
    })
}

pub(super) unsafe fn waitid(
    call: &Call,
    kind: idtype_t,
    id: id_t,
    found: *mut siginfo_t,
    options: c_int,
) -> Result<c_int> {
    // SAFETY: rule 1.
    let wait = |options| check(unsafe { libc::waitid(kind, id, found, options) });
    let never_waits = kind == libc::P_PIDFD && !descriptor::may_block(id.cast_signed(), Direction::Read);
    if options & PASSED_ON != 0 || found.is_null() || never_waits {
        return wait(options);
    }
    let open = || match kind {
        _ if options & BESIDE_THE_END != 0 => None,
        libc::P_PID => pidfd(id.cast_signed(), 0),
        libc::P_PIDFD => descriptor::duplicate(id.cast_signed()),
        _ => None,
    };
    // SAFETY: on Linux a call that succeeds has written the id, or zero.
    let has_found = || unsafe { (*found).si_pid() } != 0;
    until_some(call, WaitKind::Process, open, || {
        Some(wait(options | WNOHANG)).filter(|it| it.is_err() || has_found())
    })
}

pub(super) unsafe fn pthread_join(call: &Call, thread: pthread_t, output: *mut *mut c_void) -> Result<c_int> {
    /// From Linux 6.9 on.
    const PIDFD_THREAD: c_uint = libc::O_EXCL as c_uint;
    // SAFETY: rule 1.
    unsafe {
        if thread == libc::pthread_self() {
            return Ok(libc::pthread_join(thread, output));
        }
        let open = || {
            // The kernel names a thread's clock after its id, and glibc gives that id in no other way.
            let mut clock = 0;
            (libc::pthread_getcpuclockid(thread, &mut clock) == 0)
                .then(|| pidfd(!(clock >> 3), PIDFD_THREAD))?
        };
        let attempt =
            || Some(libc::pthread_tryjoin_np(thread, output)).filter(|&code| code != libc::EBUSY).map(Ok);
        until_some(call, WaitKind::Futex, open, attempt)
    }
}

pub(super) fn flock(call: &Call, fd: RawFd, operation: c_int) -> Result<c_int> {
    // SAFETY: it takes no pointer.
    let lock = |operation| check(unsafe { libc::flock(fd, operation) });
    if operation & libc::LOCK_NB != 0 {
        return lock(operation);
    }
    until_some(
        call,
        WaitKind::File,
        || None,
        || Some(lock(operation | libc::LOCK_NB)).filter(|it| *it != Err(Errno::AGAIN)),
    )
}
