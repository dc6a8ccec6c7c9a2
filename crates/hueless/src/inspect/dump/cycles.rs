//! The wait-for graph, and its cycles.
//!
//! A cycle is *proved* when nothing but a cancel can end any of its waits. For each of them:
//!
//! 1. The thing waited for has the waiter's own waker, as read from that thing and not from a note.
//! 2. No other waker of the waiter exists, as its reference count shows, and no deadline is over it.
//! 3. The next in the cycle must run for the wait to end: it is the one joined, a child of the scope or a
//!    task of the wait group, or it took the lock's borrowed guard and has neither spawned nor sent since.
//! 4. All were so at one moment: each has stayed parked from before the first was seen until after the last.
//!
//! Read locks, once-cells and what [`moved`](super::moved) follows make edges that prove nothing.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::moved::{Demand, StuckWait, stuck_waits};
use super::record::{TaskRecord, position};
use super::stuck::Needs;
use super::{Deadlock, DeadlockKind, Place};
use crate::inspect::holders::{Evidence, HeldWait, Holder, Holders, has_holders, holders_of};
use crate::report::{TaskId, WaitKind};
use crate::sys::Stamp;
use crate::task::TaskSnapshot;
use crate::task::claim::{Claim, Sleeper};

const OTHER_WAKERS: &str = "one of them also waits for something else, such as a timeout";
const DEADLINE: &str = "a deadline will end one of the waits";
const CANCELLED: &str = "one of them has been cancelled";
const LOOSE_GUARD: &str = "an owned guard or a read guard may be with another task";
const GIVEN_GUARD: &str = "a guard may have been moved into a task or a message since it was taken";
const SET_CELL: &str = "another task may fill the once-cell with `set`";
const MOVED_END: &str = "the other end of a channel may have been moved to where it cannot be seen";
const MOVED_GUARD: &str = "a wait group's guard may have been moved to where it cannot be seen";
const MOVING: &str = "they have not been seen standing still together";
const FROZEN: &str = "the wait may not need the branch that it has frozen";

/// The edges of one wait group, unless it has more waiters. Each of those would have one to every member.
const MOST_EDGES: usize = 1 << 16;

#[derive(Clone, Copy)]
struct Edge {
    to: usize,
    /// That of a cycle of such edges.
    kind: DeadlockKind,
    doubt: Option<&'static str>,
    /// Whether the waiter has no other way out, such as a timeout.
    binds: bool,
    /// How long it has been so, if that depends on tasks outside the cycle.
    stood: Duration,
}

impl Edge {
    /// `doubt` is the waiter's own.
    fn new(to: usize, kind: DeadlockKind, doubt: Option<&'static str>) -> Self {
        Self { to, kind, doubt, binds: doubt.is_none(), stood: Duration::MAX }
    }
}

/// By index into the records that it was made from.
pub(crate) struct WaitGraph {
    edges: HashMap<usize, Vec<Edge>>,
    pub(crate) stuck: Vec<StuckWait>,
}

impl WaitGraph {
    /// Also tells each record whom it waits for. They are in order of id, and were seen before `locks`.
    ///
    /// `unlisted` gives the parents of the tasks that have no record.
    pub(crate) fn new(
        records: &mut [TaskRecord],
        locks: &[(Vec<Claim>, Vec<Sleeper>)],
        unlisted: impl FnOnce(&[TaskRecord]) -> HashSet<Option<TaskId>>,
        start: Stamp,
    ) -> Self {
        let mut graph = Self { edges: HashMap::new(), stuck: Vec::new() };
        graph.add_locks(records, locks);
        (0..records.len()).for_each(|index| graph.add_join(records, index));
        graph.add_children(records);
        let demands = graph.add_held(records);
        if !demands.is_empty() {
            graph.add_stuck(records, &demands, &unlisted(records), start);
        }
        graph
    }

    fn add(&mut self, from: usize, edge: Edge) {
        self.edges.entry(from).or_default().push(edge);
    }

