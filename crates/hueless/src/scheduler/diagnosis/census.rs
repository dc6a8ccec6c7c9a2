//! Lists a runtime's tasks and waiting threads.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use super::sleepers::{Sleep, Sleeper};
use crate::inspect::{Await, Deadlock, Party, TaskKind, TaskState, WaitGraph};
use crate::report::{Site, Tags, TaskId, TaskInfo};
use crate::scheduler::shared::Shared;
use crate::sys::Stamp;
use crate::sys::sync::unpoisoned;
use crate::task::claim;
use crate::task::{Progress, Runnable, Sighting, TaskRef};

/// One census at a time, since each holds references that another would take for wakers.
static TURN: Mutex<()> = Mutex::new(());

/// The right to take a census.
pub(super) struct Turn(#[allow(dead_code, reason = "it is only held")] MutexGuard<'static, ()>);

impl Turn {
    pub(super) fn wait() -> Self {
        Self(unpoisoned(TURN.lock()))
    }

    pub(super) fn if_free() -> Option<Self> {
        TURN.try_lock().ok().map(Self)
    }
}

/// The means to look at a party again.
#[derive(Default)]
pub(super) struct Source {
    task: Option<TaskRef>,
    pub(super) sleeper: Option<Arc<Sleeper>>,
}

impl Source {
    /// A fiber, and the index of its worker.
    pub(super) fn fiber(&self) -> Option<(&TaskRef, u32)> {
        self.task.as_ref().and_then(|task| Some((task, task.thread()?)))
    }

    fn look(&self) -> Option<Sighting> {
        let sleep = self.sleeper.as_ref().map(|sleeper| sleeper.look());
        match (&self.task, sleep) {
            (Some(task), Some(sleep)) => Some(task.sight().blocked_as(sleep?.seen)),
            (Some(task), None) => Some(task.sight()),
            (None, sleep) => Some(sleep??.seen),
        }
    }
}

pub(super) struct Census {
    /// In order of id, as are the sources.
    pub(super) parties: Vec<Party>,
    sources: Vec<Source>,
    pub(super) start: Stamp,
    graph: WaitGraph,
    _turn: Turn,
}

impl Census {
    pub(super) fn source(&self, id: TaskId) -> Option<&Source> {
        self.parties.binary_search_by_key(&id, |party| party.id).ok().map(|index| &self.sources[index])
    }

    pub(super) fn deadlocks(&self) -> Vec<(Deadlock, Duration)> {
        let is_unchanged = |party: &Party| {
            let now = self.source(party.id).and_then(Source::look);
            now.zip(party.seen).is_some_and(|(now, then)| now.parked && now.note == then.note)
        };
        self.graph.deadlocks(&self.parties, self.start, is_unchanged)
    }
}

/// Which parties a census lists.
#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    All,
    /// Those that wait, and that the function picks. It is not told the spawn site of a thread.
    Waiting(&'a dyn Fn(TaskId, Option<Site>, &Sighting) -> bool),
}

impl Shared {
    /// Visits each task that has ever waited and each waiting thread, at least once.
    ///
    /// A task that blocks its thread is seen with that thread's wait.
    pub(super) fn roll_call(&self, mut visit: impl FnMut(Entry<'_>)) {
        let mut sleepers = self.sleepers();
        sleepers.sort_unstable_by_key(|(_, sleep)| sleep.about.id);
        let mut in_task = vec![false; sleepers.len()];
        let guests = self.guests.present();
        let owners = guests.iter().map(|guest| (guest.owner(), true));
        for (owner, is_local) in owners.chain([(&self.owner, false)]) {
            owner.registry.for_each(|task| {
                let found = sleepers.binary_search_by_key(&task.id, |(_, sleep)| sleep.about.id).ok();
                let sleep = found.inspect(|&index| in_task[index] = true).map(|index| &sleepers[index]);
                let seen =
                    sleep.map_or_else(|| task.sight(), |(_, sleep)| task.sight().blocked_as(sleep.seen));
                visit(Entry {
                    id: task.id,
                    task: Some(task),
                    sleeper: sleep.map(|(sleeper, _)| sleeper),
                    is_local,
                    seen,
                });
            });
        }
        for ((sleeper, Sleep { about, seen, .. }), _) in
            sleepers.iter().zip(in_task).filter(|(_, in_task)| !in_task)
        {
            visit(Entry { id: about.id, task: None, sleeper: Some(sleeper), is_local: false, seen: *seen });
        }
    }

    pub(super) fn census(&self, turn: Turn, scope: Scope<'_>) -> Census {
        let start = Stamp::now();
        let names: Vec<Arc<str>> = self.all_workers().map(|worker| thread_name(worker.index)).collect();
        // In the order that tasks pass through, so that few slip by. The later sight of one is kept.
        let mut listed = Vec::new();
        let running = if let Scope::All = scope {
            listed.extend(self.queued().into_iter().map(|party| (party, Source::default())));
            self.running_tasks()
        } else {
            Vec::new()
        };
        listed.extend(
            running
                .iter()
                .map(|(info, kind, thread)| (running_party(info, *kind, thread), Source::default())),
        );
        self.roll_call(|entry| {
            let site = entry.task.map(|task| task.site);
            if let Scope::Waiting(picks) = scope
                && !(entry.seen.parked && picks(entry.id, site, &entry.seen))
            {
                return;
            }
            let source = Source { task: entry.task.cloned(), sleeper: entry.sleeper.cloned() };
            listed.push((entry.party(&names), source));
        });
        listed.sort_by_cached_key(|(party, _)| party.id);
        listed.dedup_by(|later, earlier| {
            let is_same = later.0.id == earlier.0.id;
            // A second sight from the registry counts the first's reference as a waker.
            if is_same && earlier.1.task.is_none() {
                if later.0.state == TaskState::Ready && earlier.0.state != TaskState::Ready {
                    (later.0.state, later.0.thread) = (earlier.0.state, earlier.0.thread.take());
                }
                std::mem::swap(later, earlier);
            }
            is_same
        });
        let (mut parties, sources): (Vec<_>, Vec<_>) = listed.into_iter().unzip();
        let locks: Vec<_> = claim::board().iter().filter_map(|queue| queue.standing()).collect();
        let graph = WaitGraph::new(&mut parties, &locks);
        Census { parties, sources, start, graph, _turn: turn }
    }

    /// The tasks in queues that have never run, and so are in no registry.
    fn queued(&self) -> Vec<Party> {
        let unstarted =
            |task: &Runnable| (task.runner().progress.get() != Progress::Started).then(|| task.to_ref());
        let mut tasks = self.main.injector.sample(unstarted);
        tasks.extend(self.apart.injector.sample(unstarted));
        self.all_workers().for_each(|worker| tasks.extend(worker.queue.sample(unstarted)));
        let for_pool = self.blocking.sample(unstarted).into_iter().map(|task| (task, TaskKind::Blocking));
        let describe = |(task, kind): (TaskRef, TaskKind)| {
            let entry =
                Entry { id: task.id, task: Some(&task), sleeper: None, is_local: false, seen: task.sight() };
            Party {
                kind,
                state: TaskState::Unstarted,
                seen: Some(Sighting { parked: false, ..entry.seen }),
                ..entry.party(&[])
            }
        };
        tasks.into_iter().map(|task| (task, TaskKind::Async)).chain(for_pool).map(describe).collect()
    }

    fn running_tasks(&self) -> Vec<(TaskInfo, TaskKind, Arc<str>)> {
        let on_workers = self.all_workers().filter_map(|worker| {
            Some((worker.activity.task(worker.activity.tick())?, TaskKind::Async, thread_name(worker.index)))
        });
        let guests = self.guests.present();
        let on_loops = guests
            .iter()
            .filter_map(|guest| Some((guest.running()?, TaskKind::Local, guest.describe().name)));
        on_workers.chain(on_loops).collect()
    }
}

pub(super) fn thread_name(worker: u32) -> Arc<str> {
    format!("hueless-{worker}").into()
}

/// One answer to a [roll call](Shared::roll_call).
pub(super) struct Entry<'a> {
    id: TaskId,
    pub(super) task: Option<&'a TaskRef>,
    sleeper: Option<&'a Arc<Sleeper>>,
    is_local: bool,
    pub(super) seen: Sighting,
}

impl Entry<'_> {
    fn party(&self, worker_names: &[Arc<str>]) -> Party {
        let home = self.task.and_then(|task| task.thread());
        let thread_name = self.sleeper.and_then(|sleeper| sleeper.name.clone());
        let (kind, tags, thread) = match self.task {
            None => (TaskKind::Thread, Tags { name: thread_name, label: None }, None),
            Some(task) if self.is_local => (TaskKind::Local, task.tags(), None),
            Some(task) if self.sleeper.is_some() || task.has_thread() => {
                (TaskKind::Blocking, task.tags(), thread_name)
            }
            Some(task) => match home {
                Some(home) => (TaskKind::Fiber, task.tags(), worker_names.get(home as usize).cloned()),
                None => (TaskKind::Async, task.tags(), None),
            },
        };
        let state = match kind {
            _ if self.seen.parked => TaskState::Waiting,
            TaskKind::Blocking | TaskKind::Thread => TaskState::Running,
            _ => TaskState::Ready,
        };
        let outline = self.task.and_then(|task| task.awaits()).map(|awaits| awaits.lock().outline());
        let awaits = outline.into_iter().flatten().map(|(depth, name, site)| Await {
            depth,
            name,
            place: site.into(),
        });
        Party {
            id: self.id,
            parent: self.task.and_then(|task| task.parent),
            site: self.task.map(|task| task.site),
            tags,
            kind,
            state,
            born: self.task.map(|task| task.born),
            thread,
            seen: Some(self.seen),
            awaits: awaits.collect(),
            holder: None,
        }
    }
}

/// A task in its first turn, which nobody else can reach.
fn running_party(info: &TaskInfo, kind: TaskKind, thread: &Arc<str>) -> Party {
    Party {
        id: info.id,
        parent: info.parent,
        site: Some(info.site),
        tags: Tags { name: info.name.clone(), label: info.label.clone() },
        kind,
        state: TaskState::Running,
        born: None,
        thread: Some(thread.clone()),
        seen: None,
        awaits: Vec::new(),
        holder: None,
    }
}
