//! A non-blocking descriptor, what is known of its readiness, and who waits for it.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};

use mio::event::Event;

use super::wakers::{Slot, Ticket, Wakers};
use super::{Poller, event_loop};
use crate::sys::Lock;
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Read,
    Write,
}

#[derive(Default)]
pub(super) struct Readiness(Lock<Sides>);

/// This order puts what a read needs next to the lock.
#[derive(Default)]
#[repr(C)]
struct Sides {
    watcher: Watcher,
    /// A write has had to wait. Until then we ask for no events of room, since a new socket sends one at once, and
    /// a UDP or Unix socket one for each write.
    wants_room: bool,
    sides: [Side; 2],
}

/// Whose poller will send events.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Watcher {
    #[default]
    Nobody,
    /// It serves every caller. So does a [`Notifier`], which counts as this.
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
    wakers: Wakers,
}

impl Side {
    fn signal(&mut self, woken: &mut Vec<Waker>) {
        self.events = self.events.wrapping_add(1);
        self.drained = false;
        self.wakers.take_all(woken);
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

/// Gives a source its events in place of a poller.
#[derive(Clone)]
pub(crate) struct Notifier(Weak<Readiness>);

impl Notifier {
    pub(crate) fn notify(&self, direction: Direction) {
        let mut woken = Vec::new();
        if let Some(readiness) = self.0.upgrade() {
            readiness.0.lock().sides[direction as usize].signal(&mut woken);
        }
        woken.into_iter().for_each(crate::task::wake);
    }

    /// Whether the source is still there.
    pub(crate) fn is_wanted(&self) -> bool {
        self.0.strong_count() > 0
    }
}

/// Owns a non-blocking descriptor. It joins a poller only when an operation first has to wait.
pub(crate) struct Source<T: AsFd> {
    // Declared first, so that it leaves the poller before the descriptor is closed.
    registration: Mutex<Option<Registration>>,
    readiness: Arc<Readiness>,
    /// Other code has had the descriptor. It may have turned on kernel TLS, whose reads stop short at records.
    is_lent: AtomicBool,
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
        Self {
            registration: Mutex::new(None),
            readiness: Arc::default(),
            is_lent: AtomicBool::new(false),
            io,
        }
    }

    pub(crate) fn get_ref(&self) -> &T {
        &self.io
    }

    /// The descriptor, for code that is not ours.
    pub(crate) fn lend_fd(&self) -> BorrowedFd<'_> {
        self.note_lent();
        self.io.as_fd()
    }

    pub(crate) fn note_lent(&self) {
        self.is_lent.store(true, Relaxed);
    }

    /// From now on it joins no poller. Call it before the first operation.
    pub(crate) fn notifier(&self) -> Notifier {
        let mut state = self.readiness.0.lock();
        (state.watcher, state.wants_room) = (Watcher::Runtime, true);
        Notifier(Arc::downgrade(&self.readiness))
    }

    /// Has the next operation make an attempt, whatever the last one found.
    pub(crate) fn doubt_readiness(&self, direction: Direction) {
        self.readiness.0.lock().sides[direction as usize].drained = false;
    }

    /// Has it join a poller anew, and wakes those who wait.
    pub(crate) fn leave_poller(&self) {
        let mut woken = Vec::new();
        self.readiness.evict(&mut woken);
        woken.into_iter().for_each(crate::task::wake);
    }

    /// Whether an event has told of a close, an error or urgent data. It may have been a false alarm.
    pub(crate) fn is_irregular(&self, direction: Direction) -> bool {
        self.readiness.0.lock().sides[direction as usize].irregular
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
        mut slot: Slot<'_>,
        poller: fn() -> Arc<Poller>,
        mut attempt: impl FnMut(&T) -> io::Result<(R, bool)>,
    ) -> Poll<io::Result<R>> {
        loop {
            let Some(events) = self.ready_or_wait(cx.waker(), direction, &mut slot, poller)? else {
                return Poll::Pending;
            };
            match attempt(&self.io) {
                Ok((result, drained)) => {
                    if drained && !self.is_lent.load(Relaxed) {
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
        slot: &mut Slot<'_>,
        poller: fn() -> Arc<Poller>,
    ) -> io::Result<Option<u32>> {
        // A waker's `clone` and `drop` are user code, so this is filled and emptied unlocked.
        let mut swapped = None;
        loop {
            let mut state = self.readiness.0.lock();
            let (watcher, lacks_interest) =
                (state.watcher, direction == Direction::Write && !state.wants_room);
            let side = &mut state.sides[direction as usize];
            if !side.drained {
                return Ok(Some(side.events));
            }
            let watched = watcher.serves_caller();
            if watched && !lacks_interest && swapped.is_some() {
                std::mem::swap(side.wakers.place(slot), &mut swapped);
                return Ok(None);
            }
            drop(state);
            if lacks_interest {
                self.ask_for_room();
            } else if !watched {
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
        let wants_room = state.wants_room;
        drop(state);
        *registration = None;
        let fd = self.io.as_fd().as_raw_fd();
        match poller.register(fd, self.readiness.clone(), wants_room) {
            Ok(token) => *registration = Some(Registration { poller, fd, token }),
            Err(error) => {
                drop(registration);
                // Others may have seen the new `watcher` and begun to wait.
                self.leave_poller();
                return Err(error);
            }
        }
        Ok(())
    }

    /// Adds events of room to the present registration and to later ones. The poller sends one if there is room now.
    #[cold]
    fn ask_for_room(&self) {
        let registration = unpoisoned(self.registration.lock());
        self.readiness.0.lock().wants_room = true;
        let is_refused =
            registration.as_ref().is_some_and(|it| it.poller.ask_for_room(it.fd, it.token).is_err());
        drop(registration);
        if is_refused {
            // Each waiter then registers anew, and gets the error if there still is one.
            self.leave_poller();
        }
    }

    /// Ends the wait that `ticket` stands for, if there is one.
    #[inline]
    pub(crate) fn leave(&self, direction: Direction, ticket: &mut Ticket) {
        if ticket.is_taken() {
            let _dropped_unlocked = self.readiness.0.lock().sides[direction as usize].wakers.leave(ticket);
        }
    }
}
