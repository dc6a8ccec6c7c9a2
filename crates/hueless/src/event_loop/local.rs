//! Giving a loop work from its own thread.

use std::fmt;
use std::panic::Location;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::state::{Callback, LoopState, Queue};
use super::tasks::Unreferenced;
use super::timer_queue::{Action, Id};
use super::{JobQueue, KeepAlive, RemoteHandle};
use crate::task::JoinHandle;

/// Gives work to the [`EventLoop`](super::EventLoop) of this thread.
///
/// Once the loop has been dropped, a callback is dropped at once and a task joins as cancelled.
#[derive(Clone)]
pub struct LocalHandle {
    pub(super) state: Rc<LoopState>,
}

impl LocalHandle {
    /// The loop of this thread, if it has one.
    pub fn current() -> Option<Self> {
        LoopState::current().map(|state| Self { state })
    }

    /// A handle that can be sent to other threads.
    pub fn remote(&self) -> RemoteHandle {
        RemoteHandle { shared: self.state.shared.clone() }
    }

    /// Runs a future as a task that is only ever polled and dropped on this thread.
    ///
    /// It keeps the loop alive until it ends. Its handle can be sent if its output can.
    ///
    /// ```compile_fail,E0277
    /// let event_loop = hueless::event_loop::EventLoop::new().unwrap();
    /// let task = event_loop.spawn(async { std::rc::Rc::new(1) });
    /// std::thread::spawn(move || drop(task));
    /// ```
    #[track_caller]
    pub fn spawn<F: IntoFuture + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        self.state.spawn(future.into_future(), Location::caller())
    }

    /// As [`spawn`](Self::spawn), for a task that runs only while something else keeps the loop alive.
    #[track_caller]
    pub fn spawn_unreferenced<F: IntoFuture + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        self.state.spawn(Unreferenced::new(future.into_future(), self.state.clone()), Location::caller())
    }

    /// Runs `callback` in the first timers phase that begins `delay` or more after [`now`](Self::now).
    ///
    /// Timers run in order of deadline, and equal ones in the order in which they were set.
    #[track_caller]
    pub fn set_timeout(&self, delay: Duration, callback: impl FnOnce() + 'static) -> Scheduled {
        self.schedule(Action::Once(Box::new(callback)), Some(delay))
    }

    /// Runs `callback` after `period`, and again a period after each call began, until it is cancelled.
    ///
    /// A late call puts off all the later ones. [`time::interval`](crate::time::interval) does not drift.
    #[track_caller]
    pub fn set_interval(&self, period: Duration, callback: impl FnMut() + 'static) -> Scheduled {
        self.schedule(Action::Repeat(Box::new(callback)), Some(period))
    }

    /// Runs `callback` in the next check phase to begin, which follows the poll for I/O.
    #[track_caller]
    pub fn set_immediate(&self, callback: impl FnOnce() + 'static) -> Scheduled {
        self.schedule(Action::Once(Box::new(callback)), None)
    }

    #[track_caller]
    fn schedule(&self, action: Action, delay: Option<Duration>) -> Scheduled {
        let (state, site) = (&self.state, Location::caller());
        let id = match delay {
            _ if state.closed.get() => state.timer_queue.borrow_mut().next_id(),
            Some(delay) => state.timer_queue.borrow_mut().add_timer(action, site, state.now(), delay),
            None => state.timer_queue.borrow_mut().add_immediate(action, site),
        };
        state.notify_if_outside();
        Scheduled { state: state.clone(), id }
    }

    /// Runs `callback` as soon as the present one has returned, ahead of microtasks.
    #[track_caller]
    pub fn next_tick(&self, callback: impl FnOnce() + 'static) {
        self.enqueue(&self.state.ticks, Box::new(callback));
    }

    /// Runs `callback` after the present one and its ticks, and before the loop goes on.
    #[track_caller]
    pub fn queue_microtask(&self, callback: impl FnOnce() + 'static) {
        self.enqueue(&self.state.microtasks, Box::new(callback));
    }

    /// Runs `callback` in the next pending phase to begin. It suits a result that was known at once.
    #[track_caller]
    pub fn queue_pending(&self, callback: impl FnOnce() + 'static) {
        self.enqueue(&self.state.pending, Box::new(callback));
    }

    /// Runs `callback` in the next close phase to begin, after that turn's I/O and immediates.
    #[track_caller]
    pub fn queue_close(&self, callback: impl FnOnce() + 'static) {
        self.enqueue(&self.state.closing, Box::new(callback));
    }

    #[track_caller]
    fn enqueue(&self, queue: &Queue<Callback>, run: Box<dyn FnOnce()>) {
        self.state.enqueue(queue, Callback { run, site: Location::caller() });
    }

    /// Has `jobs` drained along with the microtasks, in place of any queue that was set before.
    #[track_caller]
    pub fn set_job_queue(&self, jobs: Rc<dyn JobQueue>) {
        if !self.state.closed.get() {
            self.state.job_queue.replace(Some((jobs, Location::caller())));
            self.state.notify_if_outside();
        }
    }

    /// Runs the ticks, microtasks and jobs now, for a callback or a task that calls a script more than once.
    ///
    /// They run outside the caller's task and cancel scope, but their panic unwinds into the caller. It
    /// does nothing if it is called from one of them, or from outside the loop.
    pub fn checkpoint(&self) {
        self.state.checkpoint_early();
    }

    /// Keeps the loop alive until the guard is dropped.
    pub fn keep_alive(&self) -> KeepAlive {
        KeepAlive::new(&self.state.shared.mailbox)
    }

    /// Whether anything referenced is left: a task, a timer, a queued callback or a [`KeepAlive`].
    pub fn is_alive(&self) -> bool {
        self.state.is_alive()
    }

    /// Makes the present or the next `run` or `step` return, as soon as the present callback has.
    ///
    /// Nothing else runs first, not even a tick. All that is queued stays, for when it is driven again.
    pub fn stop(&self) {
        self.state.stopped.set(true);
    }

    /// The loop's time, on the runtime's clock. Timers count from it.
    ///
    /// It is read when a callback first needs it, and then stands still until that callback and its
    /// microtasks have ended. So the order of the timers that they set does not depend on their speed.
    pub fn now(&self) -> Instant {
        self.state.now().into()
    }

    /// Has [`now`](Self::now) read the clock again, for a callback that has taken long.
    pub fn update_time(&self) {
        self.state.time.set(None);
    }
}

