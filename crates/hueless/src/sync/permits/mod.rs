//! A count of permits and a queue of waiters. Mutexes, read-write locks, semaphores and once-cells are
//! built on it.
//!
//! Permits are taken and given back in one atomic word. The queue only decides whom to wake, and never
//! holds a permit, so exclusion rests on that word alone and no waiter can keep the others out for long.

mod acquire;
mod queue;
mod readers;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker};

pub(super) use acquire::{Acquire, HasPermits};
pub(super) use readers::{NoReaders, Readers, Slot};

use self::queue::{Admission, NO_THRESHOLD, Queue};
use super::{Lock, TryAcquireError};
use crate::park::{Place, Waiter, Wakes};
use crate::sys::sync::atomic::AtomicUsize;
use crate::sys::sync::atomic::Ordering::{self, AcqRel, Relaxed};
use crate::sys::sync::const_unless_loom;
use crate::task::claim::{self, Claim, ClaimCell};

/// The queue has a reservation, and says who may take permits. Written under its lock.
const RESERVED: usize = 1;
/// Nobody may take permits, ever again. Written under the queue's lock.
const CLOSED: usize = 2;
/// The rest of the state is the number of free permits.
const ONE: usize = 4;

pub(super) struct Permits<R = NoReaders> {
    state: AtomicUsize,
    /// A release that leaves this many permits free must look at the queue. Written under its lock.
    threshold: AtomicUsize,
    /// Who has a lock to itself, or is running a once-cell's initialiser.
    claim: ClaimCell,
    readers: R,
    /// Made at the first wait, and shared with the watchdog.
    queue: OnceLock<Arc<Lock<Queue>>>,
}

impl Permits {
    pub(super) const MAX: usize = usize::MAX / ONE / 2;

    const_unless_loom! {
        pub(super) fn new(count: usize) -> Self {
            Self::with_readers(count, [])
        }
    }
}

impl Permits<Readers> {
    const_unless_loom! {
        pub(super) fn for_readers() -> Self {
            Self::with_readers(Permits::MAX, [const { AtomicU64::new(0) }; readers::SLOTS])
        }
    }

    #[inline]
    pub(super) fn release_reader(&self, slot: Slot) {
        slot.clear(&self.readers);
        self.give_back(1);
    }

    /// Gives back all but one of a writer's permits, which makes it a reader.
    pub(super) fn downgrade(&self) -> Slot {
        let slot = self.stake(1, Claim::new(true));
        self.release(Permits::MAX - 1);
        // The release may not have reached the queue, which has a copy of the old claim.
        if self.queue.get().is_some() {
            self.review();
        }
        slot
    }
}

impl<R: AsRef<[AtomicU64]>> Permits<R> {
    const_unless_loom! {
        fn with_readers(count: usize, readers: R) -> Self {
            let permits = Self {
                state: AtomicUsize::new(count * ONE),
                threshold: AtomicUsize::new(NO_THRESHOLD),
                claim: ClaimCell::new(),
                readers,
                queue: OnceLock::new(),
            };
            // loom cannot see the ordering that std's cell gives.
            #[cfg(hueless_loom)]
            permits.queue();
            permits
        }
    }

    pub(super) fn available(&self) -> usize {
        self.state.load(Ordering::Acquire) / ONE
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.load(Ordering::Acquire) & CLOSED != 0
    }

    #[inline]
    pub(super) fn try_take(&self, wanted: usize) -> Result<(), TryAcquireError> {
        let mut taken = self.take(wanted, RESERVED);
        if taken.is_err_and(|state| state & RESERVED != 0) {
            // The reservation may be due to lapse.
            self.review();
            taken = self.take(wanted, RESERVED);
        }
        taken.map_err(|state| match state & CLOSED {
            0 => TryAcquireError::NoPermits,
            _ => TryAcquireError::Closed,
        })
    }

    /// As [`try_take`](Self::try_take), for a lock. See [`Claim::new`] for `loose`.
    #[inline]
    pub(super) fn try_lock(&self, wanted: usize, loose: bool) -> Option<Slot> {
        self.try_take(wanted).ok().map(|()| self.stake(wanted, Claim::new(loose)))
    }

    /// Notes who has taken `count` permits. Of a read-write lock, one permit is a reader's.
    #[inline(always)]
    fn stake(&self, count: usize, claim: Claim) -> Slot {
        if count == 1 && !self.readers.as_ref().is_empty() {
            return Slot::take(self.readers.as_ref(), claim.taker);
        }
        self.claim.set(claim);
        Slot::NONE
    }

    /// Gives back permits that were taken.
    #[inline]
    pub(super) fn release(&self, count: usize) {
        self.claim.clear();
        self.give_back(count);
    }

    #[inline]
    fn give_back(&self, count: usize) {
        // Releases to the next `take`, and acquires the threshold from `settle`.
        let before = self.state.fetch_add(count * ONE, AcqRel);
        self.announce(before / ONE + count);
    }

    /// Makes new permits, unless more than [`MAX`](Permits::MAX) would then be free.
    pub(super) fn add(&self, count: usize) -> bool {
        let more = |state| (count <= Permits::MAX.saturating_sub(state / ONE)).then(|| state + count * ONE);
        self.state
            .fetch_update(AcqRel, Relaxed, more)
            .map(|before| self.announce(before / ONE + count))
            .is_ok()
    }

    pub(super) fn close(&self) {
        self.update(|queue, wakes| {
            self.state.fetch_or(CLOSED, AcqRel);
            queue.close(wakes);
        });
    }

