//! Noticing that the current scope is cancelled.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use pin_project_lite::pin_project;

use crate::cancel::{Cancelled, Cause, Reason, SOME_DEADLINE};
use crate::driver::Moment;
use crate::park::{self, Op};
use crate::report::WaitKind;
use crate::task::context::{self, NO_EXPIRY};

/// Fails if the current scope is cancelled, or a [`timeout`](crate::time::timeout) around the caller has
/// expired. It is for loops that compute, and it does not yield.
///
/// ```
/// use hueless::cancel;
/// use std::time::Duration;
///
/// let mut steps = 0u64;
/// cancel::with_timeout(Duration::from_millis(5), || {
///     while cancel::check().is_ok() {
///         steps += 1;
///     }
/// });
/// ```
#[inline]
pub fn check() -> Result<(), Cancelled> {
    context::with(context::Context::cancel_reason)
        .or_else(expired)
        .map_or(Ok(()), |reason| Err(park::fail(reason)))
}

/// The earliest deadline over the caller, from its scopes and from any [`timeout`](crate::time::timeout) around it.
///
/// Pass it on to a server or a database, so that they stop too. That of a [`Source`](super::Source) is left out,
/// since it can be moved.
///
/// ```
/// use hueless::{cancel, time};
/// use std::time::Duration;
///
/// let end = time::now() + Duration::from_secs(5);
/// assert_eq!(cancel::with_deadline(end, cancel::deadline), Some(end));
/// assert_eq!(cancel::deadline(), None);
/// ```
pub fn deadline() -> Option<Instant> {
    context::with(|context| {
        let of_task = || context.task().map(|task| task.deadline());
        let of_scope = context.inner_scope().map(|scope| scope.deadline()).or_else(of_task);
        let earliest = of_scope.into_iter().fold(context.expiry.get(), u64::min);
        (earliest < SOME_DEADLINE).then(|| Moment(earliest).into())
    })
}

/// Why [`check`] would fail, with the canceller's own error if it gave one.
pub fn cause() -> Option<Cause> {
    context::with(context::Context::cancel_cause).or_else(|| expired().map(Cause::bare))
}

#[inline]
fn expired() -> Option<Reason> {
    let expiry = context::with(|context| context.expiry.get());
    (expiry != NO_EXPIRY && park::now().0 >= expiry).then_some(Reason::Deadline)
}

/// Waits until the current scope is cancelled.
#[inline]
#[track_caller]
pub fn cancelled() -> WaitForCancel {
    WaitForCancel { op: Op::new() }
}

/// The future of [`cancelled`].
#[must_use = "a wait does nothing until `.await` or `.wait()`"]
pub struct WaitForCancel {
    op: Op,
}

impl Future for WaitForCancel {
    type Output = Cancelled;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Cancelled> {
        let Err(cancelled) = ready!(self.op.poll(cx, WaitKind::Cancel, 0, |_| Poll::<Infallible>::Pending));
        Poll::Ready(cancelled)
    }
}

impl fmt::Debug for WaitForCancel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WaitForCancel").finish_non_exhaustive()
    }
}

/// Makes a future from another library obey the current scope: a cancel drops it.
///
/// Like our own operations it does not start in a cancelled scope, and once started it is polled a last
/// time, so that a result which came before the cancel is kept.
///
/// ```
/// use hueless::{cancel, prelude::*};
///
/// let task = hueless::go(|| cancel::cancellable(std::future::pending::<()>()).wait());
/// task.cancel();
/// assert!(task.wait()?.is_err());
/// # Ok::<(), hueless::JoinError>(())
/// ```
#[track_caller]
pub fn cancellable<F: IntoFuture>(future: F) -> Cancellable<F::IntoFuture> {
    Cancellable { future: Some(future.into_future()), op: Op::new() }
}

pin_project! {
    /// The future of [`cancellable`].
    #[must_use = "a future does nothing until `.await` or `.wait()`"]
    pub struct Cancellable<F> {
        #[pin]
        future: Option<F>,
        op: Op,
    }
}

impl<F: Future> Future for Cancellable<F> {
    type Output = Result<F::Output, Cancelled>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let future = this.future.as_mut().as_pin_mut().expect("a `Cancellable` was polled after its end");
        let result = ready!(this.op.poll(cx, WaitKind::Foreign, 0, |cx| future.poll(cx)));
        this.future.set(None);
        Poll::Ready(result)
    }
}

impl<F> fmt::Debug for Cancellable<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cancellable").finish_non_exhaustive()
    }
}
