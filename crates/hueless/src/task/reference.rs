//! A counted reference to a task.
#![allow(unsafe_code)]

use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::Arc;

use super::state::Then;
use super::{Header, Runnable};
use crate::cancel::{Node, Reason};

/// Keeps a task's memory alive. It gives no access to the future or the output.
pub(crate) struct TaskRef(pub(super) NonNull<Header>);

// SAFETY: it reaches only the header's atomic and constant fields. By the time the last one frees the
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

    /// # Safety
    /// The task is a fiber of this thread.
    pub(crate) unsafe fn stack(&self) -> Option<NonNull<()>> {
        self.stack.get()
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
