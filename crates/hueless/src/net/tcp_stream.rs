//! A TCP connection.

use std::io;
use std::net::{self, Shutdown, SocketAddr};

use super::connect::connect;
use super::resolve::resolve;
use super::{OwnedReadHalf, OwnedWriteHalf, ToSocketAddrs, split};
use crate::io::{
    Medium, Stream, descriptor_traits, either, forward_methods, stream_reads, stream_writes, timeout_methods,
    view_method,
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
        self.0.retry(Op::new(), WaitKind::Read, |end| either!(end, end => end.peek(buf)))
    }

    /// Splits it into halves that can be owned apart. Where a borrow will do, use two references.
    pub fn into_split(self) -> (OwnedReadHalf, OwnedWriteHalf) {
        split::halves(self.0)
    }

    timeout_methods!(Read, Write);

    forward_methods! {
        either:
        /// Closes one direction or both. Operations that wait in that direction end.
        fn shutdown(how: Shutdown) -> ();
        /// The address of this end.
        fn local_addr() -> SocketAddr;
        /// The address of the other end.
        fn peer_addr() -> SocketAddr;
        /// Sets `TCP_NODELAY`, with which small writes are sent at once. It is off at first, as in std.
        fn set_nodelay(nodelay: bool) -> ();
        /// The value of `TCP_NODELAY`.
        fn nodelay() -> bool;
        /// Sets `IP_TTL`.
        fn set_ttl(ttl: u32) -> ();
        /// The value of `IP_TTL`.
        fn ttl() -> u32;
        /// Takes the socket's pending error.
        fn take_error() -> Option<io::Error>;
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

impl crate::io::Socket for TcpStream {
    fn stream(&self) -> &Stream {
        &self.0
    }
}
