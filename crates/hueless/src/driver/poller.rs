//! An edge-triggered poller. A runtime has one, and so has each event loop. One thread at a time takes events from it.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, TryLockError};
use std::task::{Wake, Waker};
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Events, Interest, Token};
use rustix::event::{PollFd, PollFlags, Timespec};
use slab::Slab;

use super::source::Readiness;
use crate::cancel::{Cancelled, Reason};
use crate::sys::ReleaseSpare;
use crate::sys::alarm::Alarm;
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::{self, Mutex, MutexGuard};
use crate::task;

/// The token of the interrupt and the alarm, which only end a sleep.
const NO_SOURCE: Token = Token(usize::MAX);
const NESTED: Token = Token(usize::MAX - 1);
#[cfg(target_os = "linux")]
const INPUT: Interest = Interest::READABLE.add(Interest::PRIORITY);
#[cfg(not(target_os = "linux"))]
const INPUT: Interest = Interest::READABLE;
const INPUT_AND_ROOM: Interest = INPUT.add(Interest::WRITABLE);
/// macOS refuses a timeout of a few years, and `poll` one of 25 days.
const LONGEST_SLEEP: Duration = Duration::from_secs(24 * 60 * 60);

/// The most events that one poll takes. The kernel keeps the rest, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Batch {
    /// So few that their sockets and tasks are still in the cache when each has its turn.
    Small = 32,
    Large = 1024,
}

/// What a poll has taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Taken {
    /// No event of a source. The poll has timed out, or was interrupted.
    Nothing,
    Events,
    /// A small batch was full, so there may be more.
    FullBatch,
}

/// Lock order: `state`, `sources`, a source's readiness.
pub(crate) struct Poller {
    state: Mutex<State>,
    registry: mio::Registry,
    interrupt: mio::Waker,
    /// Not a short lock, since it is held for a whole batch of events.
    sources: Mutex<Sources>,
    source_count: AtomicUsize,
    /// Odd while a thread is polling.
    locks: AtomicU64,
    /// What answers for the one poller that may be nested in this. Set under the lock of `sources`.
    nested: OnceLock<Arc<Nested>>,
}

/// What the owner of a nested poller is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NestedEvent {
    /// It has events. It is told again only of later ones.
    Readable,
    /// The outer poller has closed, so its waiters must find another.
    Closed,
}

struct Nested(fn(NestedEvent));

impl Wake for Nested {
    fn wake(self: Arc<Self>) {
        self.0(NestedEvent::Readable);
    }
}

/// By token; `None` once closed. An event for a token that has been reused is only a false alarm.
type Sources = Option<Slab<Arc<Readiness>>>;

struct State {
    poll: mio::Poll,
    /// The size of a buffer is what limits a poll. At most one of these has events.
    small: Events,
    large: Events,
    alarm: Alarm,
}

impl Poller {
    pub(crate) fn new() -> io::Result<Arc<Self>> {
        let poll = mio::Poll::new()?;
        let registry = poll.registry().try_clone()?;
        let interrupt = mio::Waker::new(&registry, NO_SOURCE)?;
        let alarm = Alarm::new(&registry, NO_SOURCE)?;
        let [small, large] = [Batch::Small, Batch::Large].map(|batch| Events::with_capacity(batch as usize));
        let state = State { poll, small, large, alarm };
        Ok(Arc::new(Self {
            state: Mutex::new(state),
            registry,
            interrupt,
            sources: Mutex::new(Some(Slab::new())),
            source_count: AtomicUsize::new(0),
            locks: AtomicU64::new(0),
            nested: OnceLock::new(),
        }))
    }

    #[inline]
    pub(crate) fn has_sources(&self) -> bool {
        self.source_count.load(Relaxed) != 0
    }

    /// Whether nobody has polled since `seen` was last updated here, and nobody is polling now.
    pub(crate) fn is_neglected(&self, seen: &mut u64) -> bool {
        let locks = self.locks.load(Relaxed);
        std::mem::replace(seen, locks) == locks && locks.is_multiple_of(2)
    }

    pub(crate) fn is_locked(&self) -> bool {
        !self.locks.load(Relaxed).is_multiple_of(2)
    }

    /// The right to poll, unless another thread has it.
    pub(crate) fn try_lock(&self) -> Option<PollerGuard<'_>> {
        let state = match self.state.try_lock() {
            Ok(state) => state,
            Err(TryLockError::Poisoned(state)) => state.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        self.count_lock();
        Some(PollerGuard { poller: self, state })
    }

