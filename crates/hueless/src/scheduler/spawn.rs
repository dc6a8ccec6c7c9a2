//! Makes tasks and sets them going.
#![allow(unsafe_code)]

use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::local::Local;
use super::queue::Lane;
use super::roster::Side;
use super::shared::Shared;
use super::telemetry::Cause;
use crate::hooks::LeftSpans;
use crate::report::Site;
use crate::task::{self, Closure, JoinHandle, Owner, Progress, Runnable, TaskRef, context};

/// How a new task gets its first turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    Queued,
    /// At once, on this thread, if that can be done; otherwise queued.
    Now,
    /// On the blocking pool. For closures only, as is the next.
    Pool,
    OwnThread,
}

/// A task that has yet to be started, and can be tagged or put in a scope first. It must be started.
#[must_use]
pub(crate) struct NewTask<'a, T> {
    shared: &'a Shared,
    runnable: Runnable,
    handle: JoinHandle<T>,
}

pin_project! {
    /// A task's future. The header may linger in a stale waker, so inherited values end with this.
    struct Heir<F> {
        #[pin]
        future: F,
        release: ReleaseInherited,
    }
}

impl<F: Future> Future for Heir<F> {
    type Output = F::Output;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.project().future.poll(cx)
    }
}

struct ReleaseInherited;

impl Drop for ReleaseInherited {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: only the task cell drops it, as part of its task, and after the future.
        unsafe { context::release_inherited() };
    }
}

/// Makes a task that has the current one as its parent, and inherits its task-local values.
///
/// # Safety
/// As for [`task::allocate`].
#[inline]
pub(crate) unsafe fn allocate_heir<F: Future>(
    future: F,
    owner: NonNull<Owner>,
    site: Site,
) -> (Runnable, JoinHandle<F::Output>) {
    let parent = context::with(|context| context.task().map(|task| task.id));
    let future = Heir { future, release: ReleaseInherited };
    // SAFETY: the caller's promise.
    let (runnable, handle) = unsafe { task::allocate(future, owner, site, parent) };
    // SAFETY: it is new, and we hold its `Runnable`.
    context::with(|context| context.locals().map(|locals| unsafe { runnable.inherit(locals) }));
    (runnable, handle)
}

impl Shared {
    #[inline]
    pub(crate) fn future<F>(&self, future: F, site: Site) -> NewTask<'_, F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        // SAFETY: it borrows nothing.
        unsafe { self.borrowing_future(future, site) }
    }

    #[inline]
    pub(crate) fn closure<T, F>(&self, closure: F, site: Site) -> NewTask<'_, T>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        // SAFETY: it borrows nothing.
        unsafe { self.borrowing_closure(closure, site) }
    }

    /// # Safety
    /// What the future borrows stays valid until it has been dropped, and what its output borrows
    /// until that has. The task's completion proves the first, and for a detached task the second.
    #[inline]
    pub(crate) unsafe fn borrowing_future<F>(&self, future: F, site: Site) -> NewTask<'_, F::Output>
    where
        F: Future<Output: Send> + Send,
    {
        // SAFETY: the caller's promise. A runtime with a counted, unfinished task is never freed.
        let (runnable, handle) = unsafe { allocate_heir(future, self.as_owner(), site) };
        NewTask { shared: self, runnable, handle }
    }

    /// # Safety
    /// As for [`borrowing_future`](Self::borrowing_future).
    #[inline]
    pub(crate) unsafe fn borrowing_closure<T, F>(&self, closure: F, site: Site) -> NewTask<'_, T>
    where
        T: Send,
        F: FnOnce() -> T + Send,
    {
        // SAFETY: the caller's promise.
        unsafe { self.borrowing_future(Closure::new(closure), site) }.placed_as_closure()
    }

    #[inline(never)]
    fn launch(&self, task: Runnable, start: Start) {
        Local::with(|local| {
            let local = local.filter(|local| local.serves(self));
            match local {
                Some(local) => local.worker.counts.spawned.add(1),
                None => _ = self.outside.spawned.fetch_add(1, SeqCst),
            }
            match (start, local) {
                (Start::Queued, Some(local)) => local.queue_new(task),
                (Start::Now, Some(local)) => local.start_eagerly(task),
                (Start::Pool, _) => self.run_on_pool(self.note_job(local, task)),
                (Start::OwnThread, _) => self.run_on_own_thread(self.note_job(local, task)),
                (Start::Queued | Start::Now, None) => {
                    if task.runner().progress.get() == Progress::LocalClosure {
                        task.runner().progress.set(Progress::OutsideClosure);
                    }
                    self.note_ready(&task, Cause::Spawn);
                    self.inject(task);
                }
            }
        });
    }
}

impl<T> NewTask<'_, T> {
    pub(crate) fn task(&self) -> &TaskRef {
        self.handle.task()
    }

    /// Has the task placed as one that is likely to become a fiber.
    #[inline]
    pub(crate) fn placed_as_closure(self) -> Self {
        self.runnable.runner().progress.set(Progress::LocalClosure);
        self
    }

    #[inline]
    pub(crate) fn start(self, start: Start) -> JoinHandle<T> {
        self.shared.launch(self.runnable, start);
        self.handle
    }
}

impl Local<'_> {
    #[inline(always)]
    fn queue_new(&self, task: Runnable) {
        self.push(self.note_ready(task, Cause::Spawn), Lane::Fresh);
    }

    #[inline(never)]
    fn start_eagerly(&self, task: Runnable) {
        /// Each level holds a stack, and keeps all the levels above it from running.
        const MOST_DEPTH: u32 = 32;
        let depth = self.eager_depth.get();
        let allowed = context::with(|context| context.may_switch.get())
            && depth < MOST_DEPTH
            && !std::thread::panicking()
            && self.assignment.get().crew() == Some(Side::Main)
            && !self.shared.marks.holds(&task);
        if !allowed {
            return self.queue_new(task);
        }
        // The monitor sees one long turn of the parent, which is what the thread's other tasks get.
        let start = |task| {
            let spans = LeftSpans::leave();
            let started = self.start_now(task);
            spans.enter();
            started
        };
        let started = context::holding(&self.eager_depth, depth + 1, || self.note_eager(task, start));
        started.unwrap_or_else(|task| self.queue_new(task));
    }
}
