//! The packets in flight, and the links that are cut.
//!
//! A segment that meets a cut link is held, which stands for TCP sending it again. A repair puts it back under
//! its old key, so it arrives at once and ahead of all that followed it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustix::io::Errno;

use super::faults::Faults;
use super::tcp::Segment;
use super::udp::Datagram;
use super::{HostId, SocketId};
use crate::driver::Moment;

/// A sender and a receiver.
pub(super) type Link = (HostId, HostId);
/// When an event is due, and a count that keeps those of one moment in order.
type Key = (Moment, u64);

/// What the wire hands to a protocol.
pub(super) enum Delivery {
    Segment(Link, Segment),
    Datagram(Link, Datagram),
    /// A connection has waited too long for an answer.
    GiveUp(SocketId, Errno),
}

enum Event {
    Deliver(Delivery),
    EndOutage(Link),
}

pub(super) struct Wire {
    pub(super) now: Moment,
    pub(super) faults: Faults,
    events: BTreeMap<Key, Event>,
    events_made: u64,
    /// When the last segment in flight to each socket arrives. No later one may overtake it.
    last_arrivals: BTreeMap<SocketId, Moment>,
    /// By the test.
    cut: BTreeSet<Link>,
    /// The links that the seed has cut in both directions, with the event that ends that.
    outages: BTreeMap<Link, Key>,
    held: Vec<(Key, Link, Segment)>,
    give_ups: BTreeMap<SocketId, Key>,
    /// The sockets that have more to write than their peer's window holds.
    short_of_room: BTreeSet<SocketId>,
}

impl Wire {
    pub(super) fn new(seed: u64, now: Moment) -> Self {
        let (events, events_made, last_arrivals, cut, outages, held, give_ups, short_of_room) =
            Default::default();
        let faults = Faults::new(seed);
        Self { now, faults, events, events_made, last_arrivals, cut, outages, held, give_ups, short_of_room }
    }

    pub(super) fn send_segment(&mut self, link: Link, segment: Segment) {
        let arrival = self.draw_arrival(link);
        let last = self.last_arrivals.entry(segment.receiver).or_default();
        *last = arrival.max(*last);
        let arrival = *last;
        self.schedule(arrival, Event::Deliver(Delivery::Segment(link, segment)));
    }

    /// It may be lost, come twice, or be overtaken.
    pub(super) fn send_datagram(&mut self, link: Link, datagram: Datagram) {
        for datagram in std::iter::repeat_n(datagram, self.faults.draw_copies()) {
            let arrival = self.draw_arrival(link);
            if !self.is_cut(link) {
                self.schedule(arrival, Event::Deliver(Delivery::Datagram(link, datagram)));
            }
        }
    }

    /// Any packet between two hosts may also begin an outage.
    fn draw_arrival(&mut self, link @ (from, to): Link) -> Moment {
        if from != to
            && !self.is_cut(link)
            && let Some(length) = self.faults.draw_partition()
        {
            let end = self.schedule(self.now + length, Event::EndOutage(undirected(link)));
            self.outages.insert(undirected(link), end);
        }
        self.now + self.faults.draw_latency(from, to)
    }

    fn schedule(&mut self, at: Moment, event: Event) -> Key {
        self.events_made += 1;
        self.events.insert((at, self.events_made), event);
        (at, self.events_made)
    }

    /// Fails `socket` after `patience`, unless it is due to fail already.
    pub(super) fn give_up_after(&mut self, patience: Duration, socket: SocketId, error: Errno) {
        if !self.give_ups.contains_key(&socket) {
            let key = self.schedule(self.now + patience, Event::Deliver(Delivery::GiveUp(socket, error)));
            self.give_ups.insert(socket, key);
        }
    }

    /// `socket` needs a window update, and times out if one is held back.
    pub(super) fn await_room(&mut self, socket: SocketId) {
        if !self.short_of_room.insert(socket) {
            return;
        }
        let mut waiters =
            self.held.iter().filter_map(|(_, _, segment)| segment.awaited_by(&self.short_of_room));
        if let Some((_, patience)) = waiters.find(|&(waiter, _)| waiter == socket) {
            self.give_up_after(patience, socket, Errno::TIMEDOUT);
        }
    }

