//! Follows waits for what may have been moved unseen: the ends of a channel, and the guards of a wait group.
//!
//! 1. The value is with its [`Holder`], or with a task that descends from that. A wait is stuck if all of those are.
//! 2. A holder that is not listed, or an end that tasks share, could end the wait.
//! 3. A guess is believed only if it leads to a wait that should be brief. That would be reported anyway, so no guess
//!    makes a report of a program that is only idle.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use super::TaskKind;
use super::record::{TaskRecord, position};
use super::stuck::Needs;
use crate::inspect::holders::{Evidence, Holder};
use crate::report::{TaskId, WaitKind};
use crate::sys::Stamp;

/// The tasks that are named as those which a wait needs.
const NAMED: usize = 8;
/// The descendants that are looked at to find them, so that many stuck waits take no quadratic time.
const SEARCHED: usize = 256;

/// Records that wait for the same, and the holders of whom any could end that wait.
pub(super) struct Demand {
    pub(super) waiters: Vec<usize>,
    pub(super) holders: Vec<Holder>,
}

/// A wait that nothing can end.
pub(crate) struct StuckWait {
    pub(crate) waiter: usize,
    /// The stuck records that most likely hold what it needs. Empty if that is only itself, or others like it.
    pub(crate) holders: Vec<usize>,
    pub(crate) is_guess: bool,
    /// How long all that it depends on have waited.
    pub(crate) stood: Duration,
}

/// `needs` has the records' other needs. `unlisted` has the parents of the tasks that have no record.
pub(super) fn stuck_waits(
    records: &[TaskRecord],
    mut needs: Needs,
    demands: &[Demand],
    unlisted: &HashSet<Option<TaskId>>,
    start: Stamp,
) -> Vec<StuckWait> {
    let families = Families::new(records, unlisted, &mut needs);
    // Each waiter, with its demand, the set of that demand's holders, and whether they are a guess.
    let mut waits = Vec::new();
    for (number, demand) in demands.iter().enumerate() {
        let holders = demand.holders.iter().map(|holder| position(records, holder.task));
        let Some(holders) = holders.collect::<Option<Vec<_>>>() else { continue };
        let set = needs.add_set(false);
        holders.iter().for_each(|&holder| needs.add(set, families.sets[holder]));
        let has_guess = demand.holders.iter().any(Holder::is_guess);
        let users = demand.holders.iter().filter(|holder| holder.evidence == Evidence::Used);
        let users: HashSet<_> = users.map(|holder| holder.task).collect();
        for &waiter in &demand.waiters {
            // A subscriber may greet itself, and then leave its sender in a shared list.
            let is_guess = has_guess || users.contains(&records[waiter].id);
            let is_alone = holders.iter().all(|&holder| holder == waiter) && families.of(waiter).is_empty();
            if !(is_guess && is_alone) {
                needs.add(waiter, set);
                waits.push((waiter, number, set, is_guess));
            }
        }
    }
    needs.solve();

    let waited = |wanted: fn(WaitKind) -> bool| {
        let span =
            |record: &TaskRecord| record.waited(start).filter(|_| record.waits_for().is_some_and(wanted));
        records.iter().enumerate().filter_map(|(index, record)| Some((span(record)?, index))).collect()
    };
    loop {
        let brief = needs.least(waited(WaitKind::should_be_brief));
        waits.retain(|&(waiter, _, set, _)| needs.is_stuck(waiter) && needs.is_stuck(set));
        let unfounded = waits.iter().filter(|&&(waiter, .., is_guess)| is_guess && brief[waiter].is_none());
        match unfounded.map(|&(waiter, ..)| waiter).collect::<Vec<_>>() {
            unfounded if unfounded.is_empty() => break,
            unfounded => needs.free(unfounded),
        }
    }

    let (stood, mut named) = (needs.least(waited(|_| true)), HashMap::new());
    let describe = |(waiter, number, _, is_guess): (usize, usize, usize, bool)| {
        let holders =
            named.entry(number).or_insert_with(|| families.likely_holders(&demands[number])).clone();
        Some(StuckWait { waiter, holders, is_guess, stood: stood[waiter]? })
    };
    waits.into_iter().filter_map(describe).collect()
}

/// Each record together with its descendants.
struct Families<'a> {
    records: &'a [TaskRecord],
    children: HashMap<Option<TaskId>, Vec<usize>>,
    /// For each record, its family's node.
    sets: Vec<usize>,
}

impl<'a> Families<'a> {
    fn new(records: &'a [TaskRecord], unlisted: &HashSet<Option<TaskId>>, needs: &mut Needs) -> Self {
        let sets =
            records.iter().map(|record| needs.add_set(unlisted.contains(&as_parent(record)))).collect();
        let mut families = Self { records, children: HashMap::new(), sets };
        for (index, record) in
            records.iter().enumerate().filter(|(_, record)| record.kind != TaskKind::Thread)
        {
            families.children.entry(record.parent).or_default().push(index);
        }
        // All threads have the same children, so those are one set.
        let mut child_sets = HashMap::new();
        for (&parent, children) in &families.children {
            let set = *child_sets.entry(parent).or_insert(needs.add_set(false));
            children.iter().for_each(|&child| needs.add(set, families.sets[child]));
        }
        for (index, record) in records.iter().enumerate() {
            needs.add(families.sets[index], index);
            child_sets.get(&as_parent(record)).inspect(|&&set| needs.add(families.sets[index], set));
        }
        families
    }

    fn of(&self, parent: usize) -> &[usize] {
        self.children.get(&as_parent(&self.records[parent])).map_or(&[], Vec::as_slice)
    }

    /// Those whose own waits say the most. A parent that only joins its children says the least.
    fn likely_holders(&self, demand: &Demand) -> Vec<usize> {
        let wait =
            |index: usize| self.records[index].waiting().map(|seen| (seen.note.resource, seen.note.kind));
        let waits_for =
            |index: usize, wanted: fn(WaitKind) -> bool| self.records[index].waits_for().is_some_and(wanted);
        let is_other = |index: &usize| wait(*index) != wait(demand.waiters[0]);
        let holders = |only_guesses: bool| {
            let holders = demand.holders.iter().filter(move |holder| holder.is_guess() || !only_guesses);
            holders.filter_map(|holder| position(self.records, holder.task))
        };
        let (joiners, mut likely): (Vec<_>, Vec<_>) = holders(false)
            .filter(is_other)
            .partition(|&index| waits_for(index, |kind| matches!(kind, WaitKind::Join | WaitKind::Scope)));
        let (mut parents, mut searched) = (holders(true).collect::<VecDeque<_>>(), 0);
        while let Some(parent) = parents.pop_front() {
            for &child in self.of(parent).iter().take(SEARCHED - searched) {
                searched += 1;
                parents.push_back(child);
                likely.extend(
                    Some(child).filter(is_other).filter(|_| waits_for(child, WaitKind::should_be_brief)),
                );
            }
        }
        let mut named = HashSet::new();
        let best = if likely.is_empty() { joiners } else { likely };
        best.into_iter().filter(|&index| named.insert(index)).take(NAMED).collect()
    }
}

/// What its children have as their parent. Those of a thread have none.
fn as_parent(record: &TaskRecord) -> Option<TaskId> {
    (record.kind != TaskKind::Thread).then_some(record.id)
}
