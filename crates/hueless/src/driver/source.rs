//! A non-blocking descriptor, what is known of its readiness, and who waits for it.

use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use mio::event::Event;
use slab::Slab;

use super::{Poller, event_loop};
use crate::sys::Lock;
use crate::sys::sync::unpoisoned;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Read,
    Write,
}

#[derive(Default)]
pub(super) struct Readiness(Lock<Sides>);

#[derive(Default)]
struct Sides {
    sides: [Side; 2],
    watcher: Watcher,
}

/// Whose poller will send events.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Watcher {
    #[default]
    Nobody,
    Runtime,
    /// An event loop's, by its address. It serves only that loop, which may be busy or have stopped.
    Loop(usize),
}

impl Watcher {
    /// The loop that has called the running code, if any.
    fn driver() -> Option<Self> {
        event_loop::with_driver(|driver| Self::Loop(Arc::as_ptr(&driver.poller).addr()))
    }

    #[inline]
    fn serves_caller(self) -> bool {
        self == Self::Runtime || Self::driver() == Some(self)
    }
}

#[derive(Default)]
struct Side {
    /// Counts events, so that an attempt can tell whether one came while it ran.
    events: u32,
    /// An attempt would block, and no event has come since.
    drained: bool,
    /// The peer has gone, or has sent urgent data, at which a read stops. Either is announced once, so a
    /// short transfer no longer proves anything.
    irregular: bool,
    /// The waiter of a poll-style trait, which has nowhere to keep a ticket. The latest wins.
    latest: Option<Waker>,
    ticketed: Slab<Option<Waker>>,
}

impl Side {
    fn signal(&mut self, woken: &mut Vec<Waker>) {
        self.events = self.events.wrapping_add(1);
        self.drained = false;
        woken.extend(self.latest.take());
        woken.extend(self.ticketed.iter_mut().filter_map(|(_, waker)| waker.take()));
    }
}

impl Readiness {
    pub(super) fn deliver(&self, event: &Event, woken: &mut Vec<Waker>) {
        let irregular = [event.is_read_closed() || event.is_priority(), event.is_write_closed()]
            .map(|irregular| irregular || event.is_error());
        let ready = [event.is_readable(), event.is_writable()];
        for ((side, ready), irregular) in self.0.lock().sides.iter_mut().zip(ready).zip(irregular) {
            side.irregular |= irregular;
            if ready || irregular {
                side.signal(woken);
            }
        }
    }

    pub(super) fn prompt(&self, woken: &mut Vec<Waker>) {
        self.0.lock().sides.iter_mut().for_each(|side| side.signal(woken));
    }

    pub(super) fn evict(&self, woken: &mut Vec<Waker>) {
        let mut state = self.0.lock();
        state.watcher = Watcher::Nobody;
        state.sides.iter_mut().for_each(|side| side.signal(woken));
    }
}

/// One operation's place among a source's waiters. Give it back with [`Source::leave`].
#[derive(Default)]
pub(crate) struct Ticket(Option<u32>);

/// Owns a non-blocking descriptor. It joins a poller only when an operation first has to wait.
pub(crate) struct Source<T: AsFd> {
    // Declared first, so that it leaves the poller before the descriptor is closed.
    registration: Mutex<Option<Registration>>,
    readiness: Arc<Readiness>,
    io: T,
}

struct Registration {
    poller: Arc<Poller>,
    fd: RawFd,
    token: usize,
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.poller.deregister(self.fd, self.token);
    }
}

impl<T: AsFd> Source<T> {
    pub(crate) fn new(io: T) -> Self {
        Self { registration: Mutex::new(None), readiness: Arc::default(), io }
    }

    pub(crate) fn get_ref(&self) -> &T {
        &self.io
    }

    pub(crate) fn into_inner(self) -> T {
        self.io
    }

