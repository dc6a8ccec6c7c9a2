//! How workers pass the turn between them.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::idle::Idle;
use super::outside::POOL_PATIENCE;
use super::ready_list::{Blocked, Drawn, Entry, Turn};
use super::state::{Outcome, Simulation};
use crate::driver::Moment;
use crate::inspect::deadlock::others_at_rest;
use crate::scheduler::Scheduler;
use crate::scheduler::hooks::{Outsider, Schedule};
use crate::scheduler::threads::blocking::send_to_pool;
use crate::scheduler::wait::blocked;
use crate::scheduler::worker::handle::{Presence, Worker};
use crate::scheduler::worker::{core, upkeep};
use crate::sys::Parker;
use crate::task::{Runnable, context};

/// A task that is still busy this many turns after the body has returned counts as leaked.
const TURNS_AFTER_THE_BODY: u64 = 100_000;

impl Schedule for Simulation {
    fn next_task(&self) -> Option<Runnable> {
        Runner::current(self).next_task()
    }

    fn block(&self, is_ready: &mut dyn FnMut() -> bool, parker: &Arc<Parker>) -> bool {
        Runner::current(self).block(is_ready, parker)
    }

    fn hold_job(&self, job: Runnable) -> Option<Runnable> {
        let has_turn = core::with(|core| core.is_some_and(|core| core.owns(&job)));
        let mut ready = self.ready.lock();
        if !has_turn || self.is_over() || self.outside.pool_runs_free.load(SeqCst) {
            return Some(job);
        }
        ready.arrivals.push(Entry::Job(job));
        None
    }

    fn on_io(&self) {
        self.outside.note_io();
    }

    fn on_outsider(&self, outsider: Outsider) {
        self.outside.note_outsider(outsider);
    }

    fn hold_clock(&self) -> Arc<()> {
        self.outside.hold_clock()
    }

    fn on_inherit(&self, task: &Runnable) {
        self.background.on_spawn(task);
    }

    fn lock_time(&self) -> Option<Moment> {
        (!self.is_over()).then(|| self.clock.moment() + self.locks.elapsed())
    }

    fn watch_lock(&self, round: Box<dyn FnMut() -> bool + Send>) {
        self.locks.watch(round);
    }
}

/// A worker that follows a simulation, for the length of one call from the scheduler.
struct Runner<'a> {
    simulation: &'a Simulation,
    scheduler: Arc<Scheduler>,
    worker: Arc<Worker>,
}

impl<'a> Runner<'a> {
    fn current(simulation: &'a Simulation) -> Self {
        let (scheduler, worker) = core::current_worker().expect("only workers ask for a turn");
        Self { simulation, scheduler, worker }
    }

    /// Between two tasks. Gives `None` once the simulation is over.
    fn next_task(&self) -> Option<Runnable> {
        let ready = self.simulation.ready.lock();
        // A new worker has never had the turn, and may find its first one waiting.
        let has_had_turn = ready.holder == self.worker.index && ready.given.is_none();
        drop(ready);
        if has_had_turn {
            self.pass_turn();
        }
        self.await_turn(None)?.task
    }

    /// A wait that blocks the thread, and takes its turns with the tasks. Returns false if the simulation
    /// has ended first.
    fn block(&self, is_ready: &mut dyn FnMut() -> bool, waker: &Arc<Parker>) -> bool {
        let task = context::with(|context| context.task().map(|task| task.id));
        while !self.simulation.is_over() {
            if is_ready() {
                return true;
            }
            self.scheduler.table.while_waiting(&self.worker, || {
                let blocked = Blocked { worker: self.worker.index, task, waker: Arc::downgrade(waker) };
                self.simulation.ready.lock().blocked.push(blocked);
                self.pass_turn();
                self.await_turn(Some(waker));
                waker.take_call();
            });
        }
        context::with(|context| context.limit_budget(None));
        false
    }

