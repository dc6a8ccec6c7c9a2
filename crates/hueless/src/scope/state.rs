//! What a scope and its children share: who is still running, and who has panicked.

use std::any::Any;
use std::future::poll_fn;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::{Poll, Waker};

use crate::cancel::{Node, Reason};
use crate::driver::event_loop;
use crate::report::{Site, WaitKind};
use crate::runtime::wait_at;
use crate::sys::Lock;
use crate::task::{self, context};

pub(super) struct ScopeState {
    pub(super) node: Arc<Node>,
    running: AtomicUsize,
    parent: Lock<Option<Waker>>,
    panics: Lock<Vec<Box<dyn Any + Send>>>,
}

impl ScopeState {
    pub(super) fn new(node: Arc<Node>) -> Arc<Self> {
        Arc::new(Self {
            node,
            running: AtomicUsize::new(0),
            parent: Lock::default(),
            panics: Lock::default(),
        })
    }

    /// Runs `body` in the cancel scope. It neither returns nor unwinds while a [`ChildGuard`] is left.
    pub(super) fn run<T>(&self, site: Site, body: impl FnOnce() -> T) -> T {
        // Check first, because the wait below must not unwind.
        event_loop::refuse_wait(site);
        // Armed before the body runs, because a panic there starts a cancel while children are running.
        let abort = AbortOnUnwind;
        let output = self.catching(|| context::in_scope(&self.node, body));
        if self.running() > 0 {
            wait_at(poll_fn(|cx| self.poll_ended(cx.waker())), site);
        }
        std::mem::forget(abort);
        let panics = std::mem::take(&mut *self.panics.lock());
        let first_panic = panics.into_iter().next();
        match first_panic {
            None => output.expect("only a panic leaves no output"),
            Some(payload) => {
                // Its destructor may wait, which is best done before the unwinding.
                drop(output);
                resume_unwind(payload)
            }
        }
    }

    /// Runs user code. Its panic cancels the scope, and is kept for the parent.
    #[inline]
    pub(super) fn catching<T>(&self, code: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(code)).map_err(|payload| self.panicked(payload)).ok()
    }

    #[cold]
    fn panicked(&self, payload: Box<dyn Any + Send>) {
        self.panics.lock().push(payload);
        self.node.cancel(Reason::SiblingFailed);
    }

    pub(super) fn running(&self) -> usize {
        // Pairs with the `Release` of each child's end.
        self.running.load(Acquire)
    }

    fn poll_ended(&self, waker: &Waker) -> Poll<()> {
        if self.running() > 0 {
            let _outdated = self.parent.lock().replace(waker.clone());
        }
        // The lock orders this with the last child: it finds the waker, or we see its end.
        if self.running() == 0 {
            return Poll::Ready(());
        }
        context::with(|context| context.note().write(WaitKind::Scope, self.node.mark() as usize, None));
        Poll::Pending
    }
}

/// Counts as a running child until it is dropped.
///
/// Only the body and running children make these, so a count of zero after the body is final.
pub(super) struct ChildGuard(Arc<ScopeState>);

impl ChildGuard {
    #[inline]
    pub(super) fn new(state: &Arc<ScopeState>) -> Self {
        state.running.fetch_add(1, Relaxed);
        Self(state.clone())
    }
}

impl Deref for ChildGuard {
    type Target = ScopeState;

    #[inline]
    fn deref(&self) -> &ScopeState {
        &self.0
    }
}

impl Drop for ChildGuard {
    #[inline]
    fn drop(&mut self) {
        if self.running.fetch_sub(1, Release) == 1 {
            let parent = self.parent.lock().take();
            parent.into_iter().for_each(task::wake);
        }
    }
}

struct AbortOnUnwind;

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        std::process::abort();
    }
}
