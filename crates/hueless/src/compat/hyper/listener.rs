//! Where a server's connections come from.

use std::io;
use std::net::SocketAddr;
use std::os::unix::net::SocketAddr as UnixAddr;

use futures_io::{AsyncRead, AsyncWrite};

use crate::net::{TcpListener, TcpStream, UnixListener, UnixStream};

/// A source of connections for [`serve`](super::serve).
pub trait Listener: Send + 'static {
    /// One connection.
    type Stream: AsyncRead + AsyncWrite + Send + Unpin + 'static;
    /// What is known of its peer.
    type Address: Send + 'static;

    /// Takes the next connection. No other is taken meanwhile, so leave any handshake to the stream.
    ///
    /// The server tries again after an error from the system, unless that says that the socket is broken.
    /// Any other error ends it.
    fn accept(&mut self) -> impl Future<Output = io::Result<(Self::Stream, Self::Address)>> + Send;
}

impl Listener for TcpListener {
    type Stream = TcpStream;
    type Address = SocketAddr;

    async fn accept(&mut self) -> io::Result<(TcpStream, SocketAddr)> {
        let (stream, peer) = Self::accept(self).await?;
        // It fails only if the peer has gone, which the first read will show.
        let _ = stream.set_nodelay(true);
        Ok((stream, peer))
    }
}

impl Listener for UnixListener {
    type Stream = UnixStream;
    type Address = UnixAddr;

    async fn accept(&mut self) -> io::Result<(UnixStream, UnixAddr)> {
        Self::accept(self).await
    }
}
