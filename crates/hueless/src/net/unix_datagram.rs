//! Messages between Unix sockets.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;

use super::backoff::with_backoff;
use crate::driver::Direction;
use crate::io::{Device, OnCancel, descriptor_traits, forward_methods, offload, timeout_methods};
use crate::park::Op;
use crate::report::WaitKind;

/// A Unix socket that carries whole messages. A sender waits while the receiver's queue is full.
///
/// ```
/// use hueless::prelude::*;
///
/// let (left, right) = hueless::net::UnixDatagram::pair()?;
/// left.send(b"one").wait()?;
/// left.send(b"another").wait()?;
/// assert_eq!(right.recv(&mut [0; 16]).wait()?, 3);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct UnixDatagram(Device<net::UnixDatagram>);

impl UnixDatagram {
    /// Makes a socket at a path that does not exist yet.
    #[track_caller]
    pub fn bind(path: impl AsRef<Path>) -> impl Future<Output = io::Result<Self>> + Send {
        let path = path.as_ref().to_owned();
        offload(WaitKind::File, OnCancel::FinishIfBegun, move || {
            Self::from_std(net::UnixDatagram::bind(path)?)
        })
    }

    /// Makes a socket that has no address.
    pub fn unbound() -> io::Result<Self> {
        Self::from_std(net::UnixDatagram::unbound()?)
    }

    /// Two sockets that are connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (left, right) = net::UnixDatagram::pair()?;
        Ok((Self::from_std(left)?, Self::from_std(right)?))
    }

    /// Sends one message to the socket at a path.
    #[track_caller]
    pub fn send_to(
        &self,
        buf: &[u8],
        path: impl AsRef<Path>,
    ) -> impl Future<Output = io::Result<usize>> + Send {
        let (address, op) = (SocketAddr::from_pathname(path), Op::new());
        async move {
            // The system tells of room in a peer's queue only if we are connected to it.
            let (address, timeout) = (address?, self.0.timeout(Direction::Write));
            with_backoff(op, WaitKind::Write, timeout, || self.0.get_ref().send_to_addr(buf, &address)).await
        }
    }

    /// Sends one message to the connected peer.
    #[track_caller]
    pub fn send(&self, buf: &[u8]) -> impl Future<Output = io::Result<usize>> + Send {
        self.0.retry(Op::new(), WaitKind::Write, |socket| socket.send(buf))
    }

    /// Takes one message, and gives its length and its sender.
    #[track_caller]
    pub fn recv_from(&self, buf: &mut [u8]) -> impl Future<Output = io::Result<(usize, SocketAddr)>> + Send {
        self.0.retry(Op::new(), WaitKind::Read, |_| {
            self.0.receive(|socket| socket.recv_from(buf), end_with_address)
        })
    }

    /// Takes one message, and gives its length.
    #[track_caller]
    pub fn recv(&self, buf: &mut [u8]) -> impl Future<Output = io::Result<usize>> + Send {
        self.0.retry(Op::new(), WaitKind::Read, |_| self.0.receive(|socket| socket.recv(buf), || Ok(0)))
    }

    timeout_methods!(Read, Write);

    forward_methods! {
        /// Sets the peer that [`send`](Self::send) sends to, and refuses messages from any other.
        fn connect(path: impl AsRef<Path>) -> ();
        /// The address that it is bound to.
        fn local_addr() -> SocketAddr;
        /// The address that it is connected to.
        fn peer_addr() -> SocketAddr;
        /// Closes one direction or both.
        fn shutdown(how: Shutdown) -> ();
        /// Takes the socket's pending error.
        fn take_error() -> Option<io::Error>;
    }

    /// Another descriptor for the same socket. It starts with a copy of the timeouts.
    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self(self.0.sibling(self.0.get_ref().try_clone()?)))
    }

    /// Takes over a std socket, and makes it non-blocking. It keeps its timeouts.
    pub fn from_std(socket: net::UnixDatagram) -> io::Result<Self> {
        Device::from_std_socket(socket).map(Self)
    }

    /// Gives it up as a std socket, which blocks. It keeps its timeouts.
    pub fn into_std(self) -> io::Result<net::UnixDatagram> {
        self.0.into_std_socket()
    }
}

descriptor_traits!(UnixDatagram);

/// What std gives once the socket has been shut down.
fn end_with_address() -> io::Result<(usize, SocketAddr)> {
    Ok((0, SocketAddr::from_pathname("")?))
}
