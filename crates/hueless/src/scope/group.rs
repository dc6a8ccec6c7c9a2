//! An owned set of tasks, whose results come in order of completion.

use std::collections::VecDeque;
use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use futures_core::Stream;
use pin_project_lite::pin_project;
use slab::Slab;

use super::cancel_link::{CancelLink, Colour};
use crate::cancel::{Node, Reason};
use crate::report::{TaskId, WaitKind};
use crate::runtime::current;
use crate::sys::{Lock, ReleaseSpare};
use crate::task::{self, Closure, JoinError, JoinHandle, context};

/// Tasks that borrow nothing and have one owner, who takes their results as they finish.
///
/// Unlike a [`scope`](crate::scope()) it can be kept in a struct, and awaiting it takes no stack. A task
/// that fails or panics does not affect the others.
///
/// The tasks are cancelled with the scope that the group was made in, and when it is dropped; the drop
/// does not wait for them. An async task that ignores its cancel is aborted as in a scope.
///
/// ```
/// use hueless::{TaskGroup, prelude::*};
///
/// let mut group = TaskGroup::new();
/// group.go(|| 1);
/// group.spawn(async { 2 });
/// let mut sum = 0;
/// while let Some(result) = group.join_next().wait() {
///     sum += result?;
/// }
/// assert_eq!(sum, 3);
/// # Ok::<(), hueless::JoinError>(())
/// ```
#[must_use = "dropping a group cancels its tasks"]
pub struct TaskGroup<T> {
    tasks: Slab<JoinHandle<T>>,
    /// Keys taken from `shared.ended`, and not yet joined.
    ended: VecDeque<usize>,
    shared: Arc<Shared>,
}

struct Shared {
    node: Arc<Node>,
    ended: Lock<Ended>,
}

#[derive(Default)]
struct Ended {
    keys: VecDeque<usize>,
    owner: Option<Waker>,
}

impl<T> TaskGroup<T> {
    /// An empty group in the current cancel scope. Make it in a [`shield`](crate::cancel::shield) for one
    /// that only its owner cancels.
    pub fn new() -> Self {
        let node = context::with(|context| Node::new(context.scope()));
        let shared = Arc::new(Shared { node, ended: Lock::default() });
        Self { tasks: Slab::new(), ended: VecDeque::new(), shared }
    }

    /// How many tasks have not been joined, finished or not.
    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    /// Whether every task has been joined.
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Cancels every task, also those added later. Their results can still be joined.
    pub fn cancel(&self) {
        self.shared.node.cancel(Reason::Requested);
    }

    /// Waits for the next task to finish; `None` if the group is empty.
    ///
    /// It is not a cancellation point, and dropping it loses nothing.
    pub fn join_next(&mut self) -> JoinNext<'_, T> {
        JoinNext(self)
    }

    /// The result of a task that has already finished, if there is one.
    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        if self.ended.is_empty() {
            std::mem::swap(&mut self.ended, &mut self.shared.ended.lock().keys);
        }
        self.ended.front().filter(|&&key| self.tasks[key].is_finished())?;
        match context::unbudgeted(|| self.poll_join(&mut Context::from_waker(Waker::noop()))) {
            Poll::Ready(result) => result,
            Poll::Pending => None,
        }
    }

    fn poll_join(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, JoinError>>> {
        if self.tasks.is_empty() {
            return Poll::Ready(None);
        }
        if self.ended.is_empty() {
            let waker = cx.waker().clone();
            let mut ended = self.shared.ended.lock();
            std::mem::swap(&mut self.ended, &mut ended.keys);
            let _dropped_unlocked =
                if self.ended.is_empty() { ended.owner.replace(waker) } else { Some(waker) };
            drop(ended);
        }
        let Some(&key) = self.ended.front() else {
            let resource = Arc::as_ptr(&self.shared).addr();
            context::with(|context| context.note().write(WaitKind::Group, resource, None));
            return Poll::Pending;
        };
        // A task tells the group as its future is dropped, just before its result is stored.
        let result = ready!(Pin::new(&mut self.tasks[key]).poll(cx));
        self.ended.pop_front();
        self.tasks.remove(key);
        self.ended.release_spare();
        self.tasks.release_spare();
        Poll::Ready(Some(result))
    }
}

impl<T: Send + 'static> TaskGroup<T> {
    /// Adds a future, as [`spawn`](crate::spawn) starts one.
    #[track_caller]
    pub fn spawn(&mut self, future: impl IntoFuture<Output = T, IntoFuture: Send + 'static>) -> TaskId {
        self.start(future.into_future(), Colour::Future)
    }

    /// Adds a closure, as [`go`](crate::go) starts one.
    #[track_caller]
    pub fn go(&mut self, closure: impl FnOnce() -> T + Send + 'static) -> TaskId {
        self.start(Closure::new(closure), Colour::Closure)
    }

    #[track_caller]
    fn start(&mut self, future: impl Future<Output = T> + Send + 'static, colour: Colour) -> TaskId {
        let (site, entry) = (Location::caller(), self.tasks.vacant_entry());
        let task = current::with(|runtime| {
            let exit_guard = ExitGuard { group: self.shared.clone(), key: entry.key() };
            colour.start(
                runtime.future(Member { future, cancel_link: CancelLink::default(), exit_guard }, site),
            )
        });
        entry.insert(task).id()
    }
}

impl<T> Default for TaskGroup<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for TaskGroup<T> {
    fn drop(&mut self) {
        if !self.is_empty() {
            self.cancel();
        }
    }
}

/// The results of [`join_next`](TaskGroup::join_next).
impl<T> Stream for TaskGroup<T> {
    type Item = Result<T, JoinError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_join(cx)
    }
}

impl<T> fmt::Debug for TaskGroup<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskGroup").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// The future of [`TaskGroup::join_next`].
#[derive(Debug)]
#[must_use = "a join does nothing until `.await` or `.wait()`"]
pub struct JoinNext<'a, T>(&'a mut TaskGroup<T>);

impl<T> Future for JoinNext<'_, T> {
    type Output = Option<Result<T, JoinError>>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll_join(cx)
    }
}

pin_project! {
    struct Member<F> {
        #[pin]
        future: F,
        cancel_link: CancelLink,
        exit_guard: ExitGuard,
    }
}

impl<F: Future> Future for Member<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        this.cancel_link.poll(&this.exit_guard.group.node, cx, |cx| this.future.poll(cx))
    }
}

/// Tells the group when it is dropped, which it is however the task ends.
struct ExitGuard {
    group: Arc<Shared>,
    key: usize,
}

impl Drop for ExitGuard {
    fn drop(&mut self) {
        let mut ended = self.group.ended.lock();
        ended.keys.push_back(self.key);
        let owner = ended.owner.take();
        drop(ended);
        owner.into_iter().for_each(task::wake);
    }
}
