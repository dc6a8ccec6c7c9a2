//! Picks the few tasks that may be stuck, so that a scan need not list the rest.

use std::collections::{HashMap, HashSet};

use super::wait_counts::{WaitSite, Waits};
use crate::inspect::dump::cycles::has_one_way_out;
use crate::inspect::dump::task_list::visit_all;
use crate::inspect::holders::{HeldWait, Holder, has_holders, holders_of};
use crate::report::{TaskId, WaitKind};
use crate::scheduler::Scheduler;
use crate::task::{TaskSnapshot, claim};

pub(super) struct Suspects {
    /// Those who have a lock that others wait for.
    takers: HashSet<TaskId>,
    /// The waits for channels and wait groups whose holders wait too.
    waits: HashSet<HeldWait>,
}

impl Suspects {
    pub(super) fn new(scheduler: &Scheduler, counts: &HashMap<WaitSite, Waits>) -> Self {
        let locks = claim::contended_locks();
        let takers = locks.iter().flat_map(|queue| queue.claims()).map(|claim| claim.taker).collect();
        let any = |wanted: fn(WaitKind) -> bool| counts.keys().any(|place| wanted(place.kind));
        let waits = any(has_holders).then(|| held_waits(scheduler, any(WaitKind::should_be_brief)));
        Self { takers, waits: waits.unwrap_or_default() }
    }

    pub(super) fn includes(&self, id: TaskId, seen: &TaskSnapshot) -> bool {
        // Only one that is itself waited for can be in a cycle. Any task may hold a channel's end.
        let is_waited_for = seen.joiner != 0 || seen.family != 0 || !self.waits.is_empty();
        seen.frozen
            || self.takers.contains(&id)
            || (is_waited_for && has_one_holder(seen.note.kind))
            || self.waits.contains(&(seen.note.resource, seen.note.kind))
    }
}

fn has_one_holder(wait: WaitKind) -> bool {
    wait.is_lock() || matches!(wait, WaitKind::Once | WaitKind::Join | WaitKind::Scope)
}

fn held_waits(scheduler: &Scheduler, believes_guesses: bool) -> HashSet<HeldWait> {
    // Each that may be stuck, with what its children have as their parent.
    let mut waiting: HashMap<TaskId, Option<TaskId>> = HashMap::new();
    let (mut waits, mut parents_of_free) = (Vec::new(), Vec::new());
    visit_all(scheduler, |entry| {
        let note = entry.seen.note;
        if entry.seen.parked && (has_holders(note.kind) || has_one_holder(note.kind)) {
            waiting.insert(entry.id, entry.task.map(|task| task.id));
            let is_followed = note.kind == WaitKind::WaitGroup || has_one_way_out(&entry.seen);
            waits.extend((has_holders(note.kind) && is_followed).then_some((note.resource, note.kind)));
        } else {
            let parent = entry.task.map(|task| task.parent);
            parents_of_free.extend(parent.filter(|parent| parents_of_free.last() != Some(parent)));
        }
    });
    parents_of_free.sort_unstable();
    let may_be_stuck = |holder: &Holder| {
        (believes_guesses || !holder.is_guess())
            && waiting.get(&holder.task).is_some_and(|parent| parents_of_free.binary_search(parent).is_err())
    };
    let mut held = holders_of(waits);
    held.retain(|&(_, kind), holders| match kind {
        WaitKind::WaitGroup => holders.all.iter().any(|holder| waiting.contains_key(&holder.task)),
        _ => holders.all.iter().all(may_be_stuck),
    });
    held.into_keys().collect()
}