    /// Runs `attempt` until it does not say `WouldBlock`, and waits for an event in between.
    ///
    /// `attempt` also returns whether it has drained the descriptor, as a short read of a stream does.
    /// That saves the call which would only fail. `poller` gives the poller to join, if one is needed.
    #[inline]
    pub(crate) fn poll_io<R>(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
        mut ticket: Option<&mut Ticket>,
        poller: fn() -> Arc<Poller>,
        mut attempt: impl FnMut(&T) -> io::Result<(R, bool)>,
    ) -> Poll<io::Result<R>> {
        loop {
            let Some(events) = self.ready_or_wait(cx.waker(), direction, ticket.as_deref_mut(), poller)?
            else {
                return Poll::Pending;
            };
            match attempt(&self.io) {
                Ok((result, drained)) => {
                    if drained {
                        self.note_drained(direction, events, false);
                    }
                    return Poll::Ready(Ok(result));
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.note_drained(direction, events, true)
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Poll::Ready(Err(error)),
            }
        }
    }

    /// Returns the count of events if an attempt is worth making, and otherwise leaves `waker`.
    fn ready_or_wait(
        &self,
        waker: &Waker,
        direction: Direction,
        mut ticket: Option<&mut Ticket>,
        poller: fn() -> Arc<Poller>,
    ) -> io::Result<Option<u32>> {
        // A waker's `clone` and `drop` are user code, so this is filled and emptied unlocked.
        let mut swapped = None;
        loop {
            let mut state = self.readiness.0.lock();
            let watcher = state.watcher;
            let side = &mut state.sides[direction as usize];
            if !side.drained {
                return Ok(Some(side.events));
            }
            let watched = watcher.serves_caller();
            if watched && swapped.is_some() {
                let slot = match &mut ticket {
                    None => &mut side.latest,
                    Some(Ticket(key)) => {
                        let key = *key.get_or_insert_with(|| side.ticketed.insert(None) as u32);
                        &mut side.ticketed[key as usize]
                    }
                };
                std::mem::swap(slot, &mut swapped);
                return Ok(None);
            }
            drop(state);
            if !watched {
                self.register(watcher, poller)?;
            }
            swapped = Some(waker.clone());
        }
    }

    fn note_drained(&self, direction: Direction, events: u32, certain: bool) {
        let side = &mut self.readiness.0.lock().sides[direction as usize];
        side.drained |= side.events == events && (certain || !side.irregular);
    }

    /// Moves from `former`'s poller to a new one. A source that leaves an event loop goes to the runtime's.
    #[cold]
    fn register(&self, former: Watcher, poller: fn() -> Arc<Poller>) -> io::Result<()> {
        let (watcher, poller) = match Watcher::driver().filter(|_| former == Watcher::Nobody) {
            Some(event_loop) => (event_loop, poller()),
            None => (Watcher::Runtime, event_loop::driving(false, poller)),
        };
        let mut registration = unpoisoned(self.registration.lock());
        let mut state = self.readiness.0.lock();
        if state.watcher != former {
            return Ok(());
        }
        // Set first, so that a poller which closes meanwhile overwrites it.
        state.watcher = watcher;
        drop(state);
        *registration = None;
        let fd = self.io.as_fd().as_raw_fd();
        match poller.register(fd, self.readiness.clone()) {
            Ok(token) => *registration = Some(Registration { poller, fd, token }),
            Err(error) => {
                drop(registration);
                // Others may have seen the new `watcher` and begun to wait.
                let mut woken = Vec::new();
                self.readiness.evict(&mut woken);
                woken.into_iter().for_each(crate::task::wake);
                return Err(error);
            }
        }
        Ok(())
    }

    /// Ends the wait that `ticket` stands for, if there is one.
    #[inline]
    pub(crate) fn leave(&self, direction: Direction, ticket: &mut Ticket) {
        if let Some(key) = ticket.0.take() {
            let _dropped_unlocked =
                self.readiness.0.lock().sides[direction as usize].ticketed.remove(key as usize);
        }
    }
}
