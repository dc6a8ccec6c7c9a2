//! Counts the workers that search for tasks, and lists those that sleep.

use crossbeam_utils::CachePadded;

use crate::sys::Lock;
use crate::sys::sync::atomic::AtomicU64;
use crate::sys::sync::atomic::Ordering::{AcqRel, Relaxed};

const SEARCHER: u64 = 1;
const SLEEPER: u64 = 1 << 32;

pub(super) struct IdleWorkers {
    /// Searchers and sleepers. The latter changes only under the lock of `sleepers`, and is its length.
    counts: CachePadded<AtomicU64>,
    sleepers: Lock<Vec<u32>>,
}

impl IdleWorkers {
    pub(super) fn new() -> Self {
        Self { counts: CachePadded::new(AtomicU64::new(0)), sleepers: Lock::default() }
    }

    pub(super) fn searchers(&self) -> usize {
        (self.counts.load(Relaxed) % SLEEPER) as usize
    }

    #[inline]
    pub(super) fn sleepers(&self) -> usize {
        (self.counts.load(Relaxed) / SLEEPER) as usize
    }

    /// Whether some sleep and none searches.
    #[inline]
    pub(super) fn needs_searcher(&self) -> bool {
        needs_searcher(self.counts.load(Relaxed))
    }

    pub(super) fn begin_search(&self) {
        self.counts.fetch_add(SEARCHER, AcqRel);
    }

    /// Returns whether that leaves some asleep and none searching.
    pub(super) fn end_search(&self) -> bool {
        needs_searcher(self.counts.fetch_sub(SEARCHER, AcqRel) - SEARCHER)
    }

    /// A searcher is about to sleep.
    pub(super) fn begin_sleep(&self, worker: u32) {
        let mut sleepers = self.sleepers.lock();
        sleepers.push(worker);
        self.counts.fetch_add(SLEEPER - SEARCHER, AcqRel);
    }

    /// A sleeper searches again.
    pub(super) fn end_sleep(&self, worker: u32) {
        let mut sleepers = self.sleepers.lock();
        // Otherwise whoever woke it has done this.
        if let Some(place) = sleepers.iter().rposition(|&index| index == worker) {
            sleepers.remove(place);
            self.counts.fetch_sub(SLEEPER - SEARCHER, AcqRel);
        }
    }

    /// Chooses a sleeper for the caller to wake, unless somebody is searching. It counts as searching from
    /// now, so that one burst of work does not wake everybody.
    pub(super) fn take_sleeper(&self, is_preferred: impl Fn(u32) -> bool) -> Option<u32> {
        let mut sleepers = self.sleepers.lock();
        self.needs_searcher().then(|| {
            let place = sleepers.iter().rposition(|&index| is_preferred(index));
            self.counts.fetch_sub(SLEEPER - SEARCHER, AcqRel);
            sleepers.remove(place.unwrap_or(0))
        })
    }
}

#[inline]
fn needs_searcher(counts: u64) -> bool {
    counts >= SLEEPER && counts.is_multiple_of(SLEEPER)
}
