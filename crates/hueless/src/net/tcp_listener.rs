//! A TCP socket that accepts connections.

use std::io;
use std::net::{self, SocketAddr};
use std::os::fd::AsFd;

use super::acceptor::Acceptor;
use super::open::{Listener, listen};
use super::resolve::{first_that_works, resolve};
use super::{TcpStream, ToSocketAddrs};
use crate::io::{Backend, Medium, Stream, descriptor_traits, forward_methods};
use crate::park::Op;

/// A TCP socket that accepts connections. Any number of tasks may accept from it at once.
pub struct TcpListener(Acceptor<Listener>);

impl TcpListener {
    /// Listens at the first of the addresses that can be bound. Port 0 asks for any free port.
    ///
    /// It sets `SO_REUSEADDR`, and has the largest backlog that the system allows.
    #[track_caller]
    pub fn bind(address: impl ToSocketAddrs) -> impl Future<Output = io::Result<Self>> + Send {
        let addresses = resolve(address);
        async move { Ok(Self(Acceptor::over(first_that_works(addresses.await?, listen)?))) }
    }

    /// Takes the next connection, and gives its peer's address. Cancelled or dropped, it takes none.
    ///
    /// When the process has no descriptor left it returns that error, and the next call waits 20 ms
    /// before it tries. So a loop that carries on after errors does not spin.
    #[track_caller]
    pub fn accept(&self) -> impl Future<Output = io::Result<(TcpStream, SocketAddr)>> + Send {
        self.0.accept(Op::new(), |listener| match listener {
            Backend::System(listener) => {
                listener.accept().map(|(end, peer)| (TcpStream(Stream::over(end, Medium::Tcp)), peer))
            }
            Backend::Simulated(listener) => {
                listener.accept().map(|(end, peer)| (TcpStream(Stream::simulated(end)), peer))
            }
        })
    }

    forward_methods! {
        either:
        /// The address that it listens at.
        fn local_addr() -> SocketAddr;
        /// Sets `IP_TTL`.
        fn set_ttl(ttl: u32) -> ();
        /// The value of `IP_TTL`.
        fn ttl() -> u32;
        /// Takes the socket's pending error.
        fn take_error() -> Option<io::Error>;
    }

    /// Another descriptor for the same socket.
    pub fn try_clone(&self) -> io::Result<Self> {
        let device =
            self.0.device().try_clone_with(|listener| Ok(listener.as_fd().try_clone_to_owned()?.into()))?;
        Ok(Self(Acceptor::over(device)))
    }

    /// Takes over a std listener, and makes it non-blocking.
    pub fn from_std(listener: net::TcpListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Ok(Self(Acceptor::new(Backend::System(mio::net::TcpListener::from_std(listener)))))
    }

    /// Gives it up as a std listener, which blocks.
    pub fn into_std(self) -> io::Result<net::TcpListener> {
        let listener = net::TcpListener::from(self.0.into_inner().into_system()?);
        listener.set_nonblocking(false)?;
        Ok(listener)
    }
}

descriptor_traits!(TcpListener);
