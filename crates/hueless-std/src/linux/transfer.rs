//! Reads and writes of sockets and pipes.

use std::ffi::{c_int, c_void};
use std::os::fd::RawFd;
use std::{mem, ptr, slice};

use hueless::__std_calls::{Call, Outcome};
use hueless::report::WaitKind;
use libc::{MSG_DONTWAIT, MSG_NOSIGNAL, MSG_WAITALL, iovec, msghdr, sockaddr, socklen_t};

use super::cancel;
use super::descriptor::Direction::{Read, Write};
use super::descriptor::{self, Direction, Kind};
use super::errno::{Errno, Result, check};
use super::retry::Retry;

/// With these a receive never waits, or waits in a way that readiness does not show.
fn is_passed_on(receive_flags: c_int) -> bool {
    const PEEK_ALL: c_int = libc::MSG_PEEK | MSG_WAITALL;
    receive_flags & (MSG_DONTWAIT | libc::MSG_OOB | libc::MSG_ERRQUEUE) != 0
        || receive_flags & PEEK_ALL == PEEK_ALL
}

/// With these a send never waits, or cannot be made in parts.
const SENT_AS_IS: c_int = MSG_DONTWAIT | libc::MSG_OOB | libc::MSG_FASTOPEN | libc::MSG_ZEROCOPY;

/// Makes attempts until a blocking call would have returned.
///
/// `attempt` gets the descriptor and the bytes that are done. `least` says how many must be, and is asked only once
/// the kernel has accepted the arguments.
fn transfer(
    call: &Call,
    mut fd: RawFd,
    (kind, direction): (Kind, Direction),
    least: impl Fn(RawFd) -> usize,
    mut attempt: impl FnMut(RawFd, usize) -> Result<isize>,
) -> Result<isize> {
    // A peer that always keeps up would otherwise let the task keep its worker.
    if call.is_worker_wanted() && descriptor::may_block(fd, direction) {
        call.yield_now();
    }
    let (mut done, mut retry, mut outcome) = (0, None::<Retry<'_>>, Outcome::Ready);
    let failure = loop {
        match attempt(fd, done) {
            Ok(moved) => {
                done += moved.cast_unsigned();
                if moved == 0 || done >= least(fd) {
                    return Ok(done.cast_signed());
                }
                retry.iter_mut().for_each(Retry::note_progress);
            }
            // After a shutdown a datagram socket says this only to those who would not wait.
            Err(Errno::AGAIN) if retry.is_some() && direction == Read && is_shut_down(fd) => {
                return Ok(done.cast_signed());
            }
            Err(Errno::AGAIN) => {}
            Err(error) => break error,
        }
        match outcome {
            Outcome::Ready if retry.is_some() || descriptor::may_block(fd, direction) => {}
            Outcome::Cancelled(cancel) if done == 0 => break cancel::abort(fd, cancel),
            _ => break Errno::AGAIN,
        }
        let retry = retry.get_or_insert_with(|| begin(call, fd, kind, direction));
        outcome = retry.wait();
        fd = retry.fd();
        // A socket gives its error once. A call that has moved bytes leaves it for the next.
        if done > 0 && kind == Kind::Socket && has_error_next(fd, direction) {
            break Errno::AGAIN;
        }
    };
    if done > 0 { Ok(done.cast_signed()) } else { Err(failure) }
}

pub(super) fn begin(call: &Call, fd: RawFd, kind: Kind, direction: Direction) -> Retry<'_> {
    let mut retry =
        Retry::on(call, if direction == Read { WaitKind::Read } else { WaitKind::Write }, fd, direction);
    retry.set_cancellable(kind == Kind::Socket && cancel::is_wanted());
    retry
}

fn is_shut_down(fd: RawFd) -> bool {
    descriptor::readiness(fd, libc::POLLRDHUP) & libc::POLLRDHUP != 0
        && descriptor::option(fd, libc::SO_TYPE) == Some(libc::SOCK_DGRAM)
        && descriptor::unread_bytes(fd) == 0
}

pub(super) fn has_error_next(fd: RawFd, direction: Direction) -> bool {
    descriptor::readiness(fd, 0) & libc::POLLERR != 0
        && (direction == Write || descriptor::unread_bytes(fd) == 0)
}

/// How much a receive must get. `MSG_WAITALL` means nothing to a socket that keeps messages apart.
fn least_to_receive(fd: RawFd, flags: c_int, size: impl FnOnce() -> usize) -> usize {
    let wants_all =
        flags & MSG_WAITALL != 0 && descriptor::option(fd, libc::SO_TYPE) == Some(libc::SOCK_STREAM);
    if wants_all { size() } else { 0 }
}

/// The flags of one attempt. A send that has moved bytes raises no `SIGPIPE`.
fn send_flags(flags: c_int, done: usize) -> c_int {
    flags | MSG_DONTWAIT | if done > 0 { MSG_NOSIGNAL } else { 0 }
}

pub(super) unsafe fn recv(
    call: &Call,
    fd: RawFd,
    buffer: *mut c_void,
    size: usize,
    flags: c_int,
) -> Result<isize> {
    // SAFETY: rule 1.
    unsafe { recvfrom(call, fd, buffer, size, flags, ptr::null_mut(), ptr::null_mut()) }
}

