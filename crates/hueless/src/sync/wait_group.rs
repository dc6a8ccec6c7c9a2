//! A count of unfinished work.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use slab::Slab;

use super::gate::{Gate, Rule};
use crate::cancel::Cancelled;
use crate::inspect::holders::{Evidence, Held, Holder, Holders, Listing, MOST_HOLDERS};
use crate::park::{WaitList, Wakes};
use crate::report::WaitKind;
use crate::runtime::{self, Wait};
use crate::sys::ReleaseSpare;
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
    /// One for each guard. That of a task which has yet to start is `None`.
    holders: Slab<Option<Holder>>,
    /// From the first wait on.
    listing: Option<Listing>,
}

impl Rule for Members {
    const KIND: WaitKind = WaitKind::WaitGroup;
    type Output = ();

    fn arrive(&mut self, _: &mut WaitList, _: &mut Wakes) -> bool {
        self.holders.is_empty()
    }

    fn output(_at_once: bool) {}
}

impl Held for Gate<Members> {
    fn holders(&self, _: WaitKind) -> Option<Holders> {
        self.update(|Members { holders, .. }, waiters, _| {
            let all =
                (0..holders.capacity().min(MOST_HOLDERS)).filter_map(|key| *holders.get(key)?).collect();
            Some(Holders { all, sleepers: waiters.sleepers() })
        })
    }
}

impl WaitGroup {
    /// A group with no members.
    pub fn new() -> Self {
        Self(Arc::new(Gate::new(Members { holders: Slab::new(), listing: None })))
    }

    /// Counts one member, until the guard is dropped.
    pub fn enter(&self) -> WaitGroupGuard {
        self.add(Some(Holder::caller(Evidence::Made)))
    }

    fn add(&self, holder: Option<Holder>) -> WaitGroupGuard {
        let key = self.0.update(|members, _, _| members.holders.insert(holder));
        WaitGroupGuard { group: self.clone(), key }
    }

    /// As [`spawn`](crate::spawn). The task counts until its future has been dropped.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: IntoFuture<IntoFuture: Send + 'static, Output: Send + 'static>,
    {
        runtime::spawn(Member { work: future.into_future(), has_started: false, guard: self.add(None) })
    }

    /// As [`go`](crate::go). The task counts until its closure has been dropped.
    #[track_caller]
    pub fn go<T: Send + 'static>(&self, closure: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        let member = Member { work: closure, has_started: false, guard: self.add(None) };
        runtime::go(move || member.call())
    }

    /// Waits until the group has no members. If it is empty for only a moment, that is enough.
    #[track_caller]
    pub fn join(&self) -> impl Future<Output = Result<(), Cancelled>> + Unpin {
        self.0.update(|members, _, _| {
            if members.listing.is_none() {
                members.listing = Listing::new(self.0.address(), Arc::<Gate<Members>>::downgrade(&self.0));
            }
        });
        self.0.pass()
    }

    /// [`join`](Self::join) and [`.wait()`](crate::Wait::wait) in one, as in Go.
    #[track_caller]
    pub fn wait(&self) -> Result<(), Cancelled> {
        self.join().wait()
    }

    /// How many members there are.
    pub fn count(&self) -> usize {
        self.0.read(|members| members.holders.len())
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
pub struct WaitGroupGuard {
    group: WaitGroup,
    key: usize,
}

impl WaitGroupGuard {
    /// Says that the group waits for the calling task.
    fn tie_to_task(&self) {
        let holder = Some(Holder::caller(Evidence::Member));
        self.group.0.update(|members, _, _| members.holders[self.key] = holder);
    }
}

impl Clone for WaitGroupGuard {
    fn clone(&self) -> Self {
        self.group.enter()
    }
}

impl Drop for WaitGroupGuard {
    fn drop(&mut self) {
        self.group.0.update(|members, waiters, wakes| {
            members.holders.remove(self.key);
            members.holders.release_spare();
            if members.holders.is_empty() {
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
        has_started: bool,
        guard: WaitGroupGuard,
    }
}

impl<T, F: FnOnce() -> T> Member<F> {
    fn call(self) -> T {
        self.guard.tie_to_task();
        (self.work)()
    }
}

impl<F: Future> Future for Member<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if !std::mem::replace(this.has_started, true) {
            this.guard.tie_to_task();
        }
        this.work.poll(cx)
    }
}
