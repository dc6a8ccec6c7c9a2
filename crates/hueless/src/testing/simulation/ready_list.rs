//! All that is ready to run, in an order that only the seed decides, and whose turn it is.

use std::collections::HashMap;
use std::mem;
use std::sync::Weak;
use std::time::Duration;

use super::random::{Priority, Random};
use crate::report::TaskId;
use crate::scheduler::Scheduler;
use crate::scheduler::threads::blocking::send_to_pool;
use crate::sys::Parker;
use crate::task::Runnable;

/// Something that can be given a turn.
pub(super) enum Entry {
    Task(Runnable),
    /// A closure for the blocking pool.
    Job(Runnable),
    /// A worker that is blocked in a wait, and has been woken.
    Thread(Blocked),
}

pub(super) struct Blocked {
    pub(super) worker: u32,
    /// `None` in a waker or a hook.
    pub(super) task: Option<TaskId>,
    /// The wait's waker. Nobody sleeps on it before the halt, so a call stays to be seen. Weak, since a
    /// dump counts who could wake the thread.
    pub(super) waker: Weak<Parker>,
}

impl Blocked {
    fn is_woken(&self) -> bool {
        self.waker.upgrade().is_some_and(|waker| waker.is_called())
    }
}

impl Entry {
    fn id(&self) -> Option<TaskId> {
        match self {
            Self::Task(task) | Self::Job(task) => Some(task.id),
            Self::Thread(blocked) => blocked.task,
        }
    }

    /// The worker that would run it, unless no thread could be had for the permit.
    fn host(&self, scheduler: &Scheduler) -> Option<u32> {
        match self {
            Self::Task(_) => scheduler.queues.holder(0).map(|worker| worker.index),
            // Any worker can send it off.
            Self::Job(_) => Some(0),
            Self::Thread(blocked) => Some(blocked.worker),
        }
    }

    /// Gives it to the ordinary schedule.
    pub(super) fn release(self, scheduler: &Scheduler) {
        match self {
            Self::Task(task) => scheduler.inject(task),
            Self::Job(closure) => send_to_pool(scheduler, closure),
            Self::Thread(blocked) => blocked.waker.upgrade().iter().for_each(|waker| waker.unpark()),
        }
    }
}

/// A turn that its worker has yet to begin.
pub(super) struct Turn {
    /// `None` if the worker is to go on with its wait.
    pub(super) task: Option<Runnable>,
    pub(super) operations: u8,
    /// How long it takes, as locks see it.
    pub(super) span: Duration,
    /// Orders the arms of its selects.
    pub(super) select_seed: u64,
}

pub(super) enum Drawn {
    TurnOf(u32),
    Job(Runnable),
}

#[derive(Clone, Copy)]
struct Record {
    /// Counts tasks as they are first seen. Ids will not do, since each worker takes them in blocks.
    serial: usize,
    priority: Priority,
}

pub(super) struct ReadyList {
    random: Random,
    records: HashMap<Option<TaskId>, Record>,
    /// Ready since the last draw, in no particular order.
    pub(super) arrivals: Vec<Entry>,
    ready: Vec<(Entry, Priority)>,
    /// Ready, but no thread is free to run them.
    deferred: Vec<(Entry, Priority)>,
    /// Not yet woken.
    pub(super) blocked: Vec<Blocked>,
    /// The worker that has the turn.
    pub(super) holder: u32,
    pub(super) given: Option<Turn>,
    draws: u64,
    /// The value of `draws` at the last call of `has_any_run`.
    asked_at: u64,
}

impl ReadyList {
    pub(super) fn new(seed: u64) -> Self {
        let (records, arrivals, ready, deferred, blocked) = Default::default();
        let random = Random::new(seed);
        Self {
            random,
            records,
            arrivals,
            ready,
            deferred,
            blocked,
            holder: 0,
            given: None,
            draws: 0,
            asked_at: 0,
        }
    }

