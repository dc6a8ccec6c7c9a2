//! Who has taken a lock, and the list of contended locks.
//!
//! Nothing may follow a pointer to a lock from a waiter's note, since the lock can be gone by then. So a
//! lock keeps its claim beside its state, and copies it to its shared queue whenever that is exact.

use std::num::NonZeroU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Weak};

use super::context;
use crate::report::TaskId;
use crate::sys::WeakList;

/// Stands for a count of hand-overs in a claim that proves nothing.
const LOOSE: u32 = u32::MAX;

/// Says that a task or a thread took a guard, which has not been dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Claim {
    pub(crate) taker: TaskId,
    handovers: u32,
}

impl Claim {
    /// The caller's. It is `loose` if the guard is made to be moved, or is one of several.
    #[inline]
    pub(crate) fn new(loose: bool) -> Self {
        let (taker, handovers) = context::with(context::Context::identity);
        Self { taker, handovers: if loose { LOOSE } else { handovers } }
    }

    /// A reader's, of whom only the id is kept.
    pub(crate) fn of_reader(taker: TaskId) -> Self {
        Self { taker, handovers: LOOSE }
    }

    pub(crate) fn is_loose(self) -> bool {
        self.handovers == LOOSE
    }

    /// Whether the taker, whose count is now `handovers`, has had no chance to give the guard away.
    pub(crate) fn is_kept(self, handovers: u32) -> bool {
        !self.is_loose() && self.handovers == handovers
    }
}

/// Only the holders of the lock write it.
pub(crate) struct ClaimCell {
    taker: AtomicU64,
    handovers: AtomicU32,
}

impl ClaimCell {
    pub(crate) const fn new() -> Self {
        Self { taker: AtomicU64::new(0), handovers: AtomicU32::new(0) }
    }

    #[inline]
    pub(crate) fn set(&self, claim: Claim) {
        self.handovers.store(claim.handovers, Relaxed);
        // Pairs with `get`.
        self.taker.store(claim.taker.0.get(), Release);
    }

    #[inline]
    pub(crate) fn clear(&self) {
        self.taker.store(0, Relaxed);
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<Claim> {
        let taker = TaskId(NonZeroU64::new(self.taker.load(Acquire))?);
        Some(Claim { taker, handovers: self.handovers.load(Relaxed) })
    }
}

/// One who sleeps in a lock's queue.
#[derive(Clone, Copy)]
pub(crate) struct Sleeper {
    /// The [`key`](super::waker_key) of its waker.
    pub(crate) key: usize,
    /// The task that polls it, if the waker is not that task's own.
    pub(crate) host: Option<TaskId>,
}

/// The queue of a lock.
pub(crate) trait Contended: Send + Sync {
    fn claims(&self) -> Vec<Claim>;
    /// The claims and those who sleep until they end, at one moment.
    fn holders_and_waiters(&self) -> Option<(Vec<Claim>, Vec<Sleeper>)>;
}

static CONTENDED: WeakList<dyn Contended> = WeakList::new();

/// Lists a queue for as long as it lives.
#[cold]
pub(crate) fn register(queue: Weak<dyn Contended>) {
    // Models may leave nothing of one run for the next.
    if !cfg!(hueless_loom) {
        CONTENDED.push(queue);
    }
}

/// The queue of every lock in the process that has been contended.
pub(crate) fn contended_locks() -> Vec<Arc<dyn Contended>> {
    CONTENDED.alive()
}
