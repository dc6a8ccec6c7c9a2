//! UDP, with broadcast, multicast and the error that a closed port sends back.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use rustix::io::Errno;

use super::hosts::{Route, as_seen_from, is_group};
use super::network::Stack;
use super::ports::{Ports, covers};
use super::wire::Link;
use super::{HostId, SocketId};
use crate::driver::Direction;

/// The longest message over IPv4, and over IPv6.
const LONGEST: (usize, usize) = (65_507, 65_527);
/// About what Linux charges a receive buffer for each datagram, beyond its bytes.
const OVERHEAD: usize = 768;

#[derive(Clone)]
pub(super) struct Datagram {
    source: SocketAddr,
    destination: SocketAddr,
    /// `None` for ICMP's "port unreachable".
    bytes: Option<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct Udp {
    ports: Ports,
    sockets: BTreeMap<SocketId, Socket>,
}

impl Udp {
    pub(super) fn bind(
        &mut self,
        stack: &mut Stack,
        host: HostId,
        address: SocketAddr,
    ) -> Result<SocketId, Errno> {
        if !stack.hosts.may_bind(host, address.ip()) && !is_group(address.ip()) {
            return Err(Errno::ADDRNOTAVAIL);
        }
        let id = stack.new_id();
        let socket = Socket {
            host,
            address: self.ports.bind(host, address, id)?,
            peer: None,
            received: VecDeque::new(),
            buffer_used: 0,
            groups: BTreeSet::new(),
            error: None,
            may_broadcast: false,
            loops_multicast: [true; 2],
        };
        self.sockets.insert(id, socket);
        Ok(id)
    }

    pub(super) fn socket(&mut self, id: SocketId) -> Option<&mut Socket> {
        self.sockets.get_mut(&id)
    }

    pub(super) fn close(&mut self, id: SocketId) {
        if let Some(socket) = self.sockets.remove(&id) {
            self.ports.release(socket.host, socket.address.port(), id);
        }
    }

    pub(super) fn close_all(&mut self, stack: &mut Stack, host: HostId) {
        let ids = self.sockets.iter().filter(|(_, socket)| socket.host == host).map(|(&id, _)| id);
        for id in Vec::from_iter(ids) {
            self.close(id);
            stack.notify_both(id);
        }
    }

    pub(super) fn on_datagram(&mut self, stack: &mut Stack, (from, to): Link, datagram: Datagram) {
        let Datagram { source, destination, bytes } = datagram;
        let found = self.ports.find(to, destination).and_then(|id| Some((id, self.sockets.get_mut(&id)?)));
        match (found.filter(|(_, socket)| socket.takes(source, destination)), bytes) {
            (Some((id, socket)), Some(bytes)) if socket.buffer_used < stack.wire.faults.buffer_size => {
                socket.buffer_used += bytes.len() + OVERHEAD;
                socket.received.push_back((as_seen_from(socket.address, source), bytes));
                stack.notify(id, Direction::Read);
            }
            // Linux tells only a connected socket.
            (Some((id, socket)), None) if socket.peer.is_some() => {
                socket.error = Some(Errno::CONNREFUSED);
                stack.notify(id, Direction::Read);
            }
            (None, Some(_)) if !is_group(destination.ip()) => {
                let refusal = Datagram { source: destination, destination: source, bytes: None };
                stack.wire.send_datagram((to, from), refusal);
            }
            _ => {}
        }
    }
}

pub(super) struct Socket {
    host: HostId,
    /// As it was bound.
    address: SocketAddr,
    peer: Option<Route>,
    received: VecDeque<(SocketAddr, Vec<u8>)>,
    buffer_used: usize,
    groups: BTreeSet<IpAddr>,
    /// The next send or receive takes it.
    pub(super) error: Option<Errno>,
    pub(super) may_broadcast: bool,
    /// Whether its own host gets what it sends to a group: over IPv4, and over IPv6.
    pub(super) loops_multicast: [bool; 2],
}

impl Socket {
    fn takes(&self, source: SocketAddr, destination: SocketAddr) -> bool {
        let ip = destination.ip();
        self.peer.is_none_or(|peer| peer.destination == source && peer.source == ip)
            && (!ip.is_multicast() || self.groups.contains(&ip))
    }

