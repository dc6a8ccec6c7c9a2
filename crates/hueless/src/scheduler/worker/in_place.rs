//! Runs a closure that blocks on the worker's own stack, as the thread itself. It is what a cgo call is in Go.
//!
//! The worker keeps its permit, and the monitor hands that on only if the call lasts.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::core::{self, Core};
use crate::fiber;
use crate::scheduler::threads::pool::as_blocking_thread;
use crate::task::context::{self, Context, Saved};

/// What the calling task lends to its carrier.
struct Loan(Box<Core>, Saved);

// SAFETY: both sides are the same kernel thread, and the lender is suspended until the loan is back. A context
// points only to what other threads may share, and to the task, whose code the closure is.
unsafe impl Send for Loan {}

/// Returns the closure's result, and whether the worker wants its thread back from the calling task.
#[inline]
pub(crate) fn run<T: Send>(closure: impl FnOnce() -> T + Send) -> (T, bool) {
    let Some(mut core) = core::take() else { return (as_blocking_thread(closure), false) };
    core.stacks.thread_state = context::with(Context::thread_state);
    core.worker.activity.count_blocking_edge();
    let loan = Loan(core, context::with(Context::save));
    let (Loan(core, _), outcome) = fiber::on_carrier_stack(move || run_with(loan, closure));
    core.worker.activity.count_blocking_edge();
    context::with(|context| context.set_thread_state(core.stacks.thread_state));
    let is_wanted = core.worker.attention() != 0;
    core::put(core);
    (outcome.unwrap_or_else(|panic| resume_unwind(panic)), is_wanted)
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
        core.stacks.thread_state = context.thread_state();
        (Loan(core, saved), outcome)
    })
}
