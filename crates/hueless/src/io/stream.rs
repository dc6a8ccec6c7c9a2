//! The byte stream under TCP, Unix sockets and pipes.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::net::{RecvFlags, SendAncillaryBuffer, SendFlags};
use socket2::SockRef;

use super::device::{Attempt, Device};

/// A write to a closed peer is an error, even in a program that has not set `SIGPIPE` aside.
pub(super) const NO_SIGNAL: SendFlags = SendFlags::from_bits_retain(libc::MSG_NOSIGNAL as u32);
/// The most buffers that Linux and macOS take in one call.
pub(super) const MOST_BUFFERS: usize = 1024;

pub(crate) type Stream = Device<Endpoint>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Medium {
    Tcp,
    Unix,
    Pipe,
}

/// One end of a stream, and the system calls that suit it.
pub(crate) struct Endpoint {
    fd: OwnedFd,
    medium: Medium,
}

impl Endpoint {
    #[inline]
    pub(crate) fn read(&self, buf: &mut [u8]) -> Attempt<usize> {
        let count = match self.medium {
            Medium::Pipe => rustix::io::read(self, &mut *buf)?,
            // It skips the checks of the file layer.
            Medium::Tcp | Medium::Unix => rustix::net::recv(self, &mut *buf, RecvFlags::empty())?.0,
        };
        Ok((count, self.is_drained_by(count, buf.len())))
    }

    pub(crate) fn read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> Attempt<usize> {
        let taken = bufs.len().min(MOST_BUFFERS);
        let bufs = &mut bufs[..taken];
        let count = rustix::io::readv(self, bufs)?;
        Ok((count, self.is_drained_by(count, bufs.iter().map(|buf| buf.len()).sum())))
    }

    /// Only TCP is trusted, and only where the poller tells of urgent data. A read of a Unix socket also
    /// stops short where the peer passed a descriptor, and one of a pipe where it wrote a packet.
    #[inline]
    fn is_drained_by(&self, count: usize, room: usize) -> bool {
        cfg!(target_os = "linux") && self.medium == Medium::Tcp && 0 < count && count < room
    }

    #[inline]
    pub(crate) fn write(&self, buf: &[u8]) -> Attempt<usize> {
        let count = match self.medium {
            Medium::Pipe => rustix::io::write(self, buf)?,
            Medium::Tcp | Medium::Unix => rustix::net::send(self, buf, NO_SIGNAL)?,
        };
        Ok((count, false))
    }

    #[inline]
    pub(crate) fn write_vectored(&self, bufs: &[IoSlice<'_>]) -> Attempt<usize> {
        let bufs = &bufs[..bufs.len().min(MOST_BUFFERS)];
        let count = match (self.medium, bufs) {
            (_, [only]) => return self.write(only),
            (Medium::Pipe, _) => rustix::io::writev(self, bufs)?,
            _ => rustix::net::sendmsg(self, bufs, &mut SendAncillaryBuffer::default(), NO_SIGNAL)?,
        };
        Ok((count, false))
    }

    pub(crate) fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::net::recv(self, buf, RecvFlags::PEEK)?.0)
    }

    /// Tells the peer that no more will come. A pipe can say that only by being dropped.
    pub(crate) fn close_write(&self) -> io::Result<()> {
        if self.medium == Medium::Pipe {
            return Ok(());
        }
        match SockRef::from(self).shutdown(Shutdown::Write) {
            Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(()),
            result => result,
        }
    }
}

impl AsFd for Endpoint {
    #[inline]
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl Stream {
    /// Takes a descriptor that is non-blocking already.
    pub(crate) fn over(fd: impl Into<OwnedFd>, medium: Medium) -> Self {
        Self::new(Endpoint { fd: fd.into(), medium })
    }

    pub(crate) fn from_blocking(fd: impl Into<OwnedFd>, medium: Medium) -> io::Result<Self> {
        if medium != Medium::Pipe {
            return Self::from_std_socket(Endpoint { fd: fd.into(), medium });
        }
        let stream = Self::over(fd, medium);
        rustix::io::ioctl_fionbio(stream.get_ref(), true)?;
        Ok(stream)
    }

    pub(crate) fn into_blocking<T: From<OwnedFd>>(self) -> io::Result<T> {
        if self.get_ref().medium != Medium::Pipe {
            return Ok(self.into_std_socket()?.fd.into());
        }
        rustix::io::ioctl_fionbio(self.get_ref(), false)?;
        Ok(self.into_inner().fd.into())
    }

    pub(crate) fn try_clone(&self) -> io::Result<Self> {
        let Endpoint { fd, medium } = self.get_ref();
        Ok(self.sibling(Endpoint { fd: fd.try_clone()?, medium: *medium }))
    }

    pub(crate) fn socket(&self) -> SockRef<'_> {
        self.get_ref().into()
    }

    #[cfg(feature = "hyper")]
    pub(crate) fn is_tcp(&self) -> bool {
        self.get_ref().medium == Medium::Tcp
    }

    /// A poll-style read of a socket. The count that it returns is of bytes now initialised.
    #[cfg(feature = "hyper")]
    #[inline]
    pub(crate) fn poll_recv_uninit(
        &self,
        cx: &mut std::task::Context<'_>,
        buf: &mut [std::mem::MaybeUninit<u8>],
    ) -> std::task::Poll<io::Result<usize>> {
        self.poll(cx, crate::report::WaitKind::Read, |end| {
            let count = rustix::net::recv(end, &mut *buf, RecvFlags::empty())?.0.0.len();
            Ok((count, end.is_drained_by(count, buf.len())))
        })
    }
}
