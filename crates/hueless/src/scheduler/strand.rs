//! The stacks that a worker runs on, and every switch between them.
//!
//! A *strand* is a coroutine that does one job after another. The loop is such a job, and polls tasks
//! with no switch. A task that waits keeps the strand, loop and all, and is then a *fiber*:
//!
//! ```text
//!  thread's stack --Serve--> strand A: loop, poll, wait --Parked--> thread's stack
//!  thread's stack --Serve--> strand B: loop --Resume--> A: the poll ends --Idle--> B pools A
//! ```
//!
//! 1. A strand is made, run and freed by one thread.
//! 2. It is in the pool, or running (perhaps as the parent of another), or recorded in a parked or
//!    ready task. Only the holder of that task's `Runnable` resumes it, except to trace it.
//! 3. The context allows a switch only on a strand, and that strand is `Strands::running`.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::fmt;
use std::ops::Range;
use std::ptr::NonNull;

use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::config::WaitMode;
use super::local::Local;
use super::pacing::Class;
use super::roster::Side;
use super::serve::Stop;
pub(super) use super::strand_pool::Strands;
use super::strand_pool::Upkeep;
use super::telemetry::Cause;
use super::worker::attention;
use crate::inspect::symbols;
use crate::stack::{Bounds, Stack};
use crate::sys::abort_on_unwind;
use crate::sys::memory::{CACHE_LINE, prefetch};
use crate::task::context::{self, Running, Saved};
use crate::task::{Header, Runnable, TaskRef};

/// More than the switch and [`Strand::answer`] push below the frame that suspends, even unoptimised, with the red zone.
const SWITCH_FRAMES: usize = 1024;
/// With more ready fibers than this, their stacks have left the cache by the time that they run.
const COLD_QUEUE: usize = 256;

enum Job {
    Serve,
    /// Give this task its first turn.
    Start(Runnable),
    Resume,
    /// Leave a backtrace here, and stay suspended.
    Trace(NonNull<Vec<usize>>),
    End,
}

#[derive(PartialEq, Eq)]
enum Pause {
    /// A task has kept the strand.
    Parked,
    Idle,
    /// The loop is over, and the thread should end.
    Retired,
}

pub(super) struct Strand {
    coroutine: UnsafeCell<Coroutine<Job, Pause, (), Stack>>,
    /// On the strand's own stack; set when it first runs.
    yielder: Cell<Option<NonNull<Yielder<Job, Pause>>>>,
    bounds: Bounds,
    /// While a task holds it suspended, no address below this is in use; otherwise zero.
    floor: Cell<usize>,
    /// That of the task which holds it suspended.
    context: Cell<Saved>,
    pub(super) upkeep: Upkeep,
}

/// The running strand, whose task has been parked and must now leave the thread.
#[must_use]
pub(super) struct Departure(NonNull<Strand>);

impl Departure {
    /// Returns when the task has been woken.
    ///
    /// # Safety
    /// The frame in which [`Local::suspend`] ran has returned to the caller, and no other code has run since.
    #[inline(always)]
    pub(super) unsafe fn switch(self) {
        // SAFETY: by rule 3 we are running on the strand, which set its yielder before any job.
        let yielder = unsafe { self.0.as_ref().yielder.get().unwrap_unchecked().as_ref() };
        if let Job::Trace(addresses) = yielder.suspend(Pause::Parked) {
            // SAFETY: as above.
            unsafe { self.0.as_ref() }.answer(yielder, Job::Trace(addresses));
        }
    }
}

/// A strand with no job. Dropping it frees its stack.
pub(super) struct IdleStrand(NonNull<Strand>);

impl IdleStrand {
    pub(super) fn new(stack: Stack) -> Self {
        let bounds = stack.bounds();
        let coroutine = Coroutine::with_stack(stack, |yielder, job| {
            // A panic would surface in the strand's parent, which may be a user's task.
            abort_on_unwind(|| Local::with(|local| local.expect("rule 1").do_jobs(yielder, job)));
        });
        let (yielder, floor, context, upkeep) = Default::default();
        Self(
            Box::leak(Box::new(Strand {
                coroutine: coroutine.into(),
                yielder,
                bounds,
                floor,
                context,
                upkeep,
            }))
            .into(),
        )
    }
}

impl Drop for IdleStrand {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and by rule 2 nothing else refers to an idle strand.
        let mut strand = unsafe { Box::from_raw(self.0.as_ptr()) };
        if strand.coroutine.get_mut().started() {
            strand.coroutine.get_mut().resume(Job::End);
        }
    }
}

impl Strand {
    /// The yielder is the first thing on its stack.
    fn top(&self) -> usize {
        self.yielder.get().map_or(0, |yielder| yielder.addr().get())
    }

    fn addresses(&self) -> Range<usize> {
        self.top().saturating_sub(self.bounds.size())..self.top()
    }

