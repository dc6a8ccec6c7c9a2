//! What all our operations share: the cancel check, the budget, and the note of what is waited for.

use std::panic::Location;
use std::task::{Context, Poll, Waker};

use crate::cancel::{Cancelled, Link, Member, Reason};
use crate::report::{Report, Site, WaitKind};
use crate::task::context;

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
    /// that what arrived before the cancel is not passed over. After an error the caller must withdraw
    /// whatever `attempt` has left behind. `resource` is the address of what is waited for, or zero.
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
            && let Some(refusal) = self.hesitate(cx.waker())
        {
            return refusal.map(Err);
        }
        let result = match attempt(cx) {
            Poll::Ready(output) => Ok(output),
            Poll::Pending => match self.pend(cx.waker(), kind, resource) {
                Ok(()) => return Poll::Pending,
                Err(reason) => Err(Cancelled(reason)),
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
    fn hesitate(&self, waker: &Waker) -> Option<Poll<Cancelled>> {
        if !context::with(context::Context::spend) {
            context::with(|context| context.preempted.set(true));
            waker.wake_by_ref();
            return Some(Poll::Pending);
        }
        context::with(context::Context::cancel_reason).map(|reason| Poll::Ready(self.refuse(reason)))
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

    #[cold]
    fn refuse(&self, reason: Reason) -> Cancelled {
        /// More failed operations than any cleanup would start.
        const SUSPICIOUS: u16 = 50_000;
        context::with(|context| {
            // A task may rightly go through any number of cancelled inner scopes.
            if let Some(task) = context.task().filter(|task| task.cancel_reason().is_some()) {
                let refusals = &task.runner().refusals;
                if refusals.replace(refusals.get().saturating_add(1)) == SUSPICIOUS {
                    task.owner().report(&Report::IgnoredCancel { task: task.info(), site: self.site });
                }
            }
        });
        Cancelled(reason)
    }
}
