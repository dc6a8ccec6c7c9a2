//! A loop's tasks: the pool's task cell, with the loop as its owner.
//!
//! 1. A task that has been polled, or was spawned on the loop's thread, is only ever run there. A wake-up
//!    on another thread sends its `Runnable` to the loop's mailbox, and does nothing else with it.
//! 2. A loop holds its [`LoopShared`] until every task that it has taken is complete. If the loop is leaked,
//!    then so are they.
//! 3. Once a loop is closed it takes no task. Whoever offers one runs it, which drops it unpolled.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::ptr::NonNull;
use std::rc::Rc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::mailbox::Message;
use super::state::{LoopShared, LoopState, Ready};
use crate::report::{Site, WaitKind};
use crate::scheduler::allocate_child;
use crate::task::context::Running;
use crate::task::{JoinHandle, Owner, Phase, Ran, Runnable, context};

/// Queues a task that has been woken.
///
/// # Safety
/// The task's owner is a loop.
pub(super) unsafe fn schedule(task: Runnable) {
    if let Some(state) = LoopState::current().filter(|state| state.shared.as_owner() == task.owner()) {
        state.ready.push(Ready::Task(task));
        return state.notify_if_outside();
    }
    // SAFETY: the pointer was made by `as_owner`, and by rule 2 it is good while we hold the task. Once
    // that is sent the loop may end, so we clone the mailbox's `Arc` first.
    let mailbox = unsafe { task.owner().cast::<LoopShared>().as_ref() }.mailbox.clone();
    let _always_taken = mailbox.send(Message::Woken(task));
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

impl LoopShared {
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
        let (task, handle) = unsafe { allocate_child(async move { make().await }, self.as_owner(), site) };
        task.enrol();
        if let Err(Message::Spawned(task)) = self.mailbox.send(Message::Spawned(task)) {
            self.refuse(task);
        }
        handle
    }

    fn refuse(&self, task: Runnable) {
        assert_eq!(self.owner.phase(), Phase::Closed, "a closed loop aborts its tasks");
        let _finished = detached(|| task.run(|_| ()));
    }
}

impl LoopState {
    pub(super) fn spawn<F: Future + 'static>(&self, future: F, site: Site) -> JoinHandle<F::Output> {
        // SAFETY: it borrows nothing, and a `LoopState` is on the loop's thread. Rules 1 to 3 then apply.
        let (task, handle) = unsafe { allocate_child(future, self.shared.as_owner(), site) };
        if self.closed.get() {
            self.shared.refuse(task);
        } else {
            task.enrol();
            self.status().tasks.add(1);
            self.ready.push(Ready::Task(task));
            self.notify_if_outside();
        }
        handle
    }

    pub(super) fn run_task(&self, task: Runnable) {
        self.status().set_task(Some(task.id));
        let test_schedule = self.shared.runtime.schedule();
        // Tells the virtual clock of an I/O wait, so that it gives the peer time to answer.
        let note_io = |task: Running<'_>| {
            use WaitKind::{Connect, Process, Read, Write};
            if let Some(test_schedule) = test_schedule
                && matches!(task.to_ref().snapshot().note.kind, Connect | Process | Read | Write)
            {
                test_schedule.on_io();
            }
        };
        match task.run(note_io) {
            // The monitor sees only workers, and this wait may have closed a cycle.
            Ran::Parked => self.shared.runtime.monitor.request_scan(),
            Ran::Yielded(task) => self.ready.push(Ready::Task(task)),
            Ran::Finished => self.status().tasks.add(-1),
        }
        self.status().set_task(None);
    }

    /// Closes the loop and drops every task's future. Gives the posts, for the caller to drop.
    pub(super) fn close(&self) -> impl Sized + use<> {
        self.shared.owner.advance(Phase::Closed);
        self.closed.set(true);
        self.shared.mailbox.close();
        let (mut messages, mut posts) = (Vec::new(), Vec::new());
        loop {
            self.receive(&mut messages);
            while let Some(ready) = self.ready.pop() {
                match ready {
                    Ready::Task(task) => self.run_task(task),
                    Ready::Posted(callback) => posts.push(callback),
                }
            }
            if self.status().tasks.get() == 0 {
                return posts;
            }
            // Another thread has woken a task, and is about to send it to the mailbox.
            std::thread::yield_now();
        }
    }
}

pin_project! {
    /// The future of a task that does not keep its loop alive.
    pub(super) struct Unreferenced<F> {
        #[pin]
        future: F,
        guard: UnreferencedGuard,
    }
}

impl<F> Unreferenced<F> {
    pub(super) fn new(future: F, state: Rc<LoopState>) -> Self {
        state.status().unreferenced_tasks.add(1);
        Self { future, guard: UnreferencedGuard(state) }
    }
}

impl<F: Future> Future for Unreferenced<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.project().future.poll(cx)
    }
}

struct UnreferencedGuard(Rc<LoopState>);

impl Drop for UnreferencedGuard {
    fn drop(&mut self) {
        self.0.status().unreferenced_tasks.add(-1);
    }
}
