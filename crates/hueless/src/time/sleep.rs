//! Waiting for a moment to come.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use super::Countdown;
use crate::cancel::Cancelled;
use crate::driver::Moment;
use crate::park::{self, Op};
use crate::report::WaitKind;

/// Waits for `span`, counted from this call.
#[inline]
#[track_caller]
pub fn sleep(span: Duration) -> Sleep {
    Sleep::until(park::now() + span)
}

/// Waits until `deadline`.
#[track_caller]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep::until(deadline.into())
}

/// The future of [`sleep`] and [`sleep_until`]. It can be reset and waited for again.
#[must_use = "a sleep does nothing until `.await` or `.wait()`"]
pub struct Sleep {
    countdown: Countdown,
    op: Op,
}

impl Sleep {
    #[inline]
    #[track_caller]
    pub(super) fn until(deadline: Moment) -> Self {
        Self { countdown: Countdown::new(deadline), op: Op::new() }
    }

    /// When it ends.
    pub fn deadline(&self) -> Instant {
        self.countdown.deadline.into()
    }

    /// Moves the deadline. An earlier expiry that has not been seen is forgotten.
    ///
    /// The new deadline wakes nobody until the sleep has been polled again.
    pub fn reset(&mut self, deadline: Instant) {
        self.reset_to(deadline.into());
    }

    pub(crate) fn moment(&self) -> Moment {
        self.countdown.deadline
    }

    pub(super) fn reset_to(&mut self, deadline: Moment) {
        self.countdown = Countdown::new(deadline);
        self.op.reset();
    }

    /// The result, and whether the deadline was waited for.
    #[inline(always)]
    pub(super) fn poll_outcome(&mut self, cx: &mut Context<'_>) -> Poll<(Result<(), Cancelled>, bool)> {
        let Self { countdown, op } = self;
        let result = ready!(op.poll(cx, WaitKind::Sleep, 0, |cx| countdown.poll_exactly(cx.waker())));
        // A periodic loop that discards the error would otherwise run its job without a pause.
        let has_elapsed = result.is_ok() || op.sleeps_for_ever(std::ptr::from_mut(countdown).addr());
        if has_elapsed && result.is_err() {
            ready!(countdown.poll_exactly(cx.waker()));
        }
        countdown.disarm();
        Poll::Ready((result, has_elapsed))
    }
}

impl Future for Sleep {
    type Output = Result<(), Cancelled>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.poll_outcome(cx).map(|(result, _)| result)
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep").field("deadline", &self.deadline()).finish()
    }
}
