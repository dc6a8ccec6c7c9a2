//! Where a ready task goes.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::SeqCst;

use super::local::Local;
use super::pacing::Class;
use super::queue::Lane;
use super::shared::Shared;
use super::telemetry::Cause;
use crate::task::{Ran, Runnable, context};

/// Queues a task that has been woken.
///
/// # Safety
/// The task's owner is a scheduler.
pub(super) unsafe fn schedule(task: Runnable) {
    Local::with(|local| {
        let Some(local) = local.filter(|local| local.shared.as_owner() == task.owner()) else {
            // SAFETY: the caller's promise.
            return unsafe { schedule_from_outside(task) };
        };
        let task = local.note_ready(task, Cause::Wake);
        match task.thread() {
            None => local.push(task, if local.dispatching.get() { Lane::Woken } else { Lane::Next }),
            Some(home) if home == local.worker.index => local.fibers.borrow_mut().push_back(task),
            Some(home) => local.shared.worker(home).post(task),
        }
    });
}

/// # Safety
/// As for [`schedule`].
#[inline(never)]
unsafe fn schedule_from_outside(task: Runnable) {
    // SAFETY: the owner is alive while we hold the task. Once it is queued the task may end and the
    // runtime with it, so we take a share first.
    let shared = unsafe { Shared::from_owner(task.owner()) }.to_arc();
    shared.note_ready(&task, Cause::Wake);
    match task.thread() {
        Some(home) => shared.worker(home).post(task),
        None => shared.inject(task),
    }
}

impl Local<'_> {
    #[inline(always)]
    pub(super) fn push(&self, task: Runnable, lane: Lane) {
        match self.worker.queue.push(task, lane) {
            Ok(()) if lane == Lane::Fresh || self.worker.is_backlog(self.worker.queue.load()) => {
                self.shared.main.notify();
            }
            Ok(()) => {}
            Err(task) => self.shared.inject(task),
        }
    }

    /// Queues a task that has yielded, and takes the next, in one hold of the lock.
    #[inline(always)]
    pub(super) fn exchange(&self, task: Runnable) -> Option<Runnable> {
        let next = self.worker.queue.exchange(task, self.pacing.first() == Class::Fresh);
        if self.worker.is_backlog(self.worker.queue.load()) {
            self.shared.main.notify();
        }
        next.unwrap_or_else(|task| {
            self.shared.inject(task);
            None
        })
    }

    pub(super) fn push_all(&self, tasks: &mut Vec<Runnable>, lane: Lane) {
        self.worker.queue.push_all(tasks, lane);
        tasks.drain(..).for_each(|task| self.shared.inject(task));
    }
}

impl Shared {
    /// Gives a task that is not a fiber to the crew that it belongs with.
    #[inline(never)]
    pub(super) fn inject(&self, task: Runnable) {
        let apart = self.marks.holds(&task);
        match if apart { &self.apart } else { &self.main }.inject(task) {
            Ok(()) if apart && self.apart.vacancy().is_some() => self.roster.staff_apart(self),
            Ok(()) => {}
            Err(task) => self.run_here(task),
        }
    }

    /// Runs a task on a thread that is not serving a crew, with waits that block the thread.
    ///
    /// It is for closures, and for any task once the runtime has stopped, when all are aborted.
    pub(super) fn run_here(&self, mut task: Runnable) {
        context::with(|context| {
            context.preserve(|| {
                // SAFETY: `self` is borrowed until the context is restored.
                unsafe { context.reset(Some(self.as_owner()), false) };
                loop {
                    match self.note_turn(task, |task| task.run(|_| ())) {
                        Ran::Yielded(again) => task = again,
                        Ran::Parked => break,
                        Ran::Finished => {
                            self.outside.finished.fetch_add(1, SeqCst);
                            break;
                        }
                    }
                }
            });
        });
    }
}
