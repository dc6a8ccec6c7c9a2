//! How workers pass the turn between them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::lineup::{Blocked, Drawn, Entrant, Turn};
use super::lull::Lull;
use super::{Simulation, Verdict};
use crate::scheduler::config::WaitMode;
use crate::scheduler::crew::Member;
use crate::scheduler::current;
use crate::scheduler::diagnosis::sleepers;
use crate::scheduler::local::Local;
use crate::scheduler::worker::{Presence, attention};
use crate::sys::Parker;
use crate::task::{Progress, context};

/// A task that is still busy this many turns after the body has returned counts as leaked.
const TURNS_AFTER_THE_BODY: u64 = 100_000;

/// Whether a spent budget makes a wait that blocks its thread give up the turn. Only where all waits
/// block: elsewhere such a wait may be holding a std lock, which the next task would block on.
pub(in crate::scheduler) fn switches_threads() -> bool {
    context::with(context::Context::is_rationed)
        && current::try_with(|shared| shared.is_some_and(|shared| shared.config.wait_mode == WaitMode::Block))
}

impl Local<'_> {
    /// Between two tasks: returns with the next one carried, or when the simulation is over.
    pub(in crate::scheduler) fn simulate(&self) {
        let Some(simulation) = &self.shared.config.simulation else { return };
        let lineup = simulation.lineup.lock();
        // A new spare has never had the turn, and may find its first one waiting.
        let has_had_turn = lineup.holder == self.worker.index && lineup.given.is_none();
        drop(lineup);
        if has_had_turn {
            self.pass_turn(simulation);
        }
        let Some(task) = self.await_turn(simulation, None).and_then(|turn| turn.task) else { return };
        if self.worker.standing_has_changed() {
            self.assignment.set(self.shared.roster.check_in(self.shared, self.worker));
        }
        if task.runner().progress.get() != Progress::Started {
            task.runner().progress.set(Progress::Placed);
        }
        self.carried.set(Some(task));
        self.worker.remind(attention::SIMULATED);
    }

    /// A wait that blocks the thread, and takes its turns with the tasks. Returns false if there is no
    /// simulation, or that has ended first.
    pub(in crate::scheduler) fn block_in_turn(
        &self,
        is_ready: &mut dyn FnMut() -> bool,
        waker: &Arc<Parker>,
    ) -> bool {
        let Some(simulation) = &self.shared.config.simulation else { return false };
        let roster = &self.shared.roster;
        let task = context::with(|context| context.task().map(|task| task.id));
        while !simulation.is_over() {
            if is_ready() {
                return true;
            }
            self.worker.set_presence(Presence::Waiting);
            roster.waiting.fetch_add(1, Relaxed);
            roster.set_aside(self.shared, self.worker);
            simulation.lineup.lock().blocked.push(Blocked {
                worker: self.worker.index,
                task,
                waker: Arc::downgrade(waker),
            });
            self.pass_turn(simulation);
            self.await_turn(simulation, Some(waker));
            waker.take_call();
            roster.waiting.fetch_sub(1, Relaxed);
            self.wake_up();
        }
        context::with(|context| context.ration(None));
        false
    }

    /// Returns once a turn has been given, or there will be no more.
    fn pass_turn(&self, simulation: &Simulation) {
        let mut lull = Lull::default();
        loop {
            let body_ended_in = *simulation.body_ended_in.lock();
            if body_ended_in.is_some_and(|turn| simulation.turns() - turn > TURNS_AFTER_THE_BODY) {
                simulation.conclude(Verdict::Finished);
            }
            if simulation.verdict().is_some() {
                return simulation.halt(self.shared);
            }
            self.collect(simulation);
            let drawn = simulation.lineup.lock().draw(self.shared);
            let Some(drawn) = drawn else {
                self.bridge(simulation, &mut lull);
                continue;
            };
            std::mem::take(&mut lull).end(simulation);
            simulation.turns.fetch_add(1, Relaxed);
            match drawn {
                Drawn::TurnOf(worker) if worker == self.worker.index => return,
                Drawn::TurnOf(worker) => return self.shared.worker(worker).rouse(),
                Drawn::Job(closure) => self.run_job(simulation, closure),
            }
        }
    }

    /// Gives `None` once the simulation is over. `waker` is that of the wait which blocks the thread.
    fn await_turn(&self, simulation: &Simulation, waker: Option<&Parker>) -> Option<Turn> {
        let turn = loop {
            let mut lineup = simulation.lineup.lock();
            let turn = if lineup.holder == self.worker.index { lineup.given.take() } else { None };
            if turn.is_some() || simulation.is_over() {
                break turn;
            }
            drop(lineup);
            match waker.filter(|_| simulation.has_halted()) {
                // That is where a dump expects the thread, and asks for its backtrace.
                Some(waker) => {
                    waker.park(None);
                    sleepers::answer();
                }
                None => self.doze(None),
            }
        };
        let operations = |turn: &Turn| if simulation.rules.preempt { turn.operations } else { u8::MAX };
        context::with(|context| {
            context.ration(turn.as_ref().map(operations));
            turn.as_ref().inspect(|turn| context.random.set(turn.luck));
        });
        if turn.is_some() {
            simulation.locks.count_turn();
        }
        turn
    }

    /// Moves all that has become ready to the lineup. Returns whether there may be anything to draw.
    pub(super) fn collect(&self, simulation: &Simulation) -> bool {
        let shared = self.shared;
        simulation.locks.run_due_round();
        // Before every draw, so that what one task writes to a socket wakes another at a set point.
        if shared.poller.has_sources()
            && let Some(mut poller) = shared.poller.try_turn()
        {
            poller.poll(Some(Duration::ZERO));
            if self.dispatch_io(poller) {
                simulation.outside.note_io();
            }
            self.wake_foreigners();
        }
        let mut lineup = simulation.lineup.lock();
        if simulation.is_over() {
            return false;
        }
        let arrivals = &mut lineup.arrivals;
        let mut inbox = Vec::new();
        for worker in shared.all_workers() {
            arrivals.extend(std::iter::from_fn(|| worker.queue.pop(false)).map(Entrant::Task));
            worker.collect(&mut inbox);
            arrivals.extend(inbox.drain(..).map(Entrant::Task));
        }
        arrivals.extend(self.fibers.borrow_mut().drain(..).map(Entrant::Task));
        if shared.main.injector.len() > 0 {
            arrivals.extend(shared.main.injector.drain(false).map(Entrant::Task));
        }
        lineup.admit(shared)
    }

    /// Sleeps, perhaps for less than `limit`. Between tasks it also answers a dump.
    pub(super) fn doze(&self, limit: Option<Duration>) {
        if self.worker.presence() == Presence::Waiting {
            self.worker.parker.park(limit);
            return;
        }
        self.worker.set_presence(Presence::Asleep);
        let reasons = self.worker.take_attention();
        self.worker.remind(reasons & !attention::BACKTRACES);
        if reasons & attention::BACKTRACES == 0 {
            self.worker.parker.park(limit);
        }
        self.wake_up();
        if reasons & attention::BACKTRACES != 0 {
            self.trace_fibers();
        }
    }
}
