//! What `hueless-std` needs of the runtime. It is no public interface, and changes with any release.
#![allow(missing_docs)]

use std::future::poll_fn;
use std::io;
use std::os::fd::BorrowedFd;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use crate::cancel::Cancelled;
pub use crate::driver::NestedEvent;
use crate::driver::TimerState;
use crate::fiber;
use crate::park::{self, Op};
use crate::report::{Site, WaitKind};
use crate::runtime::{current, wait_at, wait_mode_of_environment, yield_now};
use crate::scheduler::worker::core;
use crate::scheduler::{ParkWatch, Scheduler, WaitMode};
pub use crate::sys::unhooked::Unhooked;
use crate::task::{NO_SITE, context};
use crate::time::Countdown;

/// Says why no wait would park a fiber, if none would.
pub fn check_fibers() -> Result<(), &'static str> {
    fiber::check()?;
    let mode = Scheduler::with_current(|scheduler| scheduler.map(|scheduler| scheduler.config.wait_mode));
    match mode.or_else(wait_mode_of_environment) {
        Some(WaitMode::Block) => Err("the wait mode is `block`"),
        _ => Ok(()),
    }
}

/// Whether the global allocator is in a [`PerWorker`](crate::alloc::PerWorker), so that no fiber parks inside it.
pub fn is_allocator_wrapped() -> bool {
    fiber::alloc::is_wrapped()
}

/// Runs `body` with the thread-locals of the kernel's thread.
#[inline]
pub fn as_carrier<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    fiber::as_carrier(body)
}

/// The time on a test's clock, for a caller whose waits follow that clock.
#[inline]
pub fn manual_now() -> Option<Instant> {
    if !is_in_task() {
        return None;
    }
    let now = Scheduler::with_current(|scheduler| Some(scheduler?.config.clock.as_ref()?.moment()))?;
    Call::begin().map(|_call| now.into())
}

#[inline(always)]
fn is_in_task() -> bool {
    context::with(|context| context.may_switch.get() && context.task().is_some()) && !Unhooked::is_in_force()
}

/// What a call waits for, and what else ends the wait.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    pub kind: WaitKind,
    /// The address that a dump shows, or zero.
    pub resource: usize,
    /// On the runtime's clock.
    pub deadline: Option<Instant>,
    /// In real time, for what gives no wake-up and has to be asked again.
    pub retry_after: Option<Duration>,
    pub is_cancellable: bool,
}

impl Wait {
    pub fn new(kind: WaitKind, deadline: Option<Instant>) -> Self {
        Self { kind, resource: 0, deadline, retry_after: None, is_cancellable: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ready,
    TimedOut,
    Cancelled(Cancelled),
}

/// A call of the C library that may park its task. The calls that it makes itself are not hooked.
#[derive(Debug)]
pub struct Call {
    /// Where the task was spawned. Reports give that, since the C library is not told who calls it.
    site: Site,
    _unhooked: Unhooked,
}

impl Call {
    /// `None` unless the caller is a task's own code, at a point where it may switch.
    #[inline(always)]
    pub fn begin() -> Option<Self> {
        if is_in_task() { Self::begin_in_task() } else { None }
    }

    #[inline(never)]
    fn begin_in_task() -> Option<Self> {
        // The scheduler takes the core while it works, and announces the calls that it makes for a `File`.
        let is_free = core::with(|core| core.is_some_and(|core| !core.worker.activity.is_in_blocking()));
        let site = context::with(|context| Some(context.task()?.site)).filter(|_| is_free)?;
        Some(Self { site, _unhooked: Unhooked::begin() })
    }

    /// The time on the runtime's clock after `span`; `None` if that is never.
    pub fn after(&self, span: Duration) -> Option<Instant> {
        Instant::from(park::now()).checked_add(span)
    }

    /// Whether this turn has lasted so long that the worker has other things to do.
    pub fn is_worker_wanted(&self) -> bool {
        core::with(|core| core.is_some_and(|core| core.worker.attention() != 0))
            && fiber::is_fiber()
            && !context::with(context::Context::has_limited_budget)
    }

    pub fn yield_now(&self) {
        wait_at(yield_now(), self.site);
    }

    /// Has the runtime's poller watch another epoll instance from now on. There is one for the process.
    pub fn watch(&self, epoll: BorrowedFd<'static>, tell: fn(NestedEvent)) -> io::Result<()> {
        current::poller().nest(epoll, tell)
    }

    /// Parks the task until `poll` is ready. That leaves the waker with whatever it waits for.
    pub fn wait(&self, wait: Wait, poll: &mut dyn FnMut(&Waker) -> Poll<()>) -> Outcome {
        let mut countdown = wait.deadline.map(|deadline| Countdown::new(deadline.into()));
        let mut retry = None;
        let mut attempt = |cx: &mut Context<'_>| {
            let waker = cx.waker();
            if poll(waker).is_ready() {
                Poll::Ready(Outcome::Ready)
            } else if countdown.as_mut().is_some_and(|countdown| countdown.poll_exactly(waker).is_ready()) {
                Poll::Ready(Outcome::TimedOut)
            } else if let Some(pause) = wait.retry_after {
                match retry.get_or_insert_with(|| park::arm_in_real_time(pause, waker)) {
                    Some(timer) if matches!(timer.poll(waker), TimerState::Pending) => return Poll::Pending,
                    Some(_) => {}
                    // The runtime has stopped, and this fiber has a thread to itself.
                    None => std::thread::sleep(pause),
                }
                Poll::Ready(Outcome::Ready)
            } else {
                Poll::Pending
            }
        };
        let mut op = wait.is_cancellable.then(|| Op::at(self.site));
        let mut watch = None;
        let noted = |cx: &mut Context<'_>| {
            watch = None;
            let polled = match &mut op {
                Some(op) => {
                    op.poll(cx, wait.kind, 0, &mut attempt).map(|it| it.unwrap_or_else(Outcome::Cancelled))
                }
                None => attempt(cx),
            };
            if polled.is_pending() {
                watch = self.note(&wait);
            }
            polled
        };
        wait_at(poll_fn(noted), self.site)
    }

    /// Says what the task waits for. Returns a watch if a cancel should have ended the wait and cannot.
    fn note(&self, wait: &Wait) -> Option<ParkWatch> {
        context::with(|context| {
            context.note().write(wait.kind, wait.resource, None);
            let is_watched = !wait.is_cancellable && ParkWatch::is_needed(context);
            context.note().suggest_site(NO_SITE);
            is_watched.then(|| current::with(|runtime| ParkWatch::begin(runtime, self.site)))?
        })
    }
}
