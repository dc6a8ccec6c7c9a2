//! `read` and `write`, which may be given any kind of descriptor.

use std::ffi::{c_int, c_void};
use std::os::fd::RawFd;

use hueless::__std_calls::Call;
use libc::iovec;

use super::descriptor::Direction::{Read, Write};
use super::descriptor::{self, Direction, Kind};
use super::errno::{Errno, Result, check};
use super::parts::Parts;
use super::socket::{recvmsg, send, sendmsg};
use super::transfer::transfer;

pub(super) unsafe fn read(call: &Call, fd: RawFd, buffer: *mut c_void, size: usize) -> Result<isize> {
    let part = iovec { iov_base: buffer, iov_len: size };
    // SAFETY: rule 1.
    unsafe {
        vectored(call, fd, Read, Parts(&part, 1)).unwrap_or_else(|| check(libc::read(fd, buffer, size)))
    }
}

pub(super) unsafe fn write(call: &Call, fd: RawFd, buffer: *const c_void, size: usize) -> Result<isize> {
    let part = iovec { iov_base: buffer.cast_mut(), iov_len: size };
    // SAFETY: rule 1.
    unsafe {
        match size {
            // It may send an empty datagram, which `writev` would not.
            0 if descriptor::identify(fd).0 == Kind::Socket => send(call, fd, buffer, 0, 0),
            _ => vectored(call, fd, Write, Parts(&part, 1))
                .unwrap_or_else(|| check(libc::write(fd, buffer, size))),
        }
    }
}

pub(super) unsafe fn readv(call: &Call, fd: RawFd, parts: *const iovec, count: c_int) -> Result<isize> {
    // SAFETY: rule 1.
    unsafe {
        vectored(call, fd, Read, Parts(parts, count as usize))
            .unwrap_or_else(|| check(libc::readv(fd, parts, count)))
    }
}

pub(super) unsafe fn writev(call: &Call, fd: RawFd, parts: *const iovec, count: c_int) -> Result<isize> {
    // SAFETY: rule 1.
    unsafe {
        vectored(call, fd, Write, Parts(parts, count as usize))
            .unwrap_or_else(|| check(libc::writev(fd, parts, count)))
    }
}

/// A read or a write of any descriptor. `None` if it is to be passed on.
unsafe fn vectored(call: &Call, fd: RawFd, direction: Direction, parts: Parts) -> Option<Result<isize>> {
    // SAFETY: rule 1.
    unsafe {
        // Such a call ends at once, and a socket's own calls would treat it otherwise.
        if parts.0.is_null()
            || parts.1 > libc::UIO_MAXIOV as usize
            || !(1..=isize::MAX as usize).contains(&parts.size())
        {
            return None;
        }
        let kind = descriptor::identify(fd).0;
        let result = match (kind, direction) {
            (Kind::Other, _) => return None,
            (Kind::Socket, Read) => recvmsg(call, fd, &mut parts.message(), 0),
            (Kind::Socket, Write) => sendmsg(call, fd, &parts.message(), 0),
            (_, Read) => transfer(call, fd, (kind, Read), |_| 0, |fd, _| read_now(fd, kind, parts)),
            (Kind::Pipe, Write) => transfer(
                call,
                fd,
                (kind, Write),
                |_| parts.size(),
                |fd, done| match done {
                    0 => write_now(fd, kind, parts),
                    _ => write_now(fd, kind, Parts::from(&parts.after(done))),
                },
            ),
            (_, Write) => transfer(call, fd, (kind, Write), |_| 0, |fd, _| write_now(fd, kind, parts)),
        };
        Some(result)
    }
}

/// Named pipes refuse `RWF_NOWAIT`, and before Linux 6.4 all pipes do. Those are asked first, so a rival that
/// comes in between leaves the call to block its thread.
unsafe fn read_now(fd: RawFd, kind: Kind, Parts(first, count): Parts) -> Result<isize> {
    // SAFETY: rule 1. `vmsplice` of a pipe that is open only for reading copies into the parts.
    unsafe {
        match check(libc::preadv2(fd, first, count as c_int, -1, libc::RWF_NOWAIT)) {
            Err(Errno(libc::EOPNOTSUPP | libc::ENOSYS)) => {}
            outcome => return outcome,
        }
        if kind != Kind::Pipe || descriptor::is_ready(fd, Read) || !descriptor::may_block(fd, Read) {
            check(libc::readv(fd, first, count as c_int))
        } else if descriptor::flags(fd)? & libc::O_ACCMODE == libc::O_RDONLY {
            // A pipe that has never had a writer is not ready, and yet is at its end.
            check(libc::vmsplice(fd, first, count, libc::SPLICE_F_NONBLOCK))
        } else {
            Err(Errno::AGAIN)
        }
    }
}

/// As [`read_now`]. A pipe that is ready has room for `PIPE_BUF` bytes, and perhaps no more.
unsafe fn write_now(fd: RawFd, kind: Kind, parts: Parts) -> Result<isize> {
    // SAFETY: rule 1.
    unsafe {
        match check(libc::pwritev2(fd, parts.0, parts.1 as c_int, -1, libc::RWF_NOWAIT)) {
            Err(Errno(libc::EOPNOTSUPP | libc::ENOSYS)) => {}
            outcome => return outcome,
        }
        if kind != Kind::Pipe || !descriptor::may_block(fd, Write) {
            return check(libc::writev(fd, parts.0, parts.1 as c_int));
        }
        let mut done = 0;
        while done < parts.size() && descriptor::is_ready(fd, Write) {
            let piece = parts.between(done, done + libc::PIPE_BUF);
            match check(libc::writev(fd, piece.as_ptr(), piece.len() as c_int)) {
                Ok(moved) => done += moved.cast_unsigned(),
                Err(error) if done == 0 => return Err(error),
                Err(_) => break,
            }
        }
        if done > 0 { Ok(done.cast_signed()) } else { Err(Errno::AGAIN) }
    }
}
