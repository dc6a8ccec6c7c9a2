//! The byte stream under TCP, Unix sockets and pipes.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
#[cfg(feature = "hyper")]
use std::task::{Context, Poll};

use socket2::SockRef;

use super::device::{Attempt, Device};
use super::system_end::SystemEnd;
use super::{Backend, Medium, either, simulated};
#[cfg(feature = "hyper")]
use crate::{driver::Direction, report::WaitKind};

pub(crate) type Stream = Device<Endpoint>;

/// One end of a stream.
pub(crate) type Endpoint = Backend<SystemEnd, simulated::TcpStream>;

impl Endpoint {
    #[inline]
    pub(crate) fn read(&self, buf: &mut [u8]) -> Attempt<usize> {
        match self {
            Self::System(end) => end.read(buf),
            Self::Simulated(end) => Ok((end.read(buf)?, false)),
        }
    }

    pub(crate) fn read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> Attempt<usize> {
        match self {
            Self::System(end) => end.read_vectored(bufs),
            Self::Simulated(end) => Ok((end.read_vectored(bufs)?, false)),
        }
    }

    #[inline]
    pub(crate) fn write(&self, buf: &[u8]) -> Attempt<usize> {
        match self {
            Self::System(end) => end.write(buf),
            Self::Simulated(end) => Ok((end.write_vectored(&[IoSlice::new(buf)])?, false)),
        }
    }

    #[inline]
    pub(crate) fn write_vectored(&self, bufs: &[IoSlice<'_>]) -> Attempt<usize> {
        match self {
            Self::System(end) => end.write_vectored(bufs),
            Self::Simulated(end) => Ok((end.write_vectored(bufs)?, false)),
        }
    }

    /// Tells the peer that no more will come. A pipe can say that only by being dropped.
    pub(crate) fn close_write(&self) -> io::Result<()> {
        if self.medium() == Medium::Pipe {
            return Ok(());
        }
        match either!(self, end => end.shutdown(Shutdown::Write)) {
            Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(()),
            result => result,
        }
    }

    fn medium(&self) -> Medium {
        if let Self::System(end) = self { end.medium } else { Medium::Tcp }
    }
}

impl Stream {
    /// Takes a descriptor that is non-blocking already.
    pub(crate) fn over(fd: impl Into<OwnedFd>, medium: Medium) -> Self {
        Self::new(Backend::System(SystemEnd { fd: fd.into(), medium }))
    }

    pub(crate) fn from_blocking(fd: impl Into<OwnedFd>, medium: Medium) -> io::Result<Self> {
        if medium != Medium::Pipe {
            return Self::from_std_socket(Backend::System(SystemEnd { fd: fd.into(), medium }));
        }
        let stream = Self::over(fd, medium);
        rustix::io::ioctl_fionbio(stream.get_ref(), true)?;
        Ok(stream)
    }

    pub(crate) fn into_blocking<T: From<OwnedFd>>(self) -> io::Result<T> {
        let end = if self.get_ref().medium() == Medium::Pipe {
            rustix::io::ioctl_fionbio(self.get_ref(), false)?;
            self.into_inner()
        } else {
            self.into_std_socket()?
        };
        Ok(end.into_system()?.fd.into())
    }

    pub(crate) fn try_clone(&self) -> io::Result<Self> {
        self.try_clone_with(|SystemEnd { fd, medium }| Ok(SystemEnd { fd: fd.try_clone()?, medium: *medium }))
    }

    pub(crate) fn socket(&self) -> SockRef<'_> {
        self.get_ref().into()
    }
}

#[cfg(feature = "hyper")]
impl Stream {
    pub(crate) fn is_tcp(&self) -> bool {
        self.get_ref().medium() == Medium::Tcp
    }

    /// A poll-style read of a socket. The count that it returns is of bytes now initialised.
    #[inline]
    pub(crate) fn poll_recv_uninit(
        &self,
        cx: &mut Context<'_>,
        buf: &mut [std::mem::MaybeUninit<u8>],
    ) -> Poll<io::Result<usize>> {
        self.poll(cx, WaitKind::Read, |end| match end {
            Backend::System(end) => {
                let count = rustix::net::recv(end, &mut *buf, rustix::net::RecvFlags::empty())?.0.0.len();
                Ok((count, end.is_drained_by(count, buf.len())))
            }
            Backend::Simulated(end) => {
                let count =
                    end.read_with(buf.len(), |bytes| _ = buf[..bytes.len()].write_copy_of_slice(bytes))?;
                Ok((count, false))
            }
        })
    }

    /// Ready once the peer has closed its side, even behind bytes that have not been read. It takes the place of a
    /// poll-style read.
    pub(crate) fn poll_hang_up(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let polled = self.poll_part(cx, WaitKind::Read, |end| {
            let is_closed = either!(end, end => end.is_read_closed());
            if is_closed { Ok(((), false)) } else { Err(io::ErrorKind::WouldBlock.into()) }
        });
        // There may be bytes, which no further event would announce.
        self.source.doubt_readiness(Direction::Read);
        polled
    }
}
