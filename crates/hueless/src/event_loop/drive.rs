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

use super::guest::Lodger;
use super::mailbox::Mailbox;
use super::state::Core;
use super::status::Phase;
use super::tasks::detached;
use super::turn::Sleep;
use super::watchdog::Watchdog;
use super::{Builder, LocalHandle};
use crate::cancel::{Cancelled, Member};
use crate::driver::resident::{self, Resident};
use crate::report::Site;
use crate::scheduler::ChildScope;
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
    _lodger: Arc<Lodger>,
    _watchdog: Option<Watchdog>,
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

    pub(super) fn settle(core: Rc<Core>, watchdog: Option<Watchdog>) -> Self {
        let (name, timers, poller) = (core.home.name.clone(), core.sleepers.clone(), core.poller.clone());
        resident::settle(Some(Resident { name, timers, poller }));
        Core::set_current(Some(core.clone()));
        let lodger = Lodger::admit(core.home.clone());
        Self {
            handle: LocalHandle { core },
            embedded: Cell::new(false),
            _lodger: lodger,
            _watchdog: watchdog,
        }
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
        let (core, scope) = (&*self.core, ChildScope::new());
        let _woken_by_cancel =
            scope.node.admit(Member::Waker(core.home.mailbox.clone().into())).map_err(Cancelled)?;
        let site = Location::caller();
        self.take_thread(|| {
            detached(|| {
                core.begin(site, Sleep::IfIdle);
                while core.is_alive() && !core.stopped.get() {
                    scope.node.reason().map_or(Ok(()), |reason| Err(Cancelled(reason)))?;
                    core.turn(Sleep::IfIdle);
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
        let (core, site) = (&*self.core, Location::caller());
        let signal = Arc::new(Signal { woken: AtomicBool::new(true), mailbox: core.home.mailbox.clone() });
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
                core.stopped.set(false);
                detached(|| core.turn(Sleep::IfIdle));
            }
        })
    }

    /// Runs `callback` now as one of the loop's, followed by the ticks and microtasks that it queues.
    #[track_caller]
    pub fn enter<R>(&self, callback: impl FnOnce() -> R) -> R {
        let site = Location::caller();
        self.drive(|| self.call_for_driver(site, callback), || self.prompt_foreign_loop())
    }

    /// Runs one turn without sleeping, and returns whether the loop is alive.
    ///
    /// To embed the loop in another, call this whenever the [descriptor](AsFd) is readable or
    /// [`timeout`](Self::timeout) has passed.
    #[track_caller]
    pub fn step(&self) -> bool {
        let (core, site) = (&*self.core, Location::caller());
        let step = || {
            core.begin(site, Sleep::Never);
            core.turn(Sleep::Never);
        };
        self.drive(
            || detached(step),
            || {
                core.stopped.set(false);
                // Otherwise the caller is not about to sleep on the loop's behalf, but to do something else.
                let resting = self.embedded.get() && core.is_alive();
                if core.sleep_limit() == Some(Duration::ZERO) || !core.prepare_to_sleep(resting) {
                    self.prompt_foreign_loop();
                }
            },
        );
        core.is_alive()
    }

    /// How long a foreign loop may wait for the descriptor before the next [`step`](Self::step); `None`
    /// for ever. Ask after each step. Work that is added later makes the descriptor readable.
    pub fn timeout(&self) -> Option<Duration> {
        if self.core.home.mailbox.has_news() { Some(Duration::ZERO) } else { self.core.sleep_limit() }
    }

    /// Drives the loop for a caller who may never do so again.
    #[track_caller]
    fn take_thread<R>(&self, body: impl FnOnce() -> R) -> R {
        self.drive(body, || {
            self.core.stopped.set(false);
            self.core.alarm.take();
            // A wait that began here, for a timer or a socket, may go on elsewhere.
            self.core.home.runtime.enter(|| self.core.sleepers.evict());
            self.core.poller.prompt_all();
            self.prompt_foreign_loop();
        })
    }

    /// Runs `body` as the loop, and then `leave` outside it, even after a panic.
    #[track_caller]
    fn drive<R>(&self, body: impl FnOnce() -> R, leave: impl FnOnce()) -> R {
        let (core, home) = (&self.core, &self.core.home);
        assert!(
            !core.running.replace(true),
            "hueless: event loop {:?} is driven from inside itself",
            home.name
        );
        home.mailbox.get_up();
        home.status.resume(Phase::Entered);
        let body = || home.runtime.host(|| without_switching(|| resident::driving(true, body)));
        let outcome = catch_unwind(AssertUnwindSafe(body));
        home.status.end_call();
        home.status.set_phase(Phase::Outside);
        core.running.set(false);
        leave();
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Runs the driver's own code in the driver's context, which the checkpoint must not share.
    fn call_for_driver<R>(&self, site: Site, callback: impl FnOnce() -> R) -> R {
        self.core.status().set_phase(Phase::Entered);
        self.core.begin_call(site);
        let result = callback();
        detached(|| self.core.finish_call());
        result
    }

    fn prompt_foreign_loop(&self) {
        if self.embedded.get() {
            self.core.poller.interrupt();
        }
    }
}

/// The descriptor that a foreign loop watches. It is readable when a [`step`](EventLoop::step) is due.
impl AsFd for EventLoop {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // Only a step arranges for new work to be signalled, so ask for the first.
        if !self.embedded.replace(true) {
            self.prompt_foreign_loop();
        }
        self.core.poller.as_fd()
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
        let core = &*self.core;
        core.home.runtime.enter(|| {
            let posts = detached(|| core.close());
            Core::set_current(None);
            resident::settle(None);
            core.alarm.take();
            core.sleepers.evict();
            core.poller.close();
            // Last, since a destructor may panic. Callbacks often hold handles, and would keep each other.
            let queues =
                [&core.pending, &core.closing, &core.ticks, &core.microtasks].map(|queue| queue.take());
            let scheduled = core.agenda.borrow_mut().clear();
            drop((posts, queues, scheduled, core.job_queue.take()));
        });
    }
}

impl fmt::Debug for EventLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EventLoop").field(&self.core.home.name).finish()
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
            self.mailbox.nudge();
        }
    }
}