    fn add_locks(&mut self, records: &mut [TaskRecord], locks: &[(Vec<Claim>, Vec<Sleeper>)]) {
        if locks.is_empty() {
            return;
        }
        let keyed = |(index, record): (usize, &TaskRecord)| Some((record.waiting()?.key, index));
        let by_key: HashMap<usize, usize> = records.iter().enumerate().filter_map(keyed).collect();
        for (claims, sleepers) in locks {
            for (claim, sleeper) in claims.iter().flat_map(|claim| std::iter::repeat(claim).zip(sleepers)) {
                let direct = by_key.get(&sleeper.key).copied();
                let Some(from) = direct.or_else(|| position(records, sleeper.host?)) else { continue };
                let Some(waiter) = records[from].waiting().copied() else { continue };
                records[from].holder = Some(claim.taker);
                let Some((to, taker)) = waiting(records, claim.taker) else { continue };
                let is_cell = waiter.note.kind == WaitKind::Once;
                let own_doubt =
                    doubt_of(&waiter, direct.is_some() && (is_cell || waiter.note.kind.is_lock()));
                // One branch holds the lock and another waits its turn, which is no fault.
                if from == to && own_doubt == Some(OTHER_WAKERS) && !waiter.frozen {
                    continue;
                }
                let (kind, guard_doubt) = match claim.is_loose() {
                    true if is_cell => (DeadlockKind::WaitCycle, SET_CELL),
                    true => (DeadlockKind::LockCycle, LOOSE_GUARD),
                    false => (DeadlockKind::LockCycle, GIVEN_GUARD),
                };
                let doubt = own_doubt.or((!claim.is_kept(taker.handovers)).then_some(guard_doubt));
                self.add(from, Edge { doubt, ..Edge::new(to, kind, own_doubt) });
            }
        }
    }

    fn add_join(&mut self, records: &mut [TaskRecord], from: usize) {
        let Some(waiter) = records[from].waiting().copied().filter(|seen| seen.note.kind == WaitKind::Join)
        else {
            return;
        };
        let Some(awaited) = std::num::NonZeroU64::new(waiter.note.resource as u64).map(TaskId) else {
            return;
        };
        records[from].holder = Some(awaited);
        if let Some((to, joined)) = waiting(records, awaited) {
            self.add(
                from,
                Edge::new(to, DeadlockKind::JoinCycle, doubt_of(&waiter, joined.joiner == waiter.key)),
            );
        }
    }

    /// A scope's wait for its children is alone at its level, so its note is exact.
    fn add_children(&mut self, records: &[TaskRecord]) {
        let waits =
            || records.iter().enumerate().filter_map(|(index, record)| Some((index, record.waiting()?)));
        let hosts = waits().filter(|(_, seen)| seen.note.kind == WaitKind::Scope);
        let hosts: HashMap<usize, usize> = hosts.map(|(index, seen)| (seen.note.resource, index)).collect();
        for (to, child) in waits().filter(|(_, seen)| seen.family != 0) {
            if let Some(&from) = hosts.get(&(child.family as usize)) {
                self.add(from, Edge::new(to, DeadlockKind::JoinCycle, None));
            }
        }
    }

