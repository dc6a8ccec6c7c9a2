//! Lets a cancel end a blocked socket call.
//!
//! No `errno` is safe for every caller: most retry at `EINTR`, and some abort if `epoll_wait` fails. But every client
//! copes with a connection that breaks. So that is what a cancel does.

use std::cell::Cell;
use std::mem;
use std::os::fd::RawFd;

use hueless::Cancelled;

use super::descriptor::{is_unix, option};
use super::errno::Errno;

thread_local! {
    /// `Some` inside `cancellable`, with the cancel that has ended a call.
    static SCOPE: Cell<Option<Option<Cancelled>>> = const { Cell::new(None) };
}

pub(crate) fn cancellable<T>(body: impl FnOnce() -> T) -> Result<T, Cancelled> {
    struct Outer(Option<Option<Cancelled>>);
    impl Drop for Outer {
        fn drop(&mut self) {
            SCOPE.set(self.0);
        }
    }
    let _outer = Outer(SCOPE.replace(Some(None)));
    let output = body();
    SCOPE.get().flatten().map_or(Ok(output), Err)
}

pub(super) fn is_wanted() -> bool {
    SCOPE.get().is_some()
}

/// Ends a call on `socket`, and gives its error.
pub(super) fn abort(socket: RawFd, cancel: Cancelled) -> Errno {
    SCOPE.set(Some(Some(cancel)));
    // A datagram socket has no half-read answer that a later call could take for its own.
    if option(socket, libc::SO_TYPE) != Some(libc::SOCK_DGRAM) {
        break_connection(socket);
    }
    Errno(libc::ECONNABORTED)
}

/// Breaks the connections among the descriptors that a call polls, so that its caller finds them ready and failed.
pub(super) fn abort_connections(fds: impl Iterator<Item = RawFd>, cancel: Cancelled) {
    fds.filter(|&fd| is_connection(fd)).for_each(|socket| _ = abort(socket, cancel));
}

/// The descriptors that an epoll instance watches.
pub(super) fn members(epoll: RawFd) -> Vec<RawFd> {
    let listing = std::fs::read_to_string(format!("/proc/self/fdinfo/{epoll}")).unwrap_or_default();
    listing
        .lines()
        .filter_map(|line| line.strip_prefix("tfd:")?.split_whitespace().next()?.parse().ok())
        .collect()
}

/// A pair of sockets with no names is not one: libraries poll such a pair only to wake themselves.
fn is_connection(fd: RawFd) -> bool {
    let is_stream =
        option(fd, libc::SO_TYPE) == Some(libc::SOCK_STREAM) && option(fd, libc::SO_ACCEPTCONN) == Some(0);
    is_stream && (!is_unix(fd) || has_name(fd))
}

fn has_name(socket: RawFd) -> bool {
    [libc::getpeername, libc::getsockname].into_iter().any(|ask| {
        let mut length: libc::socklen_t = 0;
        // SAFETY: with no room for the address, it writes only the length.
        let status = unsafe { ask(socket, std::ptr::null_mut(), &mut length) };
        status == 0 && length as usize > size_of::<libc::sa_family_t>()
    })
}

/// Resets it if it can, since a shutdown would pass for the clean end of a stream, here and at the peer.
fn break_connection(socket: RawFd) {
    // SAFETY: all zeroes is an address of the family `AF_UNSPEC`, which dissolves a connection.
    unsafe {
        let nowhere: libc::sockaddr = mem::zeroed();
        if libc::connect(socket, &nowhere, size_of_val(&nowhere) as libc::socklen_t) != 0 {
            libc::shutdown(socket, libc::SHUT_RDWR);
        }
    }
}
