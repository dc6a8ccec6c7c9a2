//! `connect` and `accept`. Neither has a flag that keeps one call from blocking.

use std::collections::BTreeSet;
use std::ffi::c_int;
use std::os::fd::RawFd;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hueless::__std_calls::{Call, Outcome};
use hueless::report::WaitKind;
use libc::{sockaddr, socklen_t};

use super::cancel;
use super::descriptor::{self, Direction};
use super::errno::{Errno, Result, check};
use super::retry::Retry;

pub(super) unsafe fn connect(
    call: &Call,
    mut fd: RawFd,
    to: *const sockaddr,
    length: socklen_t,
) -> Result<c_int> {
    // SAFETY: rule 1.
    let connect = |fd| check(unsafe { libc::connect(fd, to, length) });
    if !descriptor::may_block(fd, Direction::Write) {
        return connect(fd);
    }
    // A second call completes the first, and gives its result.
    let attempt = |fd| without_blocking(fd, connect);
    let is_pending = |fd, Errno(code)| match code {
        libc::EINPROGRESS | libc::EALREADY => true,
        // The listener's backlog is full. For TCP it means that no port is free.
        libc::EAGAIN => descriptor::is_unix(fd),
        _ => false,
    };
    // It is also what a call that times out gives.
    let first = match attempt(fd) {
        Err(error) if is_pending(fd, error) => error,
        outcome => return outcome,
    };
    let mut retry = Retry::on(call, WaitKind::Connect, fd, Direction::Write);
    retry.set_cancellable(cancel::is_wanted());
    loop {
        let outcome = retry.wait();
        fd = retry.fd();
        match (attempt(fd), outcome) {
            (Err(error), Outcome::Ready) if is_pending(fd, error) => {}
            (Err(error), Outcome::TimedOut) if is_pending(fd, error) => return Err(first),
            (Err(error), Outcome::Cancelled(cancel)) if is_pending(fd, error) => {
                return Err(cancel::abort(fd, cancel));
            }
            (outcome, _) => return outcome,
        }
    }
}

fn without_blocking(fd: RawFd, call: impl FnOnce(RawFd) -> Result<c_int>) -> Result<c_int> {
    let flags = descriptor::flags(fd)?;
    // SAFETY: it takes no pointer.
    let set = |flags: c_int| check(unsafe { libc::fcntl(fd, libc::F_SETFL, flags) });
    set(flags | libc::O_NONBLOCK)?;
    let outcome = call(fd);
    set(flags).and(outcome)
}

pub(super) unsafe fn accept(
    call: &Call,
    fd: RawFd,
    from: *mut sockaddr,
    length: *mut socklen_t,
) -> Result<c_int> {
    // SAFETY: rule 1.
    unsafe { accept4(call, fd, from, length, 0) }
}

/// Calls only when a connection waits. If a thread or another process takes that first, the call blocks its thread.
pub(super) unsafe fn accept4(
    call: &Call,
    mut fd: RawFd,
    from: *mut sockaddr,
    length: *mut socklen_t,
    flags: c_int,
) -> Result<c_int> {
    // SAFETY: rule 1.
    let accept = |fd| check(unsafe { libc::accept4(fd, from, length, flags) });
    let would_wait = descriptor::may_block(fd, Direction::Read)
        && descriptor::option(fd, libc::SO_ACCEPTCONN) == Some(1)
        && flags & !(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK) == 0;
    if !would_wait {
        return accept(fd);
    }
    if call.is_worker_wanted() {
        call.yield_now();
    }
    let (inode, mut retry, mut is_late) = (descriptor::identify(fd).1, None, false);
    loop {
        if let Some(_claim) = Claim::new(inode)
            && descriptor::is_ready(fd, Direction::Read)
        {
            return accept(fd);
        }
        if is_late {
            return Err(Errno::AGAIN);
        }
        let retry = retry.get_or_insert_with(|| Retry::on(call, WaitKind::Accept, fd, Direction::Read));
        is_late = retry.wait() == Outcome::TimedOut;
        fd = retry.fd();
    }
}

/// The right to look at a listener and then accept, so that no two tasks count on one connection.
struct Claim(u64);

impl Claim {
    fn new(inode: u64) -> Option<Self> {
        let is_new = Self::all().insert(inode);
        is_new.then(|| Self(inode))
    }

    fn all() -> MutexGuard<'static, BTreeSet<u64>> {
        static CLAIMED: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());
        CLAIMED.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        Self::all().remove(&self.0);
    }
}
