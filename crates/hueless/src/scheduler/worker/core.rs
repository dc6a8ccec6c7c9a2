//! A worker's private state.
//!
//! A task that waits may go on in another thread, and so may the loop under it. So nothing keeps a
//! reference to a core across a poll: the loop [lends](lend) its core, and gets back that of whichever worker
//! it is on by then.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::task::Waker;

use super::handle::Worker;
use super::pacing::{Class, Pacing};
use super::polling::{Polling, Progress};
use super::steal::Thief;
use crate::driver::Moment;
use crate::fiber::{Cache, Suspended};
use crate::report::Tags;
use crate::scheduler::queue::Lane;
use crate::scheduler::shared::Scheduler;
use crate::task::context::{self, ThreadState};
use crate::task::{Parking, Runnable};
use crate::telemetry::{Cause, WorkerTelemetry};

// Each fiber has its own slot, and only the one that is running has a core in it. It has no destructor.
thread_local!(static LENT: ManuallyDrop<Cell<Option<Box<Core>>>> = const { ManuallyDrop::new(Cell::new(None)) });

/// It never leaves its kernel thread.
pub(crate) struct Core {
    pub(super) scheduler: Arc<Scheduler>,
    pub(crate) worker: Arc<Worker>,
    pub(super) life: Life,
    /// The task that has been taken from a queue to have the next turn.
    pub(super) next: Option<Runnable>,
    /// Where the wake-ups that are being made come from.
    pub(super) wake_cause: Cause,
    pub(super) pacing: Pacing,
    pub(super) polling: Polling,
    pub(super) thief: Thief,
    pub(crate) telemetry: WorkerTelemetry,
    /// Its last wait for work was ended soon, and by another thread.
    pub(super) spinning_pays: bool,
    pub(super) stacks: Stacks,
    /// Empty buffers, kept for their capacity.
    pub(super) batch: Vec<Runnable>,
    pub(super) wakers: Vec<Waker>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Life {
    Working,
    /// The runtime has stopped, and only late fibers are left to run.
    Dismissed,
    /// The thread is ending, and its [`Worker`] may already be another's.
    Exiting,
}

/// The stacks that a worker holds and is not running, and what it carries across a switch.
#[derive(Default)]
pub(super) struct Stacks {
    /// The thread's own stack, while its loop runs on a fiber.
    pub(super) carrier: Option<Suspended>,
    /// Tasks that wait for the first turn of a child which they have started eagerly, innermost last.
    pub(super) eager_parents: Vec<Suspended>,
    pub(super) idle: Cache,
    /// When a new fiber was last refused.
    pub(super) refused_at: Option<Moment>,
    pub(super) leaving: Leaving,
    pub(super) thread_state: ThreadState,
}

/// What becomes of the stack that a switch leaves.
#[derive(Default)]
pub(super) enum Leaving {
    /// It has only the loop on it, and is the thread's own or an idle fiber.
    #[default]
    Loop,
    EagerParent,
    Waiting {
        task: Parking,
        trim: bool,
    },
}

/// Makes `core` reachable through [`with`] for the length of `body`, which must not unwind.
#[inline(always)]
pub(super) fn lend<R>(core: Box<Core>, body: impl FnOnce() -> R) -> (Box<Core>, R) {
    put(core);
    let result = body();
    (take().expect("whoever takes a lent core puts one back"), result)
}

#[inline(always)]
pub(super) fn take() -> Option<Box<Core>> {
    LENT.with(|slot| slot.take())
}

#[inline(always)]
pub(super) fn put(core: Box<Core>) {
    // The slot is empty, and a test for a value to drop would be on every task's path.
    std::mem::forget(LENT.with(|slot| slot.replace(Some(core))));
}

/// Lends the core of the worker that runs the caller. Under `body` there is none, so nothing there can switch.
#[inline(always)]
pub(crate) fn with<R>(body: impl FnOnce(Option<&mut Core>) -> R) -> R {
    let mut core = ManuallyDrop::new(take());
    let result = body(core.as_deref_mut());
    if let Some(core) = ManuallyDrop::into_inner(core) {
        put(core);
    }
    result
}

/// As [`with`], for a worker of `scheduler`.
#[inline(always)]
pub(crate) fn with_own<R>(scheduler: &Scheduler, body: impl FnOnce(Option<&mut Core>) -> R) -> R {
    with(|core| body(core.filter(|core| std::ptr::eq(&*core.scheduler, scheduler))))
}

/// Whether a worker of any runtime runs the caller.
pub(crate) fn on_worker() -> bool {
    with(|core| core.is_some())
}

/// The runtime and the worker that run the caller.
pub(crate) fn current_worker() -> Option<(Arc<Scheduler>, Arc<Worker>)> {
    with(|core| core.map(|core| (core.scheduler.clone(), core.worker.clone())))
}

/// Queues a task that has been woken.
///
/// # Safety
/// The task's owner is a scheduler.
pub(in crate::scheduler) unsafe fn schedule(task: Runnable) {
    with(|core| match core.filter(|core| core.owns(&task)) {
        Some(core) => core.push_woken(task),
        // SAFETY: the caller's promise.
        None => unsafe { schedule_from_outside(task) },
    });
}

/// # Safety
/// As for [`schedule`].
#[inline(never)]
unsafe fn schedule_from_outside(task: Runnable) {
    // SAFETY: the owner is alive while we hold the task. Once it is queued the task may end and the
    // runtime with it, so we take a share first.
    let scheduler = unsafe { Scheduler::from_owner(task.owner()) }.to_arc();
    if let Some(schedule) = scheduler.schedule()
        && context::with(context::Context::runtime) != Some(task.owner())
    {
        schedule.on_outsider(crate::scheduler::hooks::Outsider::Thread);
    }
    scheduler.telemetry.on_ready(&task, Cause::Wake);
    scheduler.inject(task);
}

/// Gives the current task a [label](crate::TaskBuilder::label), or none, and returns the one it had.
///
/// It is for a task that learns what its work is only after it has started. Outside a task it does nothing.
pub fn set_label(label: Option<Arc<str>>) -> Option<Arc<str>> {
    context::with(|context| {
        let task = context.task()?;
        let Tags { name, label: previous } = task.tags();
        task.set_tags(Tags { name, label });
        with(|core| core.map(|core| core.worker.activity.publish_tags(&task)));
        previous
    })
}

impl Core {
    pub(super) fn new(scheduler: Arc<Scheduler>, index: u32) -> Box<Self> {
        let worker = scheduler.queues.worker(index).clone();
        Box::new(Self {
            telemetry: WorkerTelemetry::new(scheduler.telemetry.clone(), index, worker.clone()),
            scheduler,
            worker,
            life: Life::Working,
            next: None,
            wake_cause: Cause::Wake,
            pacing: Pacing::default(),
            polling: Polling::default(),
            thief: Thief::new(index),
            spinning_pays: false,
            stacks: Stacks::default(),
            batch: Vec::new(),
            wakers: Vec::new(),
        })
    }

