//! What the seed does not govern: the blocking pool, descriptors and other threads.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use super::Simulation;
use super::lineup::Entrant;
use crate::driver::Moment;
use crate::report::{TaskId, WaitKind};
use crate::scheduler::local::Local;
use crate::scheduler::shared::Shared;
use crate::sys::probe;
use crate::task::Runnable;

/// How long tasks and the pool wait for each other, before they run side by side. Far longer than a file
/// takes on a loaded machine, and short enough to bear where one needs the other.
pub(crate) const POOL_PATIENCE: Duration = Duration::from_millis(500);
/// How long after I/O the clock keeps to real time. It covers a delayed acknowledgement, and a peer on
/// this machine that has to wait for a core.
const IO_PATIENCE: Duration = Duration::from_millis(250);

pub(crate) struct Outside {
    /// Threads that only wait for the test: its own, and the main one of the harness.
    onlookers: usize,
    /// Until this moment of real time, an answer to I/O is expected.
    io_until: AtomicU64,
    real_time_guards: AtomicUsize,
    /// Jobs no longer take turns. The order cannot be replayed anyway, so nothing is gained by waiting.
    pool_runs_free: AtomicBool,
}

impl Outside {
    pub(super) fn new() -> Self {
        // The harness names a test's thread after the test. Beside any other, `main` may be at work.
        let under_harness = std::thread::current().name().is_some_and(|name| name != "main");
        let (io_until, real_time_guards, pool_runs_free) = Default::default();
        Self { onlookers: 1 + usize::from(under_harness), io_until, real_time_guards, pool_runs_free }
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

    /// Whether it is certain that no descriptor, event loop or thread could wake a task.
    pub(super) fn is_absent(&self, shared: &Shared) -> bool {
        let known = shared.threads.count() + self.onlookers;
        !shared.poller.has_sources()
            && shared.guests.present().is_empty()
            && probe::threads_in_process().is_some_and(|threads| threads <= known)
    }
}

impl Shared {
    /// Keeps a task's job for the pool until it is drawn, or gives it back to be sent now.
    pub(in crate::scheduler) fn hold_for_schedule(&self, closure: Runnable) -> Option<Runnable> {
        let Some(simulation) = &self.config.simulation else { return Some(closure) };
        let has_turn = Local::with(|local| local.is_some_and(|local| local.serves(self)));
        let mut lineup = simulation.lineup.lock();
        if !has_turn || simulation.is_over() || simulation.outside.pool_runs_free.load(SeqCst) {
            return Some(closure);
        }
        lineup.arrivals.push(Entrant::Job(closure));
        None
    }

    /// The tasks that wait for a peer or a child process. A listener may rightly wait for ever.
    pub(super) fn tasks_in_conversation(&self) -> Vec<TaskId> {
        use WaitKind::{Connect, Process, Read, Write};
        let (mut tasks, guests) = (Vec::new(), self.guests.present());
        let own = self.poller.has_sources().then_some(&self.owner);
        for owner in guests.iter().map(|guest| guest.owner()).chain(own) {
            owner.registry.for_each(|task| {
                let is_talking = matches!(task.sight().note.kind, Connect | Process | Read | Write);
                tasks.extend(is_talking.then_some(task.id));
            });
        }
        tasks
    }
}

impl Local<'_> {
    /// Gives a job its turn, which lasts until it ends or is in one of our waits.
    pub(super) fn run_job(&self, simulation: &Simulation, closure: Runnable) {
        const LOOK: Duration = Duration::from_micros(50);
        let runs_alone = self.shared.others_at_rest().is_some();
        self.shared.send_to_pool(closure);
        let give_up = Moment::now() + POOL_PATIENCE;
        while runs_alone && self.shared.others_at_rest().is_none() {
            if Moment::now() >= give_up {
                return simulation.free_pool(self.shared);
            }
            self.doze(Some(LOOK));
        }
    }

    /// Whether there has been I/O so lately that its answer may still be on the way.
    pub(super) fn expects_io(&self, simulation: &Simulation) -> bool {
        let talking = self.shared.tasks_in_conversation();
        if simulation.lineup.lock().has_any_run(&talking) {
            simulation.outside.note_io();
        }
        (self.shared.poller.has_sources() || !self.shared.guests.present().is_empty())
            && Moment::now().0 < simulation.outside.io_until.load(Relaxed)
    }
}

impl Simulation {
    /// Sends off the jobs that wait for a turn, if there are any, and then all later ones at once.
    pub(crate) fn free_waiting_jobs(&self, shared: &Shared) {
        if self.lineup.lock().has_jobs() {
            self.free_pool(shared);
        }
    }

    fn free_pool(&self, shared: &Shared) {
        self.outside.pool_runs_free.store(true, SeqCst);
        let jobs = self.lineup.lock().take_jobs();
        jobs.into_iter().for_each(|job| job.release(shared));
    }

    /// Ready fibers whose thread is blocked in another task's wait.
    pub(crate) fn stranded_fibers(&self) -> usize {
        self.lineup.lock().stranded()
    }
}
