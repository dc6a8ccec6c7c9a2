//! Runs one callback, and then the ticks and microtasks that follow it.

use super::state::{Callback, LoopState, Queue};
use super::tasks::detached;
use crate::report::Site;
use crate::task::context;

/// A scripting engine's own queue of microtasks, such as its promise jobs.
///
/// Give it to [`set_job_queue`](super::LocalHandle::set_job_queue). The loop drains it after every
/// callback and every poll of a task, once the next-tick queue is empty.
pub trait JobQueue {
    /// Runs the oldest job. Returns false if there was none.
    fn run_job(&self) -> bool;

    /// Called when no tick, microtask or job is left, which is the time to look for unhandled rejections.
    ///
    /// Return true if it has run code that may have queued more, and the checkpoint goes round again.
    fn drained(&self) -> bool {
        false
    }
}

impl LoopState {
    /// All user code that the loop runs comes through here, or through `begin_call` and `finish_call`.
    #[inline]
    pub(super) fn call(&self, site: Site, callback: impl FnOnce()) {
        self.begin_call(site);
        callback();
        self.finish_call();
    }

    #[inline]
    pub(super) fn begin_call(&self, site: Site) {
        self.time.set(None);
        self.checkpoint_owed.set(true);
        self.status().begin_call(site);
    }

    #[inline]
    pub(super) fn finish_call(&self) {
        self.checkpoint();
        self.checkpoint_owed.set(self.stopped.get());
        self.status().end_call();
    }

    /// A checkpoint in the middle of a callback or a poll, which then goes on as it was.
    pub(super) fn checkpoint_early(&self) {
        if let Some(caller) = self.status().sample().filter(|_| !self.in_checkpoint.get()) {
            // This keeps what the task has spent of its budget, or it might never have to yield.
            context::unbudgeted(|| detached(|| self.checkpoint()));
            self.status().set_site(caller.site);
        }
    }

    fn checkpoint(&self) {
        context::holding(&self.in_checkpoint, true, || {
            while !self.stopped.get() {
                while self.run_one(&self.ticks) {}
                while self.run_one(&self.microtasks) || self.ask_engine(|jobs| jobs.run_job()) {}
                if self.ticks.is_empty() && !self.ask_engine(|jobs| jobs.drained()) && !self.has_microtasks()
                {
                    break;
                }
            }
        });
    }

    pub(super) fn has_microtasks(&self) -> bool {
        !(self.ticks.is_empty() && self.microtasks.is_empty())
    }

    #[inline]
    fn run_one(&self, queue: &Queue<Callback>) -> bool {
        if self.stopped.get() {
            return false;
        }
        let Some(Callback { run, site }) = self.dequeue(queue) else { return false };
        self.status().count_microtask();
        self.status().set_site(site);
        run();
        true
    }

    /// Calls the job queue, if there is one. `ask` returns whether that has run any code.
    #[inline]
    fn ask_engine(&self, ask: impl FnOnce(&dyn JobQueue) -> bool) -> bool {
        let job_queue = self.job_queue.borrow().clone();
        let Some((jobs, site)) = job_queue.filter(|_| !self.stopped.get()) else { return false };
        self.status().set_site(site);
        let ran = ask(&*jobs);
        if ran {
            self.status().count_microtask();
        }
        ran
    }
}
