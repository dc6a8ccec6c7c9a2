//! Counts of like waits, which cost no memory for each task, and what their history suggests.

use std::collections::HashMap;
use std::time::Duration;

use super::census::{Scope, Turn};
use crate::inspect::{Group, group};
use crate::report::{Report, Site, WaitKind};
use crate::scheduler::shared::Shared;
use crate::sys::Stamp;
use crate::task::Sighting;

/// So many from one place, waiting for one thing, are more than a pool of workers would be.
const MANY: usize = 100;
/// The same for a wait that should be brief.
const SEVERAL: usize = 10;
/// Patrols at which a count must have risen, with no fall between them.
const RISES: u32 = 3;

/// Tasks of one spawn site that wait at one place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Spot {
    spawned_at: Option<Site>,
    waits_at: Option<Site>,
    kind: WaitKind,
}

impl Spot {
    pub(super) fn new(spawned_at: Option<Site>, seen: &Sighting) -> Self {
        Self { spawned_at, waits_at: seen.note.site, kind: seen.note.kind }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Waits {
    /// Those that have stood for a while.
    count: usize,
    pub(super) longest: Duration,
    pub(super) frozen: bool,
}

/// What is known of a spot from earlier patrols.
#[derive(Default)]
pub(super) struct Trend {
    count: usize,
    rises: u32,
    /// The count that was last reported as a leak.
    leaked: usize,
    pub(super) reported: bool,
}

pub(super) enum Suspicion {
    Leak,
    LongWait,
}

impl Trend {
    pub(super) fn judge(&mut self, spot: Spot, waits: Waits, threshold: Duration) -> Option<Suspicion> {
        self.rises = match waits.count.cmp(&self.count) {
            std::cmp::Ordering::Less => 0,
            std::cmp::Ordering::Equal => self.rises,
            std::cmp::Ordering::Greater => self.rises.saturating_add(1),
        };
        self.count = waits.count;
        if waits.longest < threshold {
            None
        } else if self.rises > RISES && waits.count >= MANY.max(self.leaked.saturating_mul(10)) {
            (self.leaked, self.reported) = (waits.count, true);
            Some(Suspicion::Leak)
        } else if spot.kind.should_be_brief() && !std::mem::replace(&mut self.reported, true) {
            Some(Suspicion::LongWait)
        } else {
            None
        }
    }

    /// Whether time alone, with nothing running, may yet bring a report.
    pub(super) fn is_ripening(&self, spot: Spot, waits: Waits) -> bool {
        waits.frozen
            || (spot.kind.should_be_brief() && !self.reported)
            || (self.rises > RISES && self.leaked == 0)
    }
}

impl Shared {
    /// The waits that only other code can end. Those younger than `least` make an entry, and do not count.
    pub(super) fn tally(&self, least: Duration, only_detached: bool) -> HashMap<Spot, Waits> {
        let now = Stamp::now();
        let mut tally: HashMap<Spot, Waits> = HashMap::new();
        self.roll_call(|entry| {
            let seen = entry.seen;
            if seen.parked
                && !seen.note.kind.ends_from_outside()
                && (!only_detached || entry.task.is_some_and(|task| task.is_detached()))
            {
                let waited = now.since(seen.note.since);
                let waits = tally.entry(Spot::new(entry.task.map(|task| task.site), &seen)).or_default();
                waits.count += usize::from(waited >= least);
                waits.longest = waits.longest.max(waited);
                waits.frozen |= seen.frozen;
            }
        });
        tally
    }

    /// The tasks at a spot, as one group whatever their labels.
    pub(super) fn describe(&self, spot: Spot) -> Option<Group> {
        /// Enough to go and look at.
        const LISTED: usize = 16;
        let census =
            self.census(Turn::wait(), Scope::Waiting(&|_, site, seen| Spot::new(site, seen) == spot));
        let mut groups = group(&census.parties, census.start);
        let count = census.parties.len();
        groups.truncate(1);
        self.add_backtraces(census, &mut groups);
        let mut tasks = groups.pop()?;
        tasks.label = tasks.label.filter(|_| tasks.count == count);
        tasks.count = count;
        tasks.tasks.truncate(LISTED);
        Some(tasks)
    }

    /// Reports the crowds of detached tasks that a shutdown is about to cancel, which would hide them.
    pub(in crate::scheduler) fn report_abandoned(&self) {
        if self.live_tasks() < SEVERAL || self.config.simulation.is_some() {
            return;
        }
        for (spot, waits) in self.tally(Duration::ZERO, true) {
            let is_crowd = waits.count >= if spot.kind.should_be_brief() { SEVERAL } else { MANY };
            // Waiting for the shutdown is what these are for.
            if is_crowd
                && spot.kind != WaitKind::Cancel
                && let Some(tasks) = self.describe(spot)
            {
                self.owner.report(&Report::Leak { tasks, at_shutdown: true });
            }
        }
    }
}
