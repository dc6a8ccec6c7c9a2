//! Puts a dump together.

use std::collections::HashMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::census::{Scope, Turn, thread_name};
use crate::inspect::{Deadlock, DeadlockKind, Dump, TaskKind, Thread, ThreadState, group};
use crate::scheduler::shared::Shared;
use crate::scheduler::worker::{Presence, Worker};
use crate::sys::Stamp;

impl Shared {
    pub(crate) fn dump(&self) -> Dump {
        let mut census = self.census(Turn::wait(), Scope::All);
        let mut deadlocks = census.deadlocks();
        if deadlocks.iter().any(|(_, stood)| stood.is_zero()) {
            // It has only just formed, and a proof needs it to have stood for a tick.
            drop(census);
            std::thread::sleep(Stamp::TICK);
            census = self.census(Turn::wait(), Scope::All);
            deadlocks = census.deadlocks();
        }
        let pooled =
            census.parties.iter().filter(|party| !matches!(party.kind, TaskKind::Thread | TaskKind::Local));
        let unlisted = self.live_tasks().saturating_sub(pooled.count());
        let guests = self.guests.present();
        let threads = self
            .all_workers()
            .filter_map(describe)
            .chain(guests.iter().map(|guest| guest.describe()))
            .collect();
        let mut groups = group(&census.parties, Stamp::now());
        self.add_backtraces(census, &mut groups);
        Dump {
            process: std::process::id(),
            taken_at_ms: SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .map_or(0, |since| since.as_millis() as u64),
            deadlocks: most_telling(
                deadlocks.into_iter().filter(is_lasting).map(|(deadlock, _)| deadlock).collect(),
            ),
            threads,
            groups,
            unlisted,
        }
    }
}

/// A branch that is frozen for a moment is no fault, and its group shows it anyway.
fn is_lasting((deadlock, stood): &(Deadlock, Duration)) -> bool {
    deadlock.kind != DeadlockKind::FrozenSibling
        || deadlock.doubt.is_none()
        || *stood >= Duration::from_secs(1)
}

fn most_telling(mut deadlocks: Vec<Deadlock>) -> Vec<Deadlock> {
    const MOST: usize = 100;
    let mut seen = HashMap::new();
    deadlocks.sort_by_cached_key(|deadlock| {
        *seen.entry(deadlock.shape()).and_modify(|earlier| *earlier += 1).or_insert(0usize)
    });
    deadlocks.truncate(MOST);
    deadlocks
}

fn describe(worker: &Worker) -> Option<Thread> {
    let task = worker.activity.task(worker.activity.tick()).map(|task| task.id);
    let probe = *worker.probe.lock();
    let blocked = || probe.filter(|probe| task.is_some() && probe.is_blocked() == Some(true));
    let (state, system_call) = match worker.presence() {
        Presence::Gone => return None,
        Presence::Asleep => (ThreadState::Idle, None),
        Presence::Waiting => (ThreadState::Waiting, None),
        Presence::Awake => blocked()
            .map_or((ThreadState::Running, None), |probe| (ThreadState::Blocked, probe.system_call())),
    };
    Some(Thread {
        name: thread_name(worker.index),
        state,
        task,
        system_call,
        fibers: worker.fibers(),
        event_loop: None,
    })
}
