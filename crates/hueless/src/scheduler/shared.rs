//! All that a runtime's threads share.
#![allow(unsafe_code)]

use std::io;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, Weak};

use crossbeam_utils::CachePadded;

use super::config::Config;
use super::fibers::Fibers;
use super::hooks::{Hooks, Schedule};
use super::late::LateFibers;
use super::queue::QueueSet;
use super::threads::count::ThreadCount;
use super::threads::event_loops::EventLoops;
use super::threads::pool::BlockingPool;
use super::threads::signal::{MonitorSignal, ReportLimits};
use super::threads::table::ThreadTable;
use super::tokio::{self, Tokio};
use super::worker::handle::Worker;
use crate::driver::{Moment, Poller, Timers};
use crate::report::Report;
use crate::sys::sync::unpoisoned;
use crate::task::{Owner, Ran, Runnable, context};
use crate::telemetry::Telemetry;

/// Lock order: the thread table, the blocking pool, the recorder, then any one of the short locks.
#[repr(C)]
pub(crate) struct Scheduler {
    /// First, so that a pointer to it is a pointer to the whole.
    pub(crate) owner: Owner,
    pub(crate) config: Config,
    pub(super) this: Weak<Self>,
    pub(crate) queues: Arc<QueueSet<Worker>>,
    pub(crate) table: ThreadTable,
    pub(crate) pool: BlockingPool,
    pub(crate) threads: ThreadCount,
    pub(crate) fibers: Fibers,
    pub(crate) poller: Arc<Poller>,
    /// For threads that do not come back to a worker's loop while they wait. The monitor fires them.
    pub(crate) timers: Timers,
    pub(crate) monitor: Arc<MonitorSignal>,
    pub(crate) report_limits: ReportLimits,
    pub(crate) event_loops: EventLoops,
    pub(crate) telemetry: Arc<Telemetry>,
    pub(crate) tokio: Tokio,
    pub(crate) hooks: Hooks,
    /// Set when the threads are told to stop, and before the timers and the poller are closed.
    pub(super) stopped: AtomicBool,
    pub(super) late_fibers: LateFibers,
    pub(super) outside: CachePadded<OutsideCounts>,
}

/// Tasks spawned and finished by threads that are not workers.
#[derive(Default)]
pub(super) struct OutsideCounts {
    pub(super) spawned: AtomicU64,
    finished: AtomicU64,
}

impl Scheduler {
    /// Lends the runtime that the calling code is in, if any.
    #[inline]
    pub(crate) fn with_current<R>(body: impl FnOnce(Option<&Self>) -> R) -> R {
        let mut of_thread = None;
        body(match context::with(context::Context::runtime) {
            // SAFETY: whoever set the context's runtime keeps it alive while the calling code runs.
            Some(owner) => Some(unsafe { Self::from_owner(owner) }),
            None => of_thread.insert(tokio::runtime_of_thread()).as_deref(),
        })
    }

    /// # Safety
    /// `owner` is a scheduler's, and is alive for `'a`.
    #[inline]
    pub(super) unsafe fn from_owner<'a>(owner: NonNull<Owner>) -> &'a Self {
        // SAFETY: such a pointer is only made by `as_owner`.
        unsafe { owner.cast().as_ref() }
    }

    #[inline]
    pub(super) fn as_owner(&self) -> NonNull<Owner> {
        NonNull::from(self).cast()
    }

    pub(crate) fn to_arc(&self) -> Arc<Self> {
        self.this.upgrade().expect("a runtime is not used from its own destructor")
    }

