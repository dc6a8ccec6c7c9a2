//! What the scheduler calls as tasks become ready and run.
//!
//! With the recorder off, each hook is one test and a branch not taken. Tasks pass through by value, so
//! that they stay in a register.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use super::Cause;
use super::delays::Delays;
use super::journal::Journal;
use super::record::Record;
use super::sampler::Sampler;
use crate::driver::Moment;
use crate::scheduler::local::Local;
use crate::scheduler::shared::Shared;
use crate::scheduler::worker::Worker;
use crate::task::{Runnable, context};

/// A worker samples at least one in 16,384, which is about 250 µs of the cheapest tasks.
const WORKER_RARITY: u32 = 14;
/// Other threads have no upkeep in which to notice a lull, so they sample at least one in 128.
const OUTSIDE_RARITY: u32 = 7;

thread_local! {
    // Neither has a destructor, so they work in those of other thread-locals.
    static OUTSIDE_SAMPLER: Sampler = const { Sampler::new(OUTSIDE_RARITY) };
    static OUTSIDE_GAP: Cell<i64> = const { Cell::new(0) };
}

/// A worker's own part of the telemetry.
pub(crate) struct Notes {
    /// Falls with each ready task. Below zero the task is looked at, and below `floor` it is sampled.
    /// So a recording, which must see them all, counts the same gap down from zero.
    countdown: Cell<i64>,
    floor: Cell<i64>,
    sampler: Sampler,
    pub(super) journal: Journal,
    /// The wake-ups being dispatched come from the poller, not from timers.
    pub(crate) polling: Cell<bool>,
}

impl Notes {
    pub(crate) fn new() -> Self {
        let (countdown, floor, journal, polling) = Default::default();
        Self { countdown, floor, sampler: Sampler::new(WORKER_RARITY), journal, polling }
    }

    pub(super) fn draw_gap(&self) {
        let gap = self.sampler.draw_gap();
        self.floor.set(if self.journal.tape() == 0 { 0 } else { -gap });
        self.countdown.set(self.floor.get() + gap);
    }
}