    #[inline]
    fn announce(&self, available: usize) {
        if available >= self.threshold.load(Relaxed) {
            self.review();
        }
    }

    /// Takes permits unless closed or `barred` by a flag. The error is the state that prevented it.
    #[inline]
    fn take(&self, wanted: usize, barred: usize) -> Result<(), usize> {
        // A request for nothing overtakes nobody, and must never have to queue.
        let barred = if wanted == 0 { 0 } else { barred };
        let fewer =
            |state| (state & (barred | CLOSED) == 0 && state / ONE >= wanted).then(|| state - wanted * ONE);
        self.state.fetch_update(Ordering::Acquire, Relaxed, fewer).map(drop)
    }

    /// Takes all the `count` permits that there are, without the cost of reading the state first.
    #[inline]
    fn take_all(&self, count: usize) -> bool {
        self.state.compare_exchange(count * ONE, 0, Ordering::Acquire, Relaxed).is_ok()
    }

    /// Tries for a few microseconds, in case the holder is running and nearly done.
    fn take_spinning(&self, wanted: usize) -> bool {
        /// Long pauses let the holder do many operations while the cache line is still its own.
        const PAUSES: &[u32] = if cfg!(hueless_loom) { &[] } else { &[32, 64, 128] };
        PAUSES.iter().take_while(|_| self.state.load(Relaxed) & RESERVED == 0).any(|&pauses| {
            (0..pauses).for_each(|_| std::hint::spin_loop());
            self.take(wanted, RESERVED).is_ok()
        })
    }

    /// Takes permits, or arranges for `waker` to be woken. Gives `None` if closed. Once it is ready the
    /// place has been given up. A semaphore has no `claim`.
    #[inline(never)]
    fn poll_take(
        &self,
        wanted: usize,
        claim: Option<Claim>,
        place: &mut Place,
        waker: &Waker,
    ) -> Poll<Option<Slot>> {
        // Before the queue is next settled, which copies it for those who go on waiting.
        let stake = || claim.map_or(Slot::NONE, |claim| self.stake(wanted, claim));
        // Locks are mostly held for moments, and other permits across waits. Sleeping waiters are a sign
        // that spinning does not help.
        let spins = claim.is_some() && (place.is_taken() || self.threshold.load(Relaxed) == NO_THRESHOLD);
        if self.take(wanted, RESERVED).is_ok() || (spins && self.take_spinning(wanted)) {
            let slot = stake();
            self.leave(place);
            return Poll::Ready(Some(slot));
        }
        let mut waiter = Some(Waiter::new(waker));
        let polled = self.update(|queue, wakes| {
            let admission = queue.admission(place);
            let taken = self.take(wanted, if admission == Admission::Now { 0 } else { RESERVED });
            if taken.is_err_and(|state| state & CLOSED == 0) {
                if let Some(waiter) = waiter.take_if(|_| admission != Admission::Soon) {
                    queue.wait(place, wanted, waiter, wakes);
                }
                return Poll::Pending;
            }
            queue.leave(place, wakes);
            Poll::Ready(taken.ok().map(|()| stake()))
        });
        if polled.is_pending() && !place.is_taken() {
            waker.wake_by_ref();
        }
        polled
    }

    #[inline]
    fn leave(&self, place: &mut Place) {
        if place.is_taken() {
            self.leave_queue(place);
        }
    }

    #[inline(never)]
    fn leave_queue(&self, place: &mut Place) {
        self.update(|queue, wakes| queue.leave(place, wakes));
    }

    #[inline(never)]
    fn review(&self) {
        self.update(|_, _| ());
    }

    fn queue(&self) -> &Arc<Lock<Queue>> {
        self.queue.get_or_init(|| Arc::new(Lock::new(Queue::new())))
    }

    /// Changes the queue, and then wakes whoever can now go on.
    fn update<T>(&self, change: impl FnOnce(&mut Queue, &mut Wakes) -> T) -> T {
        let mut wakes = Wakes::default();
        let mut queue = self.queue().lock();
        let result = change(&mut queue, &mut wakes);
        self.settle(&mut queue, &mut wakes);
        let (starts_watch, starts_posting) = (queue.starts_watch(), queue.starts_posting());
        drop(queue);
        drop(wakes);
        if starts_watch {
            crate::park::watchdog::watch(self.queue().clone());
        }
        if starts_posting {
            claim::register(Arc::<Lock<Queue>>::downgrade(self.queue()));
        }
        result
    }

    /// Notifies as many waiters as the free permits can serve, and publishes the threshold and the flag.
    fn settle(&self, queue: &mut Queue, wakes: &mut Wakes) {
        let mut state = self.state.load(Relaxed);
        loop {
            let available = state / ONE;
            let threshold = queue.dispatch(available, wakes);
            if queue.is_reserved() != (state & RESERVED != 0) {
                self.state.fetch_xor(RESERVED, Relaxed);
            }
            let before = self.threshold.load(Relaxed);
            self.threshold.store(threshold, Relaxed);
            if threshold >= before {
                return queue.mirror(&self.claim, self.readers.as_ref(), available, threshold);
            }
            // A write, so that each release either comes before it and is seen here, or comes after it
            // and sees the lower threshold.
            state = self.state.fetch_add(0, AcqRel);
            if state / ONE <= available {
                return queue.mirror(&self.claim, self.readers.as_ref(), state / ONE, threshold);
            }
        }
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests;
