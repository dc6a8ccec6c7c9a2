//! What the kernel says of a descriptor now. Any number may be asked about, open or not.

use std::ffi::{c_int, c_short};
use std::mem;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::time::Duration;

use super::errno::{Result, check};
use super::time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Read,
    Write,
}

impl Direction {
    pub(super) fn events(self) -> c_short {
        match self {
            Self::Read => libc::POLLIN,
            Self::Write => libc::POLLOUT,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Socket,
    Pipe,
    /// An eventfd, a timerfd or one of their kin.
    Anonymous,
    /// A file or a device, whose readiness says too little of whether a call would block.
    Other,
}

/// The kind and the inode.
pub(super) fn identify(fd: RawFd) -> (Kind, u64) {
    // Unlike `fstat`, this does not have a network file system flush its writes.
    let (flags, wanted) =
        (libc::AT_EMPTY_PATH | libc::AT_STATX_DONT_SYNC, libc::STATX_TYPE | libc::STATX_INO);
    // SAFETY: all zeroes is a valid `statx`, and the call writes only that.
    let mut found: libc::statx = unsafe { mem::zeroed() };
    // SAFETY: as above.
    if fd < 0 || unsafe { libc::statx(fd, c"".as_ptr(), flags, wanted, &mut found) } != 0 {
        return (Kind::Other, 0);
    }
    let kind = match u32::from(found.stx_mode) & libc::S_IFMT {
        libc::S_IFSOCK => Kind::Socket,
        libc::S_IFIFO => Kind::Pipe,
        0 => Kind::Anonymous,
        _ => Kind::Other,
    };
    (kind, found.stx_ino)
}

pub(super) fn flags(fd: RawFd) -> Result<c_int> {
    // SAFETY: it takes no pointer.
    check(unsafe { libc::fcntl(fd, libc::F_GETFL) })
}

pub(super) fn duplicate(fd: RawFd) -> Option<OwnedFd> {
    /// A program that has closed a standard stream expects its next descriptor to take that place.
    const LOWEST: c_int = 3;
    // SAFETY: a new descriptor is ours.
    unsafe { check(libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, LOWEST)).ok().map(|new| OwnedFd::from_raw_fd(new)) }
}

/// Whether a call would wait, and not fail at once for the descriptor's flags.
pub(super) fn may_block(fd: RawFd, direction: Direction) -> bool {
    let wrong_mode = if direction == Direction::Read { libc::O_WRONLY } else { libc::O_RDONLY };
    flags(fd).is_ok_and(|flags| flags & libc::O_NONBLOCK == 0 && flags & libc::O_ACCMODE != wrong_mode)
}

/// Those of `events` that hold, and any error or hang-up.
pub(super) fn readiness(fd: RawFd, events: c_short) -> c_short {
    let mut asked = libc::pollfd { fd, events, revents: 0 };
    // SAFETY: it is given one entry.
    unsafe { libc::poll(&mut asked, 1, 0) };
    asked.revents
}

pub(super) fn is_ready(fd: RawFd, direction: Direction) -> bool {
    readiness(fd, direction.events()) != 0
}

pub(super) fn unread_bytes(fd: RawFd) -> c_int {
    let mut count: c_int = 0;
    // SAFETY: this request writes one integer.
    unsafe { libc::ioctl(fd, libc::FIONREAD, &raw mut count) };
    count
}

/// An option of the socket level; `None` if this is no socket.
pub(super) fn option(fd: RawFd, name: c_int) -> Option<c_int> {
    read_option(fd, name, 0)
}

pub(super) fn is_unix(fd: RawFd) -> bool {
    option(fd, libc::SO_DOMAIN) == Some(libc::AF_UNIX)
}

pub(super) fn timeout(fd: RawFd, direction: Direction) -> Option<Duration> {
    let name = if direction == Direction::Read { libc::SO_RCVTIMEO } else { libc::SO_SNDTIMEO };
    let limit = read_option(fd, name, libc::timeval { tv_sec: 0, tv_usec: 0 })?;
    time::from_timeval(limit).filter(|limit| !limit.is_zero())
}

/// How many more bytes a socket's send buffer may hold, with their bookkeeping.
pub(super) fn free_to_send(fd: RawFd) -> Option<usize> {
    const SO_MEMINFO: c_int = 55;
    let [_, _, in_flight, limit, _, queued] = read_option(fd, SO_MEMINFO, [0u32; 6])?;
    Some(limit.saturating_sub(in_flight.max(queued)) as usize)
}

fn read_option<T>(fd: RawFd, name: c_int, mut value: T) -> Option<T> {
    let mut length = size_of::<T>() as libc::socklen_t;
    // SAFETY: it writes at most `length` bytes, and all callers pass plain integers.
    let status =
        unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, name, (&raw mut value).cast(), &mut length) };
    (status == 0).then_some(value)
}
