//! A Unix socket that accepts connections.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;

use super::UnixStream;
use super::acceptor::Acceptor;
use crate::io::{Medium, OnCancel, Stream, descriptor_traits, forward_methods, offload};
use crate::park::Op;
use crate::report::WaitKind;

/// A Unix socket that accepts connections. As with std's, dropping it leaves its file behind.
pub struct UnixListener(Acceptor<mio::net::UnixListener>);

impl UnixListener {
    /// Listens at a path that does not exist yet, with the largest backlog that the system allows.
    #[track_caller]
    pub fn bind(path: impl AsRef<Path>) -> impl Future<Output = io::Result<Self>> + Send {
        Self::bind_to(SocketAddr::from_pathname(path))
    }

    /// Listens at an address, which on Linux may be abstract.
    #[track_caller]
    pub fn bind_addr(address: &SocketAddr) -> impl Future<Output = io::Result<Self>> + Send {
        Self::bind_to(Ok(address.clone()))
    }

    #[track_caller]
    fn bind_to(address: io::Result<SocketAddr>) -> impl Future<Output = io::Result<Self>> + Send {
        let bind = move || Ok(Self(Acceptor::new(mio::net::UnixListener::bind_addr(&address?)?)));
        offload(WaitKind::File, OnCancel::FinishIfBegun, bind)
    }

    /// Takes the next connection, as [`TcpListener::accept`](super::TcpListener::accept) does.
    #[track_caller]
    pub fn accept(&self) -> impl Future<Output = io::Result<(UnixStream, SocketAddr)>> + Send {
        self.0.accept(Op::new(), |listener| {
            let (stream, peer) = listener.accept()?;
            Ok((UnixStream(Stream::over(stream, Medium::Unix)), peer))
        })
    }

    forward_methods! {
        /// The address that it listens at.
        fn local_addr() -> SocketAddr;
        /// Takes the socket's pending error.
        fn take_error() -> Option<io::Error>;
    }

    /// Another descriptor for the same socket.
    pub fn try_clone(&self) -> io::Result<Self> {
        Self::from_std(self.as_fd().try_clone_to_owned()?.into())
    }

    /// Takes over a std listener, and makes it non-blocking.
    pub fn from_std(listener: net::UnixListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Ok(Self(Acceptor::new(mio::net::UnixListener::from_std(listener))))
    }

    /// Gives it up as a std listener, which blocks.
    pub fn into_std(self) -> io::Result<net::UnixListener> {
        let listener = net::UnixListener::from(self.0.into_inner());
        listener.set_nonblocking(false)?;
        Ok(listener)
    }
}

descriptor_traits!(UnixListener);