impl Local<'_> {
    /// A task has become ready, and is about to be queued.
    #[inline(always)]
    pub(crate) fn note_ready(&self, task: Runnable, cause: Cause) -> Runnable {
        let left = self.notes.countdown.get() - 1;
        self.notes.countdown.set(left);
        match cause {
            _ if left >= 0 => task,
            Cause::Yield => self.look_at_yield(task),
            _ => self.look_at_ready(task, cause),
        }
    }

    /// As `look_at_ready`.
    #[cold]
    #[inline(never)]
    fn look_at_yield(&self, task: Runnable) -> Runnable {
        let notes = &self.notes;
        let is_recorded = notes.countdown.get() >= notes.floor.get() && notes.journal.try_add_yield(&task);
        if is_recorded { task } else { self.look_at_ready(task, Cause::Yield) }
    }

    /// Its usual path, that of a recording, makes no call and so saves no registers.
    #[cold]
    #[inline(never)]
    fn look_at_ready(&self, task: Runnable, cause: Cause) -> Runnable {
        let notes = &self.notes;
        let is_recorded = notes.countdown.get() >= notes.floor.get()
            && !self.dispatching.get()
            && notes.journal.try_write(Record::ready(task.id, cause));
        if is_recorded { task } else { self.sample_or_stamp(task, cause) }
    }

    #[cold]
    #[inline(never)]
    fn sample_or_stamp(&self, task: Runnable, cause: Cause) -> Runnable {
        let notes = &self.notes;
        if notes.countdown.get() < notes.floor.get() {
            let now = Moment::now();
            self.shared.telemetry.delays.start(&task, now, notes.sampler.choose(now));
            notes.draw_gap();
        }
        let cause = match cause {
            Cause::Wake if notes.polling.get() => Cause::Io,
            Cause::Wake if self.dispatching.get() => Cause::Timer,
            cause => cause,
        };
        self.record(Record::ready(task.id, cause));
        task
    }

    /// A task that was queued is about to have its turn here.
    #[inline(always)]
    pub(crate) fn note_turn(&self, task: Runnable) -> Runnable {
        let tape = self.worker.hints.tape.load(Relaxed);
        if Delays::mark(&task) | tape != 0 { self.look_at_turn(task) } else { task }
    }

    /// As `look_at_ready`.
    #[cold]
    #[inline(never)]
    fn look_at_turn(&self, task: Runnable) -> Runnable {
        let journal = &self.notes.journal;
        let is_recorded = Delays::mark(&task) == 0
            && journal.tape() == self.worker.hints.tape.load(Relaxed)
            && !task.is_tagged()
            && journal.try_write(Record::begin(task.id, task.site));
        if is_recorded { task } else { self.time_or_name(task) }
    }

    #[cold]
    #[inline(never)]
    fn time_or_name(&self, task: Runnable) -> Runnable {
        self.shared.telemetry.delays.stop(&task);
        self.record_task(&task, Record::begin(task.id, task.site));
        task
    }

    /// Gives a new task its first turn through `start`, in the middle of its parent's.
    #[inline(always)]
    pub(crate) fn note_eager<R>(&self, task: Runnable, start: impl FnOnce(Runnable) -> R) -> R {
        let is_recording = || self.worker.hints.tape.load(Relaxed) != 0;
        if is_recording() {
            self.record(Record::ready(task.id, Cause::Spawn));
            self.record_task(&task, Record::begin(task.id, task.site));
        }
        let result = start(task);
        if is_recording() {
            context::with(|context| {
                context.task().map(|task| self.record_task(&task, Record::resume(task.id, task.site)))
            });
        }
        result
    }

    pub(in crate::scheduler) fn note_steal(&self, victim: &Worker, tasks: usize) {
        self.worker.counts.steals.add(1);
        self.worker.counts.stolen.add(tasks as i64);
        self.record(Record::steal(victim.index, tasks));
    }

    /// The worker is between turns, and has read the clock.
    #[inline]
    pub(crate) fn note_upkeep(&self, now: Moment) {
        self.worker.counts.ready_fibers.set(self.fibers.borrow().len() as u64);
        if self.notes.sampler.review(now) {
            self.notes.draw_gap();
        }
        self.record_pause(|| now, false);
    }
}

impl Shared {
    /// As [`Local::note_ready`], on a thread that is not one of this runtime's workers.
    pub(crate) fn note_ready(&self, task: &Runnable, cause: Cause) {
        if OUTSIDE_GAP.replace(OUTSIDE_GAP.get() - 1) == 0 {
            OUTSIDE_SAMPLER.with(|sampler| {
                let now = Moment::now();
                self.telemetry.delays.start(task, now, sampler.choose(now));
                OUTSIDE_GAP.set(sampler.draw_gap());
            });
        }
        self.telemetry.recorder.record(None, Record::ready(task.id, cause));
    }

    /// A closure is about to get a thread of its own. A wait for that is not a scheduling delay.
    pub(in crate::scheduler) fn note_job(&self, local: Option<&Local<'_>>, closure: Runnable) -> Runnable {
        let record = Record::ready(closure.id, Cause::Spawn);
        match local {
            Some(local) => local.record(record),
            None => self.telemetry.recorder.record(None, record),
        }
        closure
    }

    /// Gives a task a turn through `run`, on a thread that is not serving a crew.
    pub(in crate::scheduler) fn note_turn<R>(&self, task: Runnable, run: impl FnOnce(Runnable) -> R) -> R {
        self.telemetry.delays.stop(&task);
        self.telemetry.recorder.record(Some(&task), Record::begin(task.id, task.site));
        let result = run(task);
        self.telemetry.recorder.record(None, Record::END);
        result
    }

    pub(crate) fn note_handoff(&self, from: u32, to: Option<u32>) {
        self.telemetry.recorder.record(None, Record::handoff(from, to));
    }
}
