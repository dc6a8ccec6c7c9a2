//! The runtime that the calling code is in, and its clock, timers and poller.
#![allow(unsafe_code)]

use std::sync::{Arc, LazyLock};
use std::task::Waker;
use std::time::Duration;

use super::config::Settings;
use super::local::Local;
use super::shared::Shared;
use super::simulation::Simulation;
use crate::driver::{Moment, Poller, Timer, event_loop};
use crate::task::context::{self, Context};

/// For code that is in no runtime. It starts at first use and never shuts down.
static DEFAULT: LazyLock<Result<Arc<Shared>, String>> =
    LazyLock::new(|| Shared::start(&Settings::default()).map_err(|error| error.to_string()));

fn default_runtime() -> &'static Shared {
    DEFAULT.as_ref().unwrap_or_else(|error| panic!("hueless: {error}"))
}

#[inline]
pub(crate) fn try_with<R>(body: impl FnOnce(Option<&Shared>) -> R) -> R {
    // SAFETY: whoever set the context's runtime keeps it alive, further up this stack.
    body(context::with(Context::runtime).map(|owner| unsafe { Shared::from_owner(owner) }))
}

#[inline]
pub(crate) fn with<R>(body: impl FnOnce(&Shared) -> R) -> R {
    try_with(|shared| body(shared.unwrap_or_else(|| default_runtime())))
}

#[inline]
pub(crate) fn now() -> Moment {
    try_with(|shared| shared.map_or_else(Moment::now, Shared::now))
}

/// Has `waker` woken at `deadline`. Returns `None` if that is known to have passed.
#[inline]
pub(crate) fn arm(deadline: Moment, waker: &Waker) -> Option<Timer> {
    with(|shared| {
        if let Some(clock) = &shared.config.clock {
            return clock.timers().arm(deadline, waker);
        }
        Local::with(|local| match local {
            Some(local) if local.serves(shared) && context::with(|context| context.may_switch.get()) => {
                local.worker.timers.arm(deadline, waker)
            }
            _ => match event_loop::with_driver(|event_loop| event_loop.timers.clone()) {
                Some(timers) => timers.arm(deadline, waker),
                None => arm_for_monitor(shared, deadline, waker),
            },
        })
    })
}

/// Has the monitor wake `waker` after `delay`, whatever the runtime's clock says. `None` without a runtime.
pub(crate) fn arm_in_real_time(delay: Duration, waker: &Waker) -> Option<Timer> {
    try_with(|shared| {
        let shared = shared?;
        // A deadline is refused if it passes before it is armed.
        let mut armed = std::iter::repeat_with(|| shared.timers.arm(Moment::now() + delay, waker)).flatten();
        // Asked afterwards, so that a timer is either evicted by the shutdown or refused here.
        armed.next().filter(|_| !shared.is_stopped())
    })
}

fn arm_for_monitor(shared: &Shared, deadline: Moment, waker: &Waker) -> Option<Timer> {
    let timer = shared.timers.arm(deadline, waker);
    // Asked afterwards, so that a timer is either evicted by the shutdown or moved here.
    if shared.is_stopped() { default_runtime().timers.arm(deadline, waker) } else { timer }
}

pub(crate) fn poller() -> Arc<Poller> {
    Simulation::with_current(|simulation| simulation.outside.note_io());
    event_loop::with_driver(|event_loop| event_loop.poller.clone()).unwrap_or_else(|| {
        with(|shared| if shared.is_stopped() { default_runtime() } else { shared }.poller.clone())
    })
}
