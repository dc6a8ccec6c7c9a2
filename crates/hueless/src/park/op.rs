//! What all our operations share: the cancel check, the budget, and the note of what is waited for.

use std::panic::Location;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use crate::cancel::{Aftermath, Cancelled, Link, Member, Reason};
use crate::report::{IgnoredCancelKind, Site, WaitKind};
use crate::runtime::current;
use crate::task::context;

/// The error for an operation that a cancel has ended. A select learns from this that its timer has cut an arm short.
#[cold]
pub(crate) fn fail(reason: Reason) -> Cancelled {
    if reason == Reason::Deadline {
        context::with(|context| context.expired_at.set(current::now().0));
    }
    Cancelled(reason)
}

/// One cancellable operation. It can be used again once it has returned `Ready`.
pub(crate) struct Op {
    site: Site,
    /// `Some` while pending. The link wakes it on a cancel that the task's own wake-up would not deliver.
    pending: Option<Link>,
}

impl Op {
    #[inline]
    #[track_caller]
    pub(crate) fn new() -> Self {
        Self::at(Location::caller())
    }

    #[inline]
    pub(crate) fn at(site: Site) -> Self {
        Self { site, pending: None }
    }

    /// Polls `attempt`, which on `Pending` has left the waker with whatever it waits for.
    ///
    /// A new operation fails in a cancelled scope. One that was pending gets a last attempt first, so
    /// that what arrived before the cancel is not passed over. So does a write, which may hold what a
    /// buffer has already accepted. After an error the caller must withdraw whatever `attempt` has left
    /// behind. `resource` is the address of what is waited for, or zero.
    #[inline(always)]
    pub(crate) fn poll<T>(
        &mut self,
        cx: &mut Context<'_>,
        kind: WaitKind,
        resource: usize,
        attempt: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<Result<T, Cancelled>> {
        if self.pending.is_none()
            && !context::with(context::Context::spend_if_clear)
            && let Some(refusal) = self.hesitate(cx.waker(), kind)
        {
            return refusal.map(Err);
        }
        let result = match attempt(cx) {
            Poll::Ready(output) => Ok(output),
            Poll::Pending => match self.pend(cx.waker(), kind, resource) {
                Ok(()) => return Poll::Pending,
                Err(reason) => Err(fail(reason)),
            },
        };
        self.reset();
        Poll::Ready(result)
    }

    /// Makes the next poll that of a new operation.
    #[inline(always)]
    pub(crate) fn reset(&mut self) {
        self.pending = None;
    }

    /// What a new operation gives in place of its first attempt, if anything.
    #[cold]
    #[inline(never)]
    fn hesitate(&self, waker: &Waker, kind: WaitKind) -> Option<Poll<Cancelled>> {
        if !context::with(context::Context::spend) {
            context::with(|context| context.preempted.set(true));
            waker.wake_by_ref();
            return Some(Poll::Pending);
        }
        let reason = context::with(context::Context::cancel_reason)?;
        if kind != WaitKind::Write {
            self.is_ignoring_cancel(IgnoredCancelKind::Retries, Aftermath::count_refusal);
        } else if !self.writes_for_ever() {
            return None;
        }
        Some(Poll::Ready(fail(reason)))
    }

    #[inline(never)]
    fn pend(&mut self, waker: &Waker, kind: WaitKind, resource: usize) -> Result<(), Reason> {
        context::with(
            #[inline(always)]
            |context| {
                // Keep the note of an inner operation, which is more specific than a generic wrapper's.
                if kind != WaitKind::Foreign || context.note().read().kind == WaitKind::Foreign {
                    context.note().write(kind, resource, Some(self.site));
                }
                match context.task() {
                    Some(task) if context.inner_scope().is_none() && task.is_woken_by(waker) => {
                        self.pending = Some(Link::default());
                        task.cancel_reason().map_or(Ok(()), Err)
                    }
                    _ => self.watch_scope(context, waker),
                }
            },
        )
    }

    #[inline(never)]
    fn watch_scope(&mut self, context: &context::Context, waker: &Waker) -> Result<(), Reason> {
        let watch = self.pending.get_or_insert_default();
        match context.scope() {
            None => *watch = Link::default(),
            Some(scope) if watch.wakes(scope, waker) => {}
            Some(scope) => *watch = scope.admit(Member::Waker(waker.clone()))?,
        }
        context
            .scope()
            .inspect(|scope| context.note().watches_scope(context.is_own(waker), scope.is_timed()));
        context.cancel_reason().map_or(Ok(()), Err)
    }

    /// For a write that no cancel refuses, so that an endless run of them is still reported.
    pub(crate) fn note_write(&self) {
        if context::with(context::Context::cancel_reason).is_some() {
            self.writes_for_ever();
        }
    }

    /// Counts a write in a cancelled scope. Returns whether there have been more than a cleanup would make.
    fn writes_for_ever(&self) -> bool {
        self.is_ignoring_cancel(IgnoredCancelKind::Writes, Aftermath::count_write)
    }

    /// Counts the failure of the sleep at `address`. Returns whether a loop goes on after each such failure.
    #[cold]
    pub(crate) fn sleeps_for_ever(&self, address: usize) -> bool {
        let count = |aftermath: &mut Aftermath, _, _| aftermath.count_sleep((self.site, address));
        let is_loop = self.is_ignoring_cancel(IgnoredCancelKind::Sleeps, count);
        if is_loop {
            context::with(|context| context.note().write(WaitKind::Sleep, 0, Some(self.site)));
        }
        is_loop
    }

    fn is_ignoring_cancel(
        &self,
        kind: IgnoredCancelKind,
        count: impl FnOnce(&mut Aftermath, Duration, Instant) -> bool,
    ) -> bool {
        current::with(|runtime| runtime.is_ignoring_cancel(kind, self.site, count))
    }
}
