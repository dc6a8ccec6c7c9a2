//! The handle to a task's result.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::{JoinError, TaskRef, context};
use crate::cancel::Reason;
use crate::report::{TaskId, WaitKind};

/// A future of a task's result. Dropping it lets the task run on, detached.
///
/// It resolves only after the task's future or closure has been dropped. Joining is not a cancellation
/// point, so a result is never lost to a cancel.
///
/// ```
/// use hueless::prelude::*;
///
/// let answer = hueless::spawn(async { 6 * 7 });
/// assert_eq!(answer.wait()?, 42);
/// # Ok::<(), hueless::JoinError>(())
/// ```
pub struct JoinHandle<T> {
    task: ManuallyDrop<TaskRef>,
    output: PhantomData<T>,
}

// SAFETY: no method that takes `&self` reaches the output.
unsafe impl<T> Sync for JoinHandle<T> {}
impl<T> Unpin for JoinHandle<T> {}
impl<T> UnwindSafe for JoinHandle<T> {}
impl<T> RefUnwindSafe for JoinHandle<T> {}

impl<T> JoinHandle<T> {
    /// # Safety
    /// The task's output is a `T`, and `task` is the reference that its state counts for the handle.
    pub(super) unsafe fn new(task: TaskRef) -> Self {
        Self { task: ManuallyDrop::new(task), output: PhantomData }
    }

    /// Asks the task to stop: its waits fail from now on. If it then returns, it joins as `Ok`.
    pub fn cancel(&self) {
        self.task.cancel(Reason::Requested);
    }

    /// Cancels the task, and drops its future at its next `.await`, or its closure if that has not begun.
    ///
    /// Code inside a `.wait()` is never torn down: it sees only the cancel.
    pub fn abort(&self) {
        self.task.abort(Reason::Requested);
    }

    /// Whether joining would return at once.
    pub fn is_finished(&self) -> bool {
        self.task.state.load().is_complete()
    }

    /// The task's identity, as reports give it.
    pub fn id(&self) -> TaskId {
        self.task.id
    }

    pub(crate) fn task(&self) -> &TaskRef {
        &self.task
    }

    /// Has `waker` woken on completion. Returns false if the task is already complete.
    fn watch(&mut self, waker: &Waker) -> bool {
        let state = self.task.state.load();
        if state.is_complete() || (state.has_join_waker() && !self.task.state.reclaim_join_waker()) {
            return false;
        }
        // SAFETY: `JOIN_WAKER` is clear, so the slot is the handle's, until and unless it is given away.
        unsafe {
            if !self.task.is_joined_by(waker) {
                drop(self.task.replace_joiner(waker.clone()));
            }
            let given = self.task.state.give_join_waker();
            if !given {
                drop(self.task.take_joiner());
            }
            given
        }
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if !context::with(context::Context::spend) {
            context::with(|context| context.preempted.set(true));
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        if !self.is_finished() && self.watch(cx.waker()) {
            let awaited = self.task.id.0.get() as usize;
            let site = Location::caller();
            context::with(|context| context.note().write(WaitKind::Join, awaited, Some(site)));
            return Poll::Pending;
        }
        let mut output: Option<Self::Output> = None;
        // SAFETY: the task is complete, so the stage is the handle's, and its output is a `T`.
        unsafe { (self.task.vtable.take_output)(self.task.0, (&raw mut output).cast()) };
        Poll::Ready(output.expect("a `JoinHandle` was polled after it had given its result"))
    }
}

impl<T> Drop for JoinHandle<T> {
    #[inline]
    fn drop(&mut self) {
        let state = &self.task.state;
        // SAFETY: the slot is the handle's while `JOIN_WAKER` is clear.
        let _waker = (!state.load().has_join_waker() || state.reclaim_join_waker())
            .then(|| unsafe { self.task.take_joiner() });
        if !state.detach() {
            // SAFETY: the task is complete, so the stage and the reference are still the handle's.
            unsafe {
                let task = ManuallyDrop::take(&mut self.task);
                (task.vtable.drop_output)(task.0);
            }
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").field("id", &self.id()).field("finished", &self.is_finished()).finish()
    }
}
