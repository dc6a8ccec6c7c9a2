//! The calls that are compared.

use std::ffi::c_int;
use std::os::fd::RawFd;
use std::{mem, ptr};

/// A success must leave it.
const UNTOUCHED: c_int = 4242;

#[derive(Clone, Copy, Debug)]
pub enum Form {
    Plain,
    Vectored,
    Socket(c_int),
    Message(c_int),
}

#[derive(Clone, Copy, Debug)]
pub enum Call {
    Read(Form, usize),
    Write(Form, usize),
    Poll { events: i16, millis: c_int },
    Select { writes: bool, millis: c_int },
    Epoll { events: i16, millis: c_int },
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub returned: isize,
    pub errno: c_int,
    /// What was read, or what was found ready.
    pub seen: Vec<u8>,
}

/// Gives a call's result with the `errno` that it leaves.
pub fn with_errno<T>(call: impl FnOnce() -> T) -> (T, c_int) {
    unsafe { *libc::__errno_location() = UNTOUCHED };
    (call(), unsafe { *libc::__errno_location() })
}

/// Bytes in which a gap or a repeat shows.
pub fn pattern(size: usize) -> Vec<u8> {
    let period: Vec<u8> = (1..=251).collect();
    let mut bytes = period.repeat(size / period.len() + 1);
    bytes.truncate(size);
    bytes
}

/// A close announces its hang-up before it frees the buffers, and a thread may wake in between.
fn settled(events: i16) -> i16 {
    if events & libc::POLLHUP != 0 { events & !libc::POLLOUT } else { events }
}

fn in_parts(bytes: &mut [u8]) -> [libc::iovec; 3] {
    let (first, rest) = bytes.split_at_mut(bytes.len() / 3);
    [first, &mut [], rest].map(|part| libc::iovec { iov_base: part.as_mut_ptr().cast(), iov_len: part.len() })
}

fn message(parts: &mut [libc::iovec]) -> libc::msghdr {
    libc::msghdr { msg_iov: parts.as_mut_ptr(), msg_iovlen: parts.len(), ..unsafe { mem::zeroed() } }
}

impl Call {
    pub fn make(self, fd: RawFd) -> Outcome {
        let mut seen = Vec::new();
        let (returned, errno) = unsafe {
            match self {
                Self::Read(form, size) => {
                    seen.resize(size, 0);
                    with_errno(|| match form {
                        Form::Plain => libc::read(fd, seen.as_mut_ptr().cast(), size),
                        Form::Vectored => libc::readv(fd, in_parts(&mut seen).as_ptr(), 3),
                        Form::Socket(flags) => libc::recv(fd, seen.as_mut_ptr().cast(), size, flags),
                        Form::Message(flags) => {
                            libc::recvmsg(fd, &mut message(&mut in_parts(&mut seen)), flags)
                        }
                    })
                }
                Self::Write(form, size) => {
                    let mut bytes = pattern(size);
                    with_errno(|| match form {
                        Form::Plain => libc::write(fd, bytes.as_ptr().cast(), size),
                        Form::Vectored => libc::writev(fd, in_parts(&mut bytes).as_ptr(), 3),
                        Form::Socket(flags) => libc::send(fd, bytes.as_ptr().cast(), size, flags),
                        Form::Message(flags) => libc::sendmsg(fd, &message(&mut in_parts(&mut bytes)), flags),
                    })
                }
                Self::Poll { events, millis } => {
                    let mut asked = [-1, fd].map(|fd| libc::pollfd { fd, events, revents: 0x55 });
                    let outcome = with_errno(|| libc::poll(asked.as_mut_ptr(), 2, millis) as isize);
                    seen.extend(asked.iter().flat_map(|entry| settled(entry.revents).to_le_bytes()));
                    outcome
                }
                Self::Select { writes, millis } => {
                    let mut sets: [libc::fd_set; 2] = mem::zeroed();
                    sets.iter_mut().take(1 + usize::from(writes)).for_each(|set| libc::FD_SET(fd, set));
                    let mut left = libc::timeval { tv_sec: 0, tv_usec: i64::from(millis) * 1000 };
                    let limit = if millis < 0 { ptr::null_mut() } else { &raw mut left };
                    let [reads, writes] = &mut sets;
                    let outcome =
                        with_errno(|| libc::select(fd + 1, reads, writes, ptr::null_mut(), limit) as isize);
                    seen.extend(sets.map(|set| u8::from(libc::FD_ISSET(fd, &set))));
                    seen.extend((outcome.0 == 0).then_some(u8::from(left.tv_usec == 0)));
                    outcome
                }
                Self::Epoll { events, millis } => {
                    let (epoll, mut event) =
                        (libc::epoll_create1(0), libc::epoll_event { events: events as u32, u64: 7 });
                    assert_eq!(libc::epoll_ctl(epoll, libc::EPOLL_CTL_ADD, fd, &mut event), 0);
                    let outcome = with_errno(|| libc::epoll_wait(epoll, &mut event, 1, millis) as isize);
                    seen.extend(settled(event.events as i16).to_le_bytes());
                    libc::close(epoll);
                    outcome
                }
            }
        };
        if let Self::Read(..) = self {
            seen.truncate(returned.max(0) as usize);
        }
        Outcome { returned, errno, seen }
    }
}
