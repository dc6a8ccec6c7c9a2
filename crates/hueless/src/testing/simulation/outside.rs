//! What the seed does not govern: the blocking pool, descriptors and other threads.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use crate::driver::Moment;
use crate::report::{TaskId, WaitKind};
use crate::scheduler::Scheduler;
use crate::sys::probe;

/// How long tasks and the pool wait for each other, before they run side by side. Far longer than a file
/// takes on a loaded machine, and short enough to bear where one needs the other.
pub(crate) const POOL_PATIENCE: Duration = Duration::from_millis(500);
/// How long after I/O the clock keeps to real time. It covers a delayed acknowledgement, and a peer on
/// this machine that has to wait for a core.
const IO_PATIENCE: Duration = Duration::from_millis(250);

pub(crate) struct Outside {
    /// Threads that only wait for the test: its own, and the main one of the harness.
    harness_threads: usize,
    /// Until this moment of real time, an answer to I/O is expected.
    io_until: AtomicU64,
    real_time_guards: AtomicUsize,
    /// Jobs no longer take turns. The order cannot be replayed anyway, so nothing is gained by waiting.
    pub(super) pool_runs_free: AtomicBool,
}

impl Outside {
    pub(super) fn new() -> Self {
        // The harness names a test's thread after the test. Beside any other, `main` may be at work.
        let under_harness = std::thread::current().name().is_some_and(|name| name != "main");
        let (io_until, real_time_guards, pool_runs_free) = Default::default();
        Self { harness_threads: 1 + usize::from(under_harness), io_until, real_time_guards, pool_runs_free }
    }

    pub(crate) fn note_io(&self) {
        self.io_until.store((Moment::now() + IO_PATIENCE).0, Relaxed);
    }

    pub(crate) fn add_real_time_guard(&self) {
        self.real_time_guards.fetch_add(1, SeqCst);
    }

    pub(crate) fn remove_real_time_guard(&self) {
        self.real_time_guards.fetch_sub(1, SeqCst);
    }

    pub(super) fn wants_real_time(&self) -> bool {
        self.real_time_guards.load(SeqCst) > 0
    }

    /// Whether there has been I/O so lately that its answer may still be on the way.
    pub(super) fn expects_io(&self, scheduler: &Scheduler) -> bool {
        (scheduler.poller.has_sources() || !scheduler.event_loops.all().is_empty())
            && Moment::now().0 < self.io_until.load(Relaxed)
    }

    /// Whether it is certain that no descriptor, event loop or thread could wake a task.
    pub(super) fn is_absent(&self, scheduler: &Scheduler) -> bool {
        let known = scheduler.threads.get() + self.harness_threads;
        !scheduler.poller.has_sources()
            && scheduler.event_loops.all().is_empty()
            && probe::threads_in_process().is_some_and(|threads| threads <= known)
    }
}

/// The tasks that wait for a peer or a child process. A listener may rightly wait for ever.
pub(super) fn tasks_waiting_for_peers(scheduler: &Scheduler) -> Vec<TaskId> {
    use WaitKind::{Connect, Process, Read, Write};
    let (mut tasks, event_loops) = (Vec::new(), scheduler.event_loops.all());
    let own = scheduler.poller.has_sources().then_some(&scheduler.owner);
    for owner in event_loops.iter().map(|event_loop| event_loop.owner()).chain(own) {
        owner.registry.for_each(|task| {
            let waits_for_peer = matches!(task.snapshot().note.kind, Connect | Process | Read | Write);
            tasks.extend(waits_for_peer.then_some(task.id));
        });
    }
    tasks
}
