//! A loop's tasks: the pool's task cell, with the loop as its owner.
//!
//! 1. A task that has been polled, or was spawned on the loop's thread, is only ever run there. A wake-up
//!    on another thread mails its `Runnable` home, and does nothing else with it.
//! 2. A loop holds its [`Home`] until every task that it has taken is complete. If the loop is leaked,
//!    then so are they.
//! 3. Once a loop is closed it takes no task. Whoever offers one runs it, which drops it unpolled.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::ptr::NonNull;
use std::rc::Rc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::mailbox::Letter;
use super::state::{Core, Home, Ready};
use crate::report::{Site, WaitKind};
use crate::scheduler::allocate_heir;
use crate::task::context::Running;
use crate::task::{JoinHandle, Owner, Phase, Ran, Runnable, context};

/// Queues a task that has been woken.
///
/// # Safety
/// The task's owner is a loop.
pub(super) unsafe fn schedule(task: Runnable) {
    if let Some(core) = Core::current().filter(|core| core.home.as_owner() == task.owner()) {
        core.ready.push(Ready::Task(task));
        return core.announce();
    }
    // SAFETY: the pointer was made by `as_owner`, and by rule 2 it is good while we hold the task. Once
    // that is sent the loop may end, so we take a share first.
    let mailbox = unsafe { task.owner().cast::<Home>().as_ref() }.mailbox.clone();
    let _always_taken = mailbox.send(Letter::Woken(task));
}

/// Runs `body` in the current runtime, and outside the caller's task, cancel scope and task-local values.
pub(super) fn detached<R>(body: impl FnOnce() -> R) -> R {
    let outcome = context::with(|context| {
        context.preserve(|| {
            // SAFETY: whoever set the runtime is further up this stack, and the context is restored here.
            unsafe { context.reset(context.runtime(), false) };
            catch_unwind(AssertUnwindSafe(body))
        })
    });
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

impl Home {
    fn as_owner(&self) -> NonNull<Owner> {
        NonNull::from(self).cast()
    }

    /// Starts a task from any thread. Its future is made on the loop's.
    pub(super) fn spawn<F>(
        &self,
        make: impl FnOnce() -> F + Send + 'static,
        site: Site,
    ) -> JoinHandle<F::Output>
    where
        F: IntoFuture<Output: Send> + 'static,
    {
        // SAFETY: it borrows nothing. Until its first poll it holds only `make`, which may be dropped on
        // any thread; then rule 1 applies. Rules 2 and 3 keep the owner alive.
        let (task, handle) = unsafe { allocate_heir(async move { make().await }, self.as_owner(), site) };
        task.enrol();
        if let Err(Letter::Spawned(task)) = self.mailbox.send(Letter::Spawned(task)) {
            self.refuse(task);
        }
        handle
    }

    fn refuse(&self, task: Runnable) {
        assert_eq!(self.owner.phase(), Phase::Aborting, "a closed loop aborts its tasks");
        let _finished = detached(|| task.run(|_| ()));
    }
}

impl Core {
    pub(super) fn spawn<F: Future + 'static>(&self, future: F, site: Site) -> JoinHandle<F::Output> {
        // SAFETY: it borrows nothing, and a `Core` is on the loop's thread. The rules do the rest.
        let (task, handle) = unsafe { allocate_heir(future, self.home.as_owner(), site) };
        if self.closed.get() {
            self.home.refuse(task);
        } else {
            task.enrol();
            self.status().tasks.add(1);
            self.ready.push(Ready::Task(task));
            self.announce();
        }
        handle
    }

    pub(super) fn run_task(&self, task: Runnable) {
        self.status().set_task(Some(task.id));
        let simulation = self.home.runtime.config.simulation.as_ref();
        // A test's clock gives a peer time to answer.
        let note_io = |task: Running<'_>| {
            use WaitKind::{Connect, Process, Read, Write};
            if let Some(simulation) = simulation
                && matches!(task.to_ref().sight().note.kind, Connect | Process | Read | Write)
            {
                simulation.outside.note_io();
            }
        };
        match task.run(note_io) {
            // The monitor sees only workers, and this wait may have closed a cycle.
            Ran::Parked => self.home.runtime.request_patrol(),
            Ran::Yielded(task) => self.ready.push(Ready::Task(task)),
            Ran::Finished => self.status().tasks.add(-1),
        }
        self.status().set_task(None);
    }

    /// Closes the loop and drops every task's future. Gives the posts, for the caller to drop.
    pub(super) fn close(&self) -> impl Sized + use<> {
        self.home.owner.advance(Phase::Aborting);
        self.closed.set(true);
        self.home.mailbox.close();
        let (mut letters, mut posts) = (Vec::new(), Vec::new());
        loop {
            self.receive(&mut letters);
            while let Some(ready) = self.ready.pop() {
                match ready {
                    Ready::Task(task) => self.run_task(task),
                    Ready::Posted(callback) => posts.push(callback),
                }
            }
            if self.status().tasks.get() == 0 {
                return posts;
            }
            // Another thread has woken a task, and is about to mail it.
            std::thread::yield_now();
        }
    }
}

pin_project! {
    /// The future of a task that does not keep its loop alive.
    pub(super) struct Unreferenced<F> {
        #[pin]
        future: F,
        discount: Discount,
    }
}

impl<F> Unreferenced<F> {
    pub(super) fn new(future: F, core: Rc<Core>) -> Self {
        core.status().unreferenced_tasks.add(1);
        Self { future, discount: Discount(core) }
    }
}

impl<F: Future> Future for Unreferenced<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.project().future.poll(cx)
    }
}

struct Discount(Rc<Core>);

impl Drop for Discount {
    fn drop(&mut self) {
        self.0.status().unreferenced_tasks.add(-1);
    }
}
