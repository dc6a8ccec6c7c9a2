//! Every switch between a worker's stacks.
//!
//! A switch carries the worker's core, and the side that it arrives at deals with the stack that it left:
//!
//! ```text
//!  fiber A:  wait, take the next task, switch --+
//!                                               | the core, and A's stack
//!  fiber B:                                     +--> park A with its stack, begin B's turn
//! ```
//!
//! 1. Only [`switch`] switches, and its message is always a core.
//! 2. A thread's own stack is kept only in its core, which never leaves that thread.
//! 3. A task is parked only by the side that was switched to. So no other worker can resume a fiber that is
//!    still running.
//! 4. A fiber that is resumed finds its `Runnable` in [`Core::next`].
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::core::{self, Core, Leaving, Life};
use crate::driver::Moment;
use crate::fiber::{self, Idle, Suspended};
use crate::report::Report;
use crate::scheduler::queue::Lane;
use crate::scheduler::shared::Scheduler;
use crate::scheduler::threads::memory::FEW_FIBERS;
use crate::task::Runnable;
use crate::task::context::{self, Context, Running};

/// Goes on with `to`. Returns when some worker switches back, with that worker's core.
#[inline(always)]
pub(super) fn switch(mut core: Box<Core>, to: Suspended, leaving: Leaving) -> Box<Core> {
    core.stacks.leaving = leaving;
    core.stacks.thread_state = context::with(Context::take_thread_state);
    // SAFETY: rules 1 and 2.
    unsafe {
        let (from, message) = fiber::switch(to, NonNull::from(Box::leak(core)).cast());
        arrive(from, message)
    }
}

/// # Safety
/// The arguments are what [`switch`] has just passed to this stack.
#[inline(always)]
pub(super) unsafe fn arrive(mut from: Suspended, message: NonNull<()>) -> Box<Core> {
    // SAFETY: rule 1.
    let mut core = unsafe { Box::from_raw(message.cast::<Core>().as_ptr()) };
    context::with(|context| context.set_thread_state(core.stacks.thread_state));
    match std::mem::take(&mut core.stacks.leaving) {
        Leaving::Loop if from.is_carrier() => core.stacks.carrier = Some(from),
        // SAFETY: a fiber leaves its loop only in `fiber_main`, where its frames own nothing.
        Leaving::Loop => core.stacks.idle.put(unsafe { Idle::new(from) }, &core.scheduler.fibers.idle),
        Leaving::EagerParent => core.stacks.eager_parents.push(from),
        Leaving::Waiting { task, trim } => {
            if trim {
                from.trim();
            }
            match task.commit(Some(from)) {
                Some(task) if core.life == Life::Dismissed => {
                    core.scheduler.late_fibers.push_before_pop(task)
                }
                Some(task) => core.push_yielded(task),
                None => {}
            }
        }
    }
    core
}

/// Parks the current task at `level` with its stack, and returns at its next turn, perhaps on another thread.
///
/// # Safety
/// `task` is the context's, the context allows a switch, and the caller is on a fiber that has its core.
#[inline(always)]
pub(in crate::scheduler) unsafe fn park(task: Running<'_>, level: u8) {
    // SAFETY: the task's code goes on only when the switch returns.
    let parking = unsafe { task.prepare_park(level) };
    let mut core = core::take().expect("the caller's promise");
    let trim = !task.is_fiber() && keep_stack(&core, task);
    let to = core.stacks.eager_parents.pop().unwrap_or_else(|| next_stack(&mut core));

    let mut core = switch(core, to, Leaving::Waiting { task: parking, trim });

    let runnable = core.next.take().expect("rule 4");
    // Its poll is still under way, further up this stack.
    let _running = core.begin_turn(runnable);
    task.note.clear();
    context::with(Context::refill_budget);
    core::put(core);
}

/// Ends the current turn, and chooses where to go on: straight to the next task if that is a fiber.
#[inline(always)]
fn next_stack(core: &mut Core) -> Suspended {
    core.worker.activity.end();
    if core.has_no_chores() {
        core.next = core.pop();
    }
    (core.next.as_ref().and_then(Runnable::take_stack))
        .or_else(|| core.stacks.idle.take(&core.scheduler.fibers.idle))
        // The loop there makes more fibers, or does without. So a park never fails.
        .or_else(|| core.stacks.carrier.take())
        .expect("a thread that runs a fiber has left its own stack")
}

