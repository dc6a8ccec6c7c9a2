//! A TCP connection.

use std::io;
use std::net::{self, Shutdown, SocketAddr};

use socket2::SockAddr;

use super::connect::connect;
use super::resolve::resolve;
use super::{OwnedReadHalf, OwnedWriteHalf, ToSocketAddrs, split};
use crate::io::{
    Medium, Stream, descriptor_traits, stream_reads, stream_writes, timeout_methods, view_method,
};
use crate::park::Op;
use crate::report::WaitKind;

/// A TCP connection.
///
/// It and a reference to it implement std's `Read` and `Write`, which wait and can be cancelled, and
/// the `futures-io` traits, which ignore cancels. So one task can read while another writes. For an
/// option that has no method here, use `socket2::SockRef::from(&stream)`.
pub struct TcpStream(pub(crate) Stream);

impl TcpStream {
    /// Connects to the first of the addresses that accepts, or else gives the last error.
    ///
    /// It begins on the next address, of the other family if there is one, after 250 ms without an answer (RFC 8305).
    #[track_caller]
    pub fn connect(address: impl ToSocketAddrs) -> impl Future<Output = io::Result<Self>> + Send {
        let (addresses, op) = (resolve(address), Op::new());
        async move { connect(addresses.await?, op).await.map(Self) }
    }

    view_method!();

    /// Waits for bytes, and copies them without taking them.
    #[track_caller]
    pub fn peek(&self, buf: &mut [u8]) -> impl Future<Output = io::Result<usize>> + Send {
        self.0.retry(Op::new(), WaitKind::Read, |end| end.peek(buf))
    }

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
        internet(&self.0.socket().local_addr()?)
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        internet(&self.0.socket().peer_addr()?)
    }

    timeout_methods!(Read, Write);

    /// Sets `TCP_NODELAY`, with which small writes are sent at once. It is off at first, as in std.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.0.socket().set_tcp_nodelay(nodelay)
    }

    /// The value of `TCP_NODELAY`.
    pub fn nodelay(&self) -> io::Result<bool> {
        self.0.socket().tcp_nodelay()
    }

    /// Sets `IP_TTL`.
    pub fn set_ttl(&self, ttl: u32) -> io::Result<()> {
        self.0.socket().set_ttl_v4(ttl)
    }

    /// The value of `IP_TTL`.
    pub fn ttl(&self) -> io::Result<u32> {
        self.0.socket().ttl_v4()
    }

    /// Takes the socket's pending error.
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.0.socket().take_error()
    }

    /// Another descriptor for the same connection. It starts with a copy of the timeouts.
    pub fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self)
    }

    /// Takes over a std stream, and makes it non-blocking. It keeps its timeouts.
    pub fn from_std(stream: net::TcpStream) -> io::Result<Self> {
        Stream::from_blocking(stream, Medium::Tcp).map(Self)
    }

    /// Gives it up as a std stream, which blocks. It keeps its timeouts.
    pub fn into_std(self) -> io::Result<net::TcpStream> {
        self.0.into_blocking()
    }
}

stream_reads!(TcpStream);
stream_writes!(TcpStream);
descriptor_traits!(TcpStream);

fn internet(address: &SockAddr) -> io::Result<SocketAddr> {
    address.as_socket().ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, "not an internet socket"))
}
