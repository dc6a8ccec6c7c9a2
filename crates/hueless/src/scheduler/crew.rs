//! A fixed number of seats, the workers who sit in them, and how those sleep and are woken.
//!
//! A seat is the permit to run the crew's tasks. No task is left waiting while a seated worker sleeps:
//!
//! 1. A producer publishes its task, fences, and wakes a sleeper only if nobody is searching.
//! 2. A searcher that gives up counts itself asleep, fences, and looks for work once more.
//! 3. The last searcher to stop for any other reason fences, and wakes a sleeper if work is left.
//!
//! The fence of 1 pairs with those of 2 and 3: the producer sees the count fall, or they see the task.
//! A worker that pushes to its own queue skips the fence, since it will run the task itself.

use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::injector::Injector;
use super::queue::RunQueue;
use crate::sys::Lock;
use crate::sys::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use crate::sys::sync::atomic::{AtomicU32, AtomicU64, fence};

/// What a crew needs to know of a worker.
pub(super) trait Member {
    type Task;

    fn queue(&self) -> &RunQueue<Self::Task>;
    /// Whether its queue holds enough to be worth waking another worker.
    fn has_work_to_share(&self) -> bool;
    /// Whether it sleeps in the poller, and so is better left there.
    fn is_polling(&self) -> bool;
    /// Ends its current or next sleep.
    fn rouse(&self);
    fn has_started(task: &Self::Task) -> bool;
}

const VACANT: u32 = u32::MAX;
const SEARCHER: u64 = 1;
const SLEEPER: u64 = 1 << 32;

pub(super) struct Crew<M: Member> {
    members: Arc<boxcar::Vec<M>>,
    /// Indices into `members`. Only one thread at a time, the roster's holder, changes them.
    seats: Box<[AtomicU32]>,
    pub(super) injector: CachePadded<Injector<M::Task>>,
    /// Searchers and sleepers. The latter changes only under the lock of `sleepers`, and is its length.
    idle: CachePadded<AtomicU64>,
    sleepers: Lock<Vec<u32>>,
}

impl<M: Member> Crew<M> {
    pub(super) fn new(members: Arc<boxcar::Vec<M>>, seats: usize) -> Self {
        Self {
            members,
            seats: (0..seats).map(|_| AtomicU32::new(VACANT)).collect(),
            injector: CachePadded::new(Injector::new()),
            idle: CachePadded::new(AtomicU64::new(0)),
            sleepers: Lock::default(),
        }
    }

    pub(super) fn size(&self) -> usize {
        self.seats.len()
    }

    #[inline]
    pub(super) fn holder(&self, seat: usize) -> Option<&M> {
        let index = self.seats[seat].load(Acquire);
        (index != VACANT).then(|| &self.members[index as usize])
    }

    pub(super) fn holders(&self) -> impl Iterator<Item = &M> {
        (0..self.size()).filter_map(|seat| self.holder(seat))
    }

    pub(super) fn vacancy(&self) -> Option<usize> {
        self.seats.iter().position(|seat| seat.load(Relaxed) == VACANT)
    }

    /// The caller must then get the worker to search, by starting or calling it.
    pub(super) fn seat(&self, seat: usize, index: u32) {
        self.seats[seat].store(index, Release);
    }

    /// Takes the seat from its holder, whatever that is doing, and moves its tasks to the injector.
    /// The injector must still be open.
    pub(super) fn vacate(&self, seat: usize) {
        let Some(holder) = self.holder(seat) else { return };
        self.seats[seat].store(VACANT, Release);
        for task in holder.queue().close() {
            let started = M::has_started(&task);
            assert!(
                self.injector.push(task, started).is_ok(),
                "seats are vacated before the injector closes"
            );
        }
        fence(SeqCst);
        if self.injector.len() > 0 {
            self.notify();
        }
    }

    /// Gives the task back once the injector is closed.
    pub(super) fn inject(&self, task: M::Task) -> Result<(), M::Task> {
        let started = M::has_started(&task);
        self.injector.push(task, started)?;
        fence(SeqCst);
        self.notify();
        Ok(())
    }

    pub(super) fn has_sleepers(&self) -> bool {
        self.idle.load(Relaxed) >= SLEEPER
    }

    /// Wakes a sleeper to search, unless somebody is searching.
    #[inline]
    pub(super) fn notify(&self) {
        if wants_a_searcher(self.idle.load(Relaxed)) {
            self.wake_sleeper();
        }
    }

    #[inline(never)]
    fn wake_sleeper(&self) {
        let mut sleepers = self.sleepers.lock();
        if !wants_a_searcher(self.idle.load(Relaxed)) {
            return;
        }
        let not_polling = sleepers.iter().rposition(|&index| !self.members[index as usize].is_polling());
        let index = sleepers.remove(not_polling.unwrap_or(0));
        // It counts as searching from now, so that one burst of work does not wake everybody.
        self.idle.fetch_sub(SLEEPER - SEARCHER, AcqRel);
        drop(sleepers);
        self.members[index as usize].rouse();
    }

    /// Searches as member `me`, and sleeps between searches, until `search` gives a reason to stop.
    ///
    /// `search` is told how many are searching. `sleep` must return once the member has been roused.
    pub(super) fn find<R>(
        &self,
        me: u32,
        mut search: impl FnMut(usize) -> Option<R>,
        mut sleep: impl FnMut(),
    ) -> R {
        self.idle.fetch_add(SEARCHER, AcqRel);
        let found = loop {
            if let Some(found) = search((self.idle.load(Relaxed) % SLEEPER) as usize) {
                break found;
            }
            self.count_asleep(me);
            fence(SeqCst);
            if !self.has_work() {
                sleep();
            }
            self.count_awake(me);
        };
        let idle = self.idle.fetch_sub(SEARCHER, AcqRel) - SEARCHER;
        if wants_a_searcher(idle) {
            fence(SeqCst);
            if self.has_work() {
                self.notify();
            }
        }
        found
    }

    fn count_asleep(&self, me: u32) {
        let mut sleepers = self.sleepers.lock();
        sleepers.push(me);
        self.idle.fetch_add(SLEEPER - SEARCHER, AcqRel);
    }

    fn count_awake(&self, me: u32) {
        let mut sleepers = self.sleepers.lock();
        // Otherwise whoever woke us has done it.
        if let Some(place) = sleepers.iter().rposition(|&index| index == me) {
            sleepers.remove(place);
            self.idle.fetch_sub(SLEEPER - SEARCHER, AcqRel);
        }
    }

    fn has_work(&self) -> bool {
        self.injector.len() > 0 || self.holders().any(M::has_work_to_share)
    }
}

#[inline]
fn wants_a_searcher(idle: u64) -> bool {
    idle >= SLEEPER && idle.is_multiple_of(SLEEPER)
}
