//! Gives memory back to the system after a burst: idle fibers, the stacks of parked ones, and the heap.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use crate::driver::Moment;
use crate::fiber::Suspended;
use crate::scheduler::shared::Scheduler;
use crate::sys::{Stamp, memory};

/// Stack memory that has not been used for one period, and at most two, goes back to the system.
const PERIOD: Duration = Duration::from_secs(1);
/// With this few fibers, trimming their stacks is not worth a system call.
pub(in crate::scheduler) const FEW_FIBERS: usize = 256;
/// With this few idle fibers none is retired, so that an idle runtime has no reason to wake.
const FEW_IDLE: usize = 32;
/// The gap between two trims of the stacks is at least this many times what one took.
const DUTY: u32 = 20;

/// A fall in the number of tasks that is worth trimming the heap for: about a megabyte of the smallest.
const BURST: usize = 4096;
/// That holds the allocator's locks, so it waits until the runtime has had nothing to do for so long. It is repeated,
/// because a task that has ended is freed only with its handle.
const RESTS: &[Duration] = &[Duration::from_millis(100), Duration::from_secs(1), Duration::from_secs(10)];

/// The monitor's state for all three.
#[derive(Default)]
pub(super) struct MemoryTrimmer {
    retiring: Job,
    trimming: Job,
    /// Fibers that parked before this have been trimmed.
    trimmed_until: Stamp,
    last_busy: Stamp,
    /// The most tasks and stacks since they last fell.
    peak: usize,
    /// One for each trim of the heap that is still to come.
    rests: &'static [Duration],
    trim_heap_at: Option<Moment>,
}

impl MemoryTrimmer {
    /// Returns when it must be called again, even if nothing runs.
    pub(super) fn tick(
        &mut self,
        scheduler: &Scheduler,
        now: Moment,
        is_busy: bool,
        is_idle: bool,
    ) -> Moment {
        // A thread that came and went would make a test's outcome depend on real time.
        if scheduler.schedule().is_some() {
            return Moment::NEVER;
        }
        if is_busy {
            self.last_busy = Stamp::recent();
        }
        let retire_at = self.retire_idle_fibers(scheduler, now);
        retire_at.min(self.trim_stacks(scheduler, now)).min(self.trim_heap(scheduler, now, is_idle))
    }

    fn retire_idle_fibers(&mut self, scheduler: &Scheduler, now: Moment) -> Moment {
        if self.retiring.is_due(now, || scheduler.fibers.idle.len() > FEW_IDLE) {
            self.retiring.start(scheduler, |scheduler| {
                scheduler.fibers.idle.retire_unused();
                PERIOD
            });
        }
        self.retiring.due()
    }

    /// A parked stack still holds the pages that earlier, deeper calls have dirtied.
    fn trim_stacks(&mut self, scheduler: &Scheduler, now: Moment) -> Moment {
        let (after, last_busy) = (self.trimmed_until, self.last_busy);
        let is_needed = || after.since(last_busy).is_zero() && scheduler.live_fibers() > FEW_FIBERS;
        if self.trimming.is_due(now, is_needed) {
            let before = Stamp::now().earlier_by(PERIOD);
            self.trimmed_until = before;
            self.trimming.start(scheduler, move |scheduler| {
                let start = Moment::now();
                scheduler.owner.registry.for_each(|task| {
                    let parked_at = task.note.since();
                    if after.since(parked_at).is_zero() && !before.since(parked_at).is_zero() {
                        task.claim_stack(Suspended::trim);
                    }
                });
                PERIOD.max((Moment::now() - start) * DUTY)
            });
        }
        self.trimming.due()
    }

    /// glibc returns only the end of a heap by itself, so one block that stays would keep a whole burst resident.
    fn trim_heap(&mut self, scheduler: &Scheduler, now: Moment, is_idle: bool) -> Moment {
        // Idle fibers go a second or two after their tasks, and each has blocks on the heap.
        let level = scheduler.live_tasks() + scheduler.fibers.stacks.taken();
        self.peak = self.peak.max(level);
        if self.peak - level >= BURST.max(level) {
            (self.peak, self.rests, self.trim_heap_at) = (level, RESTS, None);
        }
        if !is_idle || self.retiring.is_running() {
            self.trim_heap_at = None;
            return Moment::NEVER;
        }
        if self.trim_heap_at.take_if(|due| *due <= now).is_some() {
            self.rests = &self.rests[1..];
            scheduler.in_background(|scheduler| {
                scheduler.owner.registry.shrink();
                memory::trim_heap();
            });
        }
        self.trim_heap_at = self.trim_heap_at.or(self.rests.first().map(|&rest| now + rest));
        self.trim_heap_at.unwrap_or(Moment::NEVER)
    }
}

/// Work that is repeated on a thread of its own for as long as it is needed.
#[derive(Default)]
struct Job {
    /// When it may next start, as a `Moment`: zero if it is not needed, and `NEVER` while it runs.
    due: Arc<AtomicU64>,
}

impl Job {
    fn is_running(&self) -> bool {
        self.due.load(Acquire) == Moment::NEVER.0
    }

    fn due(&self) -> Moment {
        Some(self.due.load(Acquire)).filter(|&due| due != 0).map_or(Moment::NEVER, Moment)
    }

    /// A job is first due a period after it is found to be needed.
    fn is_due(&mut self, now: Moment, is_needed: impl FnOnce() -> bool) -> bool {
        let due = self.due.load(Acquire);
        if now.0 < due {
            return false;
        }
        let is_needed = is_needed();
        self.due.store(if is_needed { (now + PERIOD).0 } else { 0 }, Release);
        is_needed && due != 0
    }

    /// `work` returns the gap until its next run. With no thread to be had, it is tried again in a period.
    fn start(&mut self, scheduler: &Scheduler, work: impl FnOnce(&Scheduler) -> Duration + Send + 'static) {
        let (due, retry_at) = (self.due.clone(), self.due.swap(Moment::NEVER.0, Release));
        let run = move |scheduler: &Scheduler| {
            let gap = work(scheduler);
            due.store((Moment::now() + gap).0, Release);
            scheduler.monitor.parker.unpark();
        };
        if scheduler.start_thread("hueless-trim", run).is_err() {
            self.due.store(retry_at, Release);
        }
    }
}