    pub(super) fn stop_awaiting_room(&mut self, socket: SocketId) {
        self.short_of_room.remove(&socket);
    }

    /// `socket` stops sending again what has not got through.
    pub(super) fn abandon(&mut self, socket: SocketId) {
        self.cancel_give_up(socket);
        if self.held.extract_if(.., |(_, _, segment)| segment.sender == socket).count() > 0 {
            // What follows a gap must never be read.
            self.events.retain(|_, event| {
                !matches!(event, Event::Deliver(Delivery::Segment(_, segment)) if segment.sender == socket)
            });
        }
    }

    fn cancel_give_up(&mut self, socket: SocketId) {
        if let Some(key) = self.give_ups.remove(&socket) {
            self.events.remove(&key);
        }
    }

    pub(super) fn next_event(&self) -> Moment {
        self.events.first_key_value().map_or(Moment::NEVER, |(&(at, _), _)| at)
    }

    pub(super) fn take_due(&mut self) -> Option<Delivery> {
        while self.next_event() <= self.now {
            let (key, event) = self.events.pop_first()?;
            if let Some(delivery) = self.run(key, event) {
                return Some(delivery);
            }
        }
        None
    }

    /// The next packet to arrive, though it is not due yet.
    pub(super) fn take_early(&mut self) -> Option<Delivery> {
        loop {
            let is_packet = |_: &Key, event: &mut Event| {
                matches!(event, Event::Deliver(Delivery::Segment(..) | Delivery::Datagram(..)))
            };
            let (key, event) = self.events.extract_if(.., is_packet).next()?;
            if let Some(delivery) = self.run(key, event) {
                return Some(delivery);
            }
        }
    }

    fn run(&mut self, key: Key, event: Event) -> Option<Delivery> {
        match event {
            Event::EndOutage(link) => {
                self.outages.remove(&link);
                self.release_held();
            }
            Event::Deliver(Delivery::Datagram(link, _)) if self.is_cut(link) => {}
            Event::Deliver(Delivery::Segment(link, segment)) if self.is_cut(link) => {
                if let Some((socket, patience)) = segment.awaited_by(&self.short_of_room) {
                    self.give_up_after(patience, socket, Errno::TIMEDOUT);
                }
                self.held.push((key, link, segment));
            }
            Event::Deliver(delivery) => {
                match &delivery {
                    Delivery::Segment(_, Segment { receiver, .. }) => {
                        if self.last_arrivals.get(receiver).is_some_and(|&last| last <= self.now) {
                            self.last_arrivals.remove(receiver);
                        }
                    }
                    Delivery::GiveUp(socket, _) => self.abandon(*socket),
                    Delivery::Datagram(..) => {}
                }
                return Some(delivery);
            }
        }
        None
    }

    fn is_cut(&self, link: Link) -> bool {
        self.cut.contains(&link) || self.outages.contains_key(&undirected(link))
    }

    pub(super) fn cut(&mut self, link: Link) {
        self.cut.insert(link);
    }

    /// Repairs the links that `is_chosen` picks, whoever cut them.
    pub(super) fn repair(&mut self, is_chosen: impl Fn(Link) -> bool) {
        self.cut.retain(|&link| !is_chosen(link));
        for (_, end) in self.outages.extract_if(.., |&link, _| is_chosen(link)) {
            self.events.remove(&end);
        }
        self.release_held();
    }

    fn release_held(&mut self) {
        let (held, released): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.held).into_iter().partition(|&(_, link, _)| self.is_cut(link));
        let [was_waiting, still_waiting] = [&released, &held].map(|segments| {
            let waiters =
                segments.iter().filter_map(|(_, _, segment)| segment.awaited_by(&self.short_of_room));
            BTreeSet::from_iter(waiters.map(|(socket, _)| socket))
        });
        was_waiting.difference(&still_waiting).for_each(|&socket| self.cancel_give_up(socket));
        self.held = held;
        for (key, link, segment) in released {
            self.events.insert(key, Event::Deliver(Delivery::Segment(link, segment)));
        }
    }
}

fn undirected((from, to): Link) -> Link {
    (from.min(to), from.max(to))
}
