//! A count of unfinished work.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::gate::{Gate, Rule};
use crate::cancel::Cancelled;
use crate::park::{WaitList, Wakes};
use crate::report::WaitKind;
use crate::runtime::{self, Wait};
use crate::task::JoinHandle;

/// Waits for any number of tasks, or other work, to end. Clones share one count.
///
/// Work counts from the moment that it is handed over, not from when it starts, and stops counting
/// however it ends: by a return, a panic or an abort. The group only counts, and cancels nothing.
///
/// ```
/// use hueless::{prelude::*, sync::WaitGroup};
///
/// let group = WaitGroup::new();
/// group.go(|| println!("from a closure"));
/// group.spawn(async { println!("from a future") });
/// let member = group.enter();
/// std::thread::spawn(move || drop(member));
/// group.wait()?;
/// assert_eq!(group.count(), 0);
/// # Ok::<(), hueless::Cancelled>(())
/// ```
#[derive(Clone)]
pub struct WaitGroup(Arc<Gate<Members>>);

struct Members {
    count: u64,
}

impl Rule for Members {
    const KIND: WaitKind = WaitKind::WaitGroup;
    type Output = ();

    fn arrive(&mut self, _: &mut WaitList, _: &mut Wakes) -> bool {
        self.count == 0
    }

    fn output(_at_once: bool) {}
}

impl WaitGroup {
    /// A group with no members.
    pub fn new() -> Self {
        Self(Arc::new(Gate::new(Members { count: 0 })))
    }

    /// Counts one member, until the guard is dropped.
    pub fn enter(&self) -> WaitGroupGuard {
        self.0.update(|members, _, _| members.count += 1);
        WaitGroupGuard(self.clone())
    }

    /// As [`spawn`](crate::spawn). The task counts until its future has been dropped.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: IntoFuture<IntoFuture: Send + 'static, Output: Send + 'static>,
    {
        runtime::spawn(Member { work: future.into_future(), guard: self.enter() })
    }

    /// As [`go`](crate::go). The task counts until its closure has been dropped.
    #[track_caller]
    pub fn go<T: Send + 'static>(&self, closure: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        let member = Member { work: closure, guard: self.enter() };
        runtime::go(move || member.call())
    }

    /// Waits until the group has no members. If it is empty for only a moment, that is enough.
    #[track_caller]
    pub fn join(&self) -> impl Future<Output = Result<(), Cancelled>> + Unpin {
        self.0.pass()
    }

    /// [`join`](Self::join) and [`.wait()`](crate::Wait::wait) in one, as in Go.
    #[track_caller]
    pub fn wait(&self) -> Result<(), Cancelled> {
        self.join().wait()
    }

    /// How many members there are.
    pub fn count(&self) -> usize {
        self.0.read(|members| members.count).try_into().unwrap_or(usize::MAX)
    }
}

impl Default for WaitGroup {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for WaitGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WaitGroup").field("count", &self.count()).finish()
    }
}

/// One member of a [`WaitGroup`], until this is dropped. A clone is another.
#[derive(Debug)]
#[must_use = "the member leaves the group as soon as its guard is dropped"]
pub struct WaitGroupGuard(WaitGroup);

impl Clone for WaitGroupGuard {
    fn clone(&self) -> Self {
        self.0.enter()
    }
}

impl Drop for WaitGroupGuard {
    fn drop(&mut self) {
        self.0.0.update(|members, waiters, wakes| {
            members.count -= 1;
            if members.count == 0 {
                waiters.wake_all(wakes);
            }
        });
    }
}

pin_project! {
    /// The guard comes last, so that it outlasts all that the work owns.
    struct Member<F> {
        #[pin]
        work: F,
        guard: WaitGroupGuard,
    }
}

impl<T, F: FnOnce() -> T> Member<F> {
    fn call(self) -> T {
        (self.work)()
    }
}

impl<F: Future> Future for Member<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.project().work.poll(cx)
    }
}
