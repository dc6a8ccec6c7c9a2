//! Ticks that do not drift.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use futures_core::Stream;

use super::Sleep;
use crate::cancel::Cancelled;
use crate::driver::Moment;
use crate::park;

/// Ticks now, and then every `period`: tick `n` is due at the start plus `n` periods.
///
/// ```
/// use hueless::{prelude::*, time};
/// use std::time::Duration;
///
/// let mut ticker = time::interval(Duration::from_millis(2));
/// let (first, second) = (ticker.tick().wait()?, ticker.tick().wait()?);
/// assert_eq!(second - first, Duration::from_millis(2));
/// # Ok::<(), hueless::Cancelled>(())
/// ```
///
/// # Panics
/// If `period` is zero.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    Interval::new(park::now(), period)
}

/// As [`interval`], with the first tick at `start`.
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    Interval::new(start.into(), period)
}

/// What an [`Interval`] does when a tick is taken a whole period late or more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MissedTicks {
    /// The missed ticks follow at once, so that none is lost.
    #[default]
    Burst,
    /// They are left out, and later ticks keep to the plan.
    Skip,
    /// The plan starts again from the late tick.
    Delay,
}

/// A source of regular ticks. As a `Stream` it ends when its scope is cancelled.
#[derive(Debug)]
#[must_use = "an interval does nothing until its ticks are waited for"]
pub struct Interval {
    next: Sleep,
    period: Duration,
    missed: MissedTicks,
}

impl Interval {
    #[track_caller]
    fn new(start: Moment, period: Duration) -> Self {
        assert!(!period.is_zero(), "an interval's period must be more than zero");
        Self { next: Sleep::until(start), period, missed: MissedTicks::default() }
    }

    /// Sets what becomes of missed ticks.
    pub fn missed_ticks(self, missed: MissedTicks) -> Self {
        Self { missed, ..self }
    }

    /// Waits for the next tick, and gives the time at which it was due. Dropping the future loses none.
    pub fn tick(&mut self) -> Tick<'_> {
        Tick(self)
    }

    /// Forgets any tick that is due, and plans the next for one period from now.
    pub fn reset(&mut self) {
        self.next.reset_to(park::now() + self.period);
    }

    /// The time between ticks.
    pub fn period(&self) -> Duration {
        self.period
    }

    fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Result<Instant, Cancelled>> {
        let (result, has_elapsed) = ready!(self.next.poll_outcome(cx));
        if result.is_err() && has_elapsed {
            self.reset();
        }
        result?;
        let due = self.next.moment();
        let late = if self.missed == MissedTicks::Burst { Duration::ZERO } else { park::now() - due };
        let passed_over = match self.missed {
            _ if late < self.period => Duration::ZERO,
            MissedTicks::Skip => late - Duration::from_nanos_u128(late.as_nanos() % self.period.as_nanos()),
            MissedTicks::Burst | MissedTicks::Delay => late,
        };
        self.next.reset_to(due + passed_over + self.period);
        Poll::Ready(Ok(due.into()))
    }
}

impl Stream for Interval {
    type Item = Instant;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Instant>> {
        self.poll_tick(cx).map(Result::ok)
    }
}

/// The future of [`Interval::tick`].
#[derive(Debug)]
#[must_use = "a tick is not waited for until `.await` or `.wait()`"]
pub struct Tick<'a>(&'a mut Interval);

impl Tick<'_> {
    pub(crate) fn moment(&self) -> Moment {
        self.0.next.moment()
    }
}

impl Future for Tick<'_> {
    type Output = Result<Instant, Cancelled>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll_tick(cx)
    }
}

impl Drop for Tick<'_> {
    fn drop(&mut self) {
        // The next `tick` is a new operation, which a cancel must refuse even if the tick is due.
        self.0.next.reset_to(self.0.next.moment());
    }
}
