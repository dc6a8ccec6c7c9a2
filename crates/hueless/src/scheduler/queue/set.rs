//! All of a runtime's queues, the permits to run their tasks, and how idle workers sleep and are woken.
//!
//! There is a fixed number of permits. No task is left waiting while a worker that holds one sleeps:
//!
//! 1. A producer publishes its task, fences, and wakes a sleeper only if nobody is searching.
//! 2. A searcher that gives up counts itself asleep, fences, and looks for work once more.
//! 3. The last searcher to stop for any other reason fences, and wakes a sleeper if work is left.
//!
//! The fence of 1 pairs with those of 2 and 3: the producer sees the count fall, or they see the task.
//! A worker that pushes to its own queue skips the fence, since it will run the task itself.

use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::idle::IdleWorkers;
use super::injector::Injector;
use super::local::RunQueue;
use crate::sys::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sys::sync::atomic::{AtomicU32, fence};

/// What the set needs to know of a worker.
pub(crate) trait Member {
    type Task;

    fn queue(&self) -> &RunQueue<Self::Task>;
    /// Whether its queue holds enough to be worth waking another worker. Without an idle core, only unstarted tasks are.
    fn has_work_to_share(&self, has_idle_core: bool) -> bool;
    /// Whether it sleeps in the poller, and so is better left there.
    fn is_polling(&self) -> bool;
    /// Ends its current or next sleep.
    fn unpark(&self);
    fn has_started(task: &Self::Task) -> bool;
}

const FREE: u32 = u32::MAX;

pub(crate) struct QueueSet<M: Member> {
    workers: boxcar::Vec<Arc<M>>,
    /// The index of each one's holder. Only the thread table changes them, under its lock.
    permits: Box<[AtomicU32]>,
    /// How many of them have a holder.
    held: AtomicU32,
    cores: usize,
    pub(crate) injector: CachePadded<Injector<M::Task>>,
    idle: IdleWorkers,
}

impl<M: Member> QueueSet<M> {
    pub(crate) fn new(permits: usize, cores: usize) -> Self {
        Self {
            workers: boxcar::Vec::new(),
            permits: (0..permits).map(|_| AtomicU32::new(FREE)).collect(),
            held: AtomicU32::new(0),
            cores,
            injector: CachePadded::new(Injector::new()),
            idle: IdleWorkers::new(),
        }
    }

    /// Its index is the number of those before it.
    pub(crate) fn add(&self, worker: M) {
        self.workers.push(Arc::new(worker));
    }

    #[inline]
    pub(crate) fn worker(&self, index: u32) -> &Arc<M> {
        &self.workers[index as usize]
    }

    pub(crate) fn workers(&self) -> impl Iterator<Item = &M> {
        self.workers.iter().map(|(_, worker)| &**worker)
    }

    pub(crate) fn permits(&self) -> usize {
        self.permits.len()
    }

    #[inline]
    pub(crate) fn holder(&self, permit: usize) -> Option<&M> {
        let index = self.permits[permit].load(Acquire);
        (index != FREE).then(|| &**self.worker(index))
    }

    pub(crate) fn holders(&self) -> impl Iterator<Item = &M> {
        (0..self.permits()).filter_map(|permit| self.holder(permit))
    }

    pub(crate) fn free_permit(&self) -> Option<usize> {
        self.permits.iter().position(|permit| permit.load(Relaxed) == FREE)
    }

    /// The caller must then get the worker to search, by starting or calling it.
    pub(crate) fn grant(&self, permit: usize, worker: u32) {
        self.worker(worker).queue().open();
        self.permits[permit].store(worker, Release);
        self.held.fetch_add(1, Relaxed);
    }

    /// Takes the permit from its holder, whatever that is doing, and moves its tasks to the injector.
    /// The injector must still be open.
    pub(crate) fn revoke(&self, permit: usize) {
        let Some(holder) = self.holder(permit) else { return };
        self.permits[permit].store(FREE, Release);
        self.held.fetch_sub(1, Relaxed);
        for task in holder.queue().close() {
            let started = M::has_started(&task);
            assert!(
                self.injector.push(task, started).is_ok(),
                "permits are revoked before the injector closes"
            );
        }
        fence(SeqCst);
        if self.injector.len() > 0 {
            self.notify();
        }
    }

    /// Gives the task back once the injector is closed.
    pub(crate) fn inject(&self, task: M::Task) -> Result<(), M::Task> {
        let started = M::has_started(&task);
        self.injector.push(task, started)?;
        fence(SeqCst);
        self.notify();
        Ok(())
    }

    pub(crate) fn has_sleepers(&self) -> bool {
        self.idle.sleepers() > 0
    }

    /// How many workers hold a permit and do not sleep. It may count too few.
    #[inline]
    pub(crate) fn awake(&self) -> usize {
        (self.held.load(Relaxed) as usize).saturating_sub(self.idle.sleepers())
    }

    /// Whether a sleeper would have a core to itself, as far as this runtime goes.
    #[inline]
    pub(crate) fn has_idle_core(&self) -> bool {
        self.permits() <= self.cores || self.awake() < self.cores
    }

    /// Wakes a sleeper to search, unless somebody is searching.
    #[inline]
    pub(crate) fn notify(&self) {
        if self.idle.needs_searcher() {
            self.wake_sleeper();
        }
    }

    #[inline(never)]
    fn wake_sleeper(&self) {
        if let Some(index) = self.idle.take_sleeper(|index| !self.worker(index).is_polling()) {
            self.worker(index).unpark();
        }
    }

    /// Searches as worker `me`, and sleeps between searches, until `search` gives a reason to stop.
    ///
    /// `search` is told how many are searching. `sleep` must return once the worker has been unparked.
    pub(crate) fn find<S, R>(
        &self,
        me: u32,
        state: &mut S,
        mut search: impl FnMut(&mut S, usize) -> Option<R>,
        mut sleep: impl FnMut(&mut S),
    ) -> R {
        self.idle.begin_search();
        let found = loop {
            if let Some(found) = search(state, self.idle.searchers()) {
                break found;
            }
            self.idle.begin_sleep(me);
            fence(SeqCst);
            if !self.has_work() {
                sleep(state);
            }
            self.idle.end_sleep(me);
        };
        if self.idle.end_search() {
            fence(SeqCst);
            if self.has_work() {
                self.notify();
            }
        }
        found
    }

    fn has_work(&self) -> bool {
        let has_idle_core = self.has_idle_core();
        self.injector.len() > 0 || self.holders().any(|worker| worker.has_work_to_share(has_idle_core))
    }
}
