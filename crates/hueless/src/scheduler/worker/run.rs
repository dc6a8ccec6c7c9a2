//! A worker's loop.
//!
//! ```text
//!  +-> next task:  messages, upkeep, the worker's queue, or else steal and sleep
//!  |      |
//!  |      +-- a fiber ---> switch to its stack; this one becomes idle
//!  |      |
//!  +-- poll it here, on this stack
//! ```
//!
//! Every stack has this loop at its bottom. A task that waits keeps the stack, loop and all, and the worker
//! goes on in the loop of an idle one. When that task's poll returns, the loop under it serves whichever
//! worker has resumed it.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::core::{self, Core, Leaving, Life};
use super::handle::attention;
use super::{search, switch, upkeep};
use crate::fiber::Suspended;
use crate::fiber::overflow::SignalStack;
use crate::scheduler::shared::Scheduler;
use crate::sys::abort_on_unwind;
use crate::sys::probe::Probe;
use crate::task::{Ran, Runnable, context};

/// A worker thread's whole life.
pub(in crate::scheduler) fn thread_main(scheduler: &Scheduler, index: u32) {
    scheduler.config.run_thread_hook();
    let mut core = Core::new(scheduler.to_arc(), index);
    *core.worker.probe.lock() = Some(Probe::current());
    let _signal_stack = SignalStack::install();
    search::wake_up(&mut core);
    scheduler.late_fibers.on_worker_start();
    let follows_schedule = if scheduler.schedule().is_some() { attention::SCHEDULE } else { 0 };
    core.worker.request(attention::PERMIT | follows_schedule);

    let serve = || {
        while core.life != Life::Exiting {
            let next;
            (core, next) = run(scheduler, core);
            if let Some(fiber) = next {
                core = switch::switch(core, fiber, Leaving::Loop);
            }
        }
        core
    };
    // A fault of ours must not unwind past stacks that are suspended.
    let may_switch = !scheduler.fibers.are_ruled_out();
    let mut core =
        abort_on_unwind(|| context::with(|context| context::holding(&context.may_switch, may_switch, serve)));

    core.stacks.idle.empty_into(&scheduler.fibers.idle);
    if scheduler.is_stopped() {
        scheduler.fibers.idle.retire_all();
    } else {
        scheduler.monitor.wake_if_dozing();
    }
}

/// A fiber's whole life. It is retired while it is idle in the switch below, where its frames own nothing.
///
/// # Safety
/// [`switch::switch`] has switched to it.
pub(in crate::scheduler) unsafe extern "C" fn fiber_main(from: Suspended, message: NonNull<()>) -> ! {
    // SAFETY: the caller's promise.
    let mut core = unsafe { switch::arrive(from, message) };
    let owner = core.scheduler.as_owner();
    // SAFETY: only this scheduler's workers run this fiber, and each keeps it alive meanwhile.
    let scheduler = unsafe { Scheduler::from_owner(owner) };
    // The context ends with the fiber's thread-locals.
    scheduler.tokio.enter_for_good();
    loop {
        // SAFETY: as above, and it is reset before the fiber becomes idle.
        context::with(|context| unsafe { context.reset(Some(owner), true) });
        if !core.stacks.eager_parents.is_empty() {
            let child = core.next.take().expect("an eager start passes its task");
            core = poll(core, child, false);
        }
        let mut next = core.stacks.eager_parents.pop();
        if next.is_none() {
            (core, next) = run(scheduler, core);
        }
        let next = next.or_else(|| core.stacks.carrier.take()).expect("a thread ends on its own stack");
        // SAFETY: there is no runtime to keep alive.
        context::with(|context| unsafe { context.reset(None, false) });
        core = switch::switch(core, next, Leaving::Loop);
    }
}

/// Gives tasks their turns, until one needs another stack. Returns that stack, or `None` if the thread ends.
#[inline(never)]
fn run(scheduler: &Scheduler, mut core: Box<Core>) -> (Box<Core>, Option<Suspended>) {
    loop {
        core.worker.activity.end();
        let task;
        (core, task) = next_task(scheduler, core);
        let Some(task) = task else { return (core, None) };
        if let Some(stack) = task.take_stack().or_else(|| leave_own_stack(&mut core)) {
            core.next = Some(task);
            return (core, Some(stack));
        }
        let task = core.begin_turn(task);
        core = poll(core, task, true);
    }
}

/// An idle fiber, if the loop is on the thread's own stack and should not be: no task can keep that one.
#[inline(always)]
fn leave_own_stack(core: &mut Core) -> Option<Suspended> {
    let should_leave = core.stacks.carrier.is_none() && core.scheduler.fibers.are_on();
    should_leave.then(|| switch::idle_or_new_fiber(core)).flatten()
}

#[inline(always)]
fn next_task(scheduler: &Scheduler, mut core: Box<Core>) -> (Box<Core>, Option<Runnable>) {
    loop {
        if let Some(task) = core.next.take() {
            return (core, Some(task));
        } else if core.worker.attention() != 0 {
            core = upkeep::attend(core);
        } else if core.pacing.upkeep_is_due() {
            core = upkeep::upkeep(core);
        } else if let Some(task) = core.pop() {
            return (core, Some(task));
        } else {
            core = search::wait_for_work(scheduler, core);
            if core.life == Life::Exiting {
                return (core, None);
            }
        }
    }
}

/// Polls a task, `in_loop` or as part of its parent's turn. The core that comes back may be another worker's.
#[inline(always)]
fn poll(core: Box<Core>, task: Runnable, in_loop: bool) -> Box<Core> {
    crate::interop::tracing::install_on_fiber();
    let (mut core, ran) = core::lend(
        core,
        #[inline(always)]
        || task.run(switch::give_up_stack),
    );
    match ran {
        Ran::Parked => {}
        Ran::Finished => core.worker.counts.finished.add(1),
        Ran::Yielded(task) if in_loop && core.has_no_chores() => core.next = core.exchange_yielded(task),
        Ran::Yielded(task) => {
            if in_loop {
                core.worker.activity.end();
            }
            core.push_yielded(task);
        }
    }
    core
}
