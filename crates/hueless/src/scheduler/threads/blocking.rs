//! Finds a thread for a closure that says it blocks: the caller's, one of the pool, or a new one.

use std::io;

use super::pool::{Dispatch, as_job_thread, list_job};
use crate::report::Report;
use crate::scheduler::hooks::Outsider;
use crate::scheduler::shared::Scheduler;
use crate::task::{Phase, Runnable};

/// Counts a call of `blocking` towards the cap until it is dropped.
pub(crate) struct InPlace<'a>(&'a Scheduler);

impl<'a> InPlace<'a> {
    /// `None` at the cap, and under a test's schedule, where jobs take turns with the tasks.
    #[inline]
    pub(crate) fn try_begin(scheduler: &'a Scheduler) -> Option<Self> {
        (scheduler.schedule().is_none() && scheduler.pool.try_begin_in_place()).then(|| Self(scheduler))
    }
}

impl Drop for InPlace<'_> {
    #[inline]
    fn drop(&mut self) {
        follow_up(self.0, self.0.pool.end_in_place());
    }
}

pub(in crate::scheduler) fn run_on_pool(scheduler: &Scheduler, job: Runnable) {
    let job = match scheduler.schedule() {
        Some(schedule) => schedule.hold_job(job),
        None => Some(job),
    };
    job.into_iter().for_each(|job| send_to_pool(scheduler, job));
}

/// As [`run_on_pool`], whatever a test's schedule says.
pub(crate) fn send_to_pool(scheduler: &Scheduler, job: Runnable) {
    match scheduler.pool.push(job) {
        Ok(dispatch) => follow_up(scheduler, dispatch),
        Err(job) => drop_late_job(scheduler, job),
    }
}

/// The runtime has shut down, so the job's closure is only dropped.
fn drop_late_job(scheduler: &Scheduler, job: Runnable) {
    if scheduler.report_limits.late_job.allows(job.site) {
        scheduler.owner.report(&Report::LeftAtShutdown { count: 1, tasks: vec![job.info()] });
    }
    scheduler.run_here(job);
}

#[inline]
fn follow_up(scheduler: &Scheduler, dispatch: Dispatch) {
    match dispatch {
        Dispatch::Nothing => {}
        Dispatch::StartThread => start_pool_thread(scheduler),
        Dispatch::WatchForStarvation => scheduler.monitor.request_scan(),
    }
}

fn start_pool_thread(scheduler: &Scheduler) {
    let serve = |scheduler: &Scheduler| {
        scheduler.config.run_thread_hook();
        scheduler.pool.serve(scheduler.config.keep_alive, |job| run_job(scheduler, job))
    };
    if let Err(error) = scheduler.start_thread("hueless-blocking", serve) {
        do_without_thread(scheduler, &error, scheduler.pool.cancel_thread());
    }
}

pub(in crate::scheduler) fn run_on_own_thread(scheduler: &Scheduler, job: Runnable) {
    if scheduler.owner.phase() == Phase::Closed {
        return drop_late_job(scheduler, job);
    }
    scheduler.schedule().inspect(|schedule| schedule.on_outsider(Outsider::Thread));
    let run = |scheduler: &Scheduler, job| {
        scheduler.config.run_thread_hook();
        list_job(&job);
        run_job(scheduler, job);
        scheduler.pool.count_own_thread(-1);
    };
    scheduler.pool.count_own_thread(1);
    if let Err((error, job)) = scheduler.hand_to_thread("hueless-thread", job, run) {
        scheduler.pool.count_own_thread(-1);
        do_without_thread(scheduler, &error, [job]);
    }
}

fn run_job(scheduler: &Scheduler, job: Runnable) {
    as_job_thread(|| scheduler.run_here(job));
    // Its end may leave everything else asleep.
    scheduler.monitor.request_scan();
}

/// Runs jobs as ordinary tasks, which is slow for their neighbours and better than never.
fn do_without_thread(scheduler: &Scheduler, error: &io::Error, jobs: impl IntoIterator<Item = Runnable>) {
    jobs.into_iter().for_each(|job| scheduler.inject(job));
    if scheduler.report_limits.no_thread.allows() {
        scheduler.owner.report(&Report::NoThread { cause: error.to_string() });
    }
}
