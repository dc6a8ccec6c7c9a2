//! The thread table: which worker holds which permit, and so how many threads there are.
//!
//! ```text
//!            start          hand_off         check_in          try_exit
//!  Exited ---------> Active ---------> Stuck ---------> Spare ---------> Exited
//!                      ^                                  |
//!                      +------- a permit is free ---------+
//! ```

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::signal::MonitorSignal;
use crate::driver::Poller;
use crate::scheduler::config::{Config, MOST_THREADS, WaitMode};
use crate::scheduler::queue::QueueSet;
use crate::scheduler::worker::handle::{Presence, Worker, attention};
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::{Mutex, MutexGuard};
use crate::telemetry::Telemetry;

#[derive(Clone, Copy, PartialEq, Eq)]
enum WorkerState {
    /// It holds this permit.
    Active(usize),
    /// It lost its permit in a task, and has not been back to its loop since.
    Stuck,
    Spare,
    Exited,
}

pub(crate) struct ThreadTable {
    state: Mutex<State>,
    /// Workers that are blocked in one of our own waits.
    waiting: AtomicUsize,
    max_threads: usize,
    cores: usize,
    queues: Arc<QueueSet<Worker>>,
    poller: Arc<Poller>,
    monitor: Arc<MonitorSignal>,
    telemetry: Arc<Telemetry>,
    /// Starts the thread of the worker with this index.
    start: Box<dyn Fn(u32) -> io::Result<()> + Send + Sync>,
}

#[derive(Default)]
struct State {
    /// By worker index.
    workers: Vec<WorkerState>,
    /// The lowest is used first, so that the others can exit.
    spares: BTreeSet<u32>,
    exited: BTreeSet<u32>,
    /// `max_threads`, or more while that would be a deadlock.
    cap: usize,
    /// Every wait takes a thread, so counting those would turn the cap into a deadlock.
    exempts_waiting: bool,
    closed: bool,
    handoffs: u64,
}

impl State {
    fn set(&mut self, index: u32, state: WorkerState) {
        self.workers[index as usize] = state;
        for (set, member) in [(&mut self.spares, WorkerState::Spare), (&mut self.exited, WorkerState::Exited)]
        {
            if state == member {
                set.insert(index);
            } else {
                set.remove(&index);
            }
        }
    }

    /// The threads that are active or stuck.
    fn in_use(&self) -> usize {
        self.workers.len() - self.spares.len() - self.exited.len()
    }
}

