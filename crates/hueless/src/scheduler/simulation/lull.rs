//! What happens while nothing is ready.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::{Simulation, Verdict};
use crate::driver::Moment;
use crate::scheduler::local::Local;
use crate::sys::Lock;
use crate::task;

/// Threads that are not workers tell nobody when they stop, so a lull polls. It starts at this pace,
/// and slows to the next.
const SHORTEST_NAP: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// The time from finding nothing to draw until the next draw.
#[derive(Default)]
pub(super) struct Lull {
    nap: Duration,
    /// When the other threads were first seen busy, with the body over.
    busy_since: Option<Moment>,
    standstill: Option<Standstill>,
}

/// Nothing that we know of can end the lull.
#[derive(Clone, Copy)]
struct Standstill {
    since: Moment,
    /// What the runtime's other threads said when it began.
    epoch: u64,
    /// Looks in a row that have found nothing outside. What a thread does last is seen after the first.
    looks_alone: u32,
}

impl Lull {
    pub(super) fn end(self, simulation: &Simulation) {
        if self.standstill.is_some() {
            // Only something outside can have ended it, so the ticks so far were no sign of a fault.
            simulation.jumps.store(0, Relaxed);
        }
    }
}

impl Local<'_> {
    /// Takes one step towards something being ready, or towards a verdict.
    pub(super) fn bridge(&self, simulation: &Simulation, lull: &mut Lull) {
        if simulation.turns() == 0 {
            return self.nap(lull);
        }
        if simulation.locks.skip_to_round() {
            return;
        }
        // Those at rest have made their last wake-up, and the second look shows that none was woken since.
        let rest = self.shared.others_at_rest();
        if self.collect(simulation) || self.shared.others_at_rest() != rest {
            return;
        }
        let body_has_ended = simulation.body_ended_in.lock().is_some();
        match rest {
            Some(_) if simulation.wake_idler() => {}
            Some(_) if body_has_ended => simulation.conclude(Verdict::Finished),
            Some(epoch) => self.pass_time(simulation, lull, epoch),
            None if body_has_ended => self.let_others_finish(simulation, lull),
            None if simulation.outside.wants_real_time() => self.nap_on_the_clock(simulation, lull),
            None => self.nap(lull),
        }
    }

    fn let_others_finish(&self, simulation: &Simulation, lull: &mut Lull) {
        let now = Moment::now();
        if simulation.rules.allow_leaks
            || now - *lull.busy_since.get_or_insert(now) >= simulation.rules.patience
        {
            simulation.conclude(Verdict::Finished);
        }
        self.nap(lull);
    }

    fn pass_time(&self, simulation: &Simulation, lull: &mut Lull, epoch: u64) {
        let deadline = simulation.clock.timers().earliest();
        if simulation.outside.wants_real_time() || (deadline != Moment::NEVER && self.expects_io(simulation))
        {
            self.nap_on_the_clock(simulation, lull);
        } else if deadline == Moment::NEVER {
            self.stand_still(simulation, lull, epoch, |doubted| Verdict::Standstill { doubted });
        } else if simulation.jumps.load(Relaxed) >= simulation.rules.max_jumps {
            self.stand_still(simulation, lull, epoch, |_| Verdict::OutOfJumps);
        } else if simulation.clock.move_to(deadline) {
            // A jump to a timer that has been cancelled is not counted, as it depends on the time of day.
            simulation.jumps.fetch_add(1, Relaxed);
            lull.nap = Duration::ZERO;
        }
    }

    fn stand_still(
        &self,
        simulation: &Simulation,
        lull: &mut Lull,
        epoch: u64,
        verdict: fn(bool) -> Verdict,
    ) {
        if lull.standstill.is_some_and(|standstill| standstill.epoch != epoch) {
            return std::mem::take(lull).end(simulation);
        }
        let now = Moment::now();
        let standstill = lull.standstill.get_or_insert(Standstill { since: now, epoch, looks_alone: 0 });
        let is_alone = simulation.outside.is_absent(self.shared);
        standstill.looks_alone = if is_alone { standstill.looks_alone + 1 } else { 0 };
        if standstill.looks_alone > 1 {
            simulation.conclude(verdict(false));
        } else if now - standstill.since >= simulation.rules.patience && !is_alone {
            if self.shared.tasks_in_conversation().is_empty() {
                simulation.conclude(verdict(true));
            }
            standstill.since = now;
        }
        self.nap(lull);
    }

    fn nap(&self, lull: &mut Lull) {
        lull.nap = (lull.nap * 2).clamp(SHORTEST_NAP, LONGEST_NAP);
        self.doze(Some(lull.nap));
    }

    /// Naps, and lets the clock follow as far as the next timer.
    fn nap_on_the_clock(&self, simulation: &Simulation, lull: &mut Lull) {
        let start = Moment::now();
        self.nap(lull);
        let clock = &simulation.clock;
        // An answer that came during the nap wins over a timeout, however long we were kept from a core.
        if !self.collect(simulation) {
            clock.move_to(clock.timers().earliest().min(clock.moment() + (Moment::now() - start)));
        }
    }
}

/// One wait for all others to be idle.
#[derive(Default)]
pub(crate) struct Idler(Lock<Idling>);

#[derive(Default)]
struct Idling {
    is_over: bool,
    waker: Option<Waker>,
}

impl Idler {
    pub(crate) fn poll(&self, waker: &Waker) -> Poll<()> {
        let mut waker = Some(waker.clone());
        let mut idling = self.0.lock();
        if idling.is_over {
            return Poll::Ready(());
        }
        std::mem::swap(&mut idling.waker, &mut waker);
        Poll::Pending
    }

    fn finish(&self) {
        let before = std::mem::replace(&mut *self.0.lock(), Idling { is_over: true, waker: None });
        before.waker.into_iter().for_each(task::wake);
    }
}

impl Simulation {
    pub(crate) fn add_idler(&self) -> Arc<Idler> {
        let idler = Arc::default();
        self.idlers.lock().push_back(Arc::downgrade(&idler));
        if self.is_over() {
            self.wake_all_idlers();
        }
        idler
    }

    /// Only one, since the others are no longer idle once it runs.
    fn wake_idler(&self) -> bool {
        std::iter::from_fn(|| self.idlers.lock().pop_front())
            .find_map(|idler| idler.upgrade())
            .inspect(|idler| idler.finish())
            .is_some()
    }

    pub(super) fn wake_all_idlers(&self) {
        while self.wake_idler() {}
    }
}
