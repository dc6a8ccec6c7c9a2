//! A task that borrows, and its handle.
//!
//! The scope ends when the last [`ChildGuard`] has gone, so nothing borrowed may be touched after that:
//!
//! 1. A child drops its future before its guard.
//! 2. The task cell never drops a result. The child and its handle each call the header's `part` when
//!    they are done, and the second to do so drops it: the child before its guard goes, or the handle,
//!    whose lifetime keeps it inside the body or a running child.
//! 3. So a forgotten handle leaks the result, and changes nothing else.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use pin_project_lite::pin_project;

use super::cancel_link::{CancelLink, Colour};
use super::state::{ChildGuard, ScopeState};
use crate::cancel::{Cancelled, Reason};
use crate::report::{Site, TaskId};
use crate::runtime::current;
use crate::task::{JoinHandle, context};

/// Always initialised, and `None` for a child that failed. The wrapping is for rule 2, and lets the cell
/// move a result whose borrows have ended.
type Outcome<T> = MaybeUninit<Option<T>>;

/// Starts a child. `settle` makes its output a result, or deals with it as a failure.
///
/// # Safety
/// `ScopeState::run` is under way, and `'scope` lasts until that has ended. The handle can reach no
/// code but the body and the scope's children.
#[inline]
pub(super) unsafe fn start<'scope, F, T>(
    state: &Arc<ScopeState>,
    future: F,
    settle: impl FnOnce(F::Output) -> Option<T> + Send + 'scope,
    colour: Colour,
    site: Site,
) -> ScopedJoinHandle<'scope, T>
where
    F: Future + Send + 'scope,
    T: Send + 'scope,
{
    let task = current::with(|runtime| {
        let (cancel_link, guard) = (CancelLink::default(), ChildGuard::new(state));
        let child = Child { future: Some(future), settle: Some(settle), cancel_link, guard };
        // SAFETY: the caller's promise, and the rules above.
        colour.start(unsafe { runtime.borrowing_future(child, site) })
    });
    ScopedJoinHandle { task, joined: false, scope: PhantomData }
}

pin_project! {
    struct Child<F, S> {
        #[pin]
        future: Option<F>,
        settle: Option<S>,
        cancel_link: CancelLink,
        guard: ChildGuard,
    }

    impl<F, S> PinnedDrop for Child<F, S> {
        fn drop(this: Pin<&mut Self>) {
            if this.future.is_some() {
                this.drop_user_state();
            }
        }
    }
}

impl<F, S> Child<F, S> {
    fn drop_user_state(self: Pin<&mut Self>) {
        let mut this = self.project();
        this.guard.catching(|| this.future.set(None));
        *this.settle = None;
        // SAFETY: only the task cell polls or drops a child, and its future is gone.
        this.guard.catching(|| unsafe { context::release_inherited() });
    }
}

impl<F: Future, T, S: FnOnce(F::Output) -> Option<T>> Future for Child<F, S> {
    type Output = Outcome<T>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Outcome<T>> {
        let this = self.as_mut().project();
        let (future, state) = (this.future.as_pin_mut().expect("polled after its end"), &**this.guard);
        let output = ready!(this.cancel_link.poll(&state.node, cx, |cx| {
            state.catching(|| future.poll(cx)).map_or(Poll::Ready(None), |polled| polled.map(Some))
        }));
        let mut result = output.zip(this.settle.take()).and_then(|(output, settle)| settle(output));
        self.as_mut().drop_user_state();
        if context::with(|context| context.task().is_some_and(|task| task.part())) {
            self.guard.catching(|| drop(result.take()));
        }
        Poll::Ready(MaybeUninit::new(result))
    }
}

/// A future of the result of a scope's child. Dropped or forgotten, the scope still waits for the child.
///
/// A child's error or panic goes to the scope, so the handle then gives [`Cancelled`] with
/// [`Reason::SiblingFailed`]. For an aborted child it gives that cancel. Joining is not a cancellation
/// point, so a result is never lost.
pub struct ScopedJoinHandle<'scope, T> {
    task: JoinHandle<Outcome<T>>,
    joined: bool,
    scope: PhantomData<&'scope ()>,
}

impl<T> ScopedJoinHandle<'_, T> {
    /// Cancels this child alone. If it belongs to a [`try_scope`](crate::try_scope) and then returns an
    /// error, that fails the scope like any other.
    pub fn cancel(&self) {
        self.task.cancel();
    }

    /// As [`JoinHandle::abort`]. It does not fail the scope.
    pub fn abort(&self) {
        self.task.abort();
    }

    /// Whether joining would return at once.
    pub fn is_finished(&self) -> bool {
        self.task.is_finished()
    }

    /// The task's identity, as reports give it.
    pub fn id(&self) -> TaskId {
        self.task.id()
    }
}

impl<T> Future for ScopedJoinHandle<'_, T> {
    type Output = Result<T, Cancelled>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        const FAILED: Cancelled = Cancelled(Reason::SiblingFailed);
        let joined = ready!(Pin::new(&mut self.task).poll(cx));
        self.joined = true;
        Poll::Ready(match joined {
            // SAFETY: an outcome is initialised, and its borrows last as long as the handle.
            Ok(outcome) => unsafe { outcome.assume_init() }.ok_or(FAILED),
            Err(error) => Err(error.cancelled().unwrap_or(FAILED)),
        })
    }
}

impl<T> Drop for ScopedJoinHandle<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if !self.joined && self.task.task().part() {
            // The child has no user code left to run, so this is as brief as a wait for a spin lock.
            while !self.is_finished() {
                std::thread::yield_now();
            }
            let joined = context::unbudgeted(|| Pin::new(self).poll(&mut Context::from_waker(Waker::noop())));
            debug_assert!(joined.is_ready(), "rule 2");
        }
    }
}

impl<T> fmt::Debug for ScopedJoinHandle<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, finished) = (self.id(), self.is_finished());
        f.debug_struct("ScopedJoinHandle").field("id", &id).field("finished", &finished).finish()
    }
}
