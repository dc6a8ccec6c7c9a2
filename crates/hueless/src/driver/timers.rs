//! A set of timers. Each worker has one, which any thread may cancel from or fire.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::Waker;

use super::Moment;
use super::wheel::Wheel;
use crate::sys::{Lock, Parker};
use crate::task;

#[repr(align(128))]
pub(crate) struct Timers {
    pending: Lock<Pending>,
    /// No later than the first deadline. Written under the lock.
    earliest: AtomicU64,
    /// The thread that fires these timers, if others add to them while it sleeps.
    keeper: Option<Arc<Parker>>,
}

struct Pending {
    wheel: Wheel<Waker>,
    /// The latest time that the set has been fired at.
    reached: Moment,
}

impl Timers {
    pub(crate) fn new(keeper: Option<Arc<Parker>>) -> Arc<Self> {
        let pending = Lock::new(Pending { wheel: Wheel::new(), reached: Moment(0) });
        Arc::new(Self { pending, earliest: AtomicU64::new(Moment::NEVER.0), keeper })
    }

    #[inline]
    pub(crate) fn earliest(&self) -> Moment {
        Moment(self.earliest.load(Acquire))
    }

    /// How many have been neither fired nor cancelled.
    pub(crate) fn armed(&self) -> usize {
        self.pending.lock().wheel.unexpired()
    }

    /// Has `waker` woken at `deadline`. Returns `None` if that is known to have passed.
    #[inline]
    pub(crate) fn arm(self: &Arc<Self>, deadline: Moment, waker: &Waker) -> Option<Timer> {
        let waker = waker.clone();
        let mut pending = self.pending.lock();
        if deadline <= pending.reached {
            drop(pending);
            return None;
        }
        let key = pending.wheel.insert(deadline, waker);
        if deadline < self.earliest() {
            self.earliest.store(deadline.0, Release);
            drop(pending);
            self.keeper.iter().for_each(|keeper| keeper.unpark());
        }
        Some(Timer { timers: self.clone(), key })
    }

    /// Wakes a bounded number of due timers, in order. Returns whether there were any.
    #[inline]
    pub(crate) fn fire(&self, now: Moment) -> bool {
        self.earliest() <= now && self.fire_batch(now)
    }

    pub(crate) fn fire_all(&self, now: Moment) {
        while self.fire_batch(now) {}
    }

    #[inline(never)]
    fn fire_batch(&self, now: Moment) -> bool {
        /// Bounds how long the lock is held, and how long other work waits behind a flood of timers.
        const BATCH: usize = 256;
        let mut pending = self.pending.lock();
        pending.reached = pending.reached.max(now);
        let due: Vec<Waker> = std::iter::from_fn(|| pending.wheel.pop(now)).take(BATCH).collect();
        self.earliest.store(pending.wheel.earliest().0, Release);
        drop(pending);
        let any = !due.is_empty();
        due.into_iter().for_each(task::wake);
        any
    }

    /// Wakes every timer early, because nobody will fire this set. Each is then armed again elsewhere.
    pub(crate) fn evict(&self) {
        let mut pending = self.pending.lock();
        let evicted = pending.wheel.evict();
        self.earliest.store(Moment::NEVER.0, Release);
        drop(pending);
        evicted.into_iter().for_each(task::wake);
    }
}

/// An armed timer. Dropping it cancels it.
pub(crate) struct Timer {
    timers: Arc<Timers>,
    key: u32,
}

pub(crate) enum TimerState {
    Pending,
    Expired,
    /// It was woken early and must be armed again.
    Evicted,
}

impl Timer {
    /// Reads the state; if that is `Pending`, `waker` is the one that will be woken.
    #[inline]
    pub(crate) fn poll(&self, waker: &Waker) -> TimerState {
        let mut new = None;
        loop {
            let mut pending = self.timers.pending.lock();
            let reached = pending.reached;
            match (pending.wheel.get(self.key), &mut new) {
                ((deadline, _), _) if deadline <= reached => return TimerState::Expired,
                ((_, None), _) => return TimerState::Evicted,
                ((_, Some(known)), Some(new)) => std::mem::swap(known, new),
                ((_, Some(known)), None) if known.will_wake(waker) => {}
                // A waker's `clone` and `drop` are user code, and run unlocked.
                _ => {
                    drop(pending);
                    new = Some(waker.clone());
                    continue;
                }
            }
            return TimerState::Pending;
        }
    }
}

impl Drop for Timer {
    #[inline]
    fn drop(&mut self) {
        let mut pending = self.timers.pending.lock();
        let _waker_dropped_unlocked = pending.wheel.remove(self.key);
        if pending.wheel.is_empty() {
            self.timers.earliest.store(Moment::NEVER.0, Release);
        }
        drop(pending);
    }
}
