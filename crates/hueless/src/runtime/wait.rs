//! `.wait()`: runs a future to its end from code that is not async.

use std::panic::Location;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use super::current;
use super::deadline::ChildScope;
use crate::report::Site;
use crate::scheduler::wait::fiber::{self, DEEP};
use crate::scheduler::wait::{PollFn, thread};
use crate::scheduler::{FrozenWatch, ParkWatch, tokio};
use crate::task::context::{self, NO_EXPIRY};

/// Gives every future a blocking-style form.
pub trait Wait: IntoFuture + Sized {
    /// Runs the future to its end, as `.await` does in async code.
    ///
    /// In a task of either kind, the task keeps its stack and the thread runs other tasks meanwhile.
    /// Anywhere else the thread blocks. It never fails by itself: a cancel shows in what our own
    /// operations return.
    ///
    /// The task may go on in another kernel thread. Its thread-locals, its thread id and the std locks that
    /// it holds go with it, and no other task sees them meanwhile.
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
                    if tokio::is_budget_spent() || !fiber::park(level, site) {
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

#[inline(never)]
fn wait_slowly(poll: PollFn<'_>, site: Site) {
    context::with(|context| {
        if context.expiry.get() != NO_EXPIRY {
            // A `timeout` cannot drop our stack, so it has to reach us as a cancel.
            let scope = ChildScope::new();
            return context::in_scope(&scope.node, || wait_slowly(poll, site));
        }
        let poll: PollFn<'_> = &mut |cx| tokio::poll_unbudgeted(poll, cx);
        let task = context.task().filter(|_| context.may_switch.get());
        if !task.is_some_and(|task| fiber::wait(task, poll, site)) {
            let (mut watch, mut frozen_watch) = (None, None);
            let watched = &mut |cx: &mut Context<'_>| {
                (watch, frozen_watch) = (None, None);
                context.waiters_made.set(0);
                let polled = poll(cx);
                if polled.is_pending() && ParkWatch::is_needed_by_thread(context) {
                    watch = current::with(|runtime| ParkWatch::begin(runtime, site));
                }
                if let (Poll::Pending, Some(task)) = (polled, context.task()) {
                    frozen_watch = FrozenWatch::for_thread(task, site, cx.waker());
                }
                polled
            };
            thread::block_on(watched, site);
        }
    });
}
