//! `sendfile` and `splice`, which `io::copy` calls.
//!
//! A socket has no flag that keeps one of these from blocking. So they wait until both ends are ready, and then move
//! no more than a socket that is ready has room for.

use std::ffi::c_uint;
use std::os::fd::RawFd;

use hueless::__std_calls::{Call, Outcome};
use libc::{loff_t, off_t};

use super::descriptor::Direction::{Read, Write};
use super::descriptor::{self, Direction, Kind};
use super::errno::{Errno, Result, check};
use super::{cancel, transfer};

pub(super) unsafe fn sendfile(
    call: &Call,
    to: RawFd,
    from: RawFd,
    offset: *mut off_t,
    size: usize,
) -> Result<isize> {
    let mut done = 0;
    loop {
        let most = room(to).min(size - done);
        let is_spent = || done > 0 && transfer::has_error_next(to, Write);
        let waited = if most == 0 { Ok(()) } else { until_ready(call, to, Write) };
        // SAFETY: rule 1.
        let send =
            |()| if is_spent() { Ok(0) } else { check(unsafe { libc::sendfile(to, from, offset, most) }) };
        match waited.and_then(send) {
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
        size = size.min(room(to));
    }
    // SAFETY: rule 1.
    check(unsafe { libc::splice(from, from_offset, to, to_offset, size, flags) })
}

/// What a socket takes once it is ready: a third of its buffer is then free, and that also pays for bookkeeping.
fn room(fd: RawFd) -> usize {
    let is_stream = descriptor::option(fd, libc::SO_TYPE) == Some(libc::SOCK_STREAM);
    let buffer =
        descriptor::option(fd, libc::SO_SNDBUF).filter(|_| is_stream && descriptor::may_block(fd, Write));
    buffer.map_or(usize::MAX, |buffer| buffer.cast_unsigned() as usize / 4)
}

fn until_ready(call: &Call, fd: RawFd, direction: Direction) -> Result<()> {
    let kind = descriptor::identify(fd).0;
    let must_wait = |fd| !descriptor::is_ready(fd, direction) && descriptor::may_block(fd, direction);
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
