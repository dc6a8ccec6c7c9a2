//! The right to run a task, and what running it involves.
#![allow(unsafe_code)]

use std::ops::Deref;
use std::ptr::NonNull;
use std::task::Context;

use super::context::{self, Running};
use super::header::{Header, RunnerOnly};
use super::state::Completion;
use super::{Owner, Phase, TaskRef, cell, waker};
use crate::cancel::Reason;
use crate::fiber::Suspended;

/// A task that is ready, and the only right to run it. Dropping it leaks the task.
///
/// For a fiber it is the right to resume the stack, on which its poll is still under way.
#[must_use]
pub(crate) struct Runnable(NonNull<Header>);

// SAFETY: it is unique, and whoever made the task promised to run it only where its future may go.
unsafe impl Send for Runnable {}

/// How a turn ended.
#[must_use]
pub(crate) enum Ran {
    Parked,
    /// It was woken during its poll, and should run again after others have.
    Yielded(Runnable),
    Finished,
}

impl Runnable {
    /// # Safety
    /// The caller has the right to run the task, by rule 1 in [`state`](super::state).
    #[inline]
    pub(super) unsafe fn from_raw(task: NonNull<Header>) -> Self {
        Self(task)
    }

    #[inline]
    pub(crate) fn runner(&self) -> &RunnerOnly {
        &self.runner
    }

    #[inline]
    pub(crate) fn has_started(&self) -> bool {
        self.runner.started.get()
    }

    /// A fiber's stack, which the caller must resume.
    #[inline]
    pub(crate) fn take_stack(&self) -> Option<Suspended> {
        self.stack.take()
    }

    /// Starts to load a fiber's stack into the cache.
    #[inline]
    pub(crate) fn prefetch_stack(&self) {
        if let Some(stack) = self.stack.take() {
            stack.prefetch();
            self.stack.set(Some(stack));
        }
    }

    /// The owner, which is alive at least as long as this `Runnable`.
    #[inline]
    pub(crate) fn owner(&self) -> NonNull<Owner> {
        self.owner
    }

    /// Lists the task in its owner's registry now, and not only when it first waits.
    pub(crate) fn enrol(&self) {
        // SAFETY: we hold the right to run.
        unsafe { Running::new(self.0) }.enrol();
    }

    pub(crate) fn to_ref(&self) -> TaskRef {
        // SAFETY: an incomplete task is alive.
        unsafe { TaskRef::retain(self.0) }
    }

    #[inline]
    pub(crate) fn schedule(self) {
        // SAFETY: the task is incomplete, so its owner is alive, and it is that owner's task.
        unsafe { (self.owner.as_ref().schedule)(self) };
    }

    /// Polls the task once, or drops its future if it is aborted. Never unwinds.
    ///
    /// `before_release` runs after the last of the task's own code, while nobody else can run it yet.
    #[inline(always)]
    pub(crate) fn run(self, before_release: impl FnOnce(Running<'_>)) -> Ran {
        assert!(!self.is_fiber(), "a fiber is resumed, not polled");
        // SAFETY: we hold the right to run, and the task stays incomplete while `task` is used.
        let task = unsafe { Running::new(self.0) };
        let outer = context::with(|context| context.enter(task));
        let leave = || {
            before_release(task);
            context::with(|context| context.leave(outer));
        };
        self.runner.started.set(true);
        self.note.clear();

        let is_cancelled = task.is_cancelled();
        let has_ended = (is_cancelled && self.abort_if_due(task))
            // SAFETY: the stage is the runner's.
            || unsafe { (self.vtable.poll)(self.0, &mut Context::from_waker(&task.waker(0))) };
        if !has_ended {
            if is_cancelled {
                task.keep_park_watch((task.owner().watch_park)(task));
            }
            leave();
            // SAFETY: we hold the right to run, and give it up here.
            return unsafe { task.park() }.map_or(Ran::Parked, Ran::Yielded);
        }
        self.complete(task, leave);
        Ran::Finished
    }

    /// Begins the turn of a cancelled task. Returns whether it has dropped the future.
    #[inline(never)]
    fn abort_if_due(&self, task: Running<'_>) -> bool {
        task.keep_park_watch(None);
        let state = self.state.load();
        let is_due = state.is_aborted() || task.owner().phase() == Phase::Closed;
        if is_due {
            let reason = Reason::from_code(state.reason_code()).unwrap_or(Reason::Shutdown);
            // SAFETY: the stage is the runner's.
            unsafe { (self.vtable.abort)(self.0, reason) };
        }
        is_due
    }

    #[inline]
    fn complete(self, task: Running<'_>, leave: impl FnOnce()) {
        let raw = self.0;
        let vtable = self.vtable;
        // SAFETY: the task is incomplete and the stage is the runner's.
        let drop_output = || unsafe { cell::contain(raw, || (vtable.drop_output)(raw)) };
        // An output that nobody wants is dropped as part of the task, where it may wait. If the handle
        // goes in the last instant, the drop comes after `leave`, and a wait in it blocks the thread.
        let mut output_dropped = self.state.load().is_detached();
        if output_dropped {
            drop_output();
        }
        leave();
        task.owner().registry.remove(task);
        loop {
            match self.state.complete(output_dropped) {
                Completion::DropOutput => {
                    context::without_switching(drop_output);
                    output_dropped = true;
                }
                Completion::WakeJoiner => {
                    let own_reference = TaskRef(raw);
                    // SAFETY: rule 5 gives the slot to whoever completes the task.
                    let joiner = unsafe { own_reference.take_joiner() };
                    drop(own_reference);
                    return joiner.into_iter().for_each(waker::wake);
                }
                Completion::Done => return,
                // SAFETY: that was the last reference.
                Completion::Free => return unsafe { (vtable.free)(raw) },
            }
        }
    }
}

impl Deref for Runnable {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        // SAFETY: an incomplete task holds a reference to itself.
        unsafe { self.0.as_ref() }
    }
}
