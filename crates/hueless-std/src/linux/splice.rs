//! `sendfile` and `splice`, which `io::copy` calls.
//!
//! A socket has no flag that keeps one of these from blocking. So they wait until both ends are ready, and then move
//! no more than the socket has room for.

use std::ffi::c_uint;
use std::os::fd::RawFd;
use std::ptr;

use hueless::__std_calls::{Call, Outcome};
use libc::{loff_t, off_t};

use super::descriptor::Direction::{Read, Write};
use super::descriptor::{self, Direction, Kind};
use super::errno::{Errno, Result, check};
use super::{cancel, transfer};

/// What fits in one packet of a socket's buffer.
const SMALL: usize = 512;

pub(super) unsafe fn sendfile(
    call: &Call,
    to: RawFd,
    from: RawFd,
    offset: *mut off_t,
    size: usize,
) -> Result<isize> {
    let mut done = 0;
    loop {
        let waited = if size == 0 { Ok(()) } else { until_ready(call, to, Write) };
        let most = most(to, size - done);
        let is_spent = || done > 0 && transfer::has_error_next(to, Write);
        // SAFETY: rule 1.
        let send = || check(unsafe { libc::sendfile(to, from, offset, most) });
        match waited.and_then(|()| if is_spent() { Ok(0) } else { send() }) {
            Ok(moved) => {
                done += moved.cast_unsigned();
                if moved.cast_unsigned() < most || done == size {
                    return Ok(done.cast_signed());
                }
            }
            Err(error) => return if done > 0 { Ok(done.cast_signed()) } else { Err(error) },
        }
    }
}

pub(super) unsafe fn splice(
    call: &Call,
    from: RawFd,
    from_offset: *mut loff_t,
    to: RawFd,
    to_offset: *mut loff_t,
    mut size: usize,
    flags: c_uint,
) -> Result<isize> {
    let has_pipe = [from, to].into_iter().any(|fd| descriptor::identify(fd).0 == Kind::Pipe);
    // One end that does not block keeps the kernel from waiting at the other.
    let may_block = descriptor::may_block(from, Read) && descriptor::may_block(to, Write);
    if size > 0 && has_pipe && may_block && flags & libc::SPLICE_F_NONBLOCK == 0 {
        until_ready(call, from, Read)?;
        until_ready(call, to, Write)?;
        size = most(to, size);
    }
    // SAFETY: rule 1.
    check(unsafe { libc::splice(from, from_offset, to, to_offset, size, flags) })
}

/// How much a stream socket takes without blocking; `None` for any other descriptor. Half of the free space is left
/// for bookkeeping, but a buffer that has any takes one more packet.
fn room(fd: RawFd) -> Option<usize> {
    let is_stream = descriptor::option(fd, libc::SO_TYPE) == Some(libc::SOCK_STREAM);
    let free = descriptor::free_to_send(fd).filter(|_| is_stream && descriptor::may_block(fd, Write))?;
    Some(if free == 0 { 0 } else { SMALL.max(free / 2) })
}

fn most(to: RawFd, size: usize) -> usize {
    room(to).map_or(size, |room| size.min(room.max(SMALL)))
}

/// A stream that is not called ready may still have room, or have been shut down.
fn takes_more(fd: RawFd) -> bool {
    // SAFETY: it reads no bytes.
    let is_shut_down =
        || unsafe { libc::send(fd, ptr::null(), 0, libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL) } < 0;
    room(fd).is_some_and(|room| room > 0 || (is_shut_down() && Errno::last() == Errno(libc::EPIPE)))
}

fn until_ready(call: &Call, fd: RawFd, direction: Direction) -> Result<()> {
    let kind = descriptor::identify(fd).0;
    let must_wait = |fd| {
        !descriptor::is_ready(fd, direction)
            && descriptor::may_block(fd, direction)
            && !(direction == Write && takes_more(fd))
    };
    if !matches!(kind, Kind::Socket | Kind::Pipe) || !must_wait(fd) {
        return Ok(());
    }
    let mut retry = transfer::begin(call, fd, kind, direction);
    loop {
        let outcome = retry.wait();
        match outcome {
            // The number may be another file's by now.
            _ if retry.fd() != fd => return Err(Errno(libc::EBADF)),
            _ if !must_wait(fd) => return Ok(()),
            Outcome::Ready => {}
            Outcome::TimedOut => return Err(Errno::AGAIN),
            Outcome::Cancelled(cancel) => return Err(cancel::abort(fd, cancel)),
        }
    }
}
