//! Sleeps, timeouts and intervals.
//!
//! Deadlines are exact, not rounded to a tick. Timers set on one thread fire in order of deadline, and
//! equal ones in the order that they began to wait.
//!
//! ```
//! use hueless::{prelude::*, time};
//! use std::time::Duration;
//!
//! let slow = time::sleep(Duration::from_secs(60));
//! assert!(time::timeout(Duration::from_millis(5), slow).wait().is_err());
//! ```

mod countdown;
mod interval;
mod sleep;
mod timeout;

use std::time::Instant;

pub(crate) use countdown::Countdown;
pub use interval::{Interval, MissedTicks, Tick, interval, interval_at};
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{TimedOut, Timeout, timeout, timeout_at};

pub use crate::driver::ManualClock;

/// The time on the current runtime's clock, which is the system's unless a test has replaced it.
pub fn now() -> Instant {
    crate::park::now().into()
}
