//! All that a simulation's threads share.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::idler::Idler;
use super::lock_time::LockTime;
use super::outside::Outside;
use super::ready_list::ReadyList;
use crate::cancel::Reason;
use crate::driver::{ManualClock, Moment};
use crate::scheduler::Scheduler;
use crate::sys::{Lock, Parker};
use crate::task::Phase;
use crate::testing::Network;
use crate::testing::background::Background;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    pub(crate) seed: u64,
    /// Whether a task may lose its turn at an operation that need not wait.
    pub(crate) preempt: bool,
    pub(crate) allow_leaks: bool,
    pub(crate) simulate_network: bool,
    /// How long a wake-up that might come from outside is waited for.
    pub(crate) patience: Duration,
    pub(crate) max_jumps: u64,
}

/// Why nothing more is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The body has returned, and the others have gone as far as they can without time passing.
    Finished,
    /// All wait, with no timer. `doubted` if something outside might have woken them, and has not.
    Standstill {
        doubted: bool,
    },
    /// The clock has used up its jumps.
    OutOfJumps,
    /// The test has found a failure of its own.
    Failed,
    OutOfTime,
}

pub(crate) struct Simulation {
    pub(crate) rules: Rules,
    pub(crate) clock: ManualClock,
    pub(crate) locks: LockTime,
    pub(crate) outside: Outside,
    pub(crate) network: Option<Network>,
    pub(in crate::testing) background: Arc<Background>,
    pub(super) ready: Lock<ReadyList>,
    /// Those who wait for all others to be idle, oldest first.
    idlers: Lock<VecDeque<Weak<Idler>>>,
    pub(super) turns: AtomicU64,
    /// Since the start, or since something outside last ended a standstill.
    pub(super) jumps: AtomicU64,
    /// The turn in which the body returned.
    pub(super) body_ended_in: Lock<Option<u64>>,
    outcome: Lock<Option<Outcome>>,
    /// The turn in which the outcome came has ended.
    halted: AtomicBool,
    /// Called when there is an outcome, and at the halt.
    watcher: Parker,
    /// The ordinary schedule has taken over, for the shutdown. Written under the lock of `ready`.
    over: AtomicBool,
}

impl Simulation {
    /// Call it on the thread that will wait for the outcome.
    pub(crate) fn new(rules: Rules) -> Arc<Self> {
        let (clock, background) = (ManualClock::new(), Arc::<Background>::default());
        Arc::new(Self {
            network: rules
                .simulate_network
                .then(|| Network::new(rules.seed, clock.clone(), background.clone())),
            background,
            rules,
            clock,
            locks: LockTime::default(),
            outside: Outside::new(),
            ready: Lock::new(ReadyList::new(rules.seed)),
            idlers: Lock::default(),
            turns: AtomicU64::new(0),
            jumps: AtomicU64::new(0),
            body_ended_in: Lock::new(None),
            outcome: Lock::new(None),
            halted: AtomicBool::new(false),
            watcher: Parker::default(),
            over: AtomicBool::new(false),
        })
    }

    /// The simulation that the calling code is in.
    pub(crate) fn current() -> Option<Arc<Self>> {
        let schedule: Arc<dyn Any + Send + Sync> =
            Scheduler::with_current(|scheduler| scheduler?.hooks.schedule.clone())?;
        schedule.downcast().ok()
    }

    pub(crate) fn turns(&self) -> u64 {
        self.turns.load(Relaxed)
    }

    /// Runs the body on its host, if there is a network.
    pub(crate) fn run_body<R>(&self, body: impl FnOnce() -> R) -> R {
        match &self.network {
            Some(network) => network.run_body(body),
            None => body(),
        }
    }

    /// Also aborts the tasks that need not end by themselves.
    pub(crate) fn note_body_ended(&self) {
        self.background.stop();
        self.network.iter().for_each(Network::stop_hosts);
        *self.body_ended_in.lock() = Some(self.turns());
    }

    /// Stops the schedule after the turn that is under way. The first outcome stands.
    pub(crate) fn conclude(&self, outcome: Outcome) {
        self.outcome.lock().get_or_insert(outcome);
        self.watcher.unpark();
    }

    pub(super) fn outcome(&self) -> Option<Outcome> {
        *self.outcome.lock()
    }

    /// It may return early.
    pub(crate) fn await_outcome(&self, limit: Duration) -> Option<Outcome> {
        self.watcher.park(Some(limit));
        self.outcome()
    }

    pub(super) fn halt(&self, scheduler: &Scheduler) {
        self.halted.store(true, SeqCst);
        scheduler.workers().for_each(|worker| worker.unpark());
        self.watcher.unpark();
    }

    pub(super) fn has_halted(&self) -> bool {
        self.halted.load(SeqCst)
    }

    /// After an outcome, waits until no task runs, or until `deadline`.
    pub(crate) fn await_halt(&self, deadline: Moment) {
        while !self.has_halted() && Moment::now() < deadline {
            self.watcher.park(deadline.limit_from(Moment::now()));
        }
        // Until a blocked thread is where a dump expects it, the dump cannot prove that it is stuck.
        while self.has_halted() && !self.ready.lock().are_blocked_asleep() && Moment::now() < deadline {
            self.watcher.park(Some(Duration::from_micros(100)));
        }
    }

    pub(crate) fn is_over(&self) -> bool {
        self.over.load(SeqCst)
    }

    /// Aborts every task, and gives them back to the ordinary schedule.
    pub(crate) fn end(&self, scheduler: &Scheduler) {
        let mut ready = self.ready.lock();
        self.over.store(true, SeqCst);
        let entries = ready.take_all();
        drop(ready);
        scheduler.owner.advance(Phase::Cancelling);
        scheduler.owner.registry.for_each(|task| task.abort(Reason::Shutdown));
        entries.into_iter().for_each(|entry| entry.release(scheduler));
        scheduler.workers().for_each(|worker| worker.unpark());
        self.locks.close();
        self.network.iter().for_each(Network::forget_programs);
        self.wake_all_idlers();
    }

    /// Sends off the jobs that wait for a turn, if there are any, and then all later ones at once.
    pub(crate) fn free_waiting_jobs(&self, scheduler: &Scheduler) {
        if self.ready.lock().has_jobs() {
            self.free_pool(scheduler);
        }
    }

    pub(super) fn free_pool(&self, scheduler: &Scheduler) {
        self.outside.pool_runs_free.store(true, SeqCst);
        let jobs = self.ready.lock().take_jobs();
        jobs.into_iter().for_each(|job| job.release(scheduler));
    }

    /// Whether tasks are ready, and every thread that the cap allows is blocked in a wait.
    pub(crate) fn lacks_thread(&self) -> bool {
        self.ready.lock().lacks_thread()
    }

    pub(crate) fn add_idler(&self) -> Arc<Idler> {
        let idler = Arc::default();
        self.idlers.lock().push_back(Arc::downgrade(&idler));
        if self.is_over() {
            self.wake_all_idlers();
        }
        idler
    }

    /// Only one, since the others are no longer idle once it runs.
    pub(super) fn wake_idler(&self) -> bool {
        std::iter::from_fn(|| self.idlers.lock().pop_front())
            .find_map(|idler| idler.upgrade())
            .inspect(|idler| idler.finish())
            .is_some()
    }

    fn wake_all_idlers(&self) {
        while self.wake_idler() {}
    }
}