    /// Takes in the arrivals. Returns whether there may be anything to draw.
    pub(super) fn admit(&mut self, scheduler: &Scheduler) -> bool {
        let Self { random, records, arrivals, ready, deferred, blocked, .. } = self;
        ready.extend(deferred.extract_if(.., |(entry, _)| entry.host(scheduler).is_some()));
        arrivals.extend(blocked.extract_if(.., |blocked| blocked.is_woken()).map(Entry::Thread));
        // The new tasks of one turn come from one worker, so their ids are in the order of their spawns.
        arrivals.sort_by_key(|entry| {
            (records.get(&entry.id()).map_or(usize::MAX, |record| record.serial), entry.id())
        });
        for entry in arrivals.drain(..) {
            if let Entry::Task(task) | Entry::Job(task) = &entry {
                // A dump looks for unstarted tasks in the queues, which this one has left.
                task.enrol();
            }
            let serial = records.len();
            let new = || Record { serial, priority: random.first_priority() };
            let priority = records.entry(entry.id()).or_insert_with(new).priority;
            ready.push((entry, priority));
        }
        !ready.is_empty()
    }

    /// Chooses what runs next, and unless that is a job gives the turn to its worker.
    pub(super) fn draw(&mut self, scheduler: &Scheduler) -> Option<Drawn> {
        while !self.ready.is_empty() {
            let place = self.random.place(self.ready.len(), |place| self.ready[place].1);
            let (entry, priority) = self.ready.swap_remove(place);
            let Some(host) = entry.host(scheduler) else {
                self.deferred.push((entry, priority));
                continue;
            };
            self.draws += 1;
            let next = self.random.after_draw(priority, self.draws);
            self.records.entry(entry.id()).and_modify(|record| record.priority = next);
            let task = match entry {
                Entry::Job(closure) => return Some(Drawn::Job(closure)),
                Entry::Task(task) => Some(task),
                Entry::Thread(_) => None,
            };
            self.holder = host;
            let (operations, span) = (self.random.operations(), self.random.span());
            self.given = Some(Turn { task, operations, span, select_seed: self.random.next() });
            return Some(Drawn::TurnOf(host));
        }
        None
    }

    /// Whether any of `tasks` has had a turn since the last call.
    pub(super) fn has_any_run(&mut self, tasks: &[TaskId]) -> bool {
        let since = mem::replace(&mut self.asked_at, self.draws);
        tasks.iter().filter_map(|&id| self.records.get(&Some(id))).any(|record| record.priority.drawn > since)
    }

    /// After the halt: whether each blocked thread sleeps on its waker.
    pub(super) fn are_blocked_asleep(&self) -> bool {
        self.blocked.iter().filter_map(|blocked| blocked.waker.upgrade()).all(|waker| waker.is_parked())
    }

    pub(super) fn lacks_thread(&self) -> bool {
        !self.deferred.is_empty()
    }

    pub(super) fn has_jobs(&self) -> bool {
        let admitted = self.ready.iter().map(|(entry, _)| entry);
        admitted.chain(&self.arrivals).any(|entry| matches!(entry, Entry::Job(_)))
    }

    pub(super) fn take_jobs(&mut self) -> Vec<Entry> {
        let is_job = |entry: &mut Entry| matches!(entry, Entry::Job(_));
        let admitted = self.ready.extract_if(.., |(entry, _)| is_job(entry)).map(|(job, _)| job);
        admitted.chain(self.arrivals.extract_if(.., is_job)).collect()
    }

    /// Takes all but a turn that has been given.
    pub(super) fn take_all(&mut self) -> Vec<Entry> {
        let admitted = self.ready.drain(..).chain(self.deferred.drain(..)).map(|(entry, _)| entry);
        admitted.chain(self.arrivals.drain(..)).chain(self.blocked.drain(..).map(Entry::Thread)).collect()
    }
}
