//! What a worker does when it has nothing to run: steal, spin, sleep, and in the end exit.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::core::{Core, Life};
use super::handle::Presence;
use super::upkeep;
use crate::driver::{Batch, Moment, PollerGuard, Taken};
use crate::scheduler::queue::Lane;
use crate::scheduler::shared::Scheduler;

/// A sleep and a wake-up cost about twice this, so work that comes sooner is worth spinning for.
const SPIN: Duration = Duration::from_micros(20);
/// A sleep that another thread ends within this would have been better spent spinning.
const SHORT_SLEEP: Duration = Duration::from_micros(80);
/// Pauses between two looks at the others' queues, about 1 µs. Each look costs them a cache miss.
const PAUSES: u32 = 48;

/// Returns when there may be something to do, or the thread should end.
#[inline(never)]
pub(super) fn wait_for_work(scheduler: &Scheduler, mut core: Box<Core>) -> Box<Core> {
    let start = Moment::now();
    core.telemetry.on_upkeep(start);
    core.pacing.measure(start, &core.worker.hints.turn_cost);
    let (mut core, has_work) = upkeep::gather(core, start);
    if has_work {
        return core;
    }
    if core.life == Life::Dismissed {
        return take_late_fiber(core);
    }

    core.worker.hints.idle.store(true, Relaxed);
    let (now, may_exit) = if core.worker.has_permit() {
        (search_and_sleep(scheduler, &mut core, start), false)
    } else {
        let exit_at = start + scheduler.config.keep_alive;
        let now = sleep(&mut core, start, exit_at, None);
        (now, now >= exit_at)
    };
    core.worker.hints.idle.store(false, Relaxed);
    core.pacing.resume(now);
    if may_exit && scheduler.table.try_exit(&core.worker) {
        core.life = Life::Exiting;
    }
    upkeep::call_foreign_wakers(core)
}

fn take_late_fiber(mut core: Box<Core>) -> Box<Core> {
    core.worker.timers.evict();
    core.next = core.scheduler.late_fibers.pop(&core.scheduler.table);
    if core.next.is_none() {
        core.scheduler.table.try_exit(&core.worker);
        core.life = Life::Exiting;
    }
    core
}

/// What the two steps of a search share.
struct Search<'a> {
    core: &'a mut Core,
    now: Moment,
    /// Held from a sleep in the poller until its events have been dispatched.
    poller: Option<PollerGuard<'a>>,
    /// What the last sleep took from the poller.
    taken: Taken,
}

/// Returns the time at which the search ended.
fn search_and_sleep(scheduler: &Scheduler, core: &mut Core, start: Moment) -> Moment {
    let (queues, me) = (&scheduler.queues, core.worker.index);
    queues.find(
        me,
        &mut Search { core, now: start, poller: None, taken: Taken::Nothing },
        |Search { core, now, poller, taken }, searchers| {
            // Events are dispatched while we count as searching, so that they wake at most one other worker.
            let collected = poller.take().map(|poller| poller.collect(&mut core.wakers));
            let woke_tasks = collected.is_some_and(|taken| upkeep::wake_tasks(core, taken));
            *taken = collected.unwrap_or(Taken::Nothing);
            (woke_tasks || search(core, now, may_spin(scheduler, searchers))).then_some(*now)
        },
        |Search { core, now, poller, taken }| {
            // Events that lead to another sleep had no waiter. A task that keeps up with a busy socket causes one for
            // each packet. Its worker polls between turns, and takes the poller if it sleeps, since it sees us asleep.
            let is_left_to_others = *taken == Taken::Events && queues.awake() > 0;
            *poller = (!is_left_to_others).then(|| scheduler.poller.try_lock()).flatten();
            *now = sleep(core, *now, Moment::NEVER, poller.as_mut());
        },
    )
}

/// A thread that spins without a core to spare only delays the one that it waits for.
fn may_spin(scheduler: &Scheduler, searchers: usize) -> bool {
    let (queues, cores) = (&scheduler.queues, scheduler.config.cores);
    cores > 1 && queues.awake() <= cores && searchers <= queues.permits().min(cores).div_ceil(2)
}

fn search(core: &mut Core, now: &mut Moment, may_spin: bool) -> bool {
    let give_up = *now + SPIN;
    core.thief.forget_victim();
    loop {
        if core.worker.attention() != 0
            || !core.worker.queue.load().is_empty()
            || *now >= core.worker.timers.earliest()
            || upkeep::take_injected(core)
            || steal(core, *now, may_spin)
        {
            return true;
        }
        let expects_work = core.spinning_pays || core.thief.is_watching();
        if !(may_spin && expects_work && *now < give_up) {
            return false;
        }
        (0..PAUSES).take_while(|_| core.worker.attention() == 0).for_each(|_| std::hint::spin_loop());
        *now = Moment::now();
    }
}

fn steal(core: &mut Core, now: Moment, may_wait: bool) -> bool {
    let stolen = core.thief.steal(&core.scheduler.queues, now, may_wait, &mut core.batch);
    let Some((victim, lane)) = stolen else { return false };
    core.worker.counts.steals.add(1);
    core.worker.counts.stolen.add(core.batch.len() as i64);
    core.telemetry.on_steal(victim, core.batch.len());
    // One is kept out of the queue, where the victim could steal it back.
    core.next = if lane == Lane::Fresh { core.batch.pop() } else { Some(core.batch.remove(0)) };
    core.push_batch(lane);
    true
}

/// Sleeps until `deadline` at most, in the poller if given that. Returns the time afterwards.
fn sleep(core: &mut Core, now: Moment, deadline: Moment, poller: Option<&mut PollerGuard<'_>>) -> Moment {
    let (worker, polls) = (&core.worker, poller.is_some());
    let limit = worker.timers.earliest().min(deadline).limit_from(now);
    worker.queue.shrink();
    let called = !worker.may_sleep()
        || match poller {
            Some(poller) => worker.parker.park_elsewhere(|| poller.poll(Batch::Small, limit)),
            None => worker.parker.park(limit),
        };
    wake_up(core);
    let woke = Moment::now();
    core.spinning_pays = called && woke - now < SHORT_SLEEP;
    if polls && !called {
        core.polling.put_off(woke);
    }
    woke
}

pub(super) fn wake_up(core: &mut Core) {
    core.worker.set_presence(Presence::Awake);
    core.scheduler.monitor.wake_if_dozing();
    core.telemetry.follow_recorder();
}