    #[inline]
    pub(crate) fn owns(&self, task: &Runnable) -> bool {
        self.scheduler.as_owner() == task.owner()
    }

    /// Whether it will go on firing its own timers.
    #[inline]
    pub(crate) fn keeps_timers(&self) -> bool {
        self.life == Life::Working
    }

    /// Whether the next step is simply to take a task from the queue.
    #[inline(always)]
    pub(super) fn has_no_chores(&self) -> bool {
        self.worker.attention() == 0 && !self.pacing.upkeep_is_due()
    }

    pub(super) fn progress(&self) -> Progress {
        Progress { turns: self.worker.activity.tick().turns(), woken: self.worker.queue.load().woken() }
    }

    #[inline(always)]
    pub(super) fn pop(&self) -> Option<Runnable> {
        self.worker.queue.pop(self.pacing.first() == Class::Fresh)
    }

    #[inline(always)]
    pub(super) fn begin_turn(&mut self, task: Runnable) -> Runnable {
        self.pacing.count_turn();
        let task = self.telemetry.on_turn(task);
        self.worker.activity.begin(&task);
        task
    }

    #[inline(always)]
    pub(in crate::scheduler) fn push_new(&mut self, task: Runnable, lane: Lane) {
        let task = self.telemetry.on_ready(task, Cause::Spawn);
        self.push(task, lane);
    }

    /// Wake-ups from timers and the poller keep their order, and so skip the next slot.
    #[inline(always)]
    pub(super) fn push_woken(&mut self, task: Runnable) {
        let task = self.telemetry.on_ready(task, self.wake_cause);
        self.push(task, if self.wake_cause == Cause::Wake { Lane::Next } else { Lane::Woken });
    }

    #[inline(always)]
    pub(super) fn push_yielded(&mut self, task: Runnable) {
        let task = self.note_yield(task);
        // Between turns, a task with none before it is about to run here again, and is no backlog.
        let runs_next = self.next.is_none()
            && self.worker.queue.load().is_empty()
            && !self.worker.activity.tick().is_in_task();
        match self.worker.queue.push(task, Lane::Woken) {
            Ok(()) if runs_next => {}
            Ok(()) => self.share_backlog(),
            Err(task) => self.scheduler.inject(task),
        }
    }

    /// Queues a task that has yielded and takes the next, in one hold of the lock.
    #[inline(always)]
    pub(super) fn exchange_yielded(&mut self, task: Runnable) -> Option<Runnable> {
        let task = self.note_yield(task);
        let next = self.worker.queue.exchange(task, self.pacing.first() == Class::Fresh);
        self.share_backlog();
        next.unwrap_or_else(|task| {
            self.scheduler.inject(task);
            None
        })
    }

    #[inline(always)]
    fn note_yield(&mut self, task: Runnable) -> Runnable {
        if self.worker.queue.load().woken() == 0 {
            self.pacing.let_fresh_go_first();
        }
        self.telemetry.on_ready(task, Cause::Yield)
    }

    #[inline(always)]
    fn push(&self, task: Runnable, lane: Lane) {
        match self.worker.queue.push(task, lane) {
            Ok(()) if lane == Lane::Fresh => self.scheduler.queues.notify(),
            Ok(()) => self.share_backlog(),
            Err(task) => self.scheduler.inject(task),
        }
    }

    /// Wakes another worker for the woken tasks, if they are worth it and it would find a core.
    #[inline(always)]
    fn share_backlog(&self) {
        let queues = &self.scheduler.queues;
        if self.worker.is_backlog(self.worker.queue.load()) && queues.has_idle_core() {
            queues.notify();
        }
    }

    /// Queues the tasks in `batch`.
    pub(super) fn push_batch(&mut self, lane: Lane) {
        if !self.batch.is_empty() {
            self.worker.queue.push_all(&mut self.batch, lane);
            self.batch.drain(..).for_each(|task| self.scheduler.inject(task));
        }
    }
}
