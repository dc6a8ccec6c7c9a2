//! Starts and stops a runtime's flight recorder, and reads it.

use super::Trace;
use super::replay::replay;
use crate::scheduler::Scheduler;
use crate::scheduler::worker::core;
use crate::telemetry::buffer::Running;

/// Turns the recorder on until a matching [`stop_recording`], for the program or for the inspector.
pub(crate) fn start_recording(scheduler: &Scheduler, by_program: bool) {
    scheduler.telemetry.recorder.start(by_program, || running(scheduler));
    // Other workers follow at their next turn, but a caller expects its own next step to show.
    core::with(|core| core.map(|core| core.telemetry.follow_recorder()));
}

pub(crate) fn stop_recording(scheduler: &Scheduler, by_program: bool) {
    scheduler.telemetry.recorder.stop(by_program, || running(scheduler));
}

pub(crate) fn trace(scheduler: &Scheduler) -> Option<Trace> {
    scheduler.telemetry.recorder.excerpt(|| running(scheduler)).map(|excerpt| Trace(replay(&excerpt)))
}

fn running(scheduler: &Scheduler) -> Running {
    scheduler.workers().filter_map(|worker| Some((worker.index, worker.activity.current_task()?))).collect()
}
