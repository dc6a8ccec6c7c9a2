//! A time limit on any future.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};
use std::{error, fmt, io};

use pin_project_lite::pin_project;

use super::Countdown;
use crate::park;
use crate::task::context;

/// Gives `future` until `limit` has passed, counted from this call.
///
/// If it is still pending then, it is dropped and the result is [`TimedOut`]. A finished result is never
/// discarded, even a late one. Code that the future runs under a `.wait()` cannot be dropped, so our
/// operations there fail with [`Reason::Deadline`](crate::cancel::Reason), and the future goes on.
///
/// ```
/// use hueless::{cancel::Reason, prelude::*, time};
/// use std::time::Duration;
///
/// let sync_call = || time::sleep(Duration::from_secs(60)).wait();
/// let outcome = time::timeout(Duration::from_millis(5), async { sync_call() }).wait();
/// assert_eq!(outcome.unwrap().unwrap_err().reason(), Reason::Deadline);
/// ```
#[inline]
pub fn timeout<F: IntoFuture>(limit: Duration, future: F) -> Timeout<F::IntoFuture> {
    Timeout { countdown: Countdown::new(park::now() + limit), future: Some(future.into_future()) }
}

/// As [`timeout`], until `deadline`.
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    Timeout { countdown: Countdown::new(deadline.into()), future: Some(future.into_future()) }
}

pin_project! {
    /// The future of [`timeout`] and [`timeout_at`].
    #[must_use = "a timeout does nothing until `.await` or `.wait()`"]
    pub struct Timeout<F> {
        #[pin]
        future: Option<F>,
        countdown: Countdown,
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, TimedOut>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let future = this.future.as_mut().as_pin_mut().expect("a `Timeout` was polled after it had expired");
        let polled = context::with(|context| {
            let expiry = context.expiry.get().min(this.countdown.deadline.0);
            context::holding(&context.expiry, expiry, || future.poll(cx))
        });
        if let Poll::Ready(output) = polled {
            this.countdown.disarm();
            return Poll::Ready(Ok(output));
        }
        ready!(this.countdown.poll(cx.waker()));
        this.future.set(None);
        Poll::Ready(Err(TimedOut))
    }
}

impl<F> fmt::Debug for Timeout<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timeout")
            .field("deadline", &Instant::from(self.countdown.deadline))
            .finish_non_exhaustive()
    }
}

/// A future was still pending at its deadline, and has been dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimedOut;

impl fmt::Display for TimedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("timed out")
    }
}

impl error::Error for TimedOut {}

impl From<TimedOut> for io::Error {
    fn from(timed_out: TimedOut) -> Self {
        Self::new(io::ErrorKind::TimedOut, timed_out)
    }
}
