//! Fibers that become ready after the runtime has stopped.
//!
//! Unlike futures they cannot be dropped, so workers are started for them. Any of them may block until another has
//! run, and no monitor is left to notice. So while one is queued, a further worker is always on its way.

use std::collections::VecDeque;

use super::threads::table::ThreadTable;
use crate::sys::Lock;
use crate::task::Runnable;

#[derive(Default)]
pub(super) struct LateFibers(Lock<State>);

#[derive(Default)]
struct State {
    queue: VecDeque<Runnable>,
    worker_is_coming: bool,
}

impl LateFibers {
    pub(super) fn push(&self, fiber: Runnable, table: &ThreadTable) {
        self.push_before_pop(fiber);
        self.send_for_worker(table);
    }

    /// For a worker whose next step is to [`pop`](Self::pop), so that a yield starts no thread.
    pub(super) fn push_before_pop(&self, fiber: Runnable) {
        self.0.lock().queue.push_back(fiber);
    }

    pub(super) fn pop(&self, table: &ThreadTable) -> Option<Runnable> {
        let fiber = self.0.lock().queue.pop_front();
        self.send_for_worker(table);
        fiber
    }

    /// Called by a new worker before it first pops.
    pub(super) fn on_worker_start(&self) {
        self.0.lock().worker_is_coming = false;
    }

    /// If no thread can be had, the next push or pop tries again.
    fn send_for_worker(&self, table: &ThreadTable) {
        let mut state = self.0.lock();
        let must_start = !state.queue.is_empty() && !std::mem::replace(&mut state.worker_is_coming, true);
        drop(state);
        if must_start && table.start_late_worker().is_err() {
            self.0.lock().worker_is_coming = false;
        }
    }
}
