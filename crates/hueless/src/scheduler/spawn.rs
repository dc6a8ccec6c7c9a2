//! Makes tasks and sets them going.
#![allow(unsafe_code)]

use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::queue::Lane;
use super::shared::Scheduler;
use super::threads::blocking;
use super::worker::{core, switch};
use crate::report::Site;
use crate::task::{self, Closure, JoinHandle, Owner, Runnable, TaskRef, context};
use crate::telemetry::Cause;

/// How a new task gets its first turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    Queued,
    /// Next on this worker, with no other woken for it. The caller is about to wait for it.
    Next,
    /// At once, on this thread, if that can be done; otherwise queued.
    Now,
    /// On the blocking pool. For closures only, as is the next.
    Pool,
    OwnThread,
}

/// A task that has yet to be started, and can be tagged or put in a scope first. It must be started.
#[must_use]
pub(crate) struct NewTask<'a, T> {
    scheduler: &'a Scheduler,
    runnable: Runnable,
    handle: JoinHandle<T>,
    /// It will probably wait, and so should find fibers on.
    is_closure: bool,
}

pin_project! {
    /// A task's future. The header may linger in a stale waker, so inherited values end with this.
    struct WithInherited<F> {
        #[pin]
        future: F,
        release: ReleaseInherited,
    }
}

impl<F: Future> Future for WithInherited<F> {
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
pub(crate) unsafe fn allocate_child<F: Future>(
    future: F,
    owner: NonNull<Owner>,
    site: Site,
) -> (Runnable, JoinHandle<F::Output>) {
    let parent = context::with(|context| context.task().map(|task| task.id));
    let future = WithInherited { future, release: ReleaseInherited };
    // SAFETY: the caller's promise.
    let (runnable, handle) = unsafe { task::allocate(future, owner, site, parent) };
    // SAFETY: it is new, and we hold its `Runnable`.
    context::with(|context| context.locals().map(|locals| unsafe { inherit(&runnable, locals) }));
    (runnable, handle)
}

/// # Safety
/// The task has not been started.
#[cold]
unsafe fn inherit(task: &Runnable, locals: &context::Locals) {
    // SAFETY: the caller's promise.
    unsafe { task.inherit(locals) };
    Scheduler::with_current(|scheduler| scheduler?.schedule().map(|schedule| schedule.on_inherit(task)));
}

impl Scheduler {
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
        let (runnable, handle) = unsafe { allocate_child(future, self.as_owner(), site) };
        NewTask { scheduler: self, runnable, handle, is_closure: false }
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
        unsafe { self.borrowing_future(Closure::new(closure), site) }.wraps_closure()
    }
}

impl<T> NewTask<'_, T> {
    pub(crate) fn task(&self) -> &TaskRef {
        self.handle.task()
    }

    /// Says that the task's future runs a closure.
    #[inline]
    pub(crate) fn wraps_closure(self) -> Self {
        Self { is_closure: true, ..self }
    }

    #[inline]
    pub(crate) fn start(self, start: Start) -> JoinHandle<T> {
        match start {
            Start::Queued | Start::Next | Start::Now => {
                if self.is_closure {
                    switch::turn_fibers_on(self.scheduler);
                }
                if self.scheduler.fibers.are_on() {
                    crate::interop::tracing::install();
                }
                start_task(self.scheduler, self.runnable, start);
            }
            Start::Pool => blocking::run_on_pool(self.scheduler, count_job(self.scheduler, self.runnable)),
            Start::OwnThread => {
                blocking::run_on_own_thread(self.scheduler, count_job(self.scheduler, self.runnable))
            }
        }
        self.handle
    }
}

#[inline(never)]
fn start_task(scheduler: &Scheduler, task: Runnable, start: Start) {
    let eager = core::with_own(scheduler, |core| {
        let Some(core) = core else {
            scheduler.outside.spawned.fetch_add(1, SeqCst);
            scheduler.telemetry.on_ready(&task, Cause::Spawn);
            scheduler.inject(task);
            return None;
        };
        core.worker.counts.spawned.add(1);
        if start == Start::Now {
            return Some(task);
        }
        core.push_new(task, if start == Start::Next { Lane::Next } else { Lane::Fresh });
        None
    });
    if let Some(task) = eager {
        switch::start_eagerly(task);
    }
}

fn count_job(scheduler: &Scheduler, job: Runnable) -> Runnable {
    core::with_own(scheduler, |core| match core {
        Some(core) => {
            core.worker.counts.spawned.add(1);
            core.telemetry.on_job(&job);
        }
        None => {
            scheduler.outside.spawned.fetch_add(1, SeqCst);
            scheduler.telemetry.on_job(&job);
        }
    });
    job
}
