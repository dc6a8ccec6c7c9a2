//! A `.wait()` that keeps its stack, and lets the worker go on to other tasks.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::AcqRel;
use std::task::{Context, Wake, Waker};

use super::PollFn;
use crate::fiber;
use crate::report::Site;
use crate::scheduler::shared::Scheduler;
use crate::scheduler::worker::{core, switch};
use crate::scheduler::{FrozenWatch, ParkWatch};
use crate::task::LEVELS;
use crate::task::context::{self, Running};

/// The level that all waits share from this depth on.
pub(crate) const DEEP: u8 = LEVELS - 1;

/// Parks the current task, whose wait at `level` is pending. Returns true when it is time to poll again, or
/// false at once if the stack cannot be switched.
#[inline(never)]
pub(crate) fn park(level: u8, site: Site) -> bool {
    context::with(|context| {
        let Some(task) = context.task().filter(|_| context.may_switch.get()) else { return false };
        let Some(is_wanted) = core::with(|core| core.map(|core| core.worker.attention() != 0)) else {
            return false;
        };
        // A spent budget is worth a stack only once the monitor has seen the turn last.
        let may_go_on =
            !(task.is_fiber() || context.has_limited_budget() || (is_wanted && fiber::is_fiber()));
        if context.preempted.replace(false) && may_go_on {
            task.note.take_self_wake(level);
            task.note.clear();
            return true;
        }
        if !fiber::is_fiber() {
            // No task can keep a thread's own stack, so this wait blocks. Later ones will find fibers.
            // SAFETY: a task that may switch is a scheduler's, which outlives it.
            switch::turn_fibers_on(unsafe { Scheduler::from_owner(task.owner_pointer()) });
            return false;
        }
        let _watch = ParkWatch::is_needed(context).then(|| watch(task, site)).flatten();
        let _frozen_watch = FrozenWatch::for_fiber(task, level, site);
        task.note.suggest_site(site);
        // SAFETY: all checked above.
        unsafe { switch::park(task, level) };
        crate::interop::tracing::install_on_fiber();
        true
    })
}

#[cold]
fn watch(task: Running<'_>, site: Site) -> Option<Box<ParkWatch>> {
    // SAFETY: a task that may switch is a scheduler's, which outlives it.
    ParkWatch::begin(unsafe { Scheduler::from_owner(task.owner_pointer()) }, site).map(Box::new)
}

/// Polls until the future is ready, at any depth. Returns false if the stack cannot be switched.
pub(crate) fn wait(task: Running<'_>, poll: PollFn<'_>, site: Site) -> bool {
    let nested = task.nest();
    let level = nested.depth().min(DEEP.into()) as u8;
    let own = task.waker(level);
    let relay = (level == DEEP).then(|| Arc::new(Relay { woken: AtomicBool::new(false), task: own.clone() }));
    let relay_waker = relay.clone().map(Waker::from);
    while poll(&mut Context::from_waker(relay_waker.as_ref().unwrap_or(&own))).is_pending() {
        if relay.as_ref().is_some_and(|relay| relay.woken.swap(false, AcqRel)) {
            own.wake_by_ref();
        }
        if !park(level, site) {
            return false;
        }
    }
    true
}

/// The waker of a deep wait. A deeper one may use up the wake of their shared level, so it keeps a note.
struct Relay {
    woken: AtomicBool,
    task: Waker,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.woken.swap(true, AcqRel);
        self.task.wake_by_ref();
    }
}
