//! A worker's loop.

use std::time::Duration;

use super::local::Local;
use super::pacing::Class;
use super::queue::Lane;
use super::roster::Side;
use super::shared::Shared;
use super::telemetry::Cause;
use super::worker::attention;
use crate::driver::{Moment, Turn};
use crate::stack::overflow::SignalStack;
use crate::sys::{self, probe::Probe};
use crate::task::{self, Ran, Runnable, context};

/// A worker thread's whole life.
pub(super) fn work(shared: &Shared, index: u32) {
    let local = Local::new(shared, shared.worker(index));
    *local.worker.probe.lock() = Some(Probe::current());
    let _signal_stack = SignalStack::install();
    shared.brief(local.worker);
    local.wake_up();
    local.worker.remind(attention::STANDING);
    if shared.config.simulation.is_some() {
        local.worker.remind(attention::SIMULATED);
    }
    // Suspended stacks point at `local`, so a fault of ours must not unwind past it.
    sys::abort_on_unwind(|| local.install(|| local.host_strands()));
    if local.assignment.get().dismissed {
        local.worker.timers.evict();
    }
}

/// Why [`Local::serve_one`] cannot be called again.
pub(super) enum Stop {
    /// A task kept this stack for a while, and meanwhile the loop has moved to another.
    Replaced,
    Retired,
}