pub(super) unsafe fn recvfrom(
    call: &Call,
    fd: RawFd,
    buffer: *mut c_void,
    size: usize,
    flags: c_int,
    from: *mut sockaddr,
    length: *mut socklen_t,
) -> Result<isize> {
    let receive = |fd, done: usize, flags| {
        let from = if done == 0 { from } else { ptr::null_mut() };
        // SAFETY: rule 1, and `done` is within the buffer.
        check(unsafe { libc::recvfrom(fd, buffer.wrapping_byte_add(done), size - done, flags, from, length) })
    };
    if is_passed_on(flags) {
        return receive(fd, 0, flags);
    }
    let least = |fd| least_to_receive(fd, flags, || size);
    transfer(call, fd, (Kind::Socket, Read), least, |fd, done| receive(fd, done, flags | MSG_DONTWAIT))
}

pub(super) unsafe fn send(
    call: &Call,
    fd: RawFd,
    buffer: *const c_void,
    size: usize,
    flags: c_int,
) -> Result<isize> {
    // SAFETY: rule 1.
    unsafe { sendto(call, fd, buffer, size, flags, ptr::null(), 0) }
}

pub(super) unsafe fn sendto(
    call: &Call,
    fd: RawFd,
    buffer: *const c_void,
    size: usize,
    flags: c_int,
    to: *const sockaddr,
    length: socklen_t,
) -> Result<isize> {
    let send = |fd, done: usize, flags| {
        // SAFETY: rule 1, and `done` is within the buffer.
        check(unsafe { libc::sendto(fd, buffer.wrapping_byte_add(done), size - done, flags, to, length) })
    };
    if flags & SENT_AS_IS != 0 {
        return send(fd, 0, flags);
    }
    transfer(call, fd, (Kind::Socket, Write), |_| size, |fd, done| send(fd, done, send_flags(flags, done)))
}

pub(super) unsafe fn recvmsg(call: &Call, fd: RawFd, message: *mut msghdr, flags: c_int) -> Result<isize> {
    // SAFETY: rule 1.
    unsafe {
        // Control data says where such a call stops, which attempts of our own could not repeat.
        let is_whole_with_control =
            flags & MSG_WAITALL != 0 && message.as_ref().is_some_and(|it| it.msg_controllen > 0);
        if is_passed_on(flags) || is_whole_with_control {
            return check(libc::recvmsg(fd, message, flags));
        }
        let least = |fd| least_to_receive(fd, flags, || Parts::of(&*message).size());
        transfer(call, fd, (Kind::Socket, Read), least, |fd, done| {
            check(match done {
                0 => libc::recvmsg(fd, message, flags | MSG_DONTWAIT),
                _ => libc::recvmsg(
                    fd,
                    &mut Parts::from(&Parts::of(&*message).after(done)).message(),
                    flags | MSG_DONTWAIT,
                ),
            })
        })
    }
}

pub(super) unsafe fn sendmsg(call: &Call, fd: RawFd, message: *const msghdr, flags: c_int) -> Result<isize> {
    // SAFETY: rule 1.
    unsafe {
        if flags & SENT_AS_IS != 0 {
            return check(libc::sendmsg(fd, message, flags));
        }
        transfer(
            call,
            fd,
            (Kind::Socket, Write),
            |_| Parts::of(&*message).size(),
            |fd, done| {
                let flags = send_flags(flags, done);
                check(match done {
                    0 => libc::sendmsg(fd, message, flags),
                    // The control data has gone with the first byte.
                    _ => libc::sendmsg(fd, &Parts::from(&Parts::of(&*message).after(done)).message(), flags),
                })
            },
        )
    }
}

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

/// The caller's array of buffers. Its unsafe methods need that to be readable.
#[derive(Clone, Copy)]
struct Parts(*const iovec, usize);

impl From<&Vec<iovec>> for Parts {
    fn from(parts: &Vec<iovec>) -> Self {
        Self(parts.as_ptr(), parts.len())
    }
}

impl Parts {
    fn of(message: &msghdr) -> Self {
        Self(message.msg_iov, message.msg_iovlen)
    }

    fn message(self) -> msghdr {
        // SAFETY: all zeroes is a message with no address and no control data.
        msghdr { msg_iov: self.0.cast_mut(), msg_iovlen: self.1, ..unsafe { mem::zeroed() } }
    }

    unsafe fn as_slice<'a>(self) -> &'a [iovec] {
        // SAFETY: the caller's promise.
        if self.1 == 0 { &[] } else { unsafe { slice::from_raw_parts(self.0, self.1) } }
    }

    unsafe fn size(self) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.as_slice() }.iter().fold(0, |size, part| size.saturating_add(part.iov_len))
    }

    unsafe fn after(self, done: usize) -> Vec<iovec> {
        // SAFETY: the caller's promise.
        unsafe { self.between(done, usize::MAX) }
    }

    /// The parts that hold the bytes from `start` to `end`.
    unsafe fn between(self, start: usize, end: usize) -> Vec<iovec> {
        let mut passed = 0;
        let cut = |part: &iovec| {
            let [from, to] = [start, end].map(|bound| bound.saturating_sub(passed).min(part.iov_len));
            passed += part.iov_len;
            (from < to).then(|| iovec { iov_base: part.iov_base.wrapping_byte_add(from), iov_len: to - from })
        };
        // SAFETY: the caller's promise.
        unsafe { self.as_slice() }.iter().filter_map(cut).collect()
    }
}
