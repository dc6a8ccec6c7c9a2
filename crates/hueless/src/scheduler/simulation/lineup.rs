//! All that is ready to run, in an order that only the seed decides, and whose turn it is.

use std::collections::HashMap;
use std::mem;
use std::sync::Weak;

use super::dice::{Dice, Standing};
use crate::report::TaskId;
use crate::scheduler::shared::Shared;
use crate::scheduler::worker::Presence;
use crate::sys::Parker;
use crate::task::Runnable;

/// Something that can be given a turn.
pub(super) enum Entrant {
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

impl Entrant {
    fn id(&self) -> Option<TaskId> {
        match self {
            Self::Task(task) | Self::Job(task) => Some(task.id),
            Self::Thread(blocked) => blocked.task,
        }
    }

    /// The worker that would run it, unless that is blocked.
    fn host(&self, shared: &Shared) -> Option<u32> {
        match self {
            Self::Task(task) => (task.thread().map(|home| shared.worker(home)))
                .or_else(|| shared.main.holder(0))
                .filter(|worker| worker.presence() != Presence::Waiting)
                .map(|worker| worker.index),
            // Any worker can send it off.
            Self::Job(_) => Some(0),
            Self::Thread(blocked) => Some(blocked.worker),
        }
    }

    /// Gives it to the ordinary schedule.
    pub(super) fn release(self, shared: &Shared) {
        match self {
            Self::Task(task) => match task.thread() {
                Some(home) => shared.worker(home).post(task),
                None => shared.inject(task),
            },
            Self::Job(closure) => shared.send_to_pool(closure),
            Self::Thread(blocked) => blocked.waker.upgrade().iter().for_each(|waker| waker.unpark()),
        }
    }
}

/// A turn that its worker has yet to begin.
pub(super) struct Turn {
    /// `None` if the worker is to go on with its wait.
    pub(super) task: Option<Runnable>,
    pub(super) operations: u8,
    /// Orders the arms of its selects.
    pub(super) luck: u64,
}

pub(super) enum Drawn {
    TurnOf(u32),
    Job(Runnable),
}

#[derive(Clone, Copy)]
struct Record {
    /// Counts tasks as they are first seen. Ids will not do, since each thread takes them in blocks.
    serial: usize,
    standing: Standing,
}

pub(super) struct Lineup {
    dice: Dice,
    records: HashMap<Option<TaskId>, Record>,
    /// Ready since the last draw, in no particular order.
    pub(super) arrivals: Vec<Entrant>,
    ready: Vec<(Entrant, Standing)>,
    /// Ready, but their thread is blocked.
    stranded: Vec<(Entrant, Standing)>,
    /// Not yet woken.
    pub(super) blocked: Vec<Blocked>,
    /// The worker that has the turn.
    pub(super) holder: u32,
    pub(super) given: Option<Turn>,
    draws: u64,
    /// The value of `draws` at the last call of `has_any_run`.
    asked_at: u64,
}

impl Lineup {
    pub(super) fn new(seed: u64) -> Self {
        let (records, arrivals, ready, stranded, blocked) = Default::default();
        let dice = Dice::new(seed);
        Self {
            dice,
            records,
            arrivals,
            ready,
            stranded,
            blocked,
            holder: 0,
            given: None,
            draws: 0,
            asked_at: 0,
        }
    }

    /// Takes in the arrivals. Returns whether there may be anything to draw.
    pub(super) fn admit(&mut self, shared: &Shared) -> bool {
        let Self { dice, records, arrivals, ready, stranded, blocked, .. } = self;
        ready.extend(stranded.extract_if(.., |(entrant, _)| entrant.host(shared).is_some()));
        arrivals.extend(blocked.extract_if(.., |blocked| blocked.is_woken()).map(Entrant::Thread));
        // The new tasks of one turn come from one thread, so their ids are in the order of their spawns.
        arrivals.sort_by_key(|entrant| {
            (records.get(&entrant.id()).map_or(usize::MAX, |record| record.serial), entrant.id())
        });
        for entrant in arrivals.drain(..) {
            if let Entrant::Task(task) | Entrant::Job(task) = &entrant {
                // A dump looks for unstarted tasks in the queues, which this one has left.
                task.enrol();
            }
            let serial = records.len();
            let new = || Record { serial, standing: Standing { rank: dice.roll(), drawn: 0 } };
            let standing = records.entry(entrant.id()).or_insert_with(new).standing;
            ready.push((entrant, standing));
        }
        !ready.is_empty()
    }

    /// Chooses what runs next, and unless that is a job gives the turn to its worker.
    pub(super) fn draw(&mut self, shared: &Shared) -> Option<Drawn> {
        while !self.ready.is_empty() {
            let place = self.dice.place(self.ready.len(), |place| self.ready[place].1);
            let (entrant, standing) = self.ready.swap_remove(place);
            let Some(host) = entrant.host(shared) else {
                self.stranded.push((entrant, standing));
                continue;
            };
            self.draws += 1;
            self.records.entry(entrant.id()).and_modify(|record| record.standing.drawn = self.draws);
            let task = match entrant {
                Entrant::Job(closure) => return Some(Drawn::Job(closure)),
                Entrant::Task(task) => Some(task),
                Entrant::Thread(_) => None,
            };
            self.holder = host;
            self.given = Some(Turn { task, operations: self.dice.operations(), luck: self.dice.roll() });
            return Some(Drawn::TurnOf(host));
        }
        None
    }

    /// Whether any of `tasks` has had a turn since the last call.
    pub(super) fn has_any_run(&mut self, tasks: &[TaskId]) -> bool {
        let since = mem::replace(&mut self.asked_at, self.draws);
        tasks.iter().filter_map(|&id| self.records.get(&Some(id))).any(|record| record.standing.drawn > since)
    }

    /// After the halt: whether each blocked thread sleeps on its waker.
    pub(super) fn are_blocked_asleep(&self) -> bool {
        self.blocked.iter().filter_map(|blocked| blocked.waker.upgrade()).all(|waker| waker.is_parked())
    }

    pub(super) fn stranded(&self) -> usize {
        self.stranded.len()
    }

    pub(super) fn has_jobs(&self) -> bool {
        let admitted = self.ready.iter().map(|(entrant, _)| entrant);
        admitted.chain(&self.arrivals).any(|entrant| matches!(entrant, Entrant::Job(_)))
    }

    pub(super) fn take_jobs(&mut self) -> Vec<Entrant> {
        let is_job = |entrant: &mut Entrant| matches!(entrant, Entrant::Job(_));
        let admitted = self.ready.extract_if(.., |(entrant, _)| is_job(entrant)).map(|(job, _)| job);
        admitted.chain(self.arrivals.extract_if(.., is_job)).collect()
    }

    /// Takes all but a turn that has been given.
    pub(super) fn disband(&mut self) -> Vec<Entrant> {
        let admitted = self.ready.drain(..).chain(self.stranded.drain(..)).map(|(entrant, _)| entrant);
        admitted.chain(self.arrivals.drain(..)).chain(self.blocked.drain(..).map(Entrant::Thread)).collect()
    }
}