impl Local<'_> {
    /// Gives one task its turn, waiting for one if need be.
    #[inline(always)]
    pub(super) fn serve_one(&self) -> Result<(), Stop> {
        let task = self.next().ok_or(Stop::Retired)?;
        self.pacing.count_turn();
        if task.thread().is_some() {
            self.resume(self.note_turn(task));
        } else if let Some(task) = self.admit(task) {
            let task = self.note_turn(task);
            self.worker.activity.begin(&task);
            let was_fiber = self.run(task, true);
            self.worker.activity.end();
            if was_fiber {
                return Err(Stop::Replaced);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn next(&self) -> Option<Runnable> {
        loop {
            if self.worker.attention() != 0 {
                self.attend();
            }
            if self.pacing.upkeep_is_due() {
                self.upkeep();
            }
            if let Some(task) = self.carried.take() {
                return Some(task);
            }
            if let Some(task) = self.pick() {
                return Some(task);
            }
            if !self.wait_for_work() {
                return None;
            }
        }
    }

    #[inline(always)]
    fn pick(&self) -> Option<Runnable> {
        let fiber = || self.fibers.borrow_mut().pop_front();
        let first = self.pacing.first();
        if first == Class::Fibers
            && let Some(fiber) = fiber()
        {
            return Some(fiber);
        }
        let task = self.worker.queue.pop(first == Class::Fresh);
        if task.is_some() { task } else { fiber() }
    }

    /// Polls a task on the current stack, `in_loop` or as part of another's turn. Returns whether it kept
    /// that stack for a while.
    #[inline(always)]
    pub(super) fn run(&self, task: Runnable, in_loop: bool) -> bool {
        let mut was_fiber = false;
        let ran = task.run(|task| was_fiber = self.take_back_stack(task));
        match ran {
            Ran::Parked => {}
            Ran::Finished => self.worker.counts.finished.add(1),
            Ran::Yielded(task) => {
                if self.worker.queue.load().woken() == 0 {
                    self.pacing.stand_back(Class::Woken);
                }
                let task = self.note_ready(task, Cause::Yield);
                if in_loop && !was_fiber && self.picks_from_queue() {
                    self.carried.set(self.exchange(task));
                } else {
                    self.push(task, Lane::Woken);
                }
            }
        }
        was_fiber
    }

    /// Whether the loop's next step is to take a task from the queue.
    #[inline(always)]
    fn picks_from_queue(&self) -> bool {
        self.worker.attention() == 0 && !self.pacing.upkeep_is_due() && self.fibers.borrow().is_empty()
    }

    #[inline(never)]
    fn attend(&self) {
        let reasons = self.worker.take_attention();
        if reasons & !(attention::INBOX | attention::PLACED) != 0 {
            self.record_pause(Moment::now, reasons & attention::TIME != 0);
        }
        if reasons & attention::INBOX != 0 {
            let mut batch = self.batch.take();
            self.worker.collect(&mut batch);
            self.fibers.borrow_mut().extend(batch.drain(..));
            self.batch.set(batch);
        }
        if reasons & attention::CROWDED != 0 {
            self.shared.roster.relieve(self.shared, self.worker);
        }
        if reasons & attention::STANDING != 0 {
            let now = self.shared.roster.check_in(self.shared, self.worker);
            let before = self.assignment.replace(now);
            if before.crew() == Some(Side::Main) && now.crew() != Some(Side::Main) {
                // We may have been the one in the poller when the others went to sleep.
                self.shared.main.notify();
            }
        }
        if reasons & attention::TIME != 0 {
            self.upkeep();
        }
        if reasons & attention::BACKTRACES != 0 {
            self.trace_fibers();
        }
        if reasons & attention::SIMULATED != 0 {
            self.simulate();
        }
    }

    /// Everything that must not wait for the queues to empty.
    #[inline(never)]
    fn upkeep(&self) {
        let now = Moment::now();
        self.note_upkeep(now);
        self.pacing.measure(now, &self.worker.hints.turn_cost);
        self.pacing.rotate(now);
        self.worker.queue.rotate(self.pacing.oldest_fresh.take(now));
        self.review_placement(now);
        self.gather(now);
    }

    /// Takes in work from the timers, the poller and the injector. Returns whether there may be any.
    pub(super) fn gather(&self, now: Moment) -> bool {
        let mut any = self.dispatch(|| self.worker.timers.fire(now));
        if let Some(side) = self.assignment.get().crew() {
            let poller = &self.shared.poller;
            if side == Side::Main
                && poller.has_sources()
                && self.pacing.io.take(now)
                && let Some(mut turn) = poller.try_turn()
            {
                turn.poll(Some(Duration::ZERO));
                any |= self.dispatch_io(turn);
                self.wake_foreigners();
            }
            any |= self.take_injected(side);
        }
        self.tidy(now);
        any
    }

    pub(super) fn dispatch<R>(&self, wake: impl FnOnce() -> R) -> R {
        context::holding(&self.dispatching, true, wake)
    }

    fn dispatch_polled(&self, wake: impl FnOnce()) {
        context::holding(&self.notes.polling, true, || self.dispatch(wake));
    }

    /// Wakes the tasks that the events concern. Other wakers may block, so they are kept for later.
    pub(super) fn dispatch_io(&self, turn: Turn<'_>) -> bool {
        let mut wakers = self.wakers.take();
        turn.collect(&mut wakers);
        let any = !wakers.is_empty();
        self.dispatch_polled(|| {
            wakers.extract_if(.., |waker| task::target(waker).is_some()).for_each(task::wake)
        });
        self.wakers.set(wakers);
        any
    }

    pub(super) fn wake_foreigners(&self) {
        let mut wakers = self.wakers.take();
        self.dispatch_polled(|| wakers.drain(..).for_each(task::wake));
        self.wakers.set(wakers);
    }

    pub(super) fn take_injected(&self, side: Side) -> bool {
        /// With more than this of its own, a worker takes just enough to keep the injector moving.
        const BATCH: usize = 128;
        let crew = self.shared.crew(side);
        if crew.injector.len() == 0 {
            return false;
        }
        let mut batch = self.batch.take();
        if side == Side::Main {
            crew.injector.take(
                crew.size(),
                BATCH.saturating_sub(self.worker.queue.load().woken()).max(1),
                &mut batch,
            );
        } else if let Some(carried) = self.carried.take() {
            batch.push(carried);
        } else {
            // Any of these may stall the thread, so none waits behind another.
            crew.injector.take(1, 1, &mut batch);
        }
        let any = !batch.is_empty();
        match side {
            Side::Main => self.push_all(&mut batch, Lane::Woken),
            Side::Apart => self.carried.set(batch.pop()),
        }
        self.batch.set(batch);
        any
    }
}