    /// Adds the edges to the tasks of wait groups. Returns the waits for values that may have moved.
    fn add_held(&mut self, records: &[TaskRecord]) -> Vec<Demand> {
        let mut waiters: HashMap<HeldWait, Vec<usize>> = HashMap::new();
        for (index, record) in records.iter().enumerate() {
            if let Some(seen) = record.waiting().filter(|seen| has_holders(seen.note.kind)) {
                waiters.entry((seen.note.resource, seen.note.kind)).or_default().push(index);
            }
        }
        let mut demands = Vec::new();
        for (wait, holders) in holders_of(waiters.keys().copied()) {
            let mut waiters = waiters.remove(&wait).unwrap_or_default();
            if wait.1 == WaitKind::WaitGroup {
                self.add_members(records, &waiters, &holders);
            }
            waiters.retain(|&index| records[index].waiting().is_some_and(has_one_way_out));
            if wait.1 == WaitKind::WaitGroup {
                // It needs every guard, so each is a demand of its own.
                let makers: HashSet<_> = holders.all.into_iter().filter(Holder::is_guess).collect();
                let makers = makers.into_iter().take(MOST_EDGES.div_ceil(waiters.len().max(1)));
                demands.extend(makers.map(|maker| Demand { waiters: waiters.clone(), holders: vec![maker] }));
            } else {
                demands.push(Demand { waiters, holders: holders.all });
            }
        }
        demands.retain(|demand| !demand.waiters.is_empty());
        // So that the same tasks give the same cycles.
        demands.sort_unstable_by_key(|demand| (demand.waiters[0], demand.holders[0].task));
        demands
    }

    fn add_members(&mut self, records: &[TaskRecord], waiters: &[usize], group: &Holders) {
        let members = group.all.iter().filter(|holder| holder.evidence == Evidence::Member);
        let members = members.filter_map(|member| Some(waiting(records, member.task)?.0));
        let members: Vec<_> = members.take(MOST_EDGES.div_ceil(waiters.len())).collect();
        let sleepers: HashSet<_> = group.sleepers.iter().map(|sleeper| sleeper.key).collect();
        for (from, waiter) in waiters.iter().filter_map(|&from| Some((from, records[from].waiting()?))) {
            let doubt = doubt_of(waiter, sleepers.contains(&waiter.key));
            members.iter().for_each(|&to| self.add(from, Edge::new(to, DeadlockKind::WaitCycle, doubt)));
        }
    }

    fn add_stuck(
        &mut self,
        records: &[TaskRecord],
        demands: &[Demand],
        unlisted: &HashSet<Option<TaskId>>,
        start: Stamp,
    ) {
        let mut needs = Needs::new(records.len());
        for (&from, edges) in &self.edges {
            edges.iter().filter(|edge| edge.binds).for_each(|edge| needs.add(from, edge.to));
        }
        let stuck = stuck_waits(records, needs, demands, unlisted, start);
        for &StuckWait { waiter, ref holders, stood, .. } in &stuck {
            let is_group = records[waiter].waits_for() == Some(WaitKind::WaitGroup);
            let doubt = Some(if is_group { MOVED_GUARD } else { MOVED_END });
            for &to in holders {
                self.add(waiter, Edge { to, kind: DeadlockKind::WaitCycle, doubt, binds: true, stood });
            }
        }
        self.stuck = stuck;
    }

    /// The cycles, proved ones first, each with how long it has stood.
    ///
    /// `start` was read from the clock before any record was seen. `is_unchanged` looks at one again.
    pub(crate) fn deadlocks(
        &self,
        records: &[TaskRecord],
        start: Stamp,
        is_unchanged: impl Fn(&TaskRecord) -> bool,
    ) -> Vec<(Deadlock, Duration)> {
        let mut in_cycle = vec![false; records.len()];
        let mut cycles = self.cycles(&mut in_cycle, |edge| edge.doubt.is_none());
        cycles.extend(self.cycles(&mut in_cycle, |_| true));

        let judge = |cycle: Vec<(usize, Edge)>| {
            let members = || cycle.iter().map(|&(index, _)| &records[index]);
            let waited = members().filter_map(|record| record.waited(start));
            let stood = waited.chain(cycle.iter().map(|(_, edge)| edge.stood)).min()?;
            members().all(&is_unchanged).then_some(())?;
            let count = |kind| cycle.iter().filter(|(_, edge)| edge.kind == kind).count();
            let kind = match cycle[..] {
                _ if count(DeadlockKind::JoinCycle) == cycle.len() => DeadlockKind::JoinCycle,
                [(only, _)] if records[only].waiting()?.frozen => DeadlockKind::FrozenSibling,
                _ if count(DeadlockKind::WaitCycle) > 0 => DeadlockKind::WaitCycle,
                [_] => DeadlockKind::LockTakenTwice,
                _ => DeadlockKind::LockCycle,
            };
            // A wait that began in the tick of `start` could have begun again without a trace.
            let doubt = cycle.iter().find_map(|(_, edge)| edge.doubt).or(stood.is_zero().then_some(MOVING));
            Some((
                Deadlock {
                    kind,
                    doubt: doubt.map(Into::into),
                    cycle: members().map(TaskRecord::link).collect(),
                },
                stood,
            ))
        };
        let frozen = records.iter().zip(&in_cycle).filter_map(|(record, &in_cycle)| {
            record
                .waiting()
                .filter(|seen| seen.frozen && !seen.note.kind.ends_from_outside() && !in_cycle)?;
            let (kind, doubt) = (DeadlockKind::FrozenSibling, Some(FROZEN.into()));
            Some((Deadlock { kind, doubt, cycle: vec![record.link()] }, record.waited(start)?))
        });
        cycles.into_iter().filter_map(judge).chain(frozen).collect()
    }

