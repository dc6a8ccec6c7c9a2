//! A shutdown that always ends: cancel, wait, drop what can be dropped, wait for jobs, and leak the rest.

use std::collections::{HashSet, VecDeque};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::shared::Scheduler;
use crate::driver::Moment;
use crate::report::{Report, TaskId, TaskInfo};
use crate::task::{Header, Phase, Runnable};

/// How long aborted tasks may go without one of them ending.
const ABORT_PATIENCE: Duration = Duration::from_millis(100);
/// How long threads and idle fibers get to run their thread-locals' destructors.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

/// `when_stopped` is called once no task will run on a worker again.
pub(crate) fn shut_down(scheduler: &Scheduler, when_stopped: impl FnOnce()) {
    scheduler.owner.advance(Phase::Cancelling);
    if wait_for_tasks(scheduler, scheduler.config.grace_period) > 0 {
        abort(scheduler);
    }
    scheduler.owner.advance(Phase::Closed);
    drop_unrun(scheduler, scheduler.pool.close());
    let mut left = scheduler.live_tasks();
    while left > 0 && std::mem::replace(&mut left, wait_for_tasks(scheduler, ABORT_PATIENCE)) > left {}

    scheduler.stopped.store(true, SeqCst);
    scheduler.monitor.parker.unpark();
    scheduler.table.close();
    drop_unrun(scheduler, scheduler.queues.injector.drain(true).collect());
    scheduler.poller.close();
    scheduler.tokio.detach();
    when_stopped();
    scheduler.threads.wait_for_all(if left == 0 { EXIT_PATIENCE } else { ABORT_PATIENCE });

    // What is still armed belongs to futures that have outlived the runtime.
    scheduler.timers.evict();
    scheduler.workers().for_each(|worker| worker.timers.evict());
    if scheduler.live_tasks() > 0 {
        std::mem::forget(scheduler.to_arc());
    }
}

/// Aborts the tasks, and gives jobs, and tasks that start from now on, a second grace period. Each task that is
/// aborted or left behind is reported once.
fn abort(scheduler: &Scheduler) {
    let (jobs, tasks) = list_left(scheduler);
    let mut left = scheduler.live_tasks();
    let reported: HashSet<TaskId> = tasks.iter().map(|task| task.id).collect();
    report_left(scheduler, left.saturating_sub(jobs.len()), tasks);
    scheduler.owner.advance(Phase::Aborting);

    let give_up = Moment::now() + scheduler.config.grace_period.max(ABORT_PATIENCE);
    while left > 0 {
        let before = std::mem::replace(&mut left, wait_for_tasks(scheduler, ABORT_PATIENCE));
        let is_time_up = Moment::now() >= give_up;
        if left < before && !is_time_up {
            continue;
        }
        let (mut unreported, tasks) = list_left(scheduler);
        unreported.extend(tasks);
        unreported.retain(|task| !reported.contains(&task.id));
        if is_time_up || (unreported.is_empty() && scheduler.pool.load().running == 0) {
            return report_left(scheduler, unreported.len(), unreported);
        }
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

/// The blocking jobs, started or not, and the other tasks that have started.
fn list_left(scheduler: &Scheduler) -> (Vec<TaskInfo>, Vec<TaskInfo>) {
    let in_order = |mut tasks: Vec<TaskInfo>| {
        tasks.sort_by_key(|task| task.id);
        tasks.dedup_by_key(|task| task.id);
        tasks
    };
    // The queue first, since a job moves from there to the registry.
    let mut jobs = scheduler.pool.sample(|job| Some(job.info()));
    jobs.extend(scheduler.owner.registry.describe(Header::has_thread));
    let mut tasks = scheduler.owner.registry.describe(|task| !task.has_thread());
    tasks.extend(scheduler.workers().filter_map(|worker| worker.activity.current_task()));
    (in_order(jobs), in_order(tasks))
}

fn report_left(scheduler: &Scheduler, count: usize, tasks: Vec<TaskInfo>) {
    if count.max(tasks.len()) > 0 {
        scheduler.owner.report(&Report::LeftAtShutdown { count: count.max(tasks.len()), tasks });
    }
}
