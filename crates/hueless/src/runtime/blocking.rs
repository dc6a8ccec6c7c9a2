//! A call that blocks, made without holding up other tasks.
#![allow(unsafe_code)]

use std::panic::{Location, resume_unwind};

use super::deadline::ChildScope;
use super::wait::wait_at;
use super::{current, yield_now};
use crate::driver::event_loop;
use crate::fiber;
use crate::report::Site;
use crate::scheduler::threads::blocking::InPlace;
use crate::scheduler::worker::in_place;
use crate::scheduler::{Scheduler, Start, on_blocking_thread};
use crate::sys::abort_on_unwind;
use crate::task::JoinError;
use crate::task::context::{self, NO_EXPIRY};

/// Runs a closure that blocks or computes, on a true thread. The closure may borrow.
///
/// It runs at once on the caller's kernel thread, with that thread's own stack and thread-locals. If it
/// lasts, another thread takes over the worker's tasks, and no stall is reported. At the
/// [cap](crate::Builder::max_blocking_threads), and in the first turn of an [eager](crate::spawn_now) task,
/// the caller waits and a thread of the pool runs it.
///
/// It shares the caller's cancel scope, and its panic is the caller's. A cancel does not end the call.
///
/// ```
/// let path = String::from("/no/such/file");
/// let contents = hueless::blocking(|| std::fs::read(&path));
/// assert!(contents.is_err());
/// ```
#[track_caller]
pub fn blocking<T: Send>(closure: impl FnOnce() -> T + Send) -> T {
    let site = Location::caller();
    // Now, since a wait for the pool must not unwind, and a loop may live on a pool thread.
    event_loop::refuse_wait(site);
    if on_blocking_thread() {
        return closure();
    }
    let closure = crate::interop::tracing::in_current_spans(closure);
    current::with(|scheduler| match in_place::is_allowed().then(|| InPlace::try_begin(scheduler)).flatten() {
        Some(counted) => {
            let (output, is_worker_wanted) = with_timeouts_as_cancels(|| in_place::run(closure));
            drop(counted);
            if is_worker_wanted && fiber::is_fiber() && context::with(|context| context.may_switch.get()) {
                wait_at(yield_now(), site);
            }
            output
        }
        None => on_pool(scheduler, closure, site),
    })
}

/// A `timeout` cannot drop the closure, so it has to reach it as a cancel.
#[inline]
fn with_timeouts_as_cancels<T>(body: impl FnOnce() -> T) -> T {
    if context::with(|context| context.expiry.get()) == NO_EXPIRY {
        return body();
    }
    context::in_scope(&ChildScope::new().node, body)
}

#[inline(never)]
fn on_pool<T: Send>(scheduler: &Scheduler, closure: impl FnOnce() -> T + Send, site: Site) -> T {
    let scope = ChildScope::new();
    let mut unstarted = Some(closure);
    let joined = {
        let run = || unstarted.take().map(|closure| closure());
        // SAFETY: we neither return nor unwind until the task is complete and its handle dropped. A
        // join is not a cancellation point, and a stack is never freed while it waits.
        let new = unsafe { scheduler.borrowing_closure(run, site) };
        let _membership = scope.node.adopt(new.task());
        abort_on_unwind(|| wait_at(new.start(Start::Pool), site))
    };
    match joined.map_err(JoinError::try_into_panic) {
        Ok(Some(output)) => output,
        Err(Ok(panic)) => resume_unwind(panic),
        // The runtime has shut down, and dropped the task before it began.
        Ok(None) | Err(Err(_)) => unstarted.expect("the closure has not run")(),
    }
}
