//! A counted reference to a task.
#![allow(unsafe_code)]

use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::Arc;

use super::state::Then;
use super::{Header, Runnable};
use crate::cancel::{Node, Reason};
use crate::fiber::Suspended;

/// Keeps a task's memory alive. It gives no access to the future or the output.
pub(crate) struct TaskRef(pub(super) NonNull<Header>);

// SAFETY: it reaches only the header's atomic and constant fields, and a stack that it has claimed. By the time the last one frees the
// task, the future and the output have been dropped by their owners.
unsafe impl Send for TaskRef {}
// SAFETY: as above.
unsafe impl Sync for TaskRef {}

impl TaskRef {
    /// # Safety
    /// The task is alive for the length of the call.
    #[inline]
    pub(super) unsafe fn retain(task: NonNull<Header>) -> Self {
        // SAFETY: the caller's promise.
        unsafe { task.as_ref() }.state.retain();
        Self(task)
    }

    /// Lends the stack of a parked fiber, which no worker resumes meanwhile. `body` must not unwind.
    pub(crate) fn claim_stack<R>(&self, body: impl FnOnce(&mut Suspended) -> R) -> Option<R> {
        if !self.is_fiber() || !self.state.claim() {
            return None;
        }
        let mut stack = self.stack.take();
        let result = stack.as_mut().map(body);
        self.stack.set(stack);
        if self.state.unclaim() == Then::Schedule {
            // SAFETY: the transition gave us the task.
            unsafe { Runnable::from_raw(self.0) }.schedule();
        }
        result
    }

    pub(crate) fn cancel(&self, reason: Reason) {
        self.stop(reason, false);
    }

    /// Cancels, and has the future dropped in place of its next poll.
    pub(crate) fn abort(&self, reason: Reason) {
        self.stop(reason, true);
    }

    fn stop(&self, reason: Reason, abort: bool) {
        if let Some(scope) = self.cancel_alone(reason, abort) {
            let first = Reason::from_code(self.state.load().reason_code()).unwrap_or(reason);
            scope.cancel_with(&self.cause_for(first));
        }
    }

    /// Cancels the task, and returns its node, if it has one, for the caller to cancel.
    pub(crate) fn cancel_alone(&self, reason: Reason, abort: bool) -> Option<&Arc<Node>> {
        if self.state.cancel(reason as u8, abort) == Then::Schedule {
            // SAFETY: the transition gave us the task.
            unsafe { Runnable::from_raw(self.0) }.schedule();
        }
        self.node()
    }
}

impl Deref for TaskRef {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        // SAFETY: we hold a reference.
        unsafe { self.0.as_ref() }
    }
}

impl Clone for TaskRef {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: we hold a reference.
        unsafe { Self::retain(self.0) }
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        if self.state.release() {
            // SAFETY: that was the last reference.
            unsafe { (self.vtable.free)(self.0) };
        }
    }
}
