//! `.wait()`: runs a future to its end from code that is not async.
#![allow(unsafe_code)]

use std::panic::Location;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::AcqRel;
use std::task::{Context, Poll, Wake, Waker};

use super::deadline::ChildScope;
use super::local::Local;
use super::strand::Departure;
use super::thread_wait;
use crate::hooks::LeftSpans;
use crate::report::Site;
use crate::task::LEVELS;
use crate::task::context::{self, NO_EXPIRY, Running};

/// The level that all waits share from this depth on.
const DEEP: u8 = LEVELS - 1;

/// Gives every future a blocking-style form.
pub trait Wait: IntoFuture + Sized {
    /// Runs the future to its end, as `.await` does in async code.
    ///
    /// In a task of either kind, the task keeps its stack and the thread runs other tasks meanwhile.
    /// Anywhere else the thread blocks. It never fails by itself: a cancel shows in what our own
    /// operations return.
    ///
    /// Those other tasks share the thread's thread-locals and its std locks. Do not hold a std lock
    /// across a wait, and see [`without_switching`](crate::without_switching).
    ///
    /// ```
    /// use hueless::prelude::*;
    ///
    /// fn plain_function() -> u32 {
    ///     hueless::spawn(async { 21 }).wait().unwrap() * 2
    /// }
    ///
    /// let from_async = hueless::spawn(async { plain_function() });
    /// assert_eq!(from_async.wait().unwrap(), 42);
    /// ```
    #[track_caller]
    fn wait(self) -> Self::Output;
}

impl<F: IntoFuture> Wait for F {
    #[inline(always)]
    #[track_caller]
    fn wait(self) -> F::Output {
        wait_pinned(pin!(self.into_future()), Location::caller())
    }
}

#[inline]
pub(crate) fn wait_at<F: Future>(future: F, site: Site) -> F::Output {
    wait_pinned(pin!(future), site)
}

/// Inlined, so that neither the future nor its output is copied on the way.
#[inline(always)]
fn wait_pinned<F: Future>(mut future: Pin<&mut F>, site: Site) -> F::Output {
    context::with(
        #[inline(always)]
        |context| {
            if let Some(task) = context.task()
                && context.may_switch.get()
                && context.expiry.get() == NO_EXPIRY
                && task.depth() < u16::from(DEEP) - 1
            {
                let nested = task.nest();
                let level = nested.depth() as u8;
                let waker = task.waker(level);
                loop {
                    if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                        return output;
                    }
                    if !park(level, site) {
                        break;
                    }
                }
            }
            finish_slowly(future, site)
        },
    )
}

#[inline(never)]
fn finish_slowly<F: Future>(mut future: Pin<&mut F>, site: Site) -> F::Output {
    let mut output = None;
    wait_slowly(&mut |cx| future.as_mut().poll(cx).map(|ready| output = Some(ready)), site);
    output.expect("the wait is over")
}

pub(super) type PollFn<'a> = &'a mut dyn FnMut(&mut Context<'_>) -> Poll<()>;

/// Returns true when it is time to poll again, or false at once if the stack cannot be switched.
///
/// The switch is inlined in the waiter. A call that were left open across it would have the processor
/// mispredict two returns, which doubles the cost of a yield.
#[inline(always)]
fn park(level: u8, site: Site) -> bool {
    match begin_park(level, site) {
        Parking::Refused => return false,
        Parking::Skipped => {}
        Parking::Begun(departure, spans) => {
            // SAFETY: nothing has run since it was made.
            unsafe { departure.switch() };
            spans.enter();
        }
    }
    true
}

enum Parking {
    Refused,
    Skipped,
    Begun(Departure, LeftSpans),
}

#[inline(never)]
fn begin_park(level: u8, site: Site) -> Parking {
    // The count of panics is the thread's, so a neighbour would think that it was unwinding too.
    if std::thread::panicking() {
        return Parking::Refused;
    }
    context::with(|context| {
        let Some(task) = context.task().filter(|_| context.may_switch.get()) else { return Parking::Refused };
        if context.preempted.replace(false) && task.thread().is_none() && !context.is_rationed() {
            // Fairness alone is not worth tying the task to a thread.
            task.note.take_self_wake(level);
            task.note.clear();
            return Parking::Skipped;
        }
        let spans = LeftSpans::leave();
        task.note.suggest_site(site);
        // SAFETY: checked above; every caller has nested.
        let departure =
            Local::with(|local| unsafe { local.expect("only workers switch").suspend(task, level) });
        Parking::Begun(departure, spans)
    })
}

#[inline(never)]
fn wait_slowly(poll: PollFn<'_>, site: Site) {
    context::with(|context| {
        if context.expiry.get() != NO_EXPIRY {
            // A `timeout` cannot drop our stack, so it has to reach us as a cancel.
            let scope = ChildScope::new();
            return context::in_scope(&scope.node, || wait_slowly(poll, site));
        }
        let task = context.task().filter(|_| context.may_switch.get());
        if !task.is_some_and(|task| wait_as_fiber(task, poll, site)) {
            #[cfg(feature = "tokio")]
            let poll: PollFn<'_> = &mut |cx| crate::hooks::tokio::poll_unbudgeted(poll, cx);
            thread_wait::block_on(poll, site);
        }
    });
}

/// Returns false if the stack cannot be switched.
fn wait_as_fiber(task: Running<'_>, poll: PollFn<'_>, site: Site) -> bool {
    let nested = task.nest();
    let level = nested.depth().min(DEEP.into()) as u8;
    let own = task.waker(level);
    let relay = (level == DEEP).then(|| Arc::new(Relay { woken: AtomicBool::new(false), task: own.clone() }));
    let relay_waker = relay.clone().map(Waker::from);
    while poll(&mut Context::from_waker(relay_waker.as_ref().unwrap_or(&own))).is_pending() {
        if relay.as_ref().is_some_and(|relay| relay.woken.swap(false, AcqRel)) {
            own.wake_by_ref();
        }
        if !park(level, site) {
            return false;
        }
    }
    true
}

/// The waker of a deep wait. A deeper one may use up the wake of their shared level, so it keeps a note.
struct Relay {
    woken: AtomicBool,
    task: Waker,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.woken.swap(true, AcqRel);
        self.task.wake_by_ref();
    }
}
