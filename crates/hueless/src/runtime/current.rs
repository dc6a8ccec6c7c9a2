//! The runtime that the calling code is in, and its clock, timers and poller.

use std::sync::{Arc, LazyLock};
use std::task::Waker;
use std::time::Duration;

use super::settings::Settings;
use super::start::start;
use crate::driver::{Moment, Poller, Timer, event_loop};
use crate::scheduler::Scheduler;
use crate::scheduler::hooks::Schedule;
use crate::scheduler::worker::core;
use crate::task::context;

/// For code that is in no runtime. It starts at first use and never shuts down.
static DEFAULT: LazyLock<Result<Arc<Scheduler>, String>> =
    LazyLock::new(|| start(&Settings::default()).map_err(|error| error.to_string()));

fn default_runtime() -> &'static Scheduler {
    DEFAULT.as_ref().unwrap_or_else(|error| panic!("hueless: {error}"))
}

#[inline]
pub(crate) fn with<R>(body: impl FnOnce(&Scheduler) -> R) -> R {
    Scheduler::with_current(|scheduler| body(scheduler.unwrap_or_else(|| default_runtime())))
}

/// Lends the schedule of the test that the calling code is in.
#[inline]
pub(crate) fn with_schedule<R>(body: impl FnOnce(&dyn Schedule) -> R) -> Option<R> {
    Scheduler::with_current(|scheduler| scheduler?.schedule().map(body))
}

#[inline]
pub(crate) fn now() -> Moment {
    Scheduler::with_current(|scheduler| scheduler.map_or_else(Moment::now, Scheduler::now))
}

/// Has `waker` woken at `deadline`. Returns `None` if that is known to have passed.
#[inline]
pub(crate) fn arm(deadline: Moment, waker: &Waker) -> Option<Timer> {
    with(|scheduler| {
        if let Some(clock) = &scheduler.config.clock {
            return clock.timers().arm(deadline, waker);
        }
        // Code that cannot switch may be about to block its worker.
        let may_switch = context::with(|context| context.may_switch.get());
        let on_worker = core::with_own(scheduler, |core| {
            core.filter(|core| may_switch && core.keeps_timers())
                .map(|core| core.worker.timers.arm(deadline, waker))
        });
        on_worker.unwrap_or_else(|| match event_loop::with_driver(|event_loop| event_loop.timers.clone()) {
            Some(timers) => timers.arm(deadline, waker),
            None => arm_for_monitor(scheduler, deadline, waker),
        })
    })
}

/// Has the monitor wake `waker` after `delay`, whatever the runtime's clock says. `None` without a runtime.
pub(crate) fn arm_in_real_time(delay: Duration, waker: &Waker) -> Option<Timer> {
    Scheduler::with_current(|scheduler| {
        let scheduler = scheduler?;
        // A deadline is refused if it passes before it is armed.
        let mut armed =
            std::iter::repeat_with(|| scheduler.timers.arm(Moment::now() + delay, waker)).flatten();
        // Asked afterwards, so that a timer is either evicted by the shutdown or refused here.
        armed.next().filter(|_| !scheduler.is_stopped())
    })
}

fn arm_for_monitor(scheduler: &Scheduler, deadline: Moment, waker: &Waker) -> Option<Timer> {
    let timer = scheduler.timers.arm(deadline, waker);
    // Asked afterwards, so that a timer is either evicted by the shutdown or moved here.
    if scheduler.is_stopped() { default_runtime().timers.arm(deadline, waker) } else { timer }
}

pub(crate) fn poller() -> Arc<Poller> {
    with_schedule(|schedule| schedule.on_io());
    event_loop::with_driver(|event_loop| event_loop.poller.clone()).unwrap_or_else(|| {
        with(|scheduler| if scheduler.is_stopped() { default_runtime() } else { scheduler }.poller.clone())
    })
}
