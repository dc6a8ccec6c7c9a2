//! Lists a runtime's tasks and waiting threads.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use super::cycles::WaitGraph;
use super::model::{Await, Deadlock, TaskKind, TaskState};
use super::moved::StuckWait;
use super::record::{TaskRecord, position};
use crate::report::{Site, Tags, TaskId, TaskInfo};
use crate::scheduler::Scheduler;
use crate::scheduler::wait::blocked::{self, BlockedThread, WaitSnapshot};
use crate::sys::Stamp;
use crate::sys::sync::unpoisoned;
use crate::task::{Runnable, TaskRef, TaskSnapshot, claim};

/// One listing at a time, since each holds references that another would take for wakers.
static LISTING: Mutex<()> = Mutex::new(());

/// The right to list tasks.
pub(crate) struct ListGuard(#[allow(dead_code, reason = "it is only held")] MutexGuard<'static, ()>);

impl ListGuard {
    pub(crate) fn lock() -> Self {
        Self(unpoisoned(LISTING.lock()))
    }

    pub(crate) fn try_lock() -> Option<Self> {
        LISTING.try_lock().ok().map(Self)
    }
}

/// The means to look again at what a record describes.
#[derive(Default)]
pub(super) struct Source {
    pub(super) task: Option<TaskRef>,
    pub(super) thread: Option<Arc<BlockedThread>>,
}

impl Source {
    fn look(&self) -> Option<TaskSnapshot> {
        let sleep = self.thread.as_ref().map(|thread| thread.look());
        match (&self.task, sleep) {
            (Some(task), Some(sleep)) => Some(task.snapshot().blocked_as(sleep?.seen)),
            (Some(task), None) => Some(task.snapshot()),
            (None, sleep) => Some(sleep??.seen),
        }
    }
}

pub(crate) struct TaskList {
    /// In order of id, as are the sources.
    pub(crate) records: Vec<TaskRecord>,
    sources: Vec<Source>,
    pub(crate) start: Stamp,
    graph: WaitGraph,
    _guard: ListGuard,
}

impl TaskList {
    pub(super) fn source(&self, id: TaskId) -> Option<&Source> {
        position(&self.records, id).map(|index| &self.sources[index])
    }

    pub(crate) fn stuck_waits(&self) -> &[StuckWait] {
        &self.graph.stuck
    }

    pub(crate) fn deadlocks(&self) -> Vec<(Deadlock, Duration)> {
        let is_unchanged = |record: &TaskRecord| {
            let now = self.source(record.id).and_then(Source::look);
            now.zip(record.seen).is_some_and(|(now, then)| now.parked && now.note == then.note)
        };
        self.graph.deadlocks(&self.records, self.start, is_unchanged)
    }
}

/// Which records are listed.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    All,
    /// Those that wait, and that the function picks. It is not told the spawn site of a thread.
    Waiting(&'a dyn Fn(TaskId, Option<Site>, &TaskSnapshot) -> bool),
}

/// Visits each task that has ever waited and each waiting thread, at least once.
///
/// A task that blocks its thread is seen with that thread's wait.
pub(crate) fn visit_all(scheduler: &Scheduler, mut visit: impl FnMut(Entry<'_>)) {
    let mut threads = blocked::threads_of(scheduler);
    threads.sort_unstable_by_key(|(_, sleep)| sleep.waiter.id);
    let mut in_task = vec![false; threads.len()];
    let event_loops = scheduler.event_loops.all();
    let owners = event_loops.iter().map(|event_loop| (event_loop.owner(), true));
    for (owner, is_local) in owners.chain([(&scheduler.owner, false)]) {
        owner.registry.for_each(|task| {
            let found = threads.binary_search_by_key(&task.id, |(_, sleep)| sleep.waiter.id).ok();
            let sleep = found.inspect(|&index| in_task[index] = true).map(|index| &threads[index]);
            let seen =
                sleep.map_or_else(|| task.snapshot(), |(_, sleep)| task.snapshot().blocked_as(sleep.seen));
            visit(Entry {
                id: task.id,
                task: Some(task),
                blocked: sleep.map(|(blocked, _)| blocked),
                is_local,
                seen,
            });
        });
    }
    for ((blocked, WaitSnapshot { waiter, seen, .. }), _) in
        threads.iter().zip(in_task).filter(|(_, in_task)| !in_task)
    {
        visit(Entry { id: waiter.id, task: None, blocked: Some(blocked), is_local: false, seen: *seen });
    }
}

pub(crate) fn list_tasks(scheduler: &Scheduler, guard: ListGuard, scope: Scope<'_>) -> TaskList {
    let start = Stamp::now();
    // In the order that tasks pass through, so that few slip by. The later snapshot of one is kept.
    let mut listed = Vec::new();
    let running = if let Scope::All = scope {
        listed.extend(queued(scheduler).into_iter().map(|record| (record, Source::default())));
        running_tasks(scheduler)
    } else {
        Vec::new()
    };
    listed.extend(
        running.iter().map(|(info, kind, thread)| (running_record(info, *kind, thread), Source::default())),
    );
    visit_all(scheduler, |entry| {
        let site = entry.task.map(|task| task.site);
        if let Scope::Waiting(picks) = scope
            && !(entry.seen.parked && picks(entry.id, site, &entry.seen))
        {
            return;
        }
        let source = Source { task: entry.task.cloned(), thread: entry.blocked.cloned() };
        listed.push((entry.record(), source));
    });
    listed.sort_by_cached_key(|(record, _)| record.id);
    listed.dedup_by(|later, earlier| {
        let is_same = later.0.id == earlier.0.id;
        // A second snapshot from the registry counts the first's reference as a waker.
        if is_same && earlier.1.task.is_none() {
            if later.0.state == TaskState::Ready && earlier.0.state != TaskState::Ready {
                (later.0.state, later.0.thread) = (earlier.0.state, earlier.0.thread.take());
                if earlier.0.kind == TaskKind::Blocking {
                    later.0.kind = TaskKind::Blocking;
                }
            }
            std::mem::swap(later, earlier);
        }
        is_same
    });
    let (mut records, sources): (Vec<_>, Vec<_>) = listed.into_iter().unzip();
    let locks: Vec<_> =
        claim::contended_locks().iter().filter_map(|queue| queue.holders_and_waiters()).collect();
    let graph =
        WaitGraph::new(&mut records, &locks, |records| parents_of_unlisted(scheduler, records), start);
    TaskList { records, sources, start, graph, _guard: guard }
}

/// A task that has never had to wait is found only while it runs, or is queued for the pool.
fn parents_of_unlisted(scheduler: &Scheduler, records: &[TaskRecord]) -> HashSet<Option<TaskId>> {
    let mut parents: HashSet<_> = scheduler.pool.sample(|job| Some(job.parent)).into_iter().collect();
    let mut add = |id, parent| parents.extend(position(records, id).is_none().then_some(parent));
    running_tasks(scheduler).iter().for_each(|(task, ..)| add(task.id, task.parent));
    visit_all(scheduler, |entry| entry.task.into_iter().for_each(|task| add(task.id, task.parent)));
    parents
}

/// The tasks in queues that have never run, and so are in no registry.
fn queued(scheduler: &Scheduler) -> Vec<TaskRecord> {
    let unstarted = |task: &Runnable| (!task.has_started()).then(|| task.to_ref());
    let mut tasks = scheduler.queues.injector.sample(unstarted);
    scheduler.workers().for_each(|worker| tasks.extend(worker.queue.sample(unstarted)));
    let for_pool = scheduler.pool.sample(unstarted).into_iter().map(|task| (task, TaskKind::Blocking));
    let describe = |(task, kind): (TaskRef, TaskKind)| {
        let entry =
            Entry { id: task.id, task: Some(&task), blocked: None, is_local: false, seen: task.snapshot() };
        TaskRecord {
            kind,
            state: TaskState::Unstarted,
            seen: Some(TaskSnapshot { parked: false, ..entry.seen }),
            ..entry.record()
        }
    };
    tasks.into_iter().map(|task| (task, TaskKind::Async)).chain(for_pool).map(describe).collect()
}

fn running_tasks(scheduler: &Scheduler) -> Vec<(TaskInfo, TaskKind, Arc<str>)> {
    let on_workers = scheduler.workers().filter_map(|worker| {
        let kind = if worker.activity.is_in_blocking() { TaskKind::Blocking } else { TaskKind::Async };
        Some((worker.activity.current_task()?, kind, thread_name(worker.index)))
    });
    let event_loops = scheduler.event_loops.all();
    let on_loops = event_loops
        .iter()
        .filter_map(|event_loop| Some((event_loop.running()?, TaskKind::Local, event_loop.describe().name)));
    on_workers.chain(on_loops).collect()
}

pub(super) fn thread_name(worker: u32) -> Arc<str> {
    format!("hueless-{worker}").into()
}

/// A task or a waiting thread, as [`visit_all`] finds it.
pub(crate) struct Entry<'a> {
    pub(crate) id: TaskId,
    pub(crate) task: Option<&'a TaskRef>,
    blocked: Option<&'a Arc<BlockedThread>>,
    is_local: bool,
    pub(crate) seen: TaskSnapshot,
}

impl Entry<'_> {
    fn record(&self) -> TaskRecord {
        let thread_name = self.blocked.and_then(|blocked| blocked.name());
        let (kind, tags, thread) = match self.task {
            None => (TaskKind::Thread, Tags { name: thread_name, label: None }, None),
            Some(task) if self.is_local => (TaskKind::Local, task.tags(), None),
            Some(task) if self.blocked.is_some() || task.has_thread() => {
                (TaskKind::Blocking, task.tags(), thread_name)
            }
            Some(task) if task.is_fiber() => (TaskKind::Fiber, task.tags(), None),
            Some(task) => (TaskKind::Async, task.tags(), None),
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
        TaskRecord {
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
fn running_record(info: &TaskInfo, kind: TaskKind, thread: &Arc<str>) -> TaskRecord {
    TaskRecord {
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
