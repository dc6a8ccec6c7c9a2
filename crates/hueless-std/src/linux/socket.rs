//! `recv`, `send` and their kin.

use std::ffi::{c_int, c_void};
use std::os::fd::RawFd;
use std::{mem, ptr};

use hueless::__std_calls::Call;
use libc::{MSG_DONTWAIT, MSG_NOSIGNAL, MSG_WAITALL, msghdr, sockaddr, socklen_t};

use super::descriptor::Direction::{Read, Write};
use super::descriptor::{self, Kind};
use super::errno::{Errno, Result, check};
use super::parts::Parts;
use super::transfer::transfer;

/// With these a receive never waits, or waits in a way that readiness does not show.
fn is_passed_on(receive_flags: c_int) -> bool {
    const PEEK_ALL: c_int = libc::MSG_PEEK | MSG_WAITALL;
    receive_flags & (MSG_DONTWAIT | libc::MSG_OOB | libc::MSG_ERRQUEUE) != 0
        || receive_flags & PEEK_ALL == PEEK_ALL
}

/// With these a send never waits, or cannot be made in parts.
const SENT_AS_IS: c_int = MSG_DONTWAIT | libc::MSG_OOB | libc::MSG_FASTOPEN | libc::MSG_ZEROCOPY;

/// After a shutdown, a datagram socket gives its end only to a call that would wait.
fn receiving(
    flags: c_int,
    receive: impl Fn(RawFd, usize, c_int) -> Result<isize>,
) -> impl FnMut(RawFd, usize) -> Result<isize> {
    let mut has_waited = false;
    move |fd, done| match (receive(fd, done, flags | MSG_DONTWAIT), mem::replace(&mut has_waited, true)) {
        (Err(Errno::AGAIN), true) if is_shut_down(fd) => receive(fd, done, flags),
        (outcome, _) => outcome,
    }
}

fn is_shut_down(fd: RawFd) -> bool {
    descriptor::readiness(fd, libc::POLLRDHUP) & libc::POLLRDHUP != 0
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
    transfer(call, fd, (Kind::Socket, Read), least, receiving(flags, receive))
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
        let receive = |fd, done, flags| {
            check(match done {
                0 => libc::recvmsg(fd, message, flags),
                _ => libc::recvmsg(fd, &mut Parts::from(&Parts::of(&*message).after(done)).message(), flags),
            })
        };
        transfer(call, fd, (Kind::Socket, Read), least, receiving(flags, receive))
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