impl fmt::Debug for LocalHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LocalHandle").field(&self.state.shared.name).finish()
    }
}

/// A timeout, an interval or an immediate. Dropping this does not cancel it.
#[derive(Clone)]
pub struct Scheduled {
    state: Rc<LoopState>,
    id: Id,
}

impl Scheduled {
    /// Drops the callback, so that it does not run again, even if it is due in the present phase.
    pub fn cancel(&self) {
        let action = self.state.timer_queue.borrow_mut().remove(self.id);
        drop(action);
    }

    /// Whether the callback is still to be called. An interval is pending until it is cancelled.
    pub fn is_pending(&self) -> bool {
        self.state.timer_queue.borrow_mut().is_referenced(self.id).is_some()
    }

    /// Sets whether it keeps the loop alive, as it does at first. These are Node's `ref` and `unref`.
    pub fn set_referenced(&self, referenced: bool) {
        self.state.timer_queue.borrow_mut().set_referenced(self.id, referenced);
        self.state.notify_if_outside();
    }

    /// Whether it is pending and keeps the loop alive.
    pub fn is_referenced(&self) -> bool {
        self.state.timer_queue.borrow_mut().is_referenced(self.id) == Some(true)
    }

    /// Starts a timer's delay again from the loop's time. Returns false, and does nothing, unless it is pending.
    pub fn refresh(&self) -> bool {
        self.state.notify_if_outside();
        self.state.timer_queue.borrow_mut().restart(self.id, self.state.now())
    }
}

impl fmt::Debug for Scheduled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (pending, referenced) = (self.is_pending(), self.is_referenced());
        f.debug_struct("Scheduled").field("pending", &pending).field("referenced", &referenced).finish()
    }
}
