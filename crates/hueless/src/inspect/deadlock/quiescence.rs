//! Whether anything is still going on.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use crate::driver::Moment;
use crate::scheduler::Scheduler;
use crate::scheduler::wait::blocked::{self, Role};
use crate::scheduler::worker::activity::Tick;
use crate::scheduler::worker::handle::{Presence, attention};

/// A runtime in which nothing runs, and no timer or descriptor can change that. Two equal ones prove
/// that nothing has run in between.
#[derive(PartialEq, Eq)]
pub(super) struct Quiescence {
    turns: Vec<Tick>,
    others: u64,
    /// The threads that this accounts for.
    pub(super) threads: usize,
}

/// If every thread that is not a worker is idle, or waits with no wake-up on the way: a number that
/// differs once any of them has run. Of outside threads it knows only those in our waits.
pub(crate) fn others_at_rest(scheduler: &Scheduler) -> Option<u64> {
    fence(SeqCst);
    let (pool, threads_waiting) = (scheduler.pool.load(), blocked::threads_of(scheduler));
    let others =
        || threads_waiting.iter().map(|(_, sleep)| sleep).filter(|sleep| sleep.waiter.role != Role::Worker);
    let event_loops = scheduler.event_loops.all();
    let waiting = others().filter(|sleep| sleep.waiter.role == Role::Blocking).count();
    let hosts = scheduler.event_loops.on_blocking_threads();
    let at_rest = others().all(|sleep| sleep.is_deep)
        && !pool.has_job_to_start()
        // A call of `blocking` in place is on a worker, or else on an outside thread.
        && waiting + hosts == pool.busy + pool.own_threads;
    let loops = event_loops
        .iter()
        .try_fold(0u64, |sum, event_loop| Some(sum.wrapping_add(event_loop.sleep_count()?)))?;
    let mut epoch = DefaultHasher::new();
    (pool.started, loops).hash(&mut epoch);
    others().for_each(|sleep| (sleep.waiter.id, sleep.ordinal).hash(&mut epoch));
    at_rest.then(|| epoch.finish())
}

pub(super) fn quiescence(scheduler: &Scheduler) -> Option<Quiescence> {
    let others = others_at_rest(scheduler)?;
    let (pool, threads_waiting) = (scheduler.pool.load(), blocked::threads_of(scheduler));
    let count =
        |role| threads_waiting.iter().filter(|(_, sleep)| sleep.waiter.role == role && sleep.is_deep).count();
    let present = |presence| scheduler.workers().filter(|worker| worker.presence() == presence).count();
    let is_quiet = scheduler.workers().all(|worker| {
        let is_called = worker.presence() == Presence::Asleep && worker.attention() & !attention::UPKEEP != 0;
        !is_called && worker.queue.load().is_empty() && worker.timers.earliest() == Moment::NEVER
    });
    let is_still = is_quiet
        && present(Presence::Awake) == 0
        && present(Presence::Waiting) == count(Role::Worker)
        && scheduler.queues.injector.len() == 0
        && scheduler.timers.earliest() == Moment::NEVER
        && !scheduler.poller.has_sources()
        // A loop has timers and descriptors of its own.
        && scheduler.event_loops.all().is_empty();
    const MONITOR: usize = 1;
    let workers = present(Presence::Asleep) + count(Role::Worker);
    let threads = workers + MONITOR + pool.idle + count(Role::Blocking) + count(Role::Outside);
    let turns = scheduler.workers().map(|worker| worker.activity.tick()).collect();
    is_still.then_some(Quiescence { turns, others, threads })
}