    /// Runs `body` with this as the current runtime.
    pub(crate) fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        // SAFETY: it is borrowed for the call.
        unsafe { context::in_runtime(self.as_owner(), body) }
    }

    /// As `enter`, and in the runtime's tokio context unless this thread has one already.
    pub(crate) fn enter_with_tokio<R>(&self, body: impl FnOnce() -> R) -> R {
        self.tokio.enter(|| self.enter(body))
    }

    /// Every worker that there has been.
    pub(crate) fn workers(&self) -> impl Iterator<Item = &Worker> {
        self.queues.workers()
    }

    pub(crate) fn schedule(&self) -> Option<&dyn Schedule> {
        self.hooks.schedule.as_deref()
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped.load(SeqCst)
    }

    /// The time on the runtime's clock.
    #[inline]
    pub(crate) fn now(&self) -> Moment {
        self.config.clock.as_ref().map_or_else(Moment::now, |clock| clock.moment())
    }

    /// How many tasks have been spawned, and how many have finished. Ends are read first, so that no task
    /// is seen to end and not to begin.
    pub(crate) fn task_counts(&self) -> (u64, u64) {
        let finished: u64 = self.workers().map(|worker| worker.counts.finished.get()).sum();
        let finished = finished + self.outside.finished.load(SeqCst);
        let spawned: u64 = self.workers().map(|worker| worker.counts.spawned.get()).sum();
        (spawned + self.outside.spawned.load(SeqCst), finished)
    }

    /// Tasks that have not finished. It may count too many, and never counts too few of those that
    /// were spawned before the call or by such tasks.
    pub(crate) fn live_tasks(&self) -> usize {
        let (spawned, finished) = self.task_counts();
        (spawned - finished) as usize
    }

    /// About how many tasks have a stack.
    pub(crate) fn live_fibers(&self) -> usize {
        let counts = self.workers().map(|worker| worker.counts.fibers.get().cast_signed());
        counts.sum::<i64>().max(0) as usize
    }

    /// Queues a task for any worker.
    #[inline(never)]
    pub(crate) fn inject(&self, task: Runnable) {
        if let Err(task) = self.queues.inject(task) {
            self.run_late(task);
        }
    }

    /// Runs a task once the runtime has stopped, when all are aborted.
    #[cold]
    pub(super) fn run_late(&self, task: Runnable) {
        if task.is_fiber() { self.late_fibers.push(task, &self.table) } else { self.run_here(task) }
    }

    /// Runs a task that is not a fiber on the calling thread, with waits that block the thread.
    pub(super) fn run_here(&self, mut task: Runnable) {
        context::with(|context| {
            context.preserve(|| {
                // SAFETY: `self` is borrowed until the context is restored.
                unsafe { context.reset(Some(self.as_owner()), false) };
                loop {
                    match self.telemetry.around_turn(task, |task| task.run(|_| ())) {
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

    /// Runs `body` on a new thread, in this runtime.
    pub(super) fn start_thread(
        &self,
        name: &str,
        body: impl FnOnce(&Self) + Send + 'static,
    ) -> io::Result<()> {
        let scheduler = self.to_arc();
        self.threads
            .start(name, self.config.stack_size, move || scheduler.enter_with_tokio(|| body(&scheduler)))
    }

    /// Gives `work` to a new thread, or gives it back if none starts.
    pub(super) fn hand_to_thread<T: Send + 'static>(
        &self,
        name: &str,
        work: T,
        body: fn(&Self, T),
    ) -> Result<(), (io::Error, T)> {
        let slot = Arc::new(Mutex::new(Some(work)));
        let take = move || unpoisoned(slot.lock()).take().expect("only one side takes it");
        let take_there = take.clone();
        self.start_thread(name, move |scheduler| body(scheduler, take_there()))
            .map_err(|error| (error, take()))
    }

    /// Does slow work on another thread, or here if none can be had.
    pub(crate) fn in_background(&self, work: impl FnOnce(&Self) + Send + 'static) {
        let handed = self.hand_to_thread("hueless-report", work, |scheduler, work| work(scheduler));
        handed.unwrap_or_else(|(_, work)| work(self));
    }

    /// For the monitor and the workers' loops, since a report's hook may block.
    pub(super) fn report_in_background(&self, report: Report) {
        self.in_background(move |scheduler| scheduler.owner.report(&report));
    }
}