    /// Returns once a turn has been given, or there will be no more.
    fn pass_turn(&self) {
        let simulation = self.simulation;
        let (collect, sleep) = (|| self.collect(), |limit| self.sleep(Some(limit)));
        let mut idle = Idle::new(simulation, &self.scheduler, &collect, &sleep);
        loop {
            let body_ended_in = *simulation.body_ended_in.lock();
            if body_ended_in.is_some_and(|turn| simulation.turns() - turn > TURNS_AFTER_THE_BODY) {
                simulation.conclude(Outcome::Finished);
            }
            if simulation.outcome().is_some() {
                return simulation.halt(&self.scheduler);
            }
            self.collect();
            let drawn = simulation.ready.lock().draw(&self.scheduler);
            let Some(drawn) = drawn else {
                idle.step();
                continue;
            };
            idle.end();
            simulation.turns.fetch_add(1, Relaxed);
            match drawn {
                Drawn::TurnOf(worker) if worker == self.worker.index => return,
                Drawn::TurnOf(worker) => return self.scheduler.queues.worker(worker).unpark(),
                Drawn::Job(job) => self.run_job(job),
            }
        }
    }

    /// Gives `None` once the simulation is over. `waker` is that of the wait which blocks the thread.
    fn await_turn(&self, waker: Option<&Parker>) -> Option<Turn> {
        let simulation = self.simulation;
        let turn = loop {
            let mut ready = simulation.ready.lock();
            let turn = if ready.holder == self.worker.index { ready.given.take() } else { None };
            if turn.is_some() || simulation.is_over() {
                break turn;
            }
            drop(ready);
            match waker.filter(|_| simulation.has_halted()) {
                // That is where a dump expects the thread, and asks for its backtrace.
                Some(waker) => {
                    waker.park(None);
                    blocked::answer();
                }
                None => self.sleep(None),
            }
        };
        let operations = |turn: &Turn| if simulation.rules.preempt { turn.operations } else { u8::MAX };
        context::with(|context| {
            context.limit_budget(turn.as_ref().map(operations));
            turn.as_ref().inspect(|turn| context.random.set(turn.select_seed));
        });
        turn.inspect(|turn| simulation.locks.pass(turn.span))
    }

    /// Moves all that has become ready to the list. Returns whether there may be anything to draw.
    fn collect(&self) -> bool {
        let Self { simulation, scheduler, .. } = self;
        simulation.locks.run_due_round();
        // Before every draw, so that what one task writes to a socket wakes another at a set point.
        if scheduler.poller.has_sources() && upkeep::poll_io_now() {
            simulation.outside.note_io();
        }
        let mut ready = simulation.ready.lock();
        if simulation.is_over() {
            return false;
        }
        for worker in scheduler.workers() {
            ready.arrivals.extend(std::iter::from_fn(|| worker.queue.pop(false)).map(Entry::Task));
        }
        if scheduler.queues.injector.len() > 0 {
            ready.arrivals.extend(scheduler.queues.injector.drain(false).map(Entry::Task));
        }
        ready.admit(scheduler)
    }

    /// Gives a job its turn, which lasts until it ends or is in one of our waits.
    fn run_job(&self, job: Runnable) {
        const LOOK: Duration = Duration::from_micros(50);
        let runs_alone = others_at_rest(&self.scheduler).is_some();
        send_to_pool(&self.scheduler, job);
        let give_up = Moment::now() + POOL_PATIENCE;
        while runs_alone && others_at_rest(&self.scheduler).is_none() {
            if Moment::now() >= give_up {
                return self.simulation.free_pool(&self.scheduler);
            }
            self.sleep(Some(LOOK));
        }
        self.simulation.outside.note_end_of_jobs_turn(&self.scheduler);
    }

    /// It may return early.
    fn sleep(&self, limit: Option<Duration>) {
        let is_between_tasks = self.worker.presence() != Presence::Waiting;
        if is_between_tasks {
            self.worker.set_presence(Presence::Asleep);
        }
        self.worker.parker.park(limit);
        if is_between_tasks {
            self.worker.set_presence(Presence::Awake);
            self.scheduler.monitor.wake_if_dozing();
        }
    }
}
