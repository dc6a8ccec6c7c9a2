//! What code has done in a scope since that was cancelled. It tells a cleanup from code that ignores the cancel.

use std::time::{Duration, Instant};

use crate::report::Site;

/// More failed operations than any cleanup would start.
const MOST_REFUSALS: u32 = 50_000;
/// So many are a loop, if they are also spread over time.
const LOOP_OF_REFUSALS: u32 = 16;
/// The same for writes, of which a cleanup may make many more.
const LOOP_OF_WRITES: u32 = 1_000;
/// A few retries with a pause between them should still end at once.
const FAILURES_OF_A_SLEEP: u8 = 4;
/// More sleeps than one loop has.
const SLEEPS_KEPT: usize = 8;

#[derive(Default)]
pub(crate) struct Aftermath {
    refusals: Run,
    writes: Run,
    /// The latest sleeps that have failed, and how often.
    sleeps: [(Option<SleepKey>, u8); SLEEPS_KEPT],
    /// Time spent in waits that a cancel does not end.
    pub(crate) parked: Duration,
    pub(crate) is_reported: bool,
}

/// Each pass of a loop has its sleep at the same line and address. Futures that run side by side differ in the second.
pub(crate) type SleepKey = (Site, usize);

#[derive(Default)]
struct Run {
    count: u32,
    since: Option<Instant>,
}

impl Run {
    /// Counts one more. Returns whether there are now `least`, over `span` or longer.
    fn add(&mut self, least: u32, span: Duration, now: Instant) -> bool {
        self.count = self.count.saturating_add(1);
        now.duration_since(*self.since.get_or_insert(now)) >= span && self.count >= least
    }
}

impl Aftermath {
    /// Counts an operation that the cancel has refused. Returns whether the code seems to retry for ever.
    pub(crate) fn count_refusal(&mut self, patience: Duration, now: Instant) -> bool {
        self.refusals.add(LOOP_OF_REFUSALS, patience, now) || self.refusals.count >= MOST_REFUSALS
    }

    /// Counts a write. Returns whether the code seems to write for ever.
    pub(crate) fn count_write(&mut self, patience: Duration, now: Instant) -> bool {
        self.writes.add(LOOP_OF_WRITES, patience, now)
    }

    /// Counts a sleep that is about to fail. Returns whether it is in a loop that goes on after each failure.
    pub(crate) fn count_sleep(&mut self, key: SleepKey) -> bool {
        let known = self.sleeps.iter().position(|sleep| sleep.0 == Some(key));
        self.sleeps[..=known.unwrap_or(SLEEPS_KEPT - 1)].rotate_right(1);
        let failures = known.map_or(0, |_| self.sleeps[0].1);
        self.sleeps[0] = (Some(key), failures.saturating_add(1));
        failures >= FAILURES_OF_A_SLEEP
    }
}