    /// A connect narrows an unspecified address to the one that it sends from.
    pub(super) fn local_address(&self) -> SocketAddr {
        let narrowed = |peer: Route| as_seen_from(self.address, (peer.source, self.address.port()).into());
        self.peer.map_or(self.address, narrowed)
    }

    pub(super) fn peer_address(&self) -> Result<SocketAddr, Errno> {
        self.peer.map(|peer| as_seen_from(self.address, peer.destination)).ok_or(Errno::NOTCONN)
    }

    pub(super) fn connect(&mut self, stack: &Stack, address: SocketAddr) -> Result<(), Errno> {
        self.peer = Some(self.route(stack, address)?);
        Ok(())
    }

    fn route(&self, stack: &Stack, to: SocketAddr) -> Result<Route, Errno> {
        if self.address.is_ipv4() && to.is_ipv6() {
            return Err(Errno::AFNOSUPPORT);
        }
        let (mut route, bound) = (stack.hosts.route(self.host, to)?, self.address.ip().to_canonical());
        if !covers(bound, route.source) && !is_group(bound) {
            if bound.is_ipv4() != route.source.is_ipv4() {
                return Err(Errno::NETUNREACH);
            }
            if bound.is_loopback() && route.host != Some(self.host) {
                return Err(Errno::INVAL);
            }
            route.source = bound;
        }
        if route.destination.ip() == Ipv4Addr::BROADCAST && !self.may_broadcast {
            return Err(Errno::ACCESS);
        }
        Ok(route)
    }

    /// With no address, it sends to the connected peer. It never waits.
    pub(super) fn send(
        &mut self,
        stack: &mut Stack,
        bytes: &[u8],
        to: Option<SocketAddr>,
    ) -> Result<usize, Errno> {
        let Route { source, destination, host } = match to {
            Some(to) if to.port() == 0 => return Err(Errno::INVAL),
            Some(to) => self.route(stack, to)?,
            None => self.peer.ok_or(Errno::DESTADDRREQ)?,
        };
        if bytes.len() > if destination.is_ipv4() { LONGEST.0 } else { LONGEST.1 } {
            return Err(Errno::MSGSIZE);
        }
        self.error.take().map_or(Ok(()), Err)?;
        let (ip, source) = (destination.ip(), SocketAddr::new(source, self.address.port()));
        let loops = !ip.is_multicast() || self.loops_multicast[usize::from(ip.is_ipv6())];
        let group = is_group(ip).then(|| stack.hosts.all().filter(|&host| loops || host != self.host));
        for host in group.into_iter().flatten().chain(host) {
            let datagram = Datagram { source, destination, bytes: Some(bytes.to_vec()) };
            stack.wire.send_datagram((self.host, host), datagram);
        }
        Ok(bytes.len())
    }

    /// Copies as much of the next message as fits.
    pub(super) fn peek(&mut self, buf: &mut [u8]) -> Result<(usize, SocketAddr), Errno> {
        self.error.take().map_or(Ok(()), Err)?;
        let (source, bytes) = self.received.front().ok_or(Errno::AGAIN)?;
        let count = bytes.len().min(buf.len());
        buf[..count].copy_from_slice(&bytes[..count]);
        Ok((count, *source))
    }

    pub(super) fn receive(&mut self, buf: &mut [u8]) -> Result<(usize, SocketAddr), Errno> {
        let received = self.peek(buf)?;
        self.buffer_used -= self.received.pop_front().map_or(0, |(_, bytes)| bytes.len() + OVERHEAD);
        Ok(received)
    }

    pub(super) fn join(&mut self, group: IpAddr) -> Result<(), Errno> {
        if !group.is_multicast() {
            return Err(Errno::INVAL);
        }
        if self.groups.insert(group) { Ok(()) } else { Err(Errno::ADDRINUSE) }
    }

    pub(super) fn leave(&mut self, group: IpAddr) -> Result<(), Errno> {
        if self.groups.remove(&group) { Ok(()) } else { Err(Errno::ADDRNOTAVAIL) }
    }
}
