//! Runs a closure that blocks on the worker's own stack, as the thread itself. It is what a cgo call is in Go.
//!
//! The worker keeps its permit, and the monitor hands that on only if the call lasts.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use super::core::{self, Core};
use crate::fiber;
use crate::scheduler::threads::monitor;
use crate::scheduler::threads::pool::as_blocking_thread;
use crate::scheduler::tokio;
use crate::task::context::{self, Context, Saved};

/// What the calling task lends to its carrier.
struct Loan(Box<Core>, Saved);

// SAFETY: both sides are the same kernel thread, and the lender is suspended until the loan is back. A context
// points only to what other threads may share, and to the task, whose code the closure is.
unsafe impl Send for Loan {}

/// Whether the caller's thread may be kept. The monitor and a worker between tasks have duties that nobody would
/// take over, and a task that was started eagerly would keep its parent from running.
#[inline]
pub(crate) fn is_allowed() -> bool {
    core::with(|core| match core {
        Some(core) => core.worker.activity.tick().is_in_task() && core.stacks.eager_parents.is_empty(),
        None => !monitor::is_this_thread(),
    })
}

/// Returns the closure's result, and whether the worker wants its thread back from the calling task.
#[inline]
pub(crate) fn run<T: Send>(closure: impl FnOnce() -> T + Send) -> (T, bool) {
    let Some(mut core) = core::take() else {
        return (tokio::block_in_place(|| as_blocking_thread(closure)), false);
    };
    core.stacks.thread_state = context::with(Context::take_thread_state);
    core.worker.activity.count_blocking_edge();
    let loan = Loan(core, context::with(Context::save));
    let (Loan(core, _), outcome) = fiber::on_carrier_stack(move || run_with(loan, closure));
    context::with(|context| context.set_thread_state(core.stacks.thread_state));
    let is_wanted = end_call(&core);
    core::put(core);
    (outcome.unwrap_or_else(|panic| resume_unwind(panic)), is_wanted)
}

/// As [`run`], for a system call of our own. That needs neither the thread's stack nor a place within the cap.
#[inline]
pub(crate) fn announce<T>(call: impl FnOnce() -> T) -> (T, bool) {
    let begin = |core: &Core| core.worker.activity.count_blocking_edge();
    let is_announced = core::with(|core| {
        core.filter(|core| !core.worker.activity.is_in_blocking()).map(|core| begin(core)).is_some()
    });
    let output = call();
    (output, is_announced && core::with(|core| core.is_some_and(|core| end_call(core))))
}

#[inline]
fn end_call(core: &Core) -> bool {
    core.worker.activity.count_blocking_edge();
    let is_wanted = core.worker.attention() != 0;
    if is_wanted {
        // The monitor does not watch a call that has lost its permit, and the rest of the turn may stall.
        fence(SeqCst);
        core.scheduler.monitor.wake_if_dozing();
    }
    is_wanted
}

#[inline]
fn run_with<T>(Loan(core, saved): Loan, closure: impl FnOnce() -> T) -> (Loan, std::thread::Result<T>) {
    context::with(|context| {
        context.set_thread_state(core.stacks.thread_state);
        let (mut core, outcome) = context.preserve(|| {
            // SAFETY: `run` saved it, and waits for us.
            unsafe { context.restore(saved) };
            context.may_switch.set(false);
            core::lend(core, || catch_unwind(AssertUnwindSafe(|| as_blocking_thread(closure))))
        });
        core.stacks.thread_state = context.take_thread_state();
        (Loan(core, saved), outcome)
    })
}
