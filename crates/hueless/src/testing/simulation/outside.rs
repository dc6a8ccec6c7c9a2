//! What the seed does not govern: the blocking pool, descriptors and other threads.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use crate::driver::Moment;
use crate::report::{TaskId, WaitKind};
use crate::scheduler::Scheduler;
use crate::scheduler::hooks::Outsider;
use crate::sys::{Lock, probe};

/// How long tasks and the pool wait for each other, before they run side by side. Far longer than a file
/// takes on a loaded machine, and short enough to bear where one needs the other.
pub(crate) const POOL_PATIENCE: Duration = Duration::from_millis(500);
/// How long after I/O the clock keeps to real time. It covers a delayed acknowledgement, and a peer on
/// this machine that has to wait for a core.
const IO_PATIENCE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(crate) struct Outside {
    /// Threads that only wait for the test: its own, and the main one of the harness.
    harness_threads: usize,
    /// Until this moment of real time, an answer to I/O is expected.
    io_until: AtomicU64,
    /// The clock follows real time while this has a clone.
    clock_holds: Arc<()>,
    outsiders: Lock<BTreeSet<Outsider>>,
    /// Something has ended a standstill.
    has_woken: AtomicBool,
    has_kept_real_time: AtomicBool,
    has_job_outlasted_turn: AtomicBool,
    /// Jobs no longer take turns. The order cannot be replayed anyway, so nothing is gained by waiting.
    pub(super) pool_runs_free: AtomicBool,
}

impl Outside {
    pub(super) fn new() -> Self {
        // The harness names a test's thread after the test. Beside any other, `main` may be at work.
        let under_harness = std::thread::current().name().is_some_and(|name| name != "main");
        Self { harness_threads: 1 + usize::from(under_harness), ..Self::default() }
    }

    pub(crate) fn note_io(&self) {
        self.io_until.store((Moment::now() + IO_PATIENCE).0, Relaxed);
    }

    pub(super) fn note_outsider(&self, outsider: Outsider) {
        self.outsiders.lock().insert(outsider);
    }

    /// A job that has not ended is in a wait. Once woken it takes no turn, but runs beside the tasks.
    pub(super) fn note_end_of_jobs_turn(&self, scheduler: &Scheduler) {
        self.has_job_outlasted_turn.fetch_or(scheduler.pool.load().busy > 0, Relaxed);
    }

    pub(super) fn note_woken(&self) {
        self.has_woken.store(true, Relaxed);
    }

    pub(super) fn note_real_time(&self) {
        self.has_kept_real_time.store(true, Relaxed);
    }

    /// What has taken part that the seed does not govern, in words. Empty if the run will replay.
    pub(crate) fn unseeded(&self) -> Vec<&'static str> {
        let name = |outsider: &Outsider| match outsider {
            Outsider::Network => "the real network (see `simulate_network`)",
            Outsider::Process => "a child process",
            Outsider::Thread => "another thread",
        };
        let mut names = Vec::from_iter(self.outsiders.lock().iter().map(name));
        let has_free_job = self.pool_runs_free.load(SeqCst) || self.has_job_outlasted_turn.load(Relaxed);
        names.extend(has_free_job.then_some("a blocking job that ran beside the tasks"));
        // These may be only the effects of what is named already, so at most the first is given.
        let signs = [
            (self.io_until.load(Relaxed) != 0, "a real socket, pipe or device"),
            (self.has_woken.load(Relaxed), "another thread"),
            (self.has_kept_real_time.load(Relaxed), "real time"),
        ];
        if names.is_empty() {
            names.extend(signs.into_iter().find_map(|(is_seen, name)| is_seen.then_some(name)));
        }
        names
    }

    pub(crate) fn hold_clock(&self) -> Arc<()> {
        self.clock_holds.clone()
    }

    pub(super) fn wants_real_time(&self) -> bool {
        Arc::strong_count(&self.clock_holds) > 1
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
