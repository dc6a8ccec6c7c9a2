//! TCP: the handshake, a window, half-closes and resets. The wire keeps segments in order and loses none.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::IoSlice;
use std::net::{Shutdown, SocketAddr};
use std::time::Duration;

use rustix::io::Errno;

use super::hosts::{as_seen_from, is_group};
use super::network::Stack;
use super::ports::Ports;
use super::wire::Link;
use super::{HostId, SocketId};
use crate::driver::Direction;

/// How long Linux goes on sending a SYN, and then data, that nobody answers.
const CONNECT_PATIENCE: Duration = Duration::from_secs(127);
const DATA_PATIENCE: Duration = Duration::from_secs(924);
/// How long it asks the local network who has an address.
const ARP_PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Segment {
    pub(super) sender: SocketId,
    pub(super) receiver: SocketId,
    kind: Kind,
}

enum Kind {
    Syn {
        source: SocketAddr,
        destination: SocketAddr,
        window: usize,
    },
    SynAck,
    Ack,
    Data(Vec<u8>),
    /// The sender's program has read so many bytes.
    WindowUpdate(usize),
    Fin,
    Reset,
}

impl Segment {
    /// The socket that times out if this does not get through, and how long that takes.
    /// Only a socket in `short_of_room` misses a window update.
    pub(super) fn awaited_by(&self, short_of_room: &BTreeSet<SocketId>) -> Option<(SocketId, Duration)> {
        match self.kind {
            Kind::Syn { .. } => Some((self.sender, CONNECT_PATIENCE)),
            Kind::SynAck => Some((self.receiver, CONNECT_PATIENCE)),
            Kind::Data(_) | Kind::Fin => Some((self.sender, DATA_PATIENCE)),
            Kind::WindowUpdate(_) if short_of_room.contains(&self.receiver) => {
                Some((self.receiver, DATA_PATIENCE))
            }
            Kind::WindowUpdate(_) | Kind::Ack | Kind::Reset => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Tcp {
    ports: Ports,
    listeners: BTreeMap<SocketId, Listener>,
    connections: BTreeMap<SocketId, Connection>,
}

struct Listener {
    host: HostId,
    address: SocketAddr,
    backlog: VecDeque<SocketId>,
}

impl Tcp {
    pub(super) fn listen(
        &mut self,
        stack: &mut Stack,
        host: HostId,
        address: SocketAddr,
    ) -> Result<SocketId, Errno> {
        if !stack.hosts.may_bind(host, address.ip()) {
            return Err(Errno::ADDRNOTAVAIL);
        }
        let id = stack.new_id();
        let address = self.ports.bind(host, address, id)?;
        self.listeners.insert(id, Listener { host, address, backlog: VecDeque::new() });
        Ok(id)
    }

    pub(super) fn listener_address(&self, listener: SocketId) -> SocketAddr {
        self.listeners[&listener].address
    }

    /// Also gives the peer's address, which a connection that has been reset no longer tells.
    pub(super) fn accept(&mut self, listener: SocketId) -> Result<(SocketId, SocketAddr), Errno> {
        let backlog = &mut self.listeners.get_mut(&listener).ok_or(Errno::BADF)?.backlog;
        let id = backlog.pop_front().ok_or(Errno::AGAIN)?;
        Ok((id, self.connections[&id].peer_address))
    }

    /// Begins a handshake.
    pub(super) fn connect(
        &mut self,
        stack: &mut Stack,
        host: HostId,
        address: SocketAddr,
    ) -> Result<SocketId, Errno> {
        let route = stack.hosts.route(host, address)?;
        if is_group(route.destination.ip()) {
            return Err(Errno::NETUNREACH);
        }
        let (id, peer, window) = (stack.new_id(), stack.new_id(), stack.wire.faults.buffer_size);
        let source = self.ports.bind(host, (route.source, 0).into(), id).map_err(|_| Errno::ADDRNOTAVAIL)?;
        let addresses = [source, route.destination].map(|end| as_seen_from(address, end));
        let link = (host, route.host.unwrap_or(host));
        let connection = Connection::new(State::SynSent, [id, peer], link, addresses, window);
        match route.host {
            Some(_) => connection.send(stack, Kind::Syn { source, destination: route.destination, window }),
            None => stack.wire.give_up_after(ARP_PATIENCE, id, Errno::HOSTUNREACH),
        }
        self.connections.insert(id, connection);
        Ok(id)
    }

    pub(super) fn connection(&mut self, id: SocketId) -> Option<&mut Connection> {
        self.connections.get_mut(&id)
    }

    /// Closes a listener or a connection.
    pub(super) fn close(&mut self, stack: &mut Stack, id: SocketId) {
        if let Some(listener) = self.listeners.remove(&id) {
            self.ports.release(listener.host, listener.address.port(), id);
            for mut unaccepted in listener.backlog.iter().filter_map(|id| self.connections.remove(id)) {
                unaccepted.abort(stack);
            }
        } else if let Some(mut connection) = self.connections.remove(&id) {
            self.ports.release(connection.link.0, connection.local_address.port(), id);
            stack.wire.stop_awaiting_room(id);
            connection.close(stack);
        }
    }

    pub(super) fn close_all(&mut self, stack: &mut Stack, host: HostId) {
        // Listeners first, so that what they have not accepted is reset.
        let listeners =
            self.listeners.iter().filter(|(_, listener)| listener.host == host).map(|(&id, _)| id);
        let connections = self.connections.values().filter(|end| end.link.0 == host).map(|end| end.id);
        for id in Vec::from_iter(listeners.chain(connections)) {
            self.close(stack, id);
            stack.notify_both(id);
        }
    }

    /// Resets both ends of every connection between two hosts, now.
    pub(super) fn reset_all(&mut self, stack: &mut Stack, (a, b): Link) {
        let ends = self.connections.values_mut().filter(|end| end.link == (a, b) || end.link == (b, a));
        ends.for_each(|end| end.on_reset(stack));
    }

    pub(super) fn on_segment(&mut self, stack: &mut Stack, (from, to): Link, segment: Segment) {
        let Segment { sender, receiver: id, kind } = segment;
        let needs_reset = !matches!(kind, Kind::Reset | Kind::Fin | Kind::WindowUpdate(_));
        let is_taken = match kind {
            Kind::Syn { source, destination, window } => {
                self.on_syn(stack, [id, sender], (to, from), [destination, source], window)
            }
            kind => self.on_later_segment(stack, id, kind),
        };
        if !is_taken && needs_reset {
            stack.wire.send_segment((to, from), Segment { sender: id, receiver: sender, kind: Kind::Reset });
        }
    }

    /// Returns whether anything listens.
    fn on_syn(
        &mut self,
        stack: &mut Stack,
        ids: [SocketId; 2],
        link: Link,
        addresses: [SocketAddr; 2],
        window: usize,
    ) -> bool {
        let found = self.ports.find(link.0, addresses[0]).and_then(|id| self.listeners.get_key_value(&id));
        let Some((&listener, Listener { address, .. })) = found else { return false };
        let addresses = addresses.map(|end| as_seen_from(*address, end));
        let connection = Connection::new(State::SynReceived { listener }, ids, link, addresses, window);
        connection.send(stack, Kind::SynAck);
        self.connections.insert(connection.id, connection);
        true
    }

    /// Returns whether there is a connection to take it.
    fn on_later_segment(&mut self, stack: &mut Stack, id: SocketId, kind: Kind) -> bool {
        let Some(connection) = self.connections.get_mut(&id) else { return false };
        match connection.state {
            State::Closed => return false,
            State::SynSent | State::Established => connection.on_segment(stack, kind),
            State::SynReceived { listener: listener_id } => {
                let (Kind::Ack, Some(listener)) = (kind, self.listeners.get_mut(&listener_id)) else {
                    self.connections.remove(&id);
                    return false;
                };
                connection.state = State::Established;
                listener.backlog.push_back(id);
                stack.notify(listener_id, Direction::Read);
            }
        }
        true
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    SynSent,
    SynReceived {
        listener: SocketId,
    },
    /// Either direction may have been closed, but not both.
    Established,
    Closed,
}

/// One end of a connection.
pub(super) struct Connection {
    id: SocketId,
    peer: SocketId,
    link: Link,
    state: State,
    pub(super) local_address: SocketAddr,
    peer_address: SocketAddr,
    received: VecDeque<u8>,
    /// The most that either end may have written and the other not read.
    window: usize,
    /// How much of the peer's window we have used.
    outstanding: usize,
    /// How much has been read since the last window update.
    unannounced: usize,
    has_sent_fin: bool,
    has_received_fin: bool,
    is_read_shut: bool,
    /// The next call to fail takes it.
    pub(super) error: Option<Errno>,
    /// It changes nothing, since every write is sent at once.
    pub(super) nodelay: bool,
}

impl Connection {
    fn new(
        state: State,
        [id, peer]: [SocketId; 2],
        link: Link,
        ends: [SocketAddr; 2],
        window: usize,
    ) -> Self {
        Self {
            id,
            peer,
            link,
            state,
            local_address: ends[0],
            peer_address: ends[1],
            received: VecDeque::new(),
            window,
            outstanding: 0,
            unannounced: 0,
            has_sent_fin: false,
            has_received_fin: false,
            is_read_shut: false,
            error: None,
            nodelay: false,
        }
    }

    fn send(&self, stack: &mut Stack, kind: Kind) {
        stack.wire.send_segment(self.link, Segment { sender: self.id, receiver: self.peer, kind });
    }

    /// How the handshake has ended.
    pub(super) fn handshake(&mut self) -> Result<(), Errno> {
        match self.state {
            State::Established => Ok(()),
            State::Closed => self.error.take().map_or(Ok(()), Err),
            State::SynSent | State::SynReceived { .. } => Err(Errno::AGAIN),
        }
    }

    pub(super) fn peer_address(&self) -> Result<SocketAddr, Errno> {
        if self.state == State::Established { Ok(self.peer_address) } else { Err(Errno::NOTCONN) }
    }

    /// Whether a read would no longer wait, once it has taken what has come.
    pub(super) fn is_read_closed(&self) -> bool {
        self.has_received_fin || self.is_read_shut || self.state == State::Closed
    }

    /// The next bytes, and at most `room`. There are none at the end.
    pub(super) fn peek(&mut self, stack: &mut Stack, room: usize) -> Result<&[u8], Errno> {
        if self.received.is_empty() && !self.has_received_fin {
            self.error.take().map_or(Ok(()), Err)?;
            if !self.is_read_closed() {
                return Err(Errno::AGAIN);
            }
        }
        let count = stack.wire.faults.draw_length(room.min(self.received.len()));
        Ok(&self.received.make_contiguous()[..count])
    }

    pub(super) fn consume(&mut self, stack: &mut Stack, count: usize) {
        self.received.drain(..count);
        self.unannounced += count;
        // As in real TCP, a little room is not worth a packet.
        if self.unannounced > self.window / 4 && self.state == State::Established {
            let count = std::mem::take(&mut self.unannounced);
            self.send(stack, Kind::WindowUpdate(count));
        }
    }

    pub(super) fn write(&mut self, stack: &mut Stack, bufs: &[IoSlice<'_>]) -> Result<usize, Errno> {
        if self.state == State::Closed || self.has_sent_fin {
            return Err(self.error.take().unwrap_or(Errno::PIPE));
        }
        let count = match (bufs.iter().map(|buf| buf.len()).sum(), self.window - self.outstanding) {
            (0, _) => return Ok(0),
            (_, 0) => {
                stack.wire.await_room(self.id);
                return Err(Errno::AGAIN);
            }
            (offered, room) => stack.wire.faults.draw_length(room.min(offered)),
        };
        let mut bytes = Vec::with_capacity(count);
        bufs.iter().for_each(|buf| bytes.extend_from_slice(&buf[..buf.len().min(count - bytes.len())]));
        if stack.wire.faults.draw_reset() {
            // The write succeeds, as one does that races with a reset.
            self.abort(stack);
        } else {
            self.outstanding += count;
            self.send(stack, Kind::Data(bytes));
        }
        Ok(count)
    }

    pub(super) fn shutdown(&mut self, stack: &mut Stack, how: Shutdown) -> Result<(), Errno> {
        if self.state != State::Established {
            return Err(Errno::NOTCONN);
        }
        self.is_read_shut |= how != Shutdown::Write;
        if how != Shutdown::Read && !std::mem::replace(&mut self.has_sent_fin, true) {
            self.send(stack, Kind::Fin);
        }
        self.after_half_close(stack);
        Ok(())
    }

    fn after_half_close(&mut self, stack: &mut Stack) {
        if self.has_sent_fin && self.has_received_fin {
            self.state = State::Closed;
        }
        stack.notify_both(self.id);
    }

    /// What has been written still arrives. Bytes that were never read make it a reset.
    fn close(&mut self, stack: &mut Stack) {
        match self.state {
            State::Established if !self.received.is_empty() => self.abort(stack),
            State::Established if !self.has_sent_fin => self.send(stack, Kind::Fin),
            State::SynSent => stack.wire.abandon(self.id),
            _ => {}
        }
    }

    /// Resets both ends.
    fn abort(&mut self, stack: &mut Stack) {
        if self.state != State::Closed {
            self.on_reset(stack);
            self.send(stack, Kind::Reset);
        }
    }

    fn on_segment(&mut self, stack: &mut Stack, kind: Kind) {
        match kind {
            Kind::SynAck => {
                self.state = State::Established;
                self.send(stack, Kind::Ack);
                stack.notify(self.id, Direction::Write);
            }
            Kind::Data(_) if self.is_read_shut && self.has_sent_fin => self.abort(stack),
            Kind::Data(bytes) => {
                self.received.extend(&bytes);
                stack.notify(self.id, Direction::Read);
            }
            Kind::WindowUpdate(count) => {
                self.outstanding -= count;
                stack.wire.stop_awaiting_room(self.id);
                stack.notify(self.id, Direction::Write);
            }
            Kind::Fin => {
                self.has_received_fin = true;
                self.after_half_close(stack);
            }
            Kind::Reset => self.on_reset(stack),
            Kind::Syn { .. } | Kind::Ack => {}
        }
    }

    fn on_reset(&mut self, stack: &mut Stack) {
        let error = match self.state {
            State::SynSent => Errno::CONNREFUSED,
            _ if self.has_received_fin => Errno::PIPE,
            _ => Errno::CONNRESET,
        };
        self.fail(stack, error);
    }

    /// What it has received can still be read.
    pub(super) fn fail(&mut self, stack: &mut Stack, error: Errno) {
        if self.state != State::Closed {
            (self.state, self.error) = (State::Closed, Some(error));
            stack.wire.abandon(self.id);
            stack.notify_both(self.id);
        }
    }
}
