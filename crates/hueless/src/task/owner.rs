//! What a task needs from whatever runs it.
#![allow(unsafe_code)]

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, SeqCst};

use super::context::{self, Running};
use super::registry::Registry;
use super::{Runnable, TaskRef};
use crate::cancel::Reason;
use crate::report::{Report, Reporter};

/// How far a shutdown has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Open,
    /// Every task is cancelled.
    Cancelling,
    /// The tasks that have waited are aborted. Others are only cancelled, since the destructors that this runs may
    /// start some to clean up.
    Aborting,
    /// Nothing is polled.
    Closed,
}

type WatchPark = fn(Running<'_>) -> Option<Box<dyn Send>>;

/// Tasks point here without counting, so an owner must be leaked if any of them is incomplete.
pub(crate) struct Owner {
    phase: AtomicU8,
    /// Queues a woken task. It may assume that the task is this owner's.
    pub(super) schedule: unsafe fn(Runnable),
    /// Called as a cancelled task parks. What it gives is kept until the task runs again.
    pub(super) watch_park: WatchPark,
    pub(crate) reporter: Reporter,
    pub(crate) registry: Registry,
}

impl Owner {
    pub(crate) fn new(
        schedule: unsafe fn(Runnable),
        watch_park: WatchPark,
        reporter: Reporter,
        threads: usize,
    ) -> Self {
        Self {
            phase: AtomicU8::new(Phase::Open as u8),
            schedule,
            watch_park,
            reporter,
            registry: Registry::new(threads),
        }
    }

    #[inline]
    pub(crate) fn phase(&self) -> Phase {
        match self.phase.load(Acquire) {
            0 => Phase::Open,
            1 => Phase::Cancelling,
            2 => Phase::Aborting,
            _ => Phase::Closed,
        }
    }

    /// Moves on to `phase`, and applies it to every task.
    pub(crate) fn advance(&self, phase: Phase) {
        self.phase.store(phase as u8, SeqCst);
        self.registry.for_each(|task| {
            // A job is listed before it starts.
            stop(task, phase == Phase::Closed || (phase == Phase::Aborting && !task.has_thread()));
        });
    }

    pub(super) fn enrol(&self, task: Running<'_>) {
        self.registry.insert(task);
        // The shard's lock orders this with `advance`: it finds the task, or we see its phase.
        let phase = self.phase();
        if phase != Phase::Open {
            stop(&task.to_ref(), phase == Phase::Closed);
        }
    }

    #[cold]
    pub(crate) fn report(&self, report: &Report) {
        context::without_switching(|| self.reporter.deliver(report));
    }
}

fn stop(task: &TaskRef, aborts: bool) {
    if aborts { task.abort(Reason::Shutdown) } else { task.cancel(Reason::Shutdown) }
}
