//! Listening to a scope from outside it.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};

use crate::cancel::{Cancelled, Cause, Link, Member, Node};
use crate::park::Op;
use crate::report::WaitKind;
use crate::sys::Lock;
use crate::task::{self, context};

/// Tells whether a [`Source`](super::Source) or a scope has been cancelled. It cannot cancel.
///
/// ```
/// use hueless::{cancel::Source, prelude::*};
///
/// let source = Source::new();
/// let listener = hueless::spawn(source.token().cancelled());
/// source.cancel();
/// assert!(listener.wait()?.is_ok());
/// # Ok::<(), hueless::JoinError>(())
/// ```
#[derive(Clone)]
pub struct Token {
    pub(super) node: Arc<Node>,
}

impl UnwindSafe for Token {}
impl RefUnwindSafe for Token {}

impl Token {
    /// The token of the current scope, to hand to a thread or a task that is not its child.
    pub fn current() -> Self {
        Self { node: context::with(|context| context.scope().cloned()).unwrap_or_else(|| Node::new(None)) }
    }

    /// Whether it has been cancelled.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.node.reason().is_some()
    }

    /// Fails if it has been cancelled.
    #[inline]
    pub fn check(&self) -> Result<(), Cancelled> {
        self.node.reason().map_or(Ok(()), |reason| Err(Cancelled(reason)))
    }

    /// Why it was cancelled, if it was.
    pub fn cause(&self) -> Option<Cause> {
        self.is_cancelled().then(|| self.node.cause()).flatten()
    }

    /// Waits until it is cancelled, and gives the cause.
    ///
    /// Like any wait it fails if the waiter's own scope is cancelled, unless the token is too.
    #[track_caller]
    pub fn cancelled(&self) -> WaitForToken {
        WaitForToken { token: self.clone(), watch: Link::default(), op: Op::new() }
    }

    /// Calls `callback` when the token is cancelled, or at once if it has been.
    ///
    /// It runs inside the cancel, on the canceller's thread or a timer's, and holds that up: keep it
    /// short. A panic in it is reported, and the cancel goes on.
    pub fn on_cancel(&self, callback: impl FnOnce() + Send + 'static) -> Registration {
        let callback = Waker::from(Arc::new(Callback(Lock::new(Some(callback)))));
        let link = self.node.admit(Member::Waker(callback.clone())).map_err(|_| task::wake(callback));
        Registration { _link: link.unwrap_or_default() }
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("cause", &self.cause()).finish()
    }
}

/// The future of [`Token::cancelled`].
#[must_use = "a wait does nothing until `.await` or `.wait()`"]
pub struct WaitForToken {
    token: Token,
    watch: Link,
    op: Op,
}

impl Future for WaitForToken {
    type Output = Result<Cause, Cancelled>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { token, watch, op } = &mut *self;
        let node = &token.node;
        let waited = ready!(op.poll(cx, WaitKind::Cancel, Arc::as_ptr(node).addr(), |cx| {
            if !watch.wakes(node, cx.waker()) {
                let Ok(link) = node.admit(Member::Waker(cx.waker().clone())) else { return Poll::Ready(()) };
                *watch = link;
            }
            Poll::Pending
        }));
        *watch = Link::default();
        if !token.is_cancelled() {
            catch_up(node);
        }
        Poll::Ready(token.cause().ok_or_else(|| waited.expect_err("only a cancelled node refuses a member")))
    }
}

/// A cancel reaches a task before that task's node, so the task can be the first to know.
#[cold]
fn catch_up(node: &Arc<Node>) {
    let is_own = |context: &context::Context| context.scope().is_some_and(|own| Arc::ptr_eq(own, node));
    if let Some(cause) = context::with(|context| context.cancel_cause().filter(|_| is_own(context))) {
        node.cancel_with(&cause);
    }
}

impl fmt::Debug for WaitForToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WaitForToken").field("token", &self.token).finish_non_exhaustive()
    }
}

/// Keeps a callback of [`Token::on_cancel`] in place.
///
/// Dropping it withdraws the callback, unless the cancel has begun: then the callback runs, and the drop
/// does not wait for it.
#[must_use = "dropping a registration withdraws its callback"]
pub struct Registration {
    _link: Link,
}

impl fmt::Debug for Registration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registration").finish_non_exhaustive()
    }
}

struct Callback<F>(Lock<Option<F>>);

impl<F: FnOnce()> Wake for Callback<F> {
    fn wake(self: Arc<Self>) {
        let callback = self.0.lock().take();
        if let Some(callback) = callback {
            callback();
        }
    }
}