    fn sources(&self) -> MutexGuard<'_, Sources> {
        unpoisoned(self.sources.lock())
    }

    fn count_lock(&self) {
        self.locks.store(self.locks.load(Relaxed) + 1, Relaxed);
    }

    /// Ends the current or the next sleep.
    pub(crate) fn interrupt(&self) {
        unhooked::run(|| self.interrupt.wake()).expect("the poller's own descriptor takes a write");
    }

    pub(super) fn register(
        &self,
        fd: RawFd,
        readiness: Arc<Readiness>,
        wants_room: bool,
    ) -> io::Result<usize> {
        let token = self.sources().as_mut().map(|sources| sources.insert(readiness));
        let token = token.ok_or(Cancelled(Reason::Shutdown))?;
        self.source_count.fetch_add(1, Relaxed);
        let interest = if wants_room { INPUT_AND_ROOM } else { INPUT };
        self.registry
            .register(&mut SourceFd(&fd), Token(token), interest)
            .inspect_err(|_| self.forget(token))?;
        Ok(token)
    }

    pub(super) fn ask_for_room(&self, fd: RawFd, token: usize) -> io::Result<()> {
        self.registry.reregister(&mut SourceFd(&fd), Token(token), INPUT_AND_ROOM)
    }

    /// Watches another poller from now on, unless it does already.
    pub(crate) fn nest(&self, poller: BorrowedFd<'static>, tell: fn(NestedEvent)) -> io::Result<()> {
        if self.nested.get().is_some() {
            return Ok(());
        }
        let sources = self.sources();
        sources.as_ref().ok_or(Cancelled(Reason::Shutdown))?;
        if self.nested.get().is_none() {
            self.registry.register(&mut SourceFd(&poller.as_raw_fd()), NESTED, Interest::READABLE)?;
            self.nested.get_or_init(|| Arc::new(Nested(tell)));
            self.source_count.fetch_add(1, Relaxed);
        }
        Ok(())
    }

    pub(super) fn deregister(&self, fd: RawFd, token: usize) {
        // Closing is not enough, since a duplicate of the descriptor would keep the registration.
        let _ = self.registry.deregister(&mut SourceFd(&fd));
        self.forget(token);
    }

    fn forget(&self, token: usize) {
        let _dropped_unlocked =
            self.sources().as_mut().map(|sources| (sources.remove(token), sources.release_spare()));
        self.source_count.fetch_sub(1, Relaxed);
    }

    /// Has everything that waits here try again. What has left an event loop then leaves its poller too.
    pub(crate) fn prompt_all(&self) {
        let mut woken = Vec::new();
        self.sources().iter().flatten().for_each(|(_, readiness)| readiness.prompt(&mut woken));
        woken.into_iter().for_each(task::wake);
    }

    /// Waits for an event for at most `limit`, and leaves it there. Returns false if there is none.
    pub(crate) fn peek(&self, limit: Option<Duration>) -> bool {
        let limit = limit.and_then(|limit| Timespec::try_from(limit.min(LONGEST_SLEEP)).ok());
        rustix::event::poll(&mut [PollFd::new(self, PollFlags::IN)], limit.as_ref()) != Ok(0)
    }

    /// Wakes everything that waits here, so that it can register with another runtime.
    pub(crate) fn close(&self) {
        let sources = self.sources().take();
        let mut woken = Vec::new();
        sources.into_iter().flatten().for_each(|(_, readiness)| readiness.evict(&mut woken));
        woken.into_iter().for_each(task::wake);
        self.nested.get().inspect(|nested| nested.0(NestedEvent::Closed));
    }
}

/// It is readable while a poll would find an event.
impl AsFd for Poller {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.registry.as_fd()
    }
}

pub(crate) struct PollerGuard<'a> {
    poller: &'a Poller,
    state: MutexGuard<'a, State>,
}

impl PollerGuard<'_> {
    /// Waits for events for at most `limit`. It may return early.
    pub(crate) fn poll(&mut self, batch: Batch, limit: Option<Duration>) {
        let (state, limit) = (&mut *self.state, limit.map(|limit| limit.min(LONGEST_SLEEP)));
        let events = if batch == Batch::Small { &mut state.small } else { &mut state.large };
        match state.poll.poll(events, state.alarm.limit(limit)) {
            Err(error) if error.kind() != io::ErrorKind::Interrupted => {
                panic!("hueless: cannot poll: {error}")
            }
            _ => {}
        }
    }

    /// Releases the poller, and gives the wakers of those whom the events concern.
    pub(crate) fn collect(mut self, woken: &mut Vec<Waker>) -> Taken {
        let (state, mut taken) = (&mut *self.state, Taken::Nothing);
        if let Some(sources) = &*self.poller.sources() {
            for event in state.small.iter().chain(&state.large) {
                if let Some(readiness) = sources.get(event.token().0) {
                    readiness.deliver(event, woken);
                    taken = Taken::Events;
                } else if event.token() == NESTED {
                    woken.extend(self.poller.nested.get().cloned().map(Waker::from));
                }
            }
        }
        if state.small.iter().count() == Batch::Small as usize {
            taken = Taken::FullBatch;
        }
        state.small.clear();
        state.large.clear();
        taken
    }
}

impl Drop for PollerGuard<'_> {
    fn drop(&mut self) {
        self.poller.count_lock();
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_sleep_of_any_length_is_accepted_and_can_be_interrupted() {
        let poller = Poller::new().unwrap();
        poller.interrupt();
        assert!(poller.peek(Some(Duration::MAX)));
        let mut guard = poller.try_lock().unwrap();
        guard.poll(Batch::Small, Some(Duration::MAX));
        assert!(guard.state.small.iter().map(|event| event.token()).eq([NO_SOURCE]));
    }
}
