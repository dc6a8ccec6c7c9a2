//! The fibers that wait on the futexes of one bucket.
//!
//! A waker changes the word and then looks at `count`. A waiter raises `count` and then looks at the word. With a
//! fence between the two steps of each, at least one sees the other.

use std::collections::BTreeMap;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::task::{Poll, Waker};

use super::sync::{AtomicUsize, Mutex, MutexGuard, fence};

#[derive(Default)]
pub(super) struct Bucket {
    /// Lets a wake-up that concerns no fiber pass without the lock.
    count: AtomicUsize,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    arrivals: u64,
    parked: BTreeMap<Ticket, Parked>,
}

/// The address, and the order of arrival.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket(usize, u64);

struct Parked {
    bits: u32,
    waker: Waker,
}

impl Bucket {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Joins the queue, unless the word has changed.
    pub(super) fn join(
        &self,
        address: usize,
        bits: u32,
        waker: &Waker,
        is_same: impl FnOnce() -> bool,
    ) -> Option<Ticket> {
        let parked = Parked { bits, waker: waker.clone() };
        let mut queue = self.lock();
        self.count.fetch_add(1, Relaxed);
        fence(SeqCst);
        if !is_same() {
            self.count.fetch_sub(1, Relaxed);
            return None;
        }
        queue.arrivals += 1;
        let ticket = Ticket(address, queue.arrivals);
        queue.parked.insert(ticket, parked);
        Some(ticket)
    }

    /// Ready once a wake-up has taken the ticket.
    pub(super) fn poll(&self, ticket: Ticket, waker: &Waker) -> Poll<()> {
        let mut queue = self.lock();
        let Some(parked) = queue.parked.get_mut(&ticket) else { return Poll::Ready(()) };
        parked.waker.clone_from(waker);
        Poll::Pending
    }

    /// Gives up. Returns false if a wake-up has come first, which the caller must then not lose.
    pub(super) fn leave(&self, ticket: Ticket) -> bool {
        let left = self.lock().parked.remove(&ticket);
        left.inspect(|_| _ = self.count.fetch_sub(1, Relaxed)).is_some()
    }

    /// Whether any fiber may wait for the change that the caller has made.
    pub(super) fn has_waiters(&self) -> bool {
        fence(SeqCst);
        self.count.load(Relaxed) != 0
    }

    /// Takes the first `most` waiters of `address` that share one of `bits`.
    pub(super) fn take(&self, address: usize, bits: u32, most: usize) -> Vec<Waker> {
        let mut queue = self.lock();
        let tickets = Ticket(address, 0)..=Ticket(address, u64::MAX);
        let matching = queue.parked.extract_if(tickets, |_, parked| parked.bits & bits != 0);
        let woken: Vec<_> = matching.take(most).map(|(_, parked)| parked.waker).collect();
        self.count.fetch_sub(woken.len(), Relaxed);
        woken
    }

    pub(super) fn take_all(&self) -> Vec<Waker> {
        let parked = std::mem::take(&mut self.lock().parked);
        self.count.fetch_sub(parked.len(), Relaxed);
        parked.into_values().map(|parked| parked.waker).collect()
    }
}
