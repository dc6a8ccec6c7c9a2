//! A set of timers. Each worker has one, which any thread may cancel from or fire.
//!
//! The sets live in one table for the process, and are used again but never freed. So a timer names its set
//! in four bytes, and needs no count of references to keep it alive.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::Waker;

use super::Moment;
use super::wheel::Wheel;
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::Mutex;
use crate::sys::{Lock, Parker};
use crate::task;

static SETS: boxcar::Vec<Set> = boxcar::Vec::new();
/// The sets that have neither an owner nor a timer.
static UNUSED: Mutex<Vec<SetId>> = Mutex::new(Vec::new());

#[derive(Clone, Copy)]
struct SetId(NonZeroU32);

impl SetId {
    fn take() -> Self {
        let unused = unpoisoned(UNUSED.lock()).pop();
        unused.unwrap_or_else(|| {
            let set = Set { pending: Lock::new(Pending::new()), earliest: AtomicU64::new(Moment::NEVER.0) };
            Self(NonZeroU32::MIN.saturating_add(SETS.push(set) as u32))
        })
    }

    #[inline]
    fn get(self) -> &'static Set {
        &SETS[self.0.get() as usize - 1]
    }

    /// Call it only after finding the set empty and without an owner.
    #[cold]
    fn put_back(self) {
        let _freed_unlocked = std::mem::replace(&mut *self.get().pending.lock(), Pending::new());
        unpoisoned(UNUSED.lock()).push(self);
    }
}

#[repr(align(128))]
struct Set {
    pending: Lock<Pending>,
    /// No later than the first deadline, and `NEVER` while there are no timers. Written under the lock.
    earliest: AtomicU64,
}

struct Pending {
    wheel: Wheel<Waker>,
    /// The latest time that the set has been fired at.
    reached: Moment,
    /// Its [`Timers`] has been dropped.
    disowned: bool,
}

impl Pending {
    fn new() -> Self {
        Self { wheel: Wheel::new(), reached: Moment(0), disowned: false }
    }
}

/// The owner of a set.
pub(crate) struct Timers {
    set: &'static Set,
    id: SetId,
    /// The thread that fires these timers, if others add to them while it sleeps.
    keeper: Option<Arc<Parker>>,
}

impl Timers {
    pub(crate) fn new(keeper: Option<Arc<Parker>>) -> Self {
        let id = SetId::take();
        Self { set: id.get(), id, keeper }
    }

    #[inline]
    pub(crate) fn earliest(&self) -> Moment {
        Moment(self.set.earliest.load(Acquire))
    }

    /// How many have been neither fired nor cancelled.
    pub(crate) fn armed(&self) -> usize {
        self.set.pending.lock().wheel.unexpired()
    }

    /// Has `waker` woken at `deadline`. Returns `None` if that is known to have passed.
    #[inline]
    pub(crate) fn arm(&self, deadline: Moment, waker: &Waker) -> Option<Timer> {
        let waker = waker.clone();
        let mut pending = self.set.pending.lock();
        if deadline <= pending.reached {
            drop(pending);
            return None;
        }
        let key = pending.wheel.insert(deadline, waker);
        if deadline < self.earliest() {
            self.set.earliest.store(deadline.0, Release);
            drop(pending);
            self.keeper.iter().for_each(|keeper| keeper.unpark());
        }
        Some(Timer { set: self.id, key })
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
        let mut pending = self.set.pending.lock();
        pending.reached = pending.reached.max(now);
        let due: Vec<Waker> = std::iter::from_fn(|| pending.wheel.pop(now)).take(BATCH).collect();
        self.set.earliest.store(pending.wheel.earliest().0, Release);
        drop(pending);
        let any = !due.is_empty();
        due.into_iter().for_each(task::wake);
        any
    }

    /// Wakes every timer early, because nobody will fire this set. Each is then armed again elsewhere.
    pub(crate) fn evict(&self) {
        let mut pending = self.set.pending.lock();
        let evicted = pending.wheel.evict();
        self.set.earliest.store(Moment::NEVER.0, Release);
        drop(pending);
        evicted.into_iter().for_each(task::wake);
    }
}

impl Drop for Timers {
    fn drop(&mut self) {
        let mut pending = self.set.pending.lock();
        pending.disowned = true;
        if pending.wheel.is_empty() {
            drop(pending);
            self.id.put_back();
        }
    }
}

/// An armed timer. Dropping it cancels it.
pub(crate) struct Timer {
    set: SetId,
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
            let mut pending = self.set.get().pending.lock();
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
        let set = self.set.get();
        let mut pending = set.pending.lock();
        let _waker_dropped_unlocked = pending.wheel.remove(self.key);
        let is_unused = pending.wheel.is_empty() && {
            set.earliest.store(Moment::NEVER.0, Release);
            pending.disowned
        };
        drop(pending);
        if is_unused {
            self.set.put_back();
        }
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_set_is_not_used_again_while_a_timer_outlives_its_owner() {
        let owner = Timers::new(None);
        let timer = owner.arm(Moment(10), Waker::noop()).unwrap();
        drop(owner);
        let others: Vec<_> = (0..64).map(|_| Timers::new(None)).collect();
        assert!(others.iter().all(|other| other.id.0 != timer.set.0 && other.armed() == 0));
        others.iter().for_each(|other| other.fire_all(Moment(20)));
        assert!(matches!(timer.poll(Waker::noop()), TimerState::Pending));
    }

    #[test]
    fn sets_are_used_again_as_new_whichever_end_goes_last() {
        const ROUNDS: usize = 10_000;
        for round in 0..ROUNDS {
            let owner = Timers::new(None);
            assert_eq!(owner.earliest(), Moment::NEVER);
            let timer = owner.arm(Moment(10), Waker::noop()).expect("the set's time has begun again");
            owner.fire(Moment(20));
            if round % 2 == 0 { drop((owner, timer)) } else { drop((timer, owner)) }
        }
        assert!(SETS.count() < ROUNDS / 4);
    }
}
