//! One turn of the loop.
//!
//! ```text
//!  +-> timers    timeouts and intervals that are due
//!  |   alive? ----------------------------------------------------------> no: `run` returns
//!  |   pending   deferred callbacks, then tasks that are ready
//!  |   poll      sleep; then tasks woken by I/O, and what other threads have sent
//!  |   check     immediates
//!  +-- close     close callbacks
//! ```
//!
//! A phase runs only what was queued when it began, so none can keep the loop from the next.

use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::task::Waker;
use std::time::Duration;

use super::state::{Callback, LoopState, Queue, Ready};
use super::status::Phase;
use super::timer_queue::{Action, List};
use crate::driver::{Batch, Moment};
use crate::report::Site;
use crate::sys::ReleaseSpare;
use crate::task;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sleep {
    IfIdle,
    /// A foreign loop does the sleeping.
    Never,
}

impl LoopState {
    /// What comes before the first turn: microtasks that were queued from outside, and timers.
    pub(super) fn begin(&self, site: Site, sleep: Sleep) {
        self.call(site, || ());
        if sleep == Sleep::Never || self.is_alive() {
            self.run_timers();
        }
    }

    pub(super) fn turn(&self, sleep: Sleep) {
        // A waker is not a callback, so no checkpoint has followed any that queued a microtask.
        if self.checkpoint_owed.get() || self.has_microtasks() {
            self.call(Location::caller(), || ());
        }
        self.run_pending();
        self.poll(sleep);
        self.run_immediates();
        self.run_closing();
        self.run_timers();
    }

    pub(super) fn is_alive(&self) -> bool {
        let status = self.status();
        let referenced = status.referenced_tasks()
            + status.timers.get()
            + status.immediates.get()
            + status.callbacks.get();
        !self.closed.get() && (referenced > 0 || self.shared.mailbox.keeps_alive())
    }

    /// How long the loop may sleep if nothing wakes it; `None` for ever.
    pub(super) fn sleep_limit(&self) -> Option<Duration> {
        let (status, timer_queue) = (self.status(), self.timer_queue.borrow());
        let queued = status.callbacks.get() + status.immediates.get() + timer_queue.waiting(List::DueTimers);
        if queued > 0 || !self.ready.is_empty() || self.checkpoint_owed.get() {
            return Some(Duration::ZERO);
        }
        let deadline = match &self.shared.runtime.config.clock {
            None => timer_queue.earliest().min(self.sleep_timers.earliest()),
            Some(clock) if timer_queue.earliest() <= clock.moment() => return Some(Duration::ZERO),
            Some(_) => self.sleep_timers.earliest(),
        };
        (deadline != Moment::NEVER).then(|| deadline - Moment::now())
    }

    /// Arranges to be woken, by other threads and by a manual clock. Returns false if that has happened.
    pub(super) fn prepare_to_sleep(&self, idle: bool) -> bool {
        if let Some(clock) = &self.shared.runtime.config.clock {
            let deadline = self.timer_queue.borrow().earliest();
            self.alarm.take();
            if deadline != Moment::NEVER {
                let waker = self.shared.mailbox.clone().into();
                let Some(alarm) = clock.timers().arm(deadline, &waker) else { return false };
                self.alarm.set(Some(alarm));
            }
        }
        self.shared.mailbox.try_sleep(idle)
    }

    fn run_timers(&self) {
        self.status().set_phase(Phase::Timers);
        if self.sleep_timers.earliest() != Moment::NEVER {
            let now = Moment::now();
            while self.sleep_timers.fire(now) {}
        }
        if self.timer_queue.borrow().earliest() != Moment::NEVER {
            self.timer_queue.borrow_mut().expire(self.shared.runtime.now());
        }
        self.run_list(List::DueTimers);
    }

    fn run_pending(&self) {
        self.status().set_phase(Phase::Pending);
        self.run_queue(&self.pending);
        self.run_ready();
    }

    fn poll(&self, sleep: Sleep) {
        let may_sleep = sleep == Sleep::IfIdle && !self.stopped.get() && self.is_alive();
        let limit = if may_sleep { self.sleep_limit() } else { Some(Duration::ZERO) };
        let sleeps = limit != Some(Duration::ZERO) && self.prepare_to_sleep(true);

        let (mut woken, mut messages) = self.spare.take();
        self.status().set_phase(if sleeps { Phase::Asleep } else { Phase::Poll });
        // A foreign loop watches the poller, which stays readable until it has been asked.
        if sleeps || self.poller.has_sources() || sleep == Sleep::Never {
            self.take_events(if sleeps { limit } else { Some(Duration::ZERO) }, &mut woken);
        }
        if sleeps {
            self.shared.resume(Phase::Poll);
        }
        self.receive(&mut messages);
        woken.drain(..).for_each(task::wake);
        woken.release_spare();
        messages.release_spare();
        self.spare.set((woken, messages));
        self.run_ready();
    }

    fn take_events(&self, mut limit: Option<Duration>, woken: &mut Vec<Waker>) {
        let test_schedule = self.shared.runtime.schedule();
        if test_schedule.is_some() {
            // Wake before taking the event, or the virtual clock could see an idle loop and jump ahead.
            self.poller.peek(limit.replace(Duration::ZERO));
            self.shared.mailbox.mark_awake();
        }
        let mut turn = self.poller.try_lock().expect("only the loop takes turns at its poller");
        turn.poll(Batch::Large, limit);
        turn.collect(woken);
        if let Some(test_schedule) = test_schedule.filter(|_| !woken.is_empty()) {
            test_schedule.on_io();
        }
    }

    fn run_immediates(&self) {
        self.status().set_phase(Phase::Check);
        self.run_list(List::Immediates);
    }

    fn run_closing(&self) {
        self.status().set_phase(Phase::Close);
        self.run_queue(&self.closing);
    }

    /// Does `step` so many times, or until the loop is stopped.
    #[inline]
    fn repeat(&self, count: usize, mut step: impl FnMut()) {
        (0..count).take_while(|_| !self.stopped.get()).for_each(|_| step());
    }

    fn run_queue(&self, queue: &Queue<Callback>) {
        self.repeat(queue.len(), || {
            if let Some(Callback { run, site }) = self.dequeue(queue) {
                self.call(site, run);
            }
        });
    }

    fn run_ready(&self) {
        self.repeat(self.ready.len(), || match self.ready.pop() {
            Some(Ready::Task(task)) => self.call(task.site, || self.run_task(task)),
            Some(Ready::Posted(Callback { run, site })) => {
                self.status().callbacks.add(-1);
                self.call(site, run);
            }
            None => {}
        });
    }

    fn run_list(&self, list: List) {
        let waiting = self.timer_queue.borrow().waiting(list);
        self.repeat(waiting, || {
            let next = self.timer_queue.borrow_mut().next(list);
            match next {
                Some((_, Action::Once(run), site)) => self.call(site, run),
                Some((id, Action::Repeat(mut run), site)) => self.call(site, || {
                    let start = self.now();
                    let outcome = catch_unwind(AssertUnwindSafe(&mut run));
                    let cancelled = self.timer_queue.borrow_mut().repeat(id, Action::Repeat(run), start);
                    drop(cancelled);
                    outcome.unwrap_or_else(|panic| resume_unwind(panic));
                }),
                None => {}
            }
        });
    }
}
