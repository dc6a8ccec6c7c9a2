//! Waiting on a descriptor that we know nothing else about.

use std::os::fd::{AsFd, BorrowedFd};
use std::task::{Context, Poll};
use std::{fmt, io};

use super::{Device, probe, timeout_methods};
use crate::driver::Direction;
use crate::park::Op;
use crate::report::WaitKind;

/// Any descriptor that can be polled, such as a terminal, an `eventfd` or a library's socket.
///
/// ```
/// use hueless::{io::Pollable, prelude::*};
/// use std::os::unix::net::UnixDatagram;
///
/// let (ours, theirs) = UnixDatagram::pair()?;
/// let ours = Pollable::new(ours)?;
/// theirs.send(b"hi")?;
/// let mut message = [0; 8];
/// assert_eq!(ours.read_with(|socket| socket.recv(&mut message)).wait()?, 2);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Pollable<T: AsFd>(Device<T>);

impl<T: AsFd> Pollable<T> {
    /// Makes the descriptor non-blocking, in its duplicates too. It stays so.
    pub fn new(io: T) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&io, true)?;
        Ok(Self(Device::new(io)))
    }

    /// What it wraps.
    pub fn get_ref(&self) -> &T {
        self.0.get_ref()
    }

    /// Stops watching the descriptor, and gives back what it wraps.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }

    /// Calls `read` until it does not say `WouldBlock`, and waits for input in between.
    ///
    /// It must say `WouldBlock` only if the descriptor did. `Interrupted` has it called again at once.
    #[track_caller]
    pub fn read_with<R>(&self, read: impl FnMut(&T) -> io::Result<R>) -> impl Future<Output = io::Result<R>> {
        self.0.retry(Op::new(), WaitKind::Read, read)
    }

    /// As [`read_with`](Self::read_with), but waits for room to write.
    #[track_caller]
    pub fn write_with<R>(
        &self,
        write: impl FnMut(&T) -> io::Result<R>,
    ) -> impl Future<Output = io::Result<R>> {
        self.0.retry(Op::new(), WaitKind::Write, write)
    }

    /// Waits until a read would not block. It is ready for as long as that holds.
    #[track_caller]
    pub fn readable(&self) -> impl Future<Output = io::Result<()>> {
        self.read_with(|io| probe(io, Direction::Read))
    }

    /// Waits until a write would not block. It is ready for as long as that holds.
    #[track_caller]
    pub fn writable(&self) -> impl Future<Output = io::Result<()>> {
        self.write_with(|io| probe(io, Direction::Write))
    }

    /// [`read_with`](Self::read_with) for implementing a poll-style trait.
    ///
    /// It ignores the cancel scope and the timeout, and wakes only its latest caller.
    pub fn poll_read_with<R>(
        &self,
        cx: &mut Context<'_>,
        mut read: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.0.poll(cx, WaitKind::Read, |io| Ok((read(io)?, false)))
    }

    /// As [`poll_read_with`](Self::poll_read_with), but waits for room to write.
    pub fn poll_write_with<R>(
        &self,
        cx: &mut Context<'_>,
        mut write: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.0.poll(cx, WaitKind::Write, |io| Ok((write(io)?, false)))
    }

    timeout_methods!(Read, Write);
}

impl<T: AsFd> AsFd for Pollable<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.get_ref().as_fd()
    }
}

impl<T: AsFd + fmt::Debug> fmt::Debug for Pollable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pollable").field(self.get_ref()).finish()
    }
}
