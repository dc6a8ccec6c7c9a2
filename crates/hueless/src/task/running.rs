//! A task as its own code sees it.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::Arc;
use std::task::Waker;

use super::context::{self, Context};
use super::header::{Header, RunnerOnly};
use super::{Owner, Phase, Runnable, TaskRef, waker};
use crate::cancel::{Node, Reason};
use crate::fiber::Suspended;

/// The task whose code this is. It is incomplete, and its runner-only fields are ours.
#[derive(Clone, Copy)]
pub(crate) struct Running<'a>(NonNull<Header>, PhantomData<&'a Header>);

impl<'a> Running<'a> {
    /// # Safety
    /// The caller has the right to run the task, for as long as it uses the result.
    #[inline]
    pub(super) unsafe fn new(task: NonNull<Header>) -> Self {
        Self(task, PhantomData)
    }

    #[inline]
    pub(super) fn header(self) -> &'a Header {
        // SAFETY: an incomplete task holds a reference to itself.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub(crate) fn runner(self) -> &'a RunnerOnly {
        &self.header().runner
    }

    #[inline]
    pub(crate) fn owner(self) -> &'a Owner {
        // SAFETY: an owner outlives its incomplete tasks.
        unsafe { self.header().owner.as_ref() }
    }

    #[inline]
    pub(crate) fn owner_pointer(self) -> NonNull<Owner> {
        self.header().owner
    }

    #[inline]
    pub(super) fn raw(self) -> NonNull<Header> {
        self.0
    }

    pub(crate) fn to_ref(self) -> TaskRef {
        // SAFETY: the task is alive.
        unsafe { TaskRef::retain(self.0) }
    }

    #[inline]
    pub(crate) fn waker(self, level: u8) -> impl Deref<Target = Waker> + 'a {
        // SAFETY: the task is alive for `'a`, and the waker cannot be moved out of what we return.
        let waker: ManuallyDrop<Waker> = unsafe { waker::borrowed(self.0, level) };
        waker
    }

    /// Whether `waker` is this task's, at any level.
    #[inline]
    pub(crate) fn is_woken_by(self, waker: &Waker) -> bool {
        waker::target(waker).is_some_and(|(task, _)| NonNull::from(task) == self.0)
    }

    #[inline]
    pub(crate) fn cancel_reason(self) -> Option<Reason> {
        // Shutdown cannot reach a task that has never parked, so the task looks for itself.
        let closing = || (self.owner().phase() != Phase::Open).then_some(Reason::Shutdown);
        Reason::from_code(self.state.load().reason_code()).or_else(closing)
    }

    /// Whether there is a [`cancel_reason`](Self::cancel_reason).
    #[inline(always)]
    pub(super) fn is_cancelled(self) -> bool {
        self.state.load().reason_code() != 0 || self.owner().phase() != Phase::Open
    }

    /// Whether a level outside `level` has been woken, by a cancel or otherwise.
    #[inline]
    pub(crate) fn has_woken_outside(self, level: u8) -> bool {
        (self.state.load().notified() | self.note.self_woken()) & ((1 << level) - 1) != 0
    }

    pub(super) fn scope(self) -> &'a Arc<Node> {
        self.enrol();
        self.header().scope()
    }

    /// Makes the task visible to shutdown and to reports.
    #[inline]
    pub(crate) fn enrol(self) {
        if self.runner.shard.get() == 0 {
            self.owner().enrol(self);
        }
    }

    /// Enters a wait, until the guard is dropped.
    #[inline]
    pub(crate) fn nest(self) -> Nested<'a> {
        let outer = self.depth();
        self.set_depth(outer.saturating_add(1));
        Nested { task: self.header(), outer }
    }

    #[inline]
    pub(crate) fn note_parking(self) {
        self.note.begin(context::with(Context::stamp));
    }

    /// Parks the task, or returns it as ready if it has been woken already.
    ///
    /// # Safety
    /// Its poll has returned, and `self` is not used again.
    #[inline]
    pub(super) unsafe fn park(self) -> Option<Runnable> {
        // SAFETY: the caller's promise.
        unsafe { self.prepare_park(0) }.commit(None)
    }

    /// Begins a park at `level`. Nobody else can run the task until that is committed.
    ///
    /// # Safety
    /// None of the task's code runs until its next turn.
    #[inline]
    pub(crate) unsafe fn prepare_park(self, level: u8) -> Parking {
        self.enrol();
        let yields = self.note.take_self_wake(level);
        if !yields {
            self.note_parking();
        }
        // SAFETY: the right to run passes from the task's code to the result.
        Parking { task: unsafe { Runnable::from_raw(self.0) }, level, yields }
    }
}

/// A task that is about to park.
#[must_use]
pub(crate) struct Parking {
    task: Runnable,
    level: u8,
    /// It has woken itself.
    yields: bool,
}

impl Parking {
    /// Parks the task, or returns it as ready if it has been woken already. A fiber's `stack` can be had
    /// only once the fiber has left it, which is rule 6 in [`state`](super::state).
    #[inline]
    pub(crate) fn commit(self, stack: Option<Suspended>) -> Option<Runnable> {
        let Self { task, level, yields } = self;
        if stack.is_some() {
            task.stack.set(stack);
        }
        (yields || !task.state.park(level)).then_some(task)
    }
}

impl Deref for Running<'_> {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        self.header()
    }
}

pub(crate) struct Nested<'a> {
    task: &'a Header,
    outer: u16,
}

impl Nested<'_> {
    #[inline]
    pub(crate) fn depth(&self) -> u16 {
        self.outer.saturating_add(1)
    }
}

impl Drop for Nested<'_> {
    #[inline]
    fn drop(&mut self) {
        self.task.set_depth(self.outer);
    }
}
