//! Fairness by time, without reading the clock for every task.

use std::cell::Cell;
use std::time::Duration;

use super::worker::Counter;
use crate::driver::Moment;

/// How often a busy worker aims to look up from its tasks. It bounds a timer's lateness under load.
const UPKEEP_PERIOD: Duration = Duration::from_micros(50);
/// The most turns between two looks, however cheap they have been.
const MOST_TURNS: u64 = 1024;
/// How long one class of tasks goes first.
const SLICE: Duration = Duration::from_micros(100);
/// A class gets as long as the one before it overran, up to this.
const LONGEST_SLICE: Duration = Duration::from_millis(10);

/// The kinds of ready task, which take it in turns to go first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Fibers,
    Woken,
    Fresh,
}

impl Class {
    fn next(self) -> Self {
        match self {
            Self::Fibers => Self::Woken,
            Self::Woken => Self::Fresh,
            Self::Fresh => Self::Fibers,
        }
    }
}

pub(super) struct Pacing {
    turns_left: Cell<u32>,
    turns_granted: Cell<u32>,
    granted_at: Cell<Moment>,
    first: Cell<Class>,
    /// The class whose slice this is. It goes first unless it has stood back.
    slice_owner: Cell<Class>,
    slice_ends: Cell<Moment>,
    /// The poller is a system call, so it is asked less often than the timers.
    pub(super) io: Every<200>,
    /// Newest-first would starve the oldest unstarted task, and oldest-first fills memory.
    pub(super) oldest_fresh: Every<1000>,
}

impl Pacing {
    pub(super) fn new() -> Self {
        Self {
            turns_left: Cell::new(0),
            turns_granted: Cell::new(0),
            granted_at: Cell::default(),
            first: Cell::new(Class::Fibers),
            slice_owner: Cell::new(Class::Fibers),
            slice_ends: Cell::default(),
            io: Every::default(),
            oldest_fresh: Every::default(),
        }
    }

    #[inline]
    pub(super) fn upkeep_is_due(&self) -> bool {
        self.turns_left.get() == 0
    }

    /// Upkeep must not be due.
    #[inline]
    pub(super) fn count_turn(&self) {
        self.turns_left.set(self.turns_left.get() - 1);
    }

    #[inline]
    pub(super) fn first(&self) -> Class {
        self.first.get()
    }

    /// Lets the other classes go first, for a task that yields with no others of its class ready.
    #[inline]
    pub(super) fn stand_back(&self, class: Class) {
        self.first.set(class.next());
    }

    /// Updates `cost` from the turns since the last call, and grants as many as should fill a period.
    pub(super) fn measure(&self, now: Moment, cost: &Counter) {
        let turns = self.turns_granted.get() - self.turns_left.get();
        if let Some(latest) = now.0.saturating_sub(self.granted_at.get().0).checked_div(turns.into()) {
            cost.set((cost.get() + latest) / 2);
        }
        let granted = (UPKEEP_PERIOD.as_nanos() as u64 / cost.get().max(1)).clamp(1, MOST_TURNS) as u32;
        self.turns_granted.set(granted);
        self.turns_left.set(granted);
        self.granted_at.set(now);
    }

    /// Passes the slice on if it is over.
    pub(super) fn rotate(&self, now: Moment) {
        if now >= self.slice_ends.get() {
            self.begin_slice(self.slice_owner.get().next(), now, now - self.slice_ends.get());
        }
    }

    /// Starts again after a time with nothing to do, which is nobody's cost or overrun.
    pub(super) fn resume(&self, now: Moment) {
        self.granted_at.set(now);
        self.begin_slice(Class::Fibers, now, Duration::ZERO);
        self.oldest_fresh.done(now);
    }

    fn begin_slice(&self, class: Class, now: Moment, overrun: Duration) {
        self.slice_owner.set(class);
        self.first.set(class);
        self.slice_ends.set(now + overrun.clamp(SLICE, LONGEST_SLICE));
    }
}

/// A chore that is due every `MICROS`.
#[derive(Default)]
pub(super) struct Every<const MICROS: u64>(Cell<Moment>);

impl<const MICROS: u64> Every<MICROS> {
    /// If it is due, counts it as done and returns true.
    pub(super) fn take(&self, now: Moment) -> bool {
        let due = now >= self.0.get();
        if due {
            self.done(now);
        }
        due
    }

    pub(super) fn done(&self, now: Moment) {
        self.0.set(now + Duration::from_micros(MICROS));
    }
}
