//! Fairness by time, without reading the clock for every task.

use std::time::Duration;

use super::handle::Counter;
use crate::driver::Moment;

/// How often a busy worker aims to do its upkeep. It bounds a timer's lateness under load.
const UPKEEP_PERIOD: Duration = Duration::from_micros(50);
/// The most turns between two upkeeps, however cheap they have been.
const MOST_TURNS: u64 = 1024;
/// How long one class of tasks goes first.
const SLICE: Duration = Duration::from_micros(100);
/// A class gets as long as the other overran, up to this.
const LONGEST_SLICE: Duration = Duration::from_millis(10);

/// The kinds of ready task, which take it in turns to go first.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Class {
    #[default]
    Woken,
    Fresh,
}

#[derive(Default)]
pub(super) struct Pacing {
    turns_left: u32,
    turns_granted: u32,
    granted_at: Moment,
    first: Class,
    /// The class whose slice this is. It goes first, unless a task has yielded to the other.
    slice_owner: Class,
    slice_ends: Moment,
    /// Newest-first would starve the oldest unstarted task, and oldest-first fills memory.
    pub(super) oldest_fresh: Every<1000>,
}

impl Pacing {
    #[inline]
    pub(super) fn upkeep_is_due(&self) -> bool {
        self.turns_left == 0
    }

    #[inline]
    pub(super) fn count_turn(&mut self) {
        self.turns_left = self.turns_left.saturating_sub(1);
    }

    #[inline]
    pub(super) fn first(&self) -> Class {
        self.first
    }

    /// For a task that yields with no other woken task ready.
    #[inline]
    pub(super) fn let_fresh_go_first(&mut self) {
        self.first = Class::Fresh;
    }

    /// Updates `cost` from the turns since the last call, and grants as many as should fill a period.
    pub(super) fn measure(&mut self, now: Moment, cost: &Counter) {
        let turns = self.turns_granted - self.turns_left;
        if let Some(latest) = now.0.saturating_sub(self.granted_at.0).checked_div(turns.into()) {
            cost.set((cost.get() + latest) / 2);
        }
        let granted = (UPKEEP_PERIOD.as_nanos() as u64 / cost.get().max(1)).clamp(1, MOST_TURNS) as u32;
        (self.turns_granted, self.turns_left, self.granted_at) = (granted, granted, now);
    }

    /// Passes the slice on if it is over.
    pub(super) fn rotate(&mut self, now: Moment) {
        if now >= self.slice_ends {
            let other = if self.slice_owner == Class::Woken { Class::Fresh } else { Class::Woken };
            self.begin_slice(other, now, now - self.slice_ends);
        }
    }

    /// Starts again after a time with nothing to do, which is nobody's cost or overrun.
    pub(super) fn resume(&mut self, now: Moment) {
        self.granted_at = now;
        self.begin_slice(Class::Woken, now, Duration::ZERO);
        self.oldest_fresh.done(now);
    }

    fn begin_slice(&mut self, class: Class, now: Moment, overrun: Duration) {
        (self.slice_owner, self.first) = (class, class);
        self.slice_ends = now + overrun.clamp(SLICE, LONGEST_SLICE);
    }
}

/// A chore that is due every `MICROS`.
#[derive(Default)]
pub(super) struct Every<const MICROS: u64>(Moment);

impl<const MICROS: u64> Every<MICROS> {
    /// If it is due, counts it as done and returns true.
    pub(super) fn take(&mut self, now: Moment) -> bool {
        let due = now >= self.0;
        if due {
            self.done(now);
        }
        due
    }

    pub(super) fn done(&mut self, now: Moment) {
        self.0 = now + Duration::from_micros(MICROS);
    }
}
