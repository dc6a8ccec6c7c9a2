//! Event loops: threads that are not workers, and run tasks of their own in a runtime.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, fence};
use std::sync::{Arc, Weak};

use super::pool::on_job_thread;
use super::signal::MonitorSignal;
use crate::driver::Moment;
use crate::inspect::Thread;
use crate::report::{Report, TaskInfo};
use crate::sys::WeakList;
use crate::task::Owner;

/// What the monitor, dumps and the virtual clock need to know of an event loop. Any thread may ask.
pub(crate) trait EventLoopHandle: Send + Sync {
    /// Its registry lists all of the loop's tasks.
    fn owner(&self) -> &Owner;
    fn describe(&self) -> Thread;
    fn running(&self) -> Option<TaskInfo>;
    /// While it sleeps with no wake-up on the way, how often it has slept. Call it after a `SeqCst` fence.
    fn sleep_count(&self) -> Option<u64>;
    /// Looks for a callback that keeps the loop from turning. Returns when to look again, even if the loop
    /// does not [wake](EventLoops::on_wake) meanwhile.
    fn check_for_stall(&self, now: Moment, report: &mut dyn FnMut(Report)) -> Moment;
}

#[derive(Default)]
pub(crate) struct EventLoops {
    all: WeakList<dyn EventLoopHandle>,
    /// Those that live on a thread of the blocking pool, or a task's own.
    on_blocking_threads: WeakList<dyn EventLoopHandle>,
    /// A loop that the monitor had stopped watching has woken.
    has_woken: AtomicBool,
}

impl EventLoops {
    /// Call it on the loop's thread.
    pub(crate) fn add(&self, event_loop: Weak<dyn EventLoopHandle>) {
        self.all.push(event_loop.clone());
        if on_job_thread() {
            self.on_blocking_threads.push(event_loop);
        }
    }

    pub(crate) fn all(&self) -> Vec<Arc<dyn EventLoopHandle>> {
        self.all.alive()
    }

    pub(crate) fn on_blocking_threads(&self) -> usize {
        self.on_blocking_threads.alive().len()
    }

    /// Has the monitor look at the loops now.
    pub(crate) fn on_wake(&self, monitor: &MonitorSignal) {
        self.has_woken.store(true, SeqCst);
        monitor.parker.unpark();
    }

    /// The monitor's part, given what it returned last time. Returns when it must be called again.
    pub(super) fn check_for_stalls(
        &self,
        now: Moment,
        due: Moment,
        mut report: impl FnMut(Report),
    ) -> Moment {
        if now < due && !self.has_woken.load(Relaxed) {
            return due;
        }
        self.has_woken.store(false, Relaxed);
        fence(SeqCst);
        self.all()
            .iter()
            .map(|event_loop| event_loop.check_for_stall(now, &mut report))
            .min()
            .unwrap_or(Moment::NEVER)
    }
}
