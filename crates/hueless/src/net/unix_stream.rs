//! A connection between Unix sockets.

use std::io;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;

use super::backoff::with_backoff;
use super::{OwnedReadHalf, OwnedWriteHalf, split};
use crate::io::{
    Medium, Stream, descriptor_traits, stream_reads, stream_writes, timeout_methods, view_method,
};
use crate::park::Op;
use crate::report::WaitKind;

/// A connection between Unix sockets, which is read and written as a [`TcpStream`](super::TcpStream) is.
///
/// ```
/// use std::io::{Read, Write};
///
/// let (mut left, mut right) = hueless::net::UnixStream::pair()?;
/// left.write_all(b"hi")?;
/// assert_eq!(right.read(&mut [0; 8])?, 2);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct UnixStream(pub(crate) Stream);

impl UnixStream {
    /// Connects to the listener at a path. If its backlog is full this waits, as std does.
    #[track_caller]
    pub fn connect(path: impl AsRef<Path>) -> impl Future<Output = io::Result<Self>> + Send {
        Self::connect_to(Op::new(), SocketAddr::from_pathname(path))
    }

    /// Connects to the listener at an address, which on Linux may be abstract.
    #[track_caller]
    pub fn connect_addr(address: &SocketAddr) -> impl Future<Output = io::Result<Self>> + Send {
        Self::connect_to(Op::new(), Ok(address.clone()))
    }

    async fn connect_to(op: Op, address: io::Result<SocketAddr>) -> io::Result<Self> {
        let address = address?;
        let stream =
            with_backoff(op, WaitKind::Connect, None, || mio::net::UnixStream::connect_addr(&address));
        Ok(Self(Stream::over(stream.await?, Medium::Unix)))
    }

    /// Two sockets that are connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (left, right) = mio::net::UnixStream::pair()?;
        Ok((Self(Stream::over(left, Medium::Unix)), Self(Stream::over(right, Medium::Unix))))
    }

    view_method!();

    /// Closes one direction or both. Operations that wait in that direction end.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.0.socket().shutdown(how)
    }

    /// Splits it into halves that can be owned apart. Where a borrow will do, use two references.
    pub fn into_split(self) -> (OwnedReadHalf, OwnedWriteHalf) {
        split::halves(self.0)
    }

    /// The address of this end.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.duplicate()?.local_addr()
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.duplicate()?.peer_addr()
    }

    /// Only a std socket can give std's address type in all its forms.
    fn duplicate(&self) -> io::Result<net::UnixStream> {
        Ok(self.as_fd().try_clone_to_owned()?.into())
    }

    timeout_methods!(Read, Write);

    /// Takes the socket's pending error.
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.0.socket().take_error()
    }

    /// Another descriptor for the same connection. It starts with a copy of the timeouts.
    pub fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self)
    }

    /// Takes over a std stream, and makes it non-blocking. It keeps its timeouts.
    pub fn from_std(stream: net::UnixStream) -> io::Result<Self> {
        Stream::from_blocking(stream, Medium::Unix).map(Self)
    }

    /// Gives it up as a std stream, which blocks. It keeps its timeouts.
    pub fn into_std(self) -> io::Result<net::UnixStream> {
        self.0.into_blocking()
    }
}

stream_reads!(UnixStream);
stream_writes!(UnixStream);
descriptor_traits!(UnixStream);

impl crate::io::Socket for UnixStream {
    fn stream(&self) -> &Stream {
        &self.0
    }
}
