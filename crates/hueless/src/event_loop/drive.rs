//! The owner of a loop, and the ways to drive it.

use std::cell::Cell;
use std::ops::Deref;
use std::os::fd::{AsFd, BorrowedFd};
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::AcqRel;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;
use std::{fmt, io};

use super::mailbox::Mailbox;
use super::registration::LoopRegistration;
use super::state::LoopState;
use super::status::Phase;
use super::tasks::detached;
use super::turn::Sleep;
use super::{Builder, LocalHandle};
use crate::cancel::{Cancelled, Member};
use crate::driver::event_loop::{self, LoopDriver};
use crate::report::Site;
use crate::runtime::ChildScope;
use crate::task::context::without_switching;

/// Runs tasks and callbacks on the thread that made it. It has the methods of [`LocalHandle`] too.
///
/// Until it is dropped the thread is the loop's: a [`.wait()`](crate::Wait::wait) that cannot return at
/// once panics there, as do [`blocking`](crate::blocking) and [`scope`](crate::scope). Dropping it drops
/// every task and callback that is left.
///
/// A callback's panic unwinds out of the method that was driving, and the loop can be driven again. A
/// task's panic goes to its handle. Driving the loop from inside itself panics.
///
/// ```compile_fail,E0277
/// let event_loop = hueless::event_loop::EventLoop::new().unwrap();
/// std::thread::spawn(move || drop(event_loop));
/// ```
pub struct EventLoop {
    handle: LocalHandle,
    /// Whether a foreign loop may be watching the descriptor.
    embedded: Cell<bool>,
    _registration: Arc<LoopRegistration>,
}

impl EventLoop {
    /// A loop with the default settings. It fails as [`Builder::build`] does.
    pub fn new() -> io::Result<Self> {
        Self::builder().build()
    }

