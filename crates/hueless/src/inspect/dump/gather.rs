//! Puts a dump together.

use std::collections::HashMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::backtraces::add_backtraces;
use super::model::{Deadlock, DeadlockKind, Dump, TaskKind, Thread, ThreadState};
use super::record::group;
use super::task_list::{ListGuard, Scope, list_tasks, thread_name};
use crate::scheduler::Scheduler;
use crate::scheduler::worker::handle::{Presence, Worker};
use crate::sys::Stamp;
use crate::sys::unhooked::Unhooked;

pub(crate) fn dump(scheduler: &Scheduler) -> Dump {
    let _unhooked = Unhooked::begin();
    let mut list = list_tasks(scheduler, ListGuard::lock(), Scope::All);
    let mut deadlocks = list.deadlocks();
    if deadlocks.iter().any(|(_, stood)| stood.is_zero()) {
        // It has only just formed, and a proof needs it to have stood for a tick.
        drop(list);
        std::thread::sleep(Stamp::TICK);
        list = list_tasks(scheduler, ListGuard::lock(), Scope::All);
        deadlocks = list.deadlocks();
    }
    let pooled =
        list.records.iter().filter(|record| !matches!(record.kind, TaskKind::Thread | TaskKind::Local));
    let unlisted = scheduler.live_tasks().saturating_sub(pooled.count());
    let event_loops = scheduler.event_loops.all();
    let threads = scheduler
        .workers()
        .filter_map(describe)
        .chain(event_loops.iter().map(|event_loop| event_loop.describe()))
        .collect();
    let mut groups = group(&list.records, Stamp::now());
    add_backtraces(list, &mut groups);
    Dump {
        process: std::process::id(),
        taken_at_ms: SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64),
        deadlocks: most_telling(
            deadlocks.into_iter().filter(is_lasting).map(|(deadlock, _)| deadlock).collect(),
        ),
        threads,
        groups,
        unlisted,
        tokio_tasks: scheduler.tokio.tasks(),
    }
}

fn is_lasting((deadlock, stood): &(Deadlock, Duration)) -> bool {
    match deadlock.kind {
        // A branch that is frozen for a moment is no fault, and its group shows it anyway.
        DeadlockKind::FrozenSibling => deadlock.doubt.is_none() || *stood >= Duration::from_secs(1),
        // Tasks that pass messages back and forth may each have been seen waiting.
        DeadlockKind::WaitCycle => !stood.is_zero(),
        _ => true,
    }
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
    let task = worker.activity.current_task().map(|task| task.id);
    let probe = *worker.probe.lock();
    let blocked = || probe.filter(|probe| task.is_some() && probe.is_blocked() == Some(true));
    let (state, system_call) = match worker.presence() {
        Presence::Gone => return None,
        Presence::Asleep => (ThreadState::Idle, None),
        Presence::Waiting => (ThreadState::Waiting, None),
        Presence::Awake => blocked()
            .map_or((ThreadState::Running, None), |probe| (ThreadState::Blocked, probe.system_call())),
    };
    Some(Thread { name: thread_name(worker.index), state, task, system_call, fibers: 0, event_loop: None })
}
