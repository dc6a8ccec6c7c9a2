//! Idle fibers: a few with each worker, and the rest in common.
#![allow(unsafe_code)]

use std::collections::VecDeque;

use super::{Suspended, retire};
use crate::sys::Lock;

/// How many move between a cache and the pool at once. A cache holds at most twice this.
const BATCH: usize = 16;
/// How many are retired at once. A new burst can use the others meanwhile.
const RETIRED_AT_ONCE: usize = 64;

/// A fiber whose frames own nothing, so that it can be retired.
pub(crate) struct Idle(Suspended);

impl Idle {
    /// # Safety
    /// It is a fiber's stack, on which nothing is borrowed and nothing has to be dropped.
    #[inline]
    pub(crate) unsafe fn new(fiber: Suspended) -> Self {
        Self(fiber)
    }
}

#[derive(Default)]
pub(crate) struct Pool(Lock<State>);

#[derive(Default)]
struct State {
    /// The most recently used is last.
    fibers: VecDeque<Idle>,
    /// How many at the front have been there since the last mark.
    unused: usize,
}

impl Pool {
    pub(crate) fn len(&self) -> usize {
        self.0.lock().fibers.len()
    }

    /// Retires those that nobody has taken since the last call. It waits for their thread-locals' destructors.
    pub(crate) fn retire_unused(&self) {
        self.retire(|state| {
            let count = state.unused.min(RETIRED_AT_ONCE);
            state.unused -= count;
            state.fibers.drain(..count).collect()
        });
        let mut state = self.0.lock();
        state.unused = state.fibers.len();
        if state.fibers.is_empty() {
            let _freed_unlocked = std::mem::take(&mut state.fibers);
            drop(state);
        }
    }

    pub(crate) fn retire_all(&self) {
        self.retire(|state| state.take_newest(RETIRED_AT_ONCE).collect());
    }

    fn retire(&self, pick: impl Fn(&mut State) -> Vec<Idle>) {
        loop {
            let batch: Vec<_> = pick(&mut self.0.lock());
            if batch.is_empty() {
                return;
            }
            // SAFETY: the promise of `Idle::new`.
            let refused = unsafe { retire(batch.into_iter().map(|idle| idle.0).collect()) };
            if !refused.is_empty() {
                return self.0.lock().fibers.extend(refused.into_iter().map(Idle));
            }
        }
    }
}

impl State {
    fn take_newest(&mut self, most: usize) -> impl Iterator<Item = Idle> {
        let left = self.fibers.len().saturating_sub(most);
        self.unused = self.unused.min(left);
        self.fibers.drain(left..)
    }
}

/// One worker's idle fibers. The most recently used is taken first, while its stack is in the cache.
#[derive(Default)]
pub(crate) struct Cache(Vec<Idle>);

impl Cache {
    #[inline]
    pub(crate) fn take(&mut self, pool: &Pool) -> Option<Suspended> {
        if self.0.is_empty() {
            self.refill(pool);
        }
        self.0.pop().map(|idle| idle.0)
    }

    #[inline]
    pub(crate) fn put(&mut self, fiber: Idle, pool: &Pool) {
        if self.0.len() == 2 * BATCH {
            self.spill(BATCH, pool);
        }
        self.0.push(fiber);
    }

    pub(crate) fn empty_into(&mut self, pool: &Pool) {
        self.spill(self.0.len(), pool);
    }

    #[inline(never)]
    fn refill(&mut self, pool: &Pool) {
        self.0.extend(pool.0.lock().take_newest(BATCH));
    }

    #[inline(never)]
    fn spill(&mut self, count: usize, pool: &Pool) {
        pool.0.lock().fibers.extend(self.0.drain(..count));
    }
}
