//! A shutdown that always ends: cancel, wait, drop what can be dropped, and leak the rest.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::shared::Shared;
use crate::driver::Moment;
use crate::report::Report;
use crate::task::{Phase, Runnable};

/// How long aborted tasks may go without one of them ending.
const ABORT_PATIENCE: Duration = Duration::from_millis(100);
/// How long threads get to run their thread-locals' destructors.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

impl Shared {
    pub(crate) fn shut_down(&self) {
        self.report_abandoned();
        self.owner.advance(Phase::Cancelling);
        let mut left = self.wait_for_tasks(self.config.grace_period);
        if left > 0 {
            self.report_left(left);
        }
        self.owner.advance(Phase::Aborting);
        self.drop_unrun(self.blocking.close());
        while left > 0 && std::mem::replace(&mut left, self.wait_for_tasks(ABORT_PATIENCE)) > left {}

        self.stopped.store(true, SeqCst);
        self.bell.parker.unpark();
        self.roster.close(self);
        self.drop_unrun(self.main.injector.drain(true).chain(self.apart.injector.drain(true)).collect());
        self.poller.close();
        self.inspector.stop();
        self.threads.wait_for_all(if left == 0 { EXIT_PATIENCE } else { ABORT_PATIENCE });

        // What is still armed belongs to futures that have outlived the runtime.
        self.timers.evict();
        self.all_workers().filter(|worker| worker.fibers() == 0).for_each(|worker| worker.timers.evict());
        if self.live_tasks() > 0 {
            std::mem::forget(self.to_arc());
        }
    }

    /// Drops aborted tasks on another thread if one can be had, since a destructor may wait for ever.
    fn drop_unrun(&self, tasks: VecDeque<Runnable>) {
        if !tasks.is_empty() {
            let drop_all =
                |shared: &Self, tasks: VecDeque<_>| tasks.into_iter().for_each(|task| shared.run_here(task));
            self.hand_to_thread("hueless-shutdown", tasks, drop_all)
                .unwrap_or_else(|(_, tasks)| drop_all(self, tasks));
        }
    }

    /// Returns how many are left. It polls, so that a task's end need not tell anybody.
    fn wait_for_tasks(&self, limit: Duration) -> usize {
        let start = Moment::now();
        loop {
            let (left, waited) = (self.live_tasks(), Moment::now() - start);
            if left == 0 || waited >= limit {
                return left;
            }
            std::thread::sleep((waited / 4).clamp(Duration::from_micros(20), Duration::from_millis(10)));
        }
    }

    fn report_left(&self, count: usize) {
        let mut tasks = self.owner.registry.describe(|_| true);
        for running in self.all_workers().filter_map(|worker| worker.activity.task(worker.activity.tick())) {
            if let Err(place) = tasks.binary_search_by_key(&running.id, |task| task.id) {
                tasks.insert(place, running);
            }
        }
        self.owner.report(&Report::LeftAtShutdown { count, tasks });
    }
}
