//! What happens while nothing is ready.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::outside::{POOL_PATIENCE, tasks_waiting_for_peers};
use super::state::{Outcome, Simulation};
use crate::driver::Moment;
use crate::inspect::deadlock::others_at_rest;
use crate::scheduler::Scheduler;

/// Threads that are not workers tell nobody when they stop, so an idle worker polls. It starts at this
/// pace, and slows to the next.
const SHORTEST_NAP: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// The time from finding nothing to draw until the next draw.
pub(super) struct Idle<'a> {
    simulation: &'a Simulation,
    scheduler: &'a Scheduler,
    /// Takes in what has become ready, and returns whether there may be anything to draw.
    collect: &'a dyn Fn() -> bool,
    sleep: &'a dyn Fn(Duration),
    nap: Duration,
    /// When the other threads were first seen busy, with the body over.
    busy_since: Option<Moment>,
    standstill: Option<Standstill>,
}

/// Nothing that we know of can make a task ready.
#[derive(Clone, Copy)]
struct Standstill {
    since: Moment,
    /// What the runtime's other threads said when it began.
    epoch: u64,
    /// Looks in a row that have found nothing outside. What a thread does last is seen after the first.
    looks_alone: u32,
}

impl<'a> Idle<'a> {
    pub(super) fn new(
        simulation: &'a Simulation,
        scheduler: &'a Scheduler,
        collect: &'a dyn Fn() -> bool,
        sleep: &'a dyn Fn(Duration),
    ) -> Self {
        Self {
            simulation,
            scheduler,
            collect,
            sleep,
            nap: Duration::ZERO,
            busy_since: None,
            standstill: None,
        }
    }

    /// Something has become ready.
    pub(super) fn end(&mut self) {
        (self.nap, self.busy_since) = (Duration::ZERO, None);
        if self.standstill.take().is_some() {
            // Only something outside can have ended it, so the ticks so far were no sign of a fault.
            self.simulation.jumps.store(0, Relaxed);
            self.simulation.outside.note_woken();
        }
    }

    /// Takes one step towards something being ready, or towards an outcome.
    pub(super) fn step(&mut self) {
        let simulation = self.simulation;
        if simulation.turns() == 0 {
            return self.nap();
        }
        if simulation.locks.skip_to_round() {
            return;
        }
        // Those at rest have made their last wake-up, and the second look shows that none was woken since.
        let rest = others_at_rest(self.scheduler);
        if !self.is_still(rest) {
            return;
        }
        let body_has_ended = simulation.body_ended_in.lock().is_some();
        match rest {
            Some(_) if simulation.wake_idler() => {}
            // The clock has stopped, but a task that waits for a close which is on its way is no leak.
            Some(_) if body_has_ended && simulation.network.iter().any(|it| it.wires().deliver_early()) => {}
            Some(_) if body_has_ended => simulation.conclude(Outcome::Finished),
            Some(epoch) => self.pass_time(epoch),
            None if body_has_ended => self.let_others_finish(),
            None if simulation.outside.wants_real_time() => self.nap_on_the_clock(),
            None => self.nap(),
        }
    }

    /// Whether nothing is ready, and the other threads are as they were when they said `rest`.
    fn is_still(&self, rest: Option<u64>) -> bool {
        !(self.collect)() && others_at_rest(self.scheduler) == rest
    }

    fn let_others_finish(&mut self) {
        let (now, rules) = (Moment::now(), self.simulation.rules);
        // A job that has been joined counts as a task until its thread has noted the end.
        let patience = rules.patience.max(POOL_PATIENCE);
        if rules.allow_leaks || now - *self.busy_since.get_or_insert(now) >= patience {
            self.simulation.conclude(Outcome::Finished);
        }
        self.nap();
    }

    fn pass_time(&mut self, epoch: u64) {
        let simulation = self.simulation;
        let deadline = simulation.clock.timers().earliest();
        if simulation.outside.wants_real_time() || (deadline != Moment::NEVER && self.expects_io()) {
            self.nap_on_the_clock();
        } else if deadline == Moment::NEVER {
            self.stand_still(epoch, |doubted| Outcome::Standstill { doubted });
        } else if simulation.jumps.load(Relaxed) >= simulation.rules.max_jumps {
            self.stand_still(epoch, |_| Outcome::OutOfJumps);
        } else if simulation.clock.move_to(deadline) {
            // A jump to a timer that has been cancelled is not counted, as it depends on the time of day.
            simulation.jumps.fetch_add(1, Relaxed);
            self.nap = Duration::ZERO;
        }
    }

    fn expects_io(&self) -> bool {
        let waiting = tasks_waiting_for_peers(self.scheduler);
        if self.simulation.ready.lock().has_any_run(&waiting) {
            self.simulation.outside.note_io();
        }
        self.simulation.outside.expects_io(self.scheduler)
    }

    fn stand_still(&mut self, epoch: u64, outcome: fn(bool) -> Outcome) {
        if self.standstill.is_some_and(|standstill| standstill.epoch != epoch) {
            return self.end();
        }
        let (simulation, now) = (self.simulation, Moment::now());
        let standstill = self.standstill.get_or_insert(Standstill { since: now, epoch, looks_alone: 0 });
        let is_alone = simulation.outside.is_absent(self.scheduler);
        standstill.looks_alone = if is_alone { standstill.looks_alone + 1 } else { 0 };
        if standstill.looks_alone > 1 {
            simulation.conclude(outcome(false));
        } else if now - standstill.since >= simulation.rules.patience && !is_alone {
            standstill.since = now;
            // A task that a peer has just woken no longer shows its wait, so look at the others again.
            if tasks_waiting_for_peers(self.scheduler).is_empty() && self.is_still(Some(epoch)) {
                simulation.conclude(outcome(true));
            }
        }
        self.nap();
    }

    fn nap(&mut self) {
        self.nap = (self.nap * 2).clamp(SHORTEST_NAP, LONGEST_NAP);
        (self.sleep)(self.nap);
    }

    /// Naps, and lets the clock follow as far as the next timer.
    fn nap_on_the_clock(&mut self) {
        self.simulation.outside.note_real_time();
        let start = Moment::now();
        self.nap();
        let clock = &self.simulation.clock;
        // An answer that came during the nap wins over a timeout, however long we were kept from a core.
        if !(self.collect)() {
            clock.move_to(clock.timers().earliest().min(clock.moment() + (Moment::now() - start)));
        }
    }
}
