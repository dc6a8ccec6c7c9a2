//! The points at which diagnostics and tests join the scheduler.
//!
//! Each is called with the scheduler as the current runtime. The two points that every task passes are
//! plain calls to [`WorkerTelemetry`](crate::telemetry::WorkerTelemetry).

use std::any::Any;
use std::sync::Arc;

use crate::driver::Moment;
use crate::sys::Parker;
use crate::task::Runnable;

pub(crate) struct Hooks {
    pub(crate) observer: Box<dyn Observer>,
    pub(crate) schedule: Option<Arc<dyn Schedule>>,
}

/// Does periodic work on the monitor's thread.
pub(crate) trait Observer: Any + Send + Sync {
    /// Called whenever the monitor wakes. `is_busy` if workers have run lately. Returns when it must be
    /// called again.
    fn on_tick(&self, now: Moment, is_busy: bool) -> Moment;

    /// Every worker sleeps, and the monitor is about to sleep until something happens.
    fn on_idle(&self, now: Moment);
}

/// What can keep a test's seed from replaying.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outsider {
    Network,
    Process,
    Thread,
}

/// Decides what runs next, in place of the queues. The scheduler then adds no thread for a stall.
pub(crate) trait Schedule: Any + Send + Sync {
    /// Called by a worker between two tasks. After `None` it takes its tasks from the queues again.
    fn next_task(&self) -> Option<Runnable>;

    /// Blocks a worker until `is_ready`. Returns false if the schedule has ended first.
    fn block(&self, is_ready: &mut dyn FnMut() -> bool, parker: &Arc<Parker>) -> bool;

    /// Keeps a job for the blocking pool until its turn, or gives it back to be sent now.
    fn hold_job(&self, job: Runnable) -> Option<Runnable>;

    /// There has been I/O, whose answer takes real time.
    fn on_io(&self);

    /// Something has taken part that the seed does not govern.
    fn on_outsider(&self, outsider: Outsider);

    /// Keeps the clock from jumping for as long as the result lives.
    fn hold_clock(&self) -> Arc<()>;

    /// A task that inherits task-local values has been made, by the calling code.
    fn on_inherit(&self, task: &Runnable);

    /// The time by which locks keep their queues fair; `None` once the schedule has ended.
    fn lock_time(&self) -> Option<Moment>;

    /// Calls `round` now and then, for as long as it returns true.
    fn watch_lock(&self, round: Box<dyn FnMut() -> bool + Send>);
}
