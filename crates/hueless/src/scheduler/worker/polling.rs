//! When a worker that is awake asks the poller for events, and for how many.
//!
//! An event that is taken early only waits in the worker's queue, and what the poll has touched leaves the cache
//! meanwhile. So a worker takes a small batch, and runs it before it takes the next. It takes all that there is only when
//! other work keeps its queue from running dry.

use super::pacing::Every;
use crate::driver::{Batch, Moment};

/// A queue that loses a task in this many turns is running dry. A request may take a few, such as its handler's.
const TURNS_A_TASK: u64 = 4;

/// What a worker has done, and has yet to do.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub(super) turns: u64,
    pub(super) woken: usize,
}

#[derive(Default)]
pub(super) struct Polling {
    /// The poller is a system call, so it is asked less often than the timers.
    due: Every<200>,
    /// The last poll may have left events.
    is_behind: bool,
    /// When a poll was last made or passed over.
    before: Progress,
}

impl Polling {
    /// The batch to take now, if any.
    pub(super) fn plan(
        &mut self,
        now: Moment,
        progress: Progress,
        may_have_timed_out: bool,
    ) -> Option<Batch> {
        let is_due = self.due.take(now);
        if may_have_timed_out {
            // A timeout must not overtake data that has arrived.
            return (is_due || self.is_behind).then_some(Batch::Large);
        } else if progress.woken == 0 {
            return (is_due || self.is_behind).then_some(Batch::Small);
        } else if !is_due {
            return None;
        }
        let before = std::mem::replace(&mut self.before, progress);
        let lost = before.woken.saturating_sub(progress.woken) as u64;
        let is_running_dry = lost > 0 && lost * TURNS_A_TASK >= progress.turns - before.turns;
        // Events gather while we pass them over.
        self.is_behind |= is_running_dry;
        (!is_running_dry).then_some(Batch::Large)
    }

    /// Notes a poll, once its tasks have been queued.
    pub(super) fn note_poll(&mut self, progress: Progress, may_have_more: bool) {
        (self.before, self.is_behind) = (progress, may_have_more);
    }

    /// Notes that a sleep in the poller has ended.
    pub(super) fn put_off(&mut self, now: Moment) {
        self.due.done(now);
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use std::time::Duration;

    use super::*;

    /// What is planned after a poll that has queued 32 tasks. Each step gives the microseconds, the turns and the
    /// woken tasks.
    fn plans<const N: usize>(
        is_full: bool,
        timers: bool,
        steps: [(u64, u64, usize); N],
    ) -> [Option<Batch>; N] {
        let mut polling = Polling::default();
        polling.put_off(Moment(0));
        polling.note_poll(Progress { turns: 0, woken: 32 }, is_full);
        steps.map(|(micros, turns, woken)| {
            polling.plan(Moment(0) + Duration::from_micros(micros), Progress { turns, woken }, timers)
        })
    }

    #[test]
    fn a_batch_is_run_before_the_next_is_taken() {
        for is_full in [false, true] {
            let steps = [(50, 5, 27), (200, 20, 12), (320, 32, 0)];
            assert_eq!(plans(is_full, false, steps), [None, None, Some(Batch::Small)]);
        }
    }

    #[test]
    fn an_empty_queue_brings_a_poll_forward_only_if_events_were_left() {
        assert_eq!(plans(true, false, [(50, 32, 0)]), [Some(Batch::Small)]);
        assert_eq!(plans(false, false, [(50, 32, 0), (200, 33, 0)]), [None, Some(Batch::Small)]);
    }

    #[test]
    fn tasks_that_keep_yielding_hold_up_no_event() {
        for woken in [40, 32, 31] {
            assert_eq!(plans(true, false, [(200, 1000, woken)]), [Some(Batch::Large)]);
        }
    }

    #[test]
    fn events_that_were_left_are_taken_when_a_timer_fires() {
        assert_eq!(plans(true, true, [(50, 5, 28)]), [Some(Batch::Large)]);
    }
}
