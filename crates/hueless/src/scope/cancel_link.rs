//! What ties a task to its parent's cancel scope.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crate::cancel::{Link, Node, Reason};
use crate::park;
use crate::runtime::current;
use crate::scheduler::{NewTask, Start};
use crate::task::JoinHandle;
use crate::task::context::{self, Running};
use crate::time::Countdown;

/// What a child was made from. The scheduler sees both as futures, since a `CancelLink` wraps them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Colour {
    Closure,
    Future,
}

impl Colour {
    #[inline]
    pub(super) fn start<T>(self, new: NewTask<'_, T>) -> JoinHandle<T> {
        if self == Self::Closure { new.wraps_closure() } else { new }.start(Start::Queued)
    }
}

/// The task as a whole is the scope's member, so its waits need no registration of their own.
#[derive(Default)]
pub(super) struct CancelLink {
    /// `None` until the first poll. Joining only then keeps the spawner off the node's lock.
    link: Option<Link>,
    grace: Option<Box<Countdown>>,
}

impl CancelLink {
    /// Wraps the poll of a task's whole future.
    #[inline]
    pub(super) fn poll<T>(
        &mut self,
        scope: &Arc<Node>,
        cx: &mut Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        context::with(|context| {
            let task = context.task().expect("a linked future is a task's own");
            self.link.get_or_insert_with(|| scope.adopt(&task.to_ref()).unwrap_or_default());
            let polled = poll(cx);
            if polled.is_pending()
                && let Some(reason) = task.cancel_reason()
            {
                self.abort_after_grace(task, reason, cx.waker());
            }
            polled
        })
    }

    /// A cancel always wakes its task, so each child times its own grace period, and most need no timer.
    #[cold]
    fn abort_after_grace(&mut self, task: Running<'_>, reason: Reason, waker: &Waker) {
        if task.is_shielded() {
            self.grace = None;
            return;
        }
        let end = || park::now() + current::with(|runtime| runtime.config.grace_period);
        if self.grace.get_or_insert_with(|| Box::new(Countdown::new(end()))).poll_exactly(waker).is_ready() {
            task.to_ref().abort(reason);
        }
    }
}