impl ThreadTable {
    pub(in crate::scheduler) fn new(
        config: &Config,
        queues: Arc<QueueSet<Worker>>,
        poller: Arc<Poller>,
        monitor: Arc<MonitorSignal>,
        telemetry: Arc<Telemetry>,
        start: Box<dyn Fn(u32) -> io::Result<()> + Send + Sync>,
    ) -> Self {
        let (max_threads, exempts_waiting) = (config.max_threads, config.wait_mode == WaitMode::Block);
        let state = Mutex::new(State { cap: max_threads, exempts_waiting, ..State::default() });
        Self {
            state,
            waiting: AtomicUsize::new(0),
            max_threads,
            cores: config.cores,
            queues,
            poller,
            monitor,
            telemetry,
            start,
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        unpoisoned(self.state.lock())
    }

    /// Starts a worker for each permit.
    pub(in crate::scheduler) fn open(&self) -> io::Result<()> {
        self.fill_permits()
    }

    /// Takes back every permit for good.
    pub(in crate::scheduler) fn close(&self) {
        let mut state = self.lock();
        state.closed = true;
        self.queues.workers().for_each(|worker| _ = self.revoke(&mut state, worker));
        self.queues.workers().for_each(|worker| worker.request_and_wake(attention::PERMIT));
    }

    /// The handoff: gives a stuck worker's permit and tasks to another thread.
    pub(super) fn hand_off(&self, worker: &Worker) {
        let mut state = self.lock();
        if let Some(permit) = self.revoke(&mut state, worker) {
            state.handoffs += 1;
            self.fill_or_tell_monitor(&mut state);
            self.telemetry.on_handoff(worker.index, self.queues.holder(permit).map(|holder| holder.index));
        }
    }

    /// Runs `sleep`, in which a worker blocks in one of our waits, and hands its permit on first.
    pub(crate) fn while_waiting<R>(&self, worker: &Worker, sleep: impl FnOnce() -> R) -> R {
        worker.set_presence(Presence::Waiting);
        self.waiting.fetch_add(1, Relaxed);
        self.hand_off(worker);
        let result = sleep();
        self.waiting.fetch_sub(1, Relaxed);
        worker.set_presence(Presence::Awake);
        self.monitor.wake_if_dozing();
        result
    }

    /// Called by a worker between tasks, which proves that it is not stuck. Returns false once the table is closed.
    pub(in crate::scheduler) fn check_in(&self, worker: &Worker) -> bool {
        let mut state = self.lock();
        if state.workers[worker.index as usize] == WorkerState::Stuck {
            state.set(worker.index, WorkerState::Spare);
            self.fill_or_tell_monitor(&mut state);
        }
        !state.closed
    }

    /// Lets an idle spare go, unless it has been given a permit meanwhile.
    pub(in crate::scheduler) fn try_exit(&self, worker: &Worker) -> bool {
        let mut state = self.lock();
        let is_spare = state.workers[worker.index as usize] == WorkerState::Spare;
        if is_spare {
            // From here on the thread leaves its `Worker` alone, for the next one to have.
            worker.set_presence(Presence::Gone);
            state.set(worker.index, WorkerState::Exited);
            if state.in_use() < self.max_threads {
                state.cap = self.max_threads;
            }
            // Its timers are now the monitor's to fire.
            self.monitor.wake_if_dozing();
        }
        is_spare
    }

    /// Finds a worker for each free permit. The error says why one is still free.
    pub(super) fn fill_permits(&self) -> io::Result<()> {
        self.fill(&mut self.lock())
    }

    pub(super) fn double_cap(&self) {
        let mut state = self.lock();
        state.cap = (2 * state.in_use()).clamp(state.cap, MOST_THREADS);
    }

    pub(in crate::scheduler) fn exempt_waiting_threads(&self) {
        self.lock().exempts_waiting = true;
    }

    /// Starts a worker after the table has closed.
    pub(in crate::scheduler) fn start_late_worker(&self) -> io::Result<()> {
        self.start_worker(&mut self.lock()).map(drop)
    }

    pub(crate) fn handoffs(&self) -> u64 {
        self.lock().handoffs
    }

    /// The workers that have lost their permits in a task, and have not checked in since.
    pub(crate) fn stuck(&self) -> BTreeSet<u32> {
        let state = self.lock();
        (0..)
            .zip(&state.workers)
            .filter(|(_, state)| **state == WorkerState::Stuck)
            .map(|(index, _)| index)
            .collect()
    }

    /// Leaves it to the monitor to try again, and to report.
    fn fill_or_tell_monitor(&self, state: &mut State) {
        if self.fill(state).is_err() {
            self.monitor.wake_if_dozing();
        }
    }

    fn fill(&self, state: &mut State) -> io::Result<()> {
        while let Some(permit) = self.queues.free_permit().filter(|_| !state.closed) {
            if state.spares.is_empty() && self.has_worker_for_each_core(state) {
                break;
            }
            self.check_cap(state)?;
            let index = state.spares.first().copied().map_or_else(|| self.start_worker(state), Ok)?;
            let worker = self.queues.worker(index);
            state.set(index, WorkerState::Active(permit));
            worker.set_has_permit(true);
            self.queues.grant(permit, index);
            worker.request_and_wake(attention::PERMIT);
            // A spare fires its own timers, and a waker may be waiting there. It has then not seen the call.
            if worker.presence() == Presence::Waiting {
                self.revoke(state, worker);
            }
        }
        Ok(())
    }

    /// With more workers than cores, a thread is often blocked only because a lock's holder waits for a core. Another
    /// thread would make that worse, so the permit stays free until a worker comes back for it.
    fn has_worker_for_each_core(&self, state: &State) -> bool {
        let has_opened = state.workers.len() >= self.queues.permits();
        has_opened && self.queues.holders().count() >= self.cores
    }

    /// Returns the permit that the worker had.
    fn revoke(&self, state: &mut State, worker: &Worker) -> Option<usize> {
        let WorkerState::Active(permit) = state.workers[worker.index as usize] else { return None };
        state.set(worker.index, WorkerState::Stuck);
        worker.set_has_permit(false);
        worker.request_and_wake(attention::PERMIT);
        self.queues.revoke(permit);
        Some(permit)
    }

    fn check_cap(&self, state: &State) -> io::Result<()> {
        let waiting = if state.exempts_waiting { self.waiting.load(Relaxed) } else { 0 };
        let mut counted = state.in_use().saturating_sub(waiting);
        if counted >= state.cap {
            // These have a cap of their own.
            let is_exempt = |worker: &&Worker| {
                let is_left_out = state.exempts_waiting && worker.presence() == Presence::Waiting;
                worker.activity.is_in_blocking() && !worker.has_permit() && !is_left_out
            };
            counted = counted.saturating_sub(self.queues.workers().filter(is_exempt).count());
        }
        if counted < state.cap {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "{counted} threads are in use, and the cap is {}; stop tasks from blocking, or raise \
             HUELESS_MAX_THREADS or `Builder::max_threads`",
            state.cap
        )))
    }

    /// The new worker is a spare.
    fn start_worker(&self, state: &mut State) -> io::Result<u32> {
        let index = state.exited.first().copied().unwrap_or_else(|| {
            let index = state.workers.len() as u32;
            state.workers.push(WorkerState::Exited);
            self.queues.add(Worker::new(index, self.poller.clone()));
            index
        });
        let started = (self.start)(index);
        state.set(index, if started.is_ok() { WorkerState::Spare } else { WorkerState::Exited });
        started.map(|()| index)
    }
}