    /// Begins the settings of a loop.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(super) fn install(state: Rc<LoopState>, stall_threshold: Option<Duration>) -> Self {
        let (name, timers, poller) =
            (state.shared.name.clone(), state.sleep_timers.clone(), state.poller.clone());
        event_loop::set_current(Some(LoopDriver { name, timers, poller }));
        LoopState::set_current(Some(state.clone()));
        let registration = LoopRegistration::new(state.shared.clone(), stall_threshold);
        Self { handle: LocalHandle { state }, embedded: Cell::new(false), _registration: registration }
    }

    /// A handle for callbacks and tasks to keep.
    pub fn handle(&self) -> LocalHandle {
        self.handle.clone()
    }

    /// Runs the loop until it is not [alive](LocalHandle::is_alive) or is [stopped](LocalHandle::stop).
    ///
    /// # Errors
    /// If the caller is cancelled, as a [`spawn_thread`](crate::spawn_thread) task is at shutdown. The loop's
    /// own tasks are left as they are.
    #[track_caller]
    pub fn run(&self) -> Result<(), Cancelled> {
        let (state, scope) = (&*self.state, ChildScope::new());
        let _woken_by_cancel =
            scope.node.admit(Member::Waker(state.shared.mailbox.clone().into())).map_err(Cancelled)?;
        let site = Location::caller();
        self.take_thread(|| {
            detached(|| {
                state.begin(site, Sleep::IfIdle);
                while state.is_alive() && !state.stopped.get() {
                    scope.node.reason().map_or(Ok(()), |reason| Err(Cancelled(reason)))?;
                    state.turn(Sleep::IfIdle);
                }
                Ok(())
            })
        })
    }

    /// Runs the loop until `future` has ended, whether other work is left or not, and stopped or not.
    ///
    /// The future is polled between turns, in the caller's cancel scope.
    #[track_caller]
    pub fn block_on<F: IntoFuture>(&self, future: F) -> F::Output {
        let (state, site) = (&*self.state, Location::caller());
        let signal = Arc::new(Signal { woken: AtomicBool::new(true), mailbox: state.shared.mailbox.clone() });
        let waker = Waker::from(signal.clone());
        self.take_thread(|| {
            let _alive = self.keep_alive();
            let mut future = pin!(future.into_future());
            loop {
                if signal.woken.swap(false, AcqRel) {
                    let poll = || future.as_mut().poll(&mut Context::from_waker(&waker));
                    if let Poll::Ready(output) = self.call_for_driver(site, poll) {
                        return output;
                    }
                }
                state.stopped.set(false);
                detached(|| state.turn(Sleep::IfIdle));
            }
        })
    }

    /// Runs `callback` now as one of the loop's, followed by the ticks and microtasks that it queues.
    #[track_caller]
    pub fn enter<R>(&self, callback: impl FnOnce() -> R) -> R {
        let site = Location::caller();
        self.drive(|| self.call_for_driver(site, callback), || self.wake_foreign_loop())
    }

    /// Runs one turn without sleeping, and returns whether the loop is alive.
    ///
    /// To embed the loop in another, call this whenever the [descriptor](AsFd) is readable or
    /// [`timeout`](Self::timeout) has passed.
    #[track_caller]
    pub fn step(&self) -> bool {
        let (state, site) = (&*self.state, Location::caller());
        let step = || {
            state.begin(site, Sleep::Never);
            state.turn(Sleep::Never);
        };
        self.drive(
            || detached(step),
            || {
                state.stopped.set(false);
                // Only a foreign loop sleeps after a step. Any other caller goes on working.
                let idle = self.embedded.get() && state.is_alive();
                if state.sleep_limit() == Some(Duration::ZERO) || !state.prepare_to_sleep(idle) {
                    self.wake_foreign_loop();
                }
            },
        );
        state.is_alive()
    }

    /// How long a foreign loop may wait for the descriptor before the next [`step`](Self::step); `None`
    /// for ever. Ask after each step. Work that is added later makes the descriptor readable.
    pub fn timeout(&self) -> Option<Duration> {
        if self.state.shared.mailbox.is_notified() { Some(Duration::ZERO) } else { self.state.sleep_limit() }
    }

    /// Drives the loop, and then hands its pending waits to the runtime, since it may never run again.
    #[track_caller]
    fn take_thread<R>(&self, body: impl FnOnce() -> R) -> R {
        self.drive(body, || {
            self.state.stopped.set(false);
            self.state.alarm.take();
            // A wait that began here, for a timer or a socket, may go on elsewhere.
            self.state.shared.runtime.enter(|| self.state.sleep_timers.evict());
            self.state.poller.prompt_all();
            self.wake_foreign_loop();
        })
    }

    /// Runs `body` as the loop, and then `leave` outside it, even after a panic.
    #[track_caller]
    fn drive<R>(&self, body: impl FnOnce() -> R, leave: impl FnOnce()) -> R {
        let (state, shared) = (&self.state, &self.state.shared);
        assert!(
            !state.running.replace(true),
            "hueless: event loop {:?} is driven from inside itself",
            shared.name
        );
        shared.mailbox.mark_awake();
        shared.resume(Phase::Entered);
        let body =
            || shared.runtime.enter_with_tokio(|| without_switching(|| event_loop::driving(true, body)));
        let outcome = catch_unwind(AssertUnwindSafe(body));
        shared.status.end_call();
        shared.status.set_phase(Phase::Outside);
        state.running.set(false);
        leave();
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Runs `callback` in the caller's task and cancel scope, and then a checkpoint outside them.
    fn call_for_driver<R>(&self, site: Site, callback: impl FnOnce() -> R) -> R {
        self.state.status().set_phase(Phase::Entered);
        self.state.begin_call(site);
        let result = callback();
        detached(|| self.state.finish_call());
        result
    }

    fn wake_foreign_loop(&self) {
        if self.embedded.get() {
            self.state.poller.interrupt();
        }
    }
}

/// The descriptor that a foreign loop watches. It is readable when a [`step`](EventLoop::step) is due.
impl AsFd for EventLoop {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // Only a step arranges for new work to be signalled, so ask for the first.
        if !self.embedded.replace(true) {
            self.wake_foreign_loop();
        }
        self.state.poller.as_fd()
    }
}

impl Deref for EventLoop {
    type Target = LocalHandle;

    fn deref(&self) -> &LocalHandle {
        &self.handle
    }
}

impl Drop for EventLoop {
    fn drop(&mut self) {
        let state = &*self.state;
        state.shared.runtime.enter(|| {
            let posts = detached(|| state.close());
            LoopState::set_current(None);
            event_loop::set_current(None);
            state.alarm.take();
            state.sleep_timers.evict();
            state.poller.close();
            // Last, since a destructor may panic. Callbacks often hold handles, and would keep each other.
            let queues =
                [&state.pending, &state.closing, &state.ticks, &state.microtasks].map(|queue| queue.take());
            let scheduled = state.timer_queue.borrow_mut().clear();
            drop((posts, queues, scheduled, state.job_queue.take()));
        });
    }
}

impl fmt::Debug for EventLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EventLoop").field(&self.state.shared.name).finish()
    }
}

/// The waker of the future in `block_on`.
struct Signal {
    woken: AtomicBool,
    mailbox: Arc<Mailbox>,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        if !self.woken.swap(true, AcqRel) {
            self.mailbox.notify();
        }
    }
}
