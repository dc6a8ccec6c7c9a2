//! A future that runs as a task, and is otherwise part of its caller.

use std::any::Any;
use std::cell::Cell;
use std::fmt;
use std::mem::ManuallyDrop;
use std::panic::{Location, resume_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use pin_project_lite::pin_project;

use crate::cancel::{Cancelled, Link, NO_DEADLINE, Reason};
use crate::interop::tracing;
use crate::report::{Site, Tags};
use crate::runtime::current;
use crate::scheduler::Start;
use crate::task::context::{self, Running};
use crate::task::{JoinHandle, TaskRef};

/// Runs `future` in a task of its own, so that a `.wait()` in it holds up no other branch of the caller.
///
/// It starts at its first poll, with the caller's cancel scope, label, span and [task-locals](crate::task_local!).
/// Dropping it aborts the task, which makes any library's timeout or select work on code that waits. Its panic is
/// the caller's. It fails only if a shutdown has dropped the task.
///
/// ```
/// use futures::future::{Either, select};
/// use hueless::{prelude::*, time::sleep};
/// use std::time::Duration;
///
/// let sync_call = || sleep(Duration::from_secs(3600)).wait();
/// let work = hueless::subtask(async move { sync_call() });
/// let first = select(work, sleep(Duration::from_millis(5))).wait();
/// assert!(matches!(first, Either::Right(_)));
/// ```
#[track_caller]
pub fn subtask<F>(future: F) -> Subtask<F::IntoFuture>
where
    F: IntoFuture<IntoFuture: Send + 'static, Output: Send + 'static>,
{
    Subtask::at(future.into_future(), Location::caller())
}

/// The future of [`subtask`].
#[must_use = "a subtask does nothing until `.await` or `.wait()`"]
pub struct Subtask<F: Future> {
    unstarted: Option<F>,
    started: Option<Started<F::Output>>,
    site: Site,
}

/// The future is moved into its task before it is polled.
impl<F: Future> Unpin for Subtask<F> {}

struct Started<T> {
    task: JoinHandle<T>,
    membership: Option<Link>,
}

impl<F: Future<Output: Send + 'static> + Send + 'static> Subtask<F> {
    pub(crate) fn at(future: F, site: Site) -> Self {
        Self { unstarted: Some(future), started: None, site }
    }

    fn start(&self, future: F, waker: &Waker) -> Started<F::Output> {
        let future = Keeping::new(tracing::in_current_span(future), KEPT.with(|slot| clone_from(slot)));
        current::with(|runtime| {
            let new = runtime.future(future, self.site).wraps_closure();
            if let Some(label) = context::with(|context| context.task()?.tags().label) {
                new.task().set_tags(Tags { name: None, label: Some(label) });
            }
            let membership = follow_scope(new.task(), waker);
            Started { task: new.start(Start::Next), membership }
        })
    }
}

impl<F: Future<Output: Send + 'static> + Send + 'static> Future for Subtask<F> {
    type Output = Result<F::Output, Cancelled>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if let Some(future) = self.unstarted.take() {
            self.started = Some(self.start(future, cx.waker()));
        }
        let started = self.started.as_mut().expect("a `Subtask` was polled after its end");
        if started.membership.is_none() {
            started.membership = follow_scope(started.task.task(), cx.waker());
        }
        let joined = ready!(Pin::new(&mut started.task).poll(cx));
        self.started = None;
        Poll::Ready(joined.map_err(|error| match error.try_into_panic() {
            Ok(panic) => resume_unwind(panic),
            Err(error) => error.cancelled().expect("it is no panic"),
        }))
    }
}

/// Makes `child` a member of the current scope, unless a cancel would have the caller poll again and come back here.
/// That is the usual case, and saves the scope a node.
fn follow_scope(child: &TaskRef, waker: &Waker) -> Option<Link> {
    context::with(|context| {
        let is_plain = |task: Running<'_>| {
            task.is_woken_by(waker) && task.cancel_reason().is_none() && task.deadline() == NO_DEADLINE
        };
        if context.inner_scope().is_none() && context.task().is_some_and(is_plain) {
            return None;
        }
        Some(context.scope()?.adopt(child).unwrap_or_default())
    })
}

impl<F: Future> Drop for Subtask<F> {
    fn drop(&mut self) {
        if let Some(started) = &self.started {
            let reason = context::with(context::Context::cancel_reason);
            started.task.task().abort(reason.unwrap_or(Reason::Requested));
        }
    }
}

impl<F: Future> fmt::Debug for Subtask<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subtask").finish_non_exhaustive()
    }
}

type Kept = Option<Arc<dyn Any + Send + Sync>>;

// It is empty between polls, and so needs no destructor.
thread_local!(static KEPT: ManuallyDrop<Cell<Kept>> = const { ManuallyDrop::new(Cell::new(None)) });

fn clone_from(slot: &Cell<Kept>) -> Kept {
    let kept = slot.take();
    slot.set(kept.clone());
    kept
}

pin_project! {
    /// Keeps a value until a future and all its subtasks have ended. An aborted subtask may outlast its parent, and a
    /// server goes on counting the request for that long.
    pub(crate) struct Keeping<F> {
        #[pin]
        future: F,
        kept: Kept,
    }
}

impl<F> Keeping<F> {
    pub(crate) fn new(future: F, kept: Kept) -> Self {
        Self { future, kept }
    }
}

impl<F: Future> Future for Keeping<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        /// Trades the value for the thread's, and back again.
        struct Lent<'a>(&'a mut Kept);
        impl Lent<'_> {
            fn swap(&mut self) {
                *self.0 = KEPT.with(|slot| slot.replace(self.0.take()));
            }
        }
        impl Drop for Lent<'_> {
            fn drop(&mut self) {
                self.swap();
            }
        }

        let this = self.project();
        let mut lent = Lent(this.kept);
        lent.swap();
        this.future.poll(cx)
    }
}
