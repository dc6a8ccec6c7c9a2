//! What the monitor does about a permit for which no thread could be had.

use std::time::Duration;

use crate::driver::Moment;
use crate::report::Report;
use crate::scheduler::shared::Scheduler;

/// At the default cap, tasks may wait this long with no turn begun anywhere. The threads may all be blocked
/// on a std lock whose holder is in the queue, so the cap is then doubled.
const STANDSTILL: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Shortage(Option<Ongoing>);

struct Ongoing {
    since: Moment,
    /// How many turns had begun at `progress_at`.
    turns: u64,
    progress_at: Moment,
}

impl Shortage {
    /// Tries again to fill the free permits. Returns whether any is still free.
    pub(super) fn check(&mut self, scheduler: &Scheduler, now: Moment) -> bool {
        let refusal = scheduler.queues.free_permit().and_then(|_| scheduler.table.fill_permits().err());
        let Some(error) = refusal else {
            self.0 = None;
            return false;
        };
        let turns = scheduler.workers().map(|worker| worker.activity.tick().turns()).sum();
        let shortage = self.0.get_or_insert(Ongoing { since: now, turns, progress_at: now });
        let work_waits = scheduler.queues.injector.len() > 0;
        if std::mem::replace(&mut shortage.turns, turns) != turns || !work_waits {
            shortage.progress_at = now;
        }
        let config = &scheduler.config;
        if !config.cap_is_hard && now - shortage.progress_at >= STANDSTILL {
            scheduler.table.double_cap();
            shortage.progress_at = now;
        }
        if work_waits
            && now - shortage.since >= config.stall_threshold
            && scheduler.report_limits.no_thread.allows()
        {
            scheduler.report_in_background(Report::NoThread { cause: error.to_string() });
        }
        true
    }
}