/// Makes the task a fiber. Returns whether its stack should be trimmed.
#[inline(never)]
fn keep_stack(core: &Core, task: Running<'_>) -> bool {
    thread_local!(static WAS_KEPT_BEFORE: Cell<bool> = const { Cell::new(false) });
    task.set_fiber(true);
    core.worker.counts.fibers.add(1);
    // In a burst of new fibers each stack has just served the loop, and whatever that has polled.
    !WAS_KEPT_BEFORE.replace(true) && core.scheduler.fibers.stacks.taken() > FEW_FIBERS
}

/// At the end of a poll, makes the task stackless again.
#[inline(always)]
pub(super) fn give_up_stack(task: Running<'_>) {
    if task.is_fiber() {
        task.set_fiber(false);
        core::with(|core| core.map(|core| core.worker.counts.fibers.add(-1)));
    }
}

/// Gives a new task its first turn now, on a fiber of its own, or queues it if that cannot be done.
///
/// The monitor sees one long turn of the parent, which is what the worker's other tasks get.
#[inline(never)]
pub(in crate::scheduler) fn start_eagerly(task: Runnable) {
    /// Each level holds a stack, and keeps all the levels above it from running.
    const MOST_DEPTH: usize = 32;
    let mut core = core::take().expect("the caller is a worker");
    turn_fibers_on(&core.scheduler);
    let is_allowed = context::with(|context| context.may_switch.get() && context.task().is_some())
        && core.stacks.eager_parents.len() < MOST_DEPTH
        && core.scheduler.fibers.are_on();
    match is_allowed.then(|| idle_or_new_fiber(&mut core)).flatten() {
        Some(fiber) => {
            core.telemetry.on_eager_start(&task);
            core.next = Some(task);
            core = context::with_full_budget(|| switch(core, fiber, Leaving::EagerParent));
            context::with(|context| context.task().map(|parent| core.telemetry.on_eager_return(&parent)));
        }
        None => core.push_new(task, Lane::Fresh),
    }
    core::put(core);
}

/// From now on the workers run their loops on fibers. Where they cannot, the program is told once.
#[inline]
pub(in crate::scheduler) fn turn_fibers_on(scheduler: &Scheduler) {
    #[cold]
    fn refuse(scheduler: &Scheduler, cause: &str) {
        static TOLD: AtomicBool = AtomicBool::new(false);
        scheduler.table.exempt_waiting_threads();
        if !TOLD.swap(true, Relaxed) {
            scheduler.report_in_background(Report::NoFibers { cause: cause.to_owned() });
        }
    }
    if let Err(cause) = scheduler.fibers.turn_on() {
        refuse(scheduler, cause);
    }
}

#[inline(never)]
pub(super) fn idle_or_new_fiber(core: &mut Core) -> Option<Suspended> {
    /// How long to do without new fibers after a failure to make one.
    const RETRY: Duration = Duration::from_millis(10);
    let (scheduler, stacks) = (&*core.scheduler, &mut core.stacks);
    let pool = &scheduler.fibers.idle;
    let pooled = stacks.idle.take(pool);
    if pooled.is_some() || stacks.refused_at.is_some_and(|then| Moment::now() - then < RETRY) {
        return pooled;
    }
    let made = fiber::on_carrier_stack(|| make_fibers(scheduler));
    stacks.refused_at = made.is_empty().then(Moment::now);
    // SAFETY: a new fiber has no frames of ours.
    made.into_iter().for_each(|fiber| stacks.idle.put(unsafe { Idle::new(fiber) }, pool));
    stacks.idle.take(pool)
}

/// Reports what goes wrong, or soon will.
fn make_fibers(scheduler: &Scheduler) -> Vec<Suspended> {
    /// With an allocator that keeps a heap for each thread, this many may already take 200 MB.
    const MANY: usize = 128;
    static ALLOCATOR_CHECKED: AtomicBool = AtomicBool::new(false);
    if scheduler.fibers.stacks.taken() >= MANY && !ALLOCATOR_CHECKED.swap(true, Relaxed) {
        scheduler.in_background(|scheduler| {
            if let Some(allocator) = fiber::unwrapped_allocator() {
                scheduler.owner.report(&Report::UnwrappedAllocator { allocator });
            }
        });
    }
    scheduler.fibers.make().unwrap_or_else(|error| {
        if scheduler.report_limits.no_stack.allows() {
            scheduler.report_in_background(Report::NoStack { cause: error.to_string() });
        }
        Vec::new()
    })
}
