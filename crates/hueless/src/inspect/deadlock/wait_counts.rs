//! Counts of like waits, which cost no memory for each task, and what their history suggests.

use std::collections::HashMap;
use std::time::Duration;

use crate::inspect::dump::Group;
use crate::inspect::dump::backtraces::add_backtraces;
use crate::inspect::dump::record::group;
use crate::inspect::dump::task_list::{ListGuard, Scope, list_tasks, visit_all};
use crate::report::{Report, Site, TaskId, WaitKind};
use crate::scheduler::Scheduler;
use crate::sys::Stamp;
use crate::task::TaskSnapshot;

/// So many from one place, waiting for one thing, are more than a pool of workers would be.
const MANY: usize = 100;
/// The same for a wait that should be brief.
const SEVERAL: usize = 10;
/// Scans at which a count must have risen, with no fall between them.
const RISES: u32 = 3;

/// Tasks of one spawn site that wait at one place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct WaitSite {
    spawned_at: Option<Site>,
    waits_at: Option<Site>,
    pub(super) kind: WaitKind,
}

impl WaitSite {
    pub(super) fn new(spawned_at: Option<Site>, seen: &TaskSnapshot) -> Self {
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

/// What is known of a place from earlier scans.
#[derive(Default)]
pub(super) struct Trend {
    count: usize,
    rises: u32,
    /// The count that was last reported as a leak.
    leaked: usize,
    pub(super) reported: bool,
    /// It has been reported as part of a cycle, or as a wait that nothing can end.
    pub(super) explained: bool,
}

pub(super) enum Finding {
    Leak,
    LongWait,
}

impl Trend {
    /// `is_stuck` if a report that says more than a long wait's is on its way.
    pub(super) fn judge(
        &mut self,
        place: WaitSite,
        waits: Waits,
        threshold: Duration,
        is_stuck: bool,
    ) -> Option<Finding> {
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
            Some(Finding::Leak)
        } else if place.kind.should_be_brief() && !is_stuck && !std::mem::replace(&mut self.reported, true) {
            Some(Finding::LongWait)
        } else {
            None
        }
    }

    /// Whether time alone, with nothing running, may yet bring a report.
    pub(super) fn may_yet_be_reported(&self, place: WaitSite, waits: Waits) -> bool {
        waits.frozen
            || (place.kind.should_be_brief() && !self.reported)
            || (self.rises > RISES && self.leaked == 0)
    }
}

/// The waits that only other code can end. Those younger than `least` make an entry, and do not count.
pub(super) fn count_waits(
    scheduler: &Scheduler,
    least: Duration,
    only_detached: bool,
) -> HashMap<WaitSite, Waits> {
    let now = Stamp::now();
    let mut counts: HashMap<WaitSite, Waits> = HashMap::new();
    visit_all(scheduler, |entry| {
        let seen = entry.seen;
        if seen.parked
            && !seen.note.kind.ends_from_outside()
            && (!only_detached || entry.task.is_some_and(|task| task.is_detached()))
        {
            let waited = now.since(seen.note.since);
            let waits = counts.entry(WaitSite::new(entry.task.map(|task| task.site), &seen)).or_default();
            waits.count += usize::from(waited >= least);
            waits.longest = waits.longest.max(waited);
            waits.frozen |= seen.frozen;
        }
    });
    counts
}

/// The tasks at a wait site, as one group whatever their labels.
pub(super) fn describe(scheduler: &Scheduler, place: WaitSite) -> Option<Group> {
    describe_some(scheduler, place, |_| true)
}

/// The same, for those of them that are `wanted`.
pub(super) fn describe_some(
    scheduler: &Scheduler,
    place: WaitSite,
    wanted: impl Fn(TaskId) -> bool,
) -> Option<Group> {
    /// Enough to go and look at.
    const LISTED: usize = 16;
    let list = list_tasks(
        scheduler,
        ListGuard::lock(),
        Scope::Waiting(&|id, site, seen| WaitSite::new(site, seen) == place && wanted(id)),
    );
    let mut groups = group(&list.records, list.start);
    let count = list.records.len();
    groups.truncate(1);
    add_backtraces(list, &mut groups);
    let mut tasks = groups.pop()?;
    tasks.label = tasks.label.filter(|_| tasks.count == count);
    tasks.count = count;
    tasks.tasks.truncate(LISTED);
    Some(tasks)
}

/// Reports the large groups of detached tasks that a shutdown is about to cancel, which would hide them.
pub(crate) fn report_abandoned(scheduler: &Scheduler) {
    if scheduler.live_tasks() < SEVERAL || scheduler.schedule().is_some() {
        return;
    }
    for (place, waits) in count_waits(scheduler, Duration::ZERO, true) {
        let is_large = waits.count >= if place.kind.should_be_brief() { SEVERAL } else { MANY };
        // Waiting for the shutdown is what these are for.
        if is_large
            && place.kind != WaitKind::Cancel
            && let Some(tasks) = describe(scheduler, place)
        {
            scheduler.owner.report(&Report::Leak { tasks, at_shutdown: true, holders: Vec::new() });
        }
    }
}
