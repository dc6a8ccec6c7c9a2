//! A TCP socket that accepts connections.

use std::io;
use std::net::{self, SocketAddr};

use socket2::{Domain, Socket, Type};

use super::acceptor::Acceptor;
use super::resolve::{first_that_works, resolve};
use super::{TcpStream, ToSocketAddrs};
use crate::io::{Medium, Stream, descriptor_traits};
use crate::park::Op;

/// A TCP socket that accepts connections. Any number of tasks may accept from it at once.
pub struct TcpListener(Acceptor<mio::net::TcpListener>);

impl TcpListener {
    /// Listens at the first of the addresses that can be bound. Port 0 asks for any free port.
    ///
    /// It sets `SO_REUSEADDR`, and has the largest backlog that the system allows.
    #[track_caller]
    pub fn bind(address: impl ToSocketAddrs) -> impl Future<Output = io::Result<Self>> + Send {
        let addresses = resolve(address);
        async move {
            let socket = first_that_works(addresses.await?, listen)?;
            Ok(Self(Acceptor::new(mio::net::TcpListener::from_std(socket.into()))))
        }
    }

    /// Takes the next connection, and gives its peer's address. Cancelled or dropped, it takes none.
    ///
    /// When the process has no descriptor left it returns that error, and the next call waits 20 ms
    /// before it tries. So a loop that carries on after errors does not spin.
    #[track_caller]
    pub fn accept(&self) -> impl Future<Output = io::Result<(TcpStream, SocketAddr)>> + Send {
        self.0.accept(Op::new(), |listener| {
            let (stream, peer) = listener.accept()?;
            Ok((TcpStream(Stream::over(stream, Medium::Tcp)), peer))
        })
    }

    /// The address that it listens at.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.get_ref().local_addr()
    }

    /// Sets `IP_TTL`.
    pub fn set_ttl(&self, ttl: u32) -> io::Result<()> {
        self.0.get_ref().set_ttl(ttl)
    }

    /// The value of `IP_TTL`.
    pub fn ttl(&self) -> io::Result<u32> {
        self.0.get_ref().ttl()
    }

    /// Takes the socket's pending error.
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.0.get_ref().take_error()
    }

    /// Another descriptor for the same socket.
    pub fn try_clone(&self) -> io::Result<Self> {
        Self::from_std(std::os::fd::AsFd::as_fd(self).try_clone_to_owned()?.into())
    }

    /// Takes over a std listener, and makes it non-blocking.
    pub fn from_std(listener: net::TcpListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Ok(Self(Acceptor::new(mio::net::TcpListener::from_std(listener))))
    }

    /// Gives it up as a std listener, which blocks.
    pub fn into_std(self) -> io::Result<net::TcpListener> {
        let listener = net::TcpListener::from(self.0.into_inner());
        listener.set_nonblocking(false)?;
        Ok(listener)
    }
}

descriptor_traits!(TcpListener);

fn listen(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    // The system lowers it to the most that it allows.
    socket.listen(i32::MAX)?;
    Ok(socket)
}
