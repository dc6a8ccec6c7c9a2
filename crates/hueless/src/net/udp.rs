//! UDP.

use std::io;
use std::net::{self, Ipv4Addr, Ipv6Addr, SocketAddr};

use super::ToSocketAddrs;
use super::open::{Datagrams, bind_udp};
use super::resolve::{first_that_works, no_address, resolve, resolve_for};
use crate::io::{Backend, Device, descriptor_traits, either, forward_methods, timeout_methods};
use crate::park::Op;
use crate::report::WaitKind;

/// A UDP socket. Any number of tasks may send and receive on it at once.
///
/// A message that is longer than the buffer it is received in is cut short.
///
/// ```
/// use hueless::{net::UdpSocket, prelude::*};
///
/// let socket = UdpSocket::bind("127.0.0.1:0").wait()?;
/// socket.send_to(b"note", socket.local_addr()?).wait()?;
/// assert_eq!(socket.recv_from(&mut [0; 16]).wait()?, (4, socket.local_addr()?));
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct UdpSocket(Device<Datagrams>);

impl UdpSocket {
    /// Makes a socket at the first of the addresses that can be bound.
    #[track_caller]
    pub fn bind(address: impl ToSocketAddrs) -> impl Future<Output = io::Result<Self>> + Send {
        let addresses = resolve(address);
        async move { first_that_works(addresses.await?, bind_udp).map(Self) }
    }

    /// Sets the peer that [`send`](Self::send) sends to, and refuses messages from any other.
    #[track_caller]
    pub fn connect(&self, address: impl ToSocketAddrs) -> impl Future<Output = io::Result<()>> + Send {
        let addresses = resolve(address);
        async move {
            first_that_works(
                addresses.await?,
                |peer| either!(self.0.get_ref(), socket => socket.connect(peer)),
            )
        }
    }

    /// Sends one message to the first of the addresses.
    #[track_caller]
    pub fn send_to(
        &self,
        buf: &[u8],
        address: impl ToSocketAddrs,
    ) -> impl Future<Output = io::Result<usize>> + Send {
        let (addresses, op) = (resolve_for(WaitKind::Write, address), Op::new());
        async move {
            let peer = addresses.await?.next().ok_or_else(no_address)?;
            self.0
                .retry(op, WaitKind::Write, |socket| either!(socket, socket => socket.send_to(buf, peer)))
                .await
        }
    }

    /// Sends one message to the connected peer.
    #[track_caller]
    pub fn send(&self, buf: &[u8]) -> impl Future<Output = io::Result<usize>> + Send {
        self.0.retry(Op::new(), WaitKind::Write, |socket| either!(socket, socket => socket.send(buf)))
    }

    /// Takes one message, and gives its length and its sender.
    #[track_caller]
    pub fn recv_from(&self, buf: &mut [u8]) -> impl Future<Output = io::Result<(usize, SocketAddr)>> + Send {
        self.0.retry(Op::new(), WaitKind::Read, |_| {
            self.0.receive(|socket| either!(socket, socket => socket.recv_from(buf)), end_with_address)
        })
    }

    /// Takes one message, and gives its length.
    #[track_caller]
    pub fn recv(&self, buf: &mut [u8]) -> impl Future<Output = io::Result<usize>> + Send {
        self.0.retry(Op::new(), WaitKind::Read, |_| {
            self.0.receive(|socket| either!(socket, socket => socket.recv(buf)), || Ok(0))
        })
    }

    /// As [`recv_from`](Self::recv_from), but leaves the message to be received.
    #[track_caller]
    pub fn peek_from(&self, buf: &mut [u8]) -> impl Future<Output = io::Result<(usize, SocketAddr)>> + Send {
        self.0.retry(Op::new(), WaitKind::Read, |_| {
            self.0.receive(|socket| either!(socket, socket => socket.peek_from(buf)), end_with_address)
        })
    }

    /// As [`recv`](Self::recv), but leaves the message to be received.
    #[track_caller]
    pub fn peek(&self, buf: &mut [u8]) -> impl Future<Output = io::Result<usize>> + Send {
        self.0.retry(Op::new(), WaitKind::Read, |_| {
            self.0.receive(|socket| either!(socket, socket => socket.peek(buf)), || Ok(0))
        })
    }

    timeout_methods!(Read, Write);

    forward_methods! {
        either:
        /// The address that it is bound to.
        fn local_addr() -> SocketAddr;
        /// The address that it is connected to.
        fn peer_addr() -> SocketAddr;
        /// Sets `SO_BROADCAST`.
        fn set_broadcast(broadcast: bool) -> ();
        /// The value of `SO_BROADCAST`.
        fn broadcast() -> bool;
        /// Sets `IP_TTL`.
        fn set_ttl(ttl: u32) -> ();
        /// The value of `IP_TTL`.
        fn ttl() -> u32;
        /// Sets `IP_MULTICAST_LOOP`.
        fn set_multicast_loop_v4(looped: bool) -> ();
        /// The value of `IP_MULTICAST_LOOP`.
        fn multicast_loop_v4() -> bool;
        /// Sets `IP_MULTICAST_TTL`.
        fn set_multicast_ttl_v4(ttl: u32) -> ();
        /// The value of `IP_MULTICAST_TTL`.
        fn multicast_ttl_v4() -> u32;
        /// Sets `IPV6_MULTICAST_LOOP`.
        fn set_multicast_loop_v6(looped: bool) -> ();
        /// The value of `IPV6_MULTICAST_LOOP`.
        fn multicast_loop_v6() -> bool;
        /// Joins a group, on the interface with that address.
        fn join_multicast_v4(group: &Ipv4Addr, interface: &Ipv4Addr) -> ();
        /// Leaves a group.
        fn leave_multicast_v4(group: &Ipv4Addr, interface: &Ipv4Addr) -> ();
        /// Joins a group, on the interface with that index.
        fn join_multicast_v6(group: &Ipv6Addr, interface: u32) -> ();
        /// Leaves a group.
        fn leave_multicast_v6(group: &Ipv6Addr, interface: u32) -> ();
        /// Takes the socket's pending error.
        fn take_error() -> Option<io::Error>;
    }

    /// Another descriptor for the same socket. It starts with a copy of the timeouts.
    pub fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone_with(net::UdpSocket::try_clone).map(Self)
    }

    /// Takes over a std socket, and makes it non-blocking. It keeps its timeouts.
    pub fn from_std(socket: net::UdpSocket) -> io::Result<Self> {
        Device::from_std_socket(Backend::System(socket)).map(Self)
    }

    /// Gives it up as a std socket, which blocks. It keeps its timeouts.
    pub fn into_std(self) -> io::Result<net::UdpSocket> {
        self.0.into_std_socket()?.into_system()
    }
}

descriptor_traits!(UdpSocket);

/// What std gives once the socket has been shut down.
fn end_with_address() -> io::Result<(usize, SocketAddr)> {
    Err(io::Error::new(io::ErrorKind::InvalidInput, "the socket has been shut down"))
}
