//! A shutdown that always ends: cancel, wait, drop what can be dropped, and leak the rest.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::shared::Scheduler;
use crate::driver::Moment;
use crate::report::Report;
use crate::task::{Phase, Runnable};

/// How long aborted tasks may go without one of them ending.
const ABORT_PATIENCE: Duration = Duration::from_millis(100);
/// How long threads and idle fibers get to run their thread-locals' destructors.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

/// `when_stopped` is called once no task will run on a worker again.
pub(crate) fn shut_down(scheduler: &Scheduler, when_stopped: impl FnOnce()) {
    scheduler.owner.advance(Phase::Cancelling);
    let mut left = wait_for_tasks(scheduler, scheduler.config.grace_period);
    if left > 0 {
        report_left(scheduler, left);
    }
    scheduler.owner.advance(Phase::Aborting);
    drop_unrun(scheduler, scheduler.pool.close());
    while left > 0 && std::mem::replace(&mut left, wait_for_tasks(scheduler, ABORT_PATIENCE)) > left {}

    scheduler.stopped.store(true, SeqCst);
    scheduler.monitor.parker.unpark();
    scheduler.table.close();
    drop_unrun(scheduler, scheduler.queues.injector.drain(true).collect());
    scheduler.poller.close();
    when_stopped();
    scheduler.threads.wait_for_all(if left == 0 { EXIT_PATIENCE } else { ABORT_PATIENCE });

    // What is still armed belongs to futures that have outlived the runtime.
    scheduler.timers.evict();
    scheduler.workers().for_each(|worker| worker.timers.evict());
    if scheduler.live_tasks() > 0 {
        std::mem::forget(scheduler.to_arc());
    }
}

/// Drops aborted tasks on another thread if one can be had, since a destructor may wait for ever.
fn drop_unrun(scheduler: &Scheduler, tasks: VecDeque<Runnable>) {
    if !tasks.is_empty() {
        let drop_all = |scheduler: &Scheduler, tasks: VecDeque<_>| {
            tasks.into_iter().for_each(|task| scheduler.run_late(task))
        };
        let handed = scheduler.hand_to_thread("hueless-shutdown", tasks, drop_all);
        handed.unwrap_or_else(|(_, tasks)| drop_all(scheduler, tasks));
    }
}

/// Returns how many are left. It polls, so that a task's end need not tell anybody.
fn wait_for_tasks(scheduler: &Scheduler, limit: Duration) -> usize {
    let start = Moment::now();
    loop {
        let (left, waited) = (scheduler.live_tasks(), Moment::now() - start);
        if left == 0 || waited >= limit {
            return left;
        }
        std::thread::sleep((waited / 4).clamp(Duration::from_micros(20), Duration::from_millis(10)));
    }
}

fn report_left(scheduler: &Scheduler, count: usize) {
    let mut tasks = scheduler.owner.registry.describe(|_| true);
    for running in scheduler.workers().filter_map(|worker| worker.activity.current_task()) {
        if let Err(place) = tasks.binary_search_by_key(&running.id, |task| task.id) {
            tasks.insert(place, running);
        }
    }
    scheduler.owner.report(&Report::LeftAtShutdown { count, tasks });
}
