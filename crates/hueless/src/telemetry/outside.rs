//! A runtime's telemetry, as threads that are not its workers write to it.

use std::cell::Cell;

use super::delays::Delays;
use super::record::{Cause, Record};
use super::recorder::Recorder;
use super::sampler::Sampler;
use crate::driver::Moment;
use crate::task::Runnable;

/// These threads have no upkeep in which to notice that load has fallen, so they sample at least one in 128.
const RARITY: u32 = 7;

thread_local! {
    // Neither has a destructor, so they work in those of other thread-locals.
    static SAMPLER: Sampler = const { Sampler::new(RARITY) };
    static GAP: Cell<i64> = const { Cell::new(0) };
}

pub(crate) struct Telemetry {
    pub(crate) delays: Delays,
    pub(crate) recorder: Recorder,
}

impl Telemetry {
    pub(crate) fn new(recording_bytes: usize, is_recording: bool) -> Self {
        Self { delays: Delays::default(), recorder: Recorder::new(recording_bytes, is_recording) }
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.recorder.current() != 0
    }

    /// A task has become ready, and is about to be queued.
    pub(crate) fn on_ready(&self, task: &Runnable, cause: Cause) {
        if GAP.replace(GAP.get() - 1) == 0 {
            SAMPLER.with(|sampler| {
                let now = Moment::now();
                self.delays.start(task, now, sampler.choose(now));
                GAP.set(sampler.draw_gap());
            });
        }
        self.recorder.record(None, Record::ready(task.id, cause));
    }

    /// A closure is about to get a thread of its own. A wait for that is not a scheduling delay.
    pub(crate) fn on_job(&self, closure: &Runnable) {
        self.recorder.record(None, Record::ready(closure.id, Cause::Spawn));
    }

    /// Gives a task a turn through `run`.
    pub(crate) fn around_turn<R>(&self, task: Runnable, run: impl FnOnce(Runnable) -> R) -> R {
        self.delays.stop(&task);
        self.recorder.record(Some(&task), Record::begin(task.id, task.site));
        let result = run(task);
        self.recorder.record(None, Record::END);
        result
    }

    pub(crate) fn on_handoff(&self, from: u32, to: Option<u32>) {
        self.recorder.record(None, Record::handoff(from, to));
    }
}