    /// Runs on the strand, in place of a return from its suspension.
    #[cold]
    #[inline(never)]
    fn answer(&self, yielder: &Yielder<Job, Pause>, mut job: Job) {
        // The strand then stays suspended here, a small frame deeper, which `SWITCH_FRAMES` allows for.
        while let Job::Trace(mut addresses) = job {
            // SAFETY: `trace` lends it until we suspend.
            *unsafe { addresses.as_mut() } = symbols::return_addresses(self.addresses());
            job = yielder.suspend(Pause::Parked);
        }
    }

    /// Gives back the pages that earlier, deeper calls have dirtied, if a task holds it suspended.
    pub(super) fn trim(&self) {
        // SAFETY: see `floor`; zero is in no stack.
        unsafe { self.bounds.discard_below(self.floor.get()) };
    }
}

impl Local<'_> {
    /// Runs on the thread's own stack, and starts the loop again whenever a task keeps its strand.
    pub(super) fn host_strands(&self) {
        let switches = self.shared.config.wait_mode == WaitMode::Switch;
        loop {
            let retired = match switches.then(|| self.idle_strand()).flatten() {
                Some(strand) => self.start(strand, Job::Serve) == Pause::Retired,
                None => self.serve_one().is_err(),
            };
            if retired {
                // The `Worker` may already be another thread's.
                return self.strands.free_all();
            }
            self.worker.activity.end();
        }
    }

    /// Gives a task its first turn now, on a strand of its own, or gives it back if there is none.
    pub(super) fn start_now(&self, task: Runnable) -> Result<(), Runnable> {
        let Some(strand) = self.idle_strand() else { return Err(task) };
        context::unrationed(|| self.start(strand, Job::Start(task)));
        Ok(())
    }

    fn start(&self, strand: IdleStrand, job: Job) -> Pause {
        let strand = std::mem::ManuallyDrop::new(strand).0;
        // SAFETY: it was idle, and is ours alone.
        context::with(|context| context.preserve(|| unsafe { self.switch_to(strand, job) }))
    }

    /// Continues a fiber until it waits again or its poll ends. Only the loop calls it, outside any task.
    #[inline(always)]
    pub(super) fn resume(&self, fiber: Runnable) {
        assert!(fiber.thread() == Some(self.worker.index), "a fiber never changes thread");
        if self.shared.marks.any() {
            self.shared.marks.credit(&fiber);
        }
        if self.fibers.borrow().len() > COLD_QUEUE {
            self.prefetch_fibers();
        }
        self.worker.activity.begin(&fiber);
        fiber.note.clear();
        let pointer: NonNull<Strand> = fiber.stack().get().expect("a fiber has a stack").cast();
        context::with(
            #[inline(always)]
            |context| {
                let may_switch = context.may_switch.get();
                // SAFETY: rule 2. The strand is suspended, since its thread is here, and its context was saved
                // as it left. The runtime outlives its threads' work.
                unsafe {
                    let strand = pointer.as_ref();
                    strand.floor.set(0);
                    context.restore(strand.context.get());
                    self.switch_to(pointer, Job::Resume);
                    context.reset(Some(self.shared.as_owner()), may_switch);
                }
            },
        );
        self.worker.activity.end();
    }

    /// The return addresses on a fiber's stack, if it is suspended on this thread with room to find them.
    pub(super) fn trace(&self, fiber: &TaskRef) -> Option<Vec<usize>> {
        /// Several times what the unwinder takes.
        const ROOM: usize = 32 * 1024;
        // While that is so, only this thread can run the task, and so touch its runner's fields.
        (fiber.thread() == Some(self.worker.index)).then_some(())?;
        // SAFETY: as just said. A strand that is recorded in a task is alive.
        let strand = unsafe { fiber.stack()?.cast::<Strand>().as_ref() };
        let used = strand.top().checked_sub(strand.floor.get())?;
        (used + ROOM <= strand.bounds.size()).then_some(())?;
        let mut addresses = Vec::new();
        let job = Job::Trace(NonNull::from(&mut addresses));
        // SAFETY: its floor is set, so it is suspended in `Departure::switch`, which answers this job and suspends
        // again with none of the task's code run. See rule 2.
        unsafe { &mut *strand.coroutine.get() }.resume(job);
        Some(addresses)
    }

    /// The addresses of the strand that the caller runs on.
    pub(super) fn running_stack(&self) -> Option<Range<usize>> {
        self.running_strand().map(Strand::addresses)
    }

    /// Starts the loads that the next three fibers need: each address is found in the load before.
    #[inline(never)]
    fn prefetch_fibers(&self) {
        /// The frames of the switch, the wait and its caller.
        const FIRST_FRAMES: usize = 1024;
        /// How far below the suspending frame the switch saves registers, when optimised.
        const SAVED_REGISTERS: usize = 128;
        let fibers = self.fibers.borrow();
        let strand = |place: usize| fibers[place].stack().get().map(NonNull::cast::<Strand>);
        prefetch(std::ptr::from_ref::<Header>(&fibers[2]).addr(), size_of::<Header>() + CACHE_LINE);
        if let (Some(next), Some(after)) = (strand(0), strand(1)) {
            prefetch(after.addr().get(), size_of::<Strand>());
            // SAFETY: by rule 2 the strand of a ready fiber is alive, and by rule 1 it is this thread's.
            let floor = unsafe { next.as_ref() }.floor.get();
            prefetch(floor + SWITCH_FRAMES - SAVED_REGISTERS, FIRST_FRAMES);
        }
    }

    /// # Safety
    /// `strand` is this thread's, is suspended, and is the caller's to resume with `job`. The caller puts
    /// its own context back afterwards.
    #[inline(always)]
    unsafe fn switch_to(&self, pointer: NonNull<Strand>, job: Job) -> Pause {
        let parent = self.strands.running.replace(Some(pointer));
        // SAFETY: the caller's promise. Nothing else touches the coroutine while it runs.
        let (strand, coroutine) = unsafe { (pointer.as_ref(), &mut *pointer.as_ref().coroutine.get()) };
        let paused = coroutine.resume(job);
        self.strands.running.set(parent);
        let CoroutineResult::Yield(pause) = paused else { unreachable!("only `Job::End` ends a strand") };
        if pause == Pause::Parked {
            // SAFETY: it stays alive until it is pooled, just below, on a later switch.
            unsafe { self.strands.note_parked(strand, self.worker.fibers()) };
        } else {
            self.strands.put(strand, IdleStrand(pointer));
        }
        pause
    }

    /// The body of every strand.
    fn do_jobs(&self, yielder: &Yielder<Job, Pause>, mut job: Job) {
        self.running_strand().expect("`switch_to` has set it").yielder.set(Some(yielder.into()));
        loop {
            if matches!(job, Job::End) {
                return;
            }
            // SAFETY: the runtime outlives its threads' work, and our parent restores the context.
            context::with(|context| unsafe { context.reset(Some(self.shared.as_owner()), true) });
            let pause = match job {
                Job::Serve => self.serve(),
                Job::Start(task) => self.give_first_turn(task),
                Job::Resume | Job::Trace(_) | Job::End => {
                    unreachable!("an idle strand has nothing to resume")
                }
            };
            job = yielder.suspend(pause);
        }
    }

    fn serve(&self) -> Pause {
        loop {
            match self.serve_one() {
                Ok(()) => {}
                Err(Stop::Replaced) => return Pause::Idle,
                Err(Stop::Retired) => return Pause::Retired,
            }
        }
    }

    #[inline(never)]
    fn give_first_turn(&self, task: Runnable) -> Pause {
        self.run(task, false);
        Pause::Idle
    }

    #[inline]
    fn running_strand(&self) -> Option<&Strand> {
        // SAFETY: a running strand is not freed.
        self.strands.running.get().map(|strand| unsafe { strand.as_ref() })
    }

    /// Parks the current task at `level` with its stack. The caller then switches.
    ///
    /// # Safety
    /// `task` is the context's, the context allows a switch, and `level` is not zero.
    #[inline(always)]
    pub(super) unsafe fn suspend(&self, task: Running<'_>, level: u8) -> Departure {
        let strand = self.running_strand().expect("rule 3");
        if task.stack().replace(self.strands.running.get().map(NonNull::cast)).is_none() {
            task.set_thread(Some(self.worker.index));
            self.worker.counts.fibers.add(1);
            if self.assignment.get().side == Side::Apart {
                self.worker.remind(attention::CROWDED);
            }
        }
        // SAFETY: the stack is recorded. A wake that comes at once only queues the task for this thread.
        if let Some(ready) = unsafe { task.park(level) } {
            let ready = self.note_ready(ready, Cause::Yield);
            let mut fibers = self.fibers.borrow_mut();
            if fibers.is_empty() {
                self.pacing.stand_back(Class::Fibers);
            }
            fibers.push_back(ready);
        }
        let marker = 0u8;
        strand.floor.set(std::hint::black_box(&raw const marker).addr() - SWITCH_FRAMES);
        strand.context.set(context::with(context::Context::save));
        Departure(strand.into())
    }

    /// At the end of a poll, makes the task stackless again. Returns whether it had been a fiber.
    #[inline(always)]
    pub(super) fn take_back_stack(&self, task: Running<'_>) -> bool {
        let was_fiber = task.stack().get().is_some();
        if was_fiber {
            task.stack().set(None);
            task.set_thread(None);
            self.worker.counts.fibers.add(-1);
        }
        was_fiber
    }
}

pub(super) fn explain_overflow(address: usize, out: &mut dyn fmt::Write) -> bool {
    let bounds = Local::with(|local| Some(local?.running_strand()?.bounds));
    let Some(bounds) = bounds.filter(|bounds| bounds.guard_contains(address)) else { return false };
    let _ = context::with(|context| {
        match context.task() {
            Some(task) => {
                write!(out, "\nhueless: task {}", task.id)?;
                task.with_name(|name| write!(out, " {name:?}")).transpose()?;
                write!(out, " (spawned at {})", task.site)?;
            }
            None => out.write_str("\nhueless: a waker or a hook")?,
        }
        writeln!(out, " has overflowed its stack of {} KiB", bounds.size() / 1024)?;
        out.write_str("  Look for endless recursion, or raise the size with HUELESS_STACK_SIZE or `Builder::stack_size`.\n")
    });
    true
}
