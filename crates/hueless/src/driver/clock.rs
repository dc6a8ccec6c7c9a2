//! Time as a number, and a clock that moves only when told to.

use std::fmt;
use std::ops::{Add, Sub};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use super::Timers;
use crate::sys::unhooked;

/// An hour before the clock is first read, if it goes back that far, so that recent instants
/// keep their order and value.
static ORIGIN: LazyLock<Instant> = LazyLock::new(|| {
    let now = unhooked::now();
    now.checked_sub(Duration::from_secs(3600)).unwrap_or(now)
});

/// Nanoseconds since the process's origin. Arithmetic saturates, at [`NEVER`](Self::NEVER) or zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(pub(crate) u64);

impl Moment {
    pub(crate) const NEVER: Self = Self(u64::MAX);

    /// The system's time, whatever clock the runtime has.
    #[inline]
    pub(crate) fn now() -> Self {
        unhooked::now().into()
    }

    /// How long to sleep from `now`; `None` for ever.
    pub(crate) fn limit_from(self, now: Self) -> Option<Duration> {
        (self != Self::NEVER).then(|| self - now)
    }
}

impl From<Instant> for Moment {
    #[inline]
    fn from(instant: Instant) -> Self {
        Self(0) + instant.saturating_duration_since(*ORIGIN)
    }
}

impl From<Moment> for Instant {
    fn from(moment: Moment) -> Self {
        *ORIGIN + Duration::from_nanos(moment.0)
    }
}

impl Add<Duration> for Moment {
    type Output = Self;

    #[inline]
    fn add(self, span: Duration) -> Self {
        let nanos = span.as_secs().saturating_mul(1_000_000_000).saturating_add(span.subsec_nanos().into());
        Self(self.0.saturating_add(nanos))
    }
}

impl Sub for Moment {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

/// A clock for tests, which stands still until it is advanced. Clones share one time.
///
/// ```
/// use hueless::{Runtime, prelude::*, time};
/// use std::time::Duration;
///
/// let clock = time::ManualClock::new();
/// let runtime = Runtime::builder().clock(clock.clone()).build()?;
/// runtime.run(|| {
///     let an_hour = time::sleep(Duration::from_secs(3600));
///     clock.advance(Duration::from_secs(3600));
///     an_hour.wait()
/// })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct ManualClock {
    now: Arc<AtomicU64>,
    timers: Arc<Timers>,
}

impl ManualClock {
    /// A clock that stands at the present.
    pub fn new() -> Self {
        let clock =
            Self { now: Arc::new(AtomicU64::new(Moment::now().0)), timers: Arc::new(Timers::new(None)) };
        clock.advance(Duration::ZERO);
        clock
    }

    /// The time on this clock.
    pub fn now(&self) -> Instant {
        self.moment().into()
    }

    /// Moves the clock on, and wakes the timers that are then due, earliest first.
    pub fn advance(&self, span: Duration) {
        let later = |now| (Moment(now) + span).min(Moment(Moment::NEVER.0 - 1));
        let (Ok(before) | Err(before)) = self.now.fetch_update(AcqRel, Acquire, |now| Some(later(now).0));
        self.timers.fire_all(later(before));
    }

    /// Moves the clock on, unless it is past `moment` already. Returns whether any timer was due.
    pub(crate) fn move_to(&self, moment: Moment) -> bool {
        let now = Moment(self.now.fetch_max(moment.0, AcqRel)).max(moment);
        let any = self.timers.fire(now);
        self.timers.fire_all(now);
        any
    }

    #[inline]
    pub(crate) fn moment(&self) -> Moment {
        Moment(self.now.load(Acquire))
    }

    pub(crate) fn timers(&self) -> &Timers {
        &self.timers
    }
}

impl Default for ManualClock {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ManualClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ManualClock").field("now", &self.now()).finish()
    }
}