    /// Cycles that share no record, by a depth-first search that keeps its own stack.
    fn cycles(&self, in_cycle: &mut [bool], follows: impl Fn(&Edge) -> bool) -> Vec<Vec<(usize, Edge)>> {
        let edges = |index| self.edges.get(&index).map_or(&[][..], Vec::as_slice);
        let mut cycles = Vec::new();
        let mut visited = in_cycle.to_vec();
        let mut on_path = vec![false; in_cycle.len()];
        // Each record on the path, with how many of its edges have been tried.
        let mut path: Vec<(usize, usize)> = Vec::new();
        for root in 0..in_cycle.len() {
            if !std::mem::replace(&mut visited[root], true) {
                on_path[root] = true;
                path.push((root, 0));
            }
            while let Some((index, tried)) = path.last_mut() {
                let Some(edge) = edges(*index).get(*tried) else {
                    on_path[*index] = false;
                    path.pop();
                    continue;
                };
                *tried += 1;
                if follows(edge) && on_path[edge.to] {
                    let first =
                        path.iter().rposition(|&(index, _)| index == edge.to).expect("it is on the path");
                    let cycle: Vec<_> =
                        path.drain(first..).map(|(index, tried)| (index, edges(index)[tried - 1])).collect();
                    cycle.iter().for_each(|&(index, _)| (on_path[index], in_cycle[index]) = (false, true));
                    cycles.push(cycle);
                } else if follows(edge) && !std::mem::replace(&mut visited[edge.to], true) {
                    on_path[edge.to] = true;
                    path.push((edge.to, 0));
                }
            }
        }
        cycles
    }
}

/// What like deadlocks share: whether they are proved, and the lines of their spawns and waits.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Shape(bool, Vec<[Option<Place>; 2]>);

impl Deadlock {
    pub(crate) fn shape(&self) -> Shape {
        let mut places: Vec<_> =
            self.cycle.iter().map(|link| [link.spawned_at.clone(), link.waits_at.clone()]).collect();
        places.sort_unstable();
        places.dedup();
        Shape(self.doubt.is_none(), places)
    }
}

fn waiting(records: &[TaskRecord], id: TaskId) -> Option<(usize, TaskSnapshot)> {
    position(records, id).and_then(|index| Some((index, *records[index].waiting()?)))
}

/// Whether it waits for one thing only, with no deadline.
pub(crate) fn has_one_way_out(waiter: &TaskSnapshot) -> bool {
    doubt_of(waiter, true).is_none()
}

/// Rule 2. `is_direct` is rule 1.
fn doubt_of(waiter: &TaskSnapshot, is_direct: bool) -> Option<&'static str> {
    if waiter.cancelled {
        Some(CANCELLED)
    } else if !is_direct || waiter.wakers > 1 + usize::from(waiter.note.watches_scope) {
        Some(OTHER_WAKERS)
    } else {
        waiter.timed.then_some(DEADLINE)
    }
}
