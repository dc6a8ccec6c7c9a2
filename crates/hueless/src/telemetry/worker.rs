//! What a worker calls as tasks become ready and run.
//!
//! With the recorder off, each call is one test and a branch not taken. Tasks pass through by value, so
//! that they stay in a register.

use std::sync::Arc;

use super::delays::Delays;
use super::outside::Telemetry;
use super::record::{Cause, Record};
use super::sampler::Sampler;
use super::writer::{WorkerStatus, Writer};
use crate::driver::Moment;
use crate::task::{Header, Runnable};

/// A worker samples at least one in 16,384, which is about 250 µs of the cheapest tasks.
const RARITY: u32 = 14;

pub(crate) struct WorkerTelemetry {
    /// Falls with each ready task. Below zero the task is looked at, and below `floor` it is sampled.
    /// So a recording, which must see them all, counts the same gap down from zero.
    countdown: i64,
    floor: i64,
    sampler: Sampler,
    writer: Writer,
    shared: Arc<Telemetry>,
}

impl WorkerTelemetry {
    pub(crate) fn new(shared: Arc<Telemetry>, worker: u32, status: Arc<dyn WorkerStatus>) -> Self {
        let writer = Writer::new(shared.clone(), worker, status);
        Self { countdown: 0, floor: 0, sampler: Sampler::new(RARITY), writer, shared }
    }

    /// Catches up with any start or stop of the recorder, and returns whether it is on.
    #[inline]
    pub(crate) fn follow_recorder(&mut self) -> bool {
        let recording = self.shared.recorder.current();
        if self.writer.recording() != recording {
            self.writer.set_recording(recording);
            self.draw_gap();
        }
        recording != 0
    }

    fn draw_gap(&mut self) {
        let gap = self.sampler.draw_gap();
        self.floor = if self.writer.recording() == 0 { 0 } else { -gap };
        self.countdown = self.floor + gap;
    }

    #[inline]
    fn record(&mut self, record: Record) {
        if self.follow_recorder() {
            self.writer.write(record);
        }
    }

    /// A task has become ready, and is about to be queued.
    #[inline(always)]
    pub(crate) fn on_ready(&mut self, task: Runnable, cause: Cause) -> Runnable {
        self.countdown -= 1;
        match cause {
            _ if self.countdown >= 0 => task,
            Cause::Yield => self.record_yield(task),
            _ => self.record_ready(task, cause),
        }
    }

    /// The usual path of this and of the next, that of a recording, makes no call and so saves no registers.
    #[cold]
    #[inline(never)]
    fn record_yield(&mut self, task: Runnable) -> Runnable {
        let is_done = self.countdown >= self.floor && self.writer.try_add_yield(&task);
        if is_done { task } else { self.record_ready(task, Cause::Yield) }
    }

    #[cold]
    #[inline(never)]
    fn record_ready(&mut self, task: Runnable, cause: Cause) -> Runnable {
        let is_done = self.countdown >= self.floor && self.writer.try_write(Record::ready(task.id, cause));
        if is_done { task } else { self.sample_and_record_ready(task, cause) }
    }

    #[cold]
    #[inline(never)]
    fn sample_and_record_ready(&mut self, task: Runnable, cause: Cause) -> Runnable {
        if self.countdown < self.floor {
            let now = Moment::now();
            self.shared.delays.start(&task, now, self.sampler.choose(now));
            self.draw_gap();
        }
        self.record(Record::ready(task.id, cause));
        task
    }

    /// A task that was queued is about to have its turn here.
    #[inline(always)]
    pub(crate) fn on_turn(&mut self, task: Runnable) -> Runnable {
        if u16::from(Delays::is_timing(&task)) | self.shared.recorder.current() != 0 {
            self.record_turn(task)
        } else {
            task
        }
    }

    #[cold]
    #[inline(never)]
    fn record_turn(&mut self, task: Runnable) -> Runnable {
        let is_done = !Delays::is_timing(&task)
            && self.writer.recording() == self.shared.recorder.current()
            && !task.is_tagged()
            && self.writer.try_write(Record::begin(task.id, task.site));
        if is_done { task } else { self.time_and_record_turn(task) }
    }

    #[cold]
    #[inline(never)]
    fn time_and_record_turn(&mut self, task: Runnable) -> Runnable {
        self.shared.delays.stop(&task);
        if self.follow_recorder() {
            self.writer.write_with_tags(&task, Record::begin(task.id, task.site));
        }
        task
    }

    /// A new task has its first turn in the middle of its parent's.
    pub(crate) fn on_eager_start(&mut self, child: &Header) {
        if self.follow_recorder() {
            self.writer.write(Record::ready(child.id, Cause::Spawn));
            self.writer.write_with_tags(child, Record::begin(child.id, child.site));
        }
    }

    pub(crate) fn on_eager_return(&mut self, parent: &Header) {
        if self.follow_recorder() {
            self.writer.write_with_tags(parent, Record::resume(parent.id, parent.site));
        }
    }

    /// As [`Telemetry::on_job`].
    pub(crate) fn on_job(&mut self, closure: &Header) {
        self.record(Record::ready(closure.id, Cause::Spawn));
    }

    pub(crate) fn on_steal(&mut self, victim: u32, tasks: usize) {
        self.record(Record::steal(victim, tasks));
    }

    /// The last turn is over, and the worker has something other than a task to do.
    #[inline]
    pub(crate) fn on_pause(&mut self, now: impl FnOnce() -> Moment, is_overdue: bool) {
        if self.follow_recorder() {
            self.writer.end_turn(now(), is_overdue);
        }
    }

    /// The worker is between turns, and has read the clock.
    #[inline]
    pub(crate) fn on_upkeep(&mut self, now: Moment) {
        if self.sampler.review(now) {
            self.draw_gap();
        }
        self.on_pause(|| now, false);
    }
}
