//! A call that blocks, moved off the worker for its length.
#![allow(unsafe_code)]

use std::panic::{Location, resume_unwind};

use crate::driver::event_loop;
use crate::scheduler::{ChildScope, Start, current, on_blocking_thread, wait_at};
use crate::sys::abort_on_unwind;
use crate::task::JoinError;

/// Runs a closure that blocks on a pool thread, and waits for it. The closure may borrow.
///
/// It shares the caller's cancel scope, and its panic is the caller's. The wait itself ignores every
/// cancel, since the closure may still be using what it borrowed. On a pool thread it is a plain call.
///
/// ```
/// let path = String::from("/no/such/file");
/// let contents = hueless::blocking(|| std::fs::read(&path));
/// assert!(contents.is_err());
/// ```
#[track_caller]
pub fn blocking<T: Send>(closure: impl FnOnce() -> T + Send) -> T {
    let site = Location::caller();
    // Now, since the wait below must not unwind, and a loop may live on a pool thread.
    event_loop::refuse_wait(site);
    if on_blocking_thread() {
        return closure();
    }
    let scope = ChildScope::new();
    let mut unstarted = Some(closure);
    let joined = current::with(|runtime| {
        let run = || unstarted.take().map(|closure| closure());
        // SAFETY: we neither return nor unwind until the task is complete and its handle dropped. A
        // join is not a cancellation point, and a stack is never freed while it waits.
        let new = unsafe { runtime.borrowing_closure(run, site) };
        let _membership = scope.node.adopt(new.task());
        abort_on_unwind(|| wait_at(new.start(Start::Pool), site))
    });
    match joined.map_err(JoinError::try_into_panic) {
        Ok(Some(output)) => output,
        Err(Ok(panic)) => resume_unwind(panic),
        // The runtime has shut down, and dropped the task before it began.
        Ok(None) | Err(Err(_)) => unstarted.expect("the closure has not run")(),
    }
}
