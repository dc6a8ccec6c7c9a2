//! The system calls of a byte stream.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::{Shutdown, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::net::{RecvFlags, SendAncillaryBuffer, SendFlags};
use socket2::{SockAddr, SockRef};

use super::device::Attempt;

/// A write to a closed peer is an error, even in a program that has not set `SIGPIPE` aside.
pub(super) const NO_SIGNAL: SendFlags = SendFlags::from_bits_retain(libc::MSG_NOSIGNAL as u32);
/// The most buffers that Linux and macOS take in one call.
pub(super) const MOST_BUFFERS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Medium {
    Tcp,
    Unix,
    Pipe,
}

/// One end of a stream, and the system calls that suit it.
pub(crate) struct SystemEnd {
    pub(super) fd: OwnedFd,
    pub(super) medium: Medium,
}

impl SystemEnd {
    #[inline]
    pub(super) fn read(&self, buf: &mut [u8]) -> Attempt<usize> {
        let count = match self.medium {
            Medium::Pipe => rustix::io::read(self, &mut *buf)?,
            // It skips the checks of the file layer.
            Medium::Tcp | Medium::Unix => rustix::net::recv(self, &mut *buf, RecvFlags::empty())?.0,
        };
        Ok((count, self.is_drained_by(count, buf.len())))
    }

    pub(super) fn read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> Attempt<usize> {
        let taken = bufs.len().min(MOST_BUFFERS);
        let bufs = &mut bufs[..taken];
        let count = rustix::io::readv(self, bufs)?;
        Ok((count, self.is_drained_by(count, bufs.iter().map(|buf| buf.len()).sum())))
    }

    /// Only TCP is trusted, and only where the poller tells of urgent data. A read of a Unix socket also
    /// stops short where the peer passed a descriptor, and one of a pipe where it wrote a packet.
    #[inline]
    pub(super) fn is_drained_by(&self, count: usize, room: usize) -> bool {
        cfg!(target_os = "linux") && self.medium == Medium::Tcp && 0 < count && count < room
    }

    #[inline]
    pub(super) fn write(&self, buf: &[u8]) -> Attempt<usize> {
        let count = match self.medium {
            Medium::Pipe => rustix::io::write(self, buf)?,
            Medium::Tcp | Medium::Unix => rustix::net::send(self, buf, NO_SIGNAL)?,
        };
        Ok((count, false))
    }

    #[inline]
    pub(super) fn write_vectored(&self, bufs: &[IoSlice<'_>]) -> Attempt<usize> {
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

    pub(crate) fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        SockRef::from(self).shutdown(how)
    }

    /// How a connect has ended, or `WouldBlock` if it has not.
    pub(crate) fn handshake(&self) -> io::Result<()> {
        if SockRef::from(self).peer_addr().is_ok() {
            return Ok(());
        }
        Err(self.take_error()?.unwrap_or_else(|| io::ErrorKind::WouldBlock.into()))
    }

    pub(crate) fn local_addr(&self) -> io::Result<SocketAddr> {
        internet(&SockRef::from(self).local_addr()?)
    }

    pub(crate) fn peer_addr(&self) -> io::Result<SocketAddr> {
        internet(&SockRef::from(self).peer_addr()?)
    }

    pub(crate) fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        SockRef::from(self).set_tcp_nodelay(nodelay)
    }

    pub(crate) fn nodelay(&self) -> io::Result<bool> {
        SockRef::from(self).tcp_nodelay()
    }

    pub(crate) fn set_ttl(&self, ttl: u32) -> io::Result<()> {
        SockRef::from(self).set_ttl_v4(ttl)
    }

    pub(crate) fn ttl(&self) -> io::Result<u32> {
        SockRef::from(self).ttl_v4()
    }

    pub(crate) fn take_error(&self) -> io::Result<Option<io::Error>> {
        SockRef::from(self).take_error()
    }

    #[cfg(feature = "hyper")]
    pub(super) fn is_read_closed(&self) -> bool {
        crate::sys::ready::is_read_closed(self.as_fd())
    }
}

impl AsFd for SystemEnd {
    #[inline]
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

fn internet(address: &SockAddr) -> io::Result<SocketAddr> {
    address.as_socket().ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, "not an internet socket"))
}
