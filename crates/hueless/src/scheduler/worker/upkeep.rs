//! What a worker does between tasks, however many are ready: messages, timers, I/O and the injector.

use std::time::Duration;

use super::core::{self, Core, Life};
use super::handle::attention;
use crate::driver::{Batch, Moment, Taken};
use crate::scheduler::queue::Lane;
use crate::task;
use crate::telemetry::Cause;

/// Does what other threads have asked for.
#[inline(never)]
pub(super) fn attend(mut core: Box<Core>) -> Box<Core> {
    let reasons = core.worker.take_attention();
    core.telemetry.on_pause(Moment::now, reasons & attention::UPKEEP != 0);
    if reasons & attention::PERMIT != 0 {
        if !core.scheduler.table.check_in(&core.worker) {
            core.life = Life::Dismissed;
        }
        if !core.worker.has_permit() {
            // We may have been the one in the poller when the others went to sleep.
            core.scheduler.queues.notify();
        }
    }
    if reasons & attention::UPKEEP != 0 {
        core = upkeep(core);
    }
    if reasons & attention::SCHEDULE != 0 {
        if let Some(schedule) = core.scheduler.hooks.schedule.clone().filter(|_| core.next.is_none()) {
            let next;
            (core, next) = core::lend(core, || schedule.next_task());
            core.next = next;
        }
        if core.next.is_some() {
            core.worker.request(attention::SCHEDULE);
        }
    }
    core
}

#[inline(never)]
pub(super) fn upkeep(mut core: Box<Core>) -> Box<Core> {
    let now = Moment::now();
    core.telemetry.on_upkeep(now);
    core.pacing.measure(now, &core.worker.hints.turn_cost);
    core.pacing.rotate(now);
    core.worker.queue.rotate(core.pacing.oldest_fresh.take(now));
    gather(core, now).0
}

/// Takes in work from the timers, the poller and the injector. Returns whether there may be any.
pub(super) fn gather(mut core: Box<Core>, now: Moment) -> (Box<Core>, bool) {
    let mut any = false;
    if core.worker.timers.earliest() <= now {
        let worker = core.worker.clone();
        (core, any) = wake_as(core, Cause::Timer, || worker.timers.fire(now));
    }
    if core.worker.has_permit() {
        // The timers of other threads wake their tasks through the injector.
        let may_have_timed_out = any || core.scheduler.queues.injector.len() > 0;
        if core.scheduler.poller.has_sources()
            && let Some(batch) = core.polling.plan(now, core.progress(), may_have_timed_out)
        {
            any |= poll_io(&mut core, batch);
            core = call_foreign_wakers(core);
        }
        any |= take_injected(&mut core);
    }
    (core, any)
}

/// Takes the I/O events that there are, for a test's schedule. Returns whether any woke something.
pub(crate) fn poll_io_now() -> bool {
    let mut core = core::take().expect("the caller is a worker");
    let any = poll_io(&mut core, Batch::Large);
    core::put(call_foreign_wakers(core));
    any
}

fn poll_io(core: &mut Core, batch: Batch) -> bool {
    let Some(mut poller) = core.scheduler.poller.try_lock() else { return false };
    poller.poll(batch, Some(Duration::ZERO));
    let taken = poller.collect(&mut core.wakers);
    wake_tasks(core, taken)
}

/// Wakes the tasks that a poll's events concern, and returns whether the events had any waiter. Wakers that are not
/// those of tasks are left for later, since they may block.
pub(super) fn wake_tasks(core: &mut Core, taken: Taken) -> bool {
    let mut wakers = std::mem::take(&mut core.wakers);
    let any = !wakers.is_empty();
    let outer_cause = std::mem::replace(&mut core.wake_cause, Cause::Io);
    for waker in wakers.extract_if(.., |waker| task::target(waker).is_some()) {
        match task::try_wake(waker) {
            Ok(Some(task)) if core.owns(&task) => {
                task.prefetch_stack();
                core.push_woken(task);
            }
            Ok(Some(task)) => task.schedule(),
            Ok(None) | Err(_) => {}
        }
    }
    (core.wakers, core.wake_cause) = (wakers, outer_cause);
    core.polling.note_poll(core.progress(), taken == Taken::FullBatch);
    any
}

pub(super) fn call_foreign_wakers(mut core: Box<Core>) -> Box<Core> {
    if !core.wakers.is_empty() {
        let mut wakers = std::mem::take(&mut core.wakers);
        (core, ()) = wake_as(core, Cause::Io, || wakers.drain(..).for_each(task::wake));
        core.wakers = wakers;
    }
    core
}

/// Lends the core to wakers. None of them can switch, so the same core comes back.
fn wake_as<R>(mut core: Box<Core>, cause: Cause, wake: impl FnOnce() -> R) -> (Box<Core>, R) {
    let outer_cause = std::mem::replace(&mut core.wake_cause, cause);
    let (mut core, result) = core::lend(core, wake);
    core.wake_cause = outer_cause;
    (core, result)
}

pub(super) fn take_injected(core: &mut Core) -> bool {
    /// With more than this of its own, a worker takes just enough to keep the injector moving.
    const BATCH: usize = 128;
    let queues = &core.scheduler.queues;
    if queues.injector.len() == 0 {
        return false;
    }
    let most = BATCH.saturating_sub(core.worker.queue.load().woken()).max(1);
    queues.injector.take(queues.permits(), most, &mut core.batch);
    let any = !core.batch.is_empty();
    core.push_batch(Lane::Woken);
    any
}
