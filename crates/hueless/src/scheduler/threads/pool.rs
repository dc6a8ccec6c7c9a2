//! The state of the blocking pool: its queue, its threads, and the cap on closures that block.
//!
//! The cap counts the pool's jobs together with the calls of `blocking` that run in place.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::sys::ReleaseSpare;
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::{Condvar, Mutex, MutexGuard};
use crate::task::{Runnable, context};

thread_local! {
    static MAY_BLOCK: Cell<bool> = const { Cell::new(false) };
    static RUNS_JOB: Cell<bool> = const { Cell::new(false) };
}

/// Whether the caller is in a job, on a thread of the pool or on the task's own.
pub(in crate::scheduler) fn on_job_thread() -> bool {
    RUNS_JOB.get()
}

/// No worker shows a job as running, so the registry must.
pub(super) fn list_job(job: &Runnable) {
    job.note_thread();
    job.enrol();
}

pub(super) fn as_job_thread(job: impl FnOnce()) {
    RUNS_JOB.with(|flag| context::holding(flag, true, || as_blocking_thread(job)));
}

/// Whether the caller is in a closure that was said to block.
pub(crate) fn on_blocking_thread() -> bool {
    MAY_BLOCK.get()
}

#[inline]
pub(in crate::scheduler) fn as_blocking_thread<R>(body: impl FnOnce() -> R) -> R {
    MAY_BLOCK.with(|flag| context::holding(flag, true, body))
}

pub(crate) struct BlockingPool {
    cap: usize,
    /// Closures that are running, on the pool or in place. A call in place that ends lowers this and then
    /// reads `queued`; a job raises that and then reads this. So one of them sees the other.
    running: CachePadded<AtomicUsize>,
    /// The queue's length, written under the lock.
    queued: AtomicUsize,
    state: Mutex<State>,
    work: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Runnable>,
    threads: usize,
    /// Threads that are not in a job.
    idle: usize,
    /// Tasks with a thread of their own.
    own_threads: usize,
    /// Jobs that the pool has begun.
    started: u64,
    closed: bool,
}

/// What the caller must do for the jobs in the queue.
#[must_use]
pub(super) enum Dispatch {
    Nothing,
    /// The thread has been counted.
    StartThread,
    /// They wait for the cap.
    WatchForStarvation,
}

/// How busy the pool is.
#[derive(Clone, Copy)]
pub(crate) struct PoolLoad {
    /// The pool's threads that have a job.
    pub(crate) busy: usize,
    pub(crate) idle: usize,
    /// Closures that count towards the cap.
    pub(crate) running: usize,
    pub(crate) is_full: bool,
    pub(crate) queued: usize,
    pub(crate) own_threads: usize,
    pub(crate) started: u64,
}

impl PoolLoad {
    /// Whether a queued job will start with no other closure ending first.
    pub(crate) fn has_job_to_start(self) -> bool {
        self.queued > 0 && self.idle > 0 && !self.is_full
    }
}

impl BlockingPool {
    pub(in crate::scheduler) fn new(cap: usize) -> Self {
        let (running, queued, state, work) = Default::default();
        Self { cap, running, queued, state, work }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        unpoisoned(self.state.lock())
    }

    pub(crate) fn load(&self) -> PoolLoad {
        let state = self.lock();
        let State { threads, idle, own_threads, started, .. } = *state;
        let (busy, running, queued) = (threads - idle, self.running.load(SeqCst), state.queue.len());
        PoolLoad { busy, idle, running, is_full: running >= self.cap, queued, own_threads, started }
    }

    /// What `pick` makes of the jobs that wait for a thread. It misses none that is queued throughout.
    pub(crate) fn sample<R>(&self, pick: impl Fn(&Runnable) -> Option<R>) -> Vec<R> {
        /// Keeps each hold of the lock to a few microseconds.
        const BATCH: usize = 256;
        // From the back, since a job only ever moves towards the front. One that does may be seen twice.
        let (mut picked, mut end) = (Vec::new(), usize::MAX);
        while end > 0 {
            picked.reserve(BATCH);
            let state = self.lock();
            end = end.min(state.queue.len());
            let start = end.saturating_sub(BATCH);
            picked.extend(state.queue.range(start..end).filter_map(&pick));
            end = start;
        }
        picked
    }

    /// Counts a closure as running, if that leaves `reserved` more within the cap.
    #[inline]
    fn try_count(&self, reserved: usize) -> bool {
        self.running
            .fetch_update(SeqCst, SeqCst, |running| (running + reserved < self.cap).then_some(running + 1))
            .is_ok()
    }

    /// Counts a call in place, unless it would pass the cap or a job that waits.
    #[inline]
    pub(super) fn try_begin_in_place(&self) -> bool {
        self.try_count(self.queued.load(SeqCst))
    }

    #[inline]
    pub(super) fn end_in_place(&self) -> Dispatch {
        self.running.fetch_sub(1, SeqCst);
        if self.queued.load(SeqCst) == 0 { Dispatch::Nothing } else { self.dispatch(self.lock()) }
    }

    /// Gives the job back once the pool is closed.
    pub(super) fn push(&self, job: Runnable) -> Result<Dispatch, Runnable> {
        let mut state = self.lock();
        if state.closed {
            return Err(job);
        }
        state.queue.push_back(job);
        self.queued.store(state.queue.len(), SeqCst);
        Ok(self.dispatch(state))
    }

    /// Finds a thread for one more job, if one may start.
    fn dispatch(&self, mut state: MutexGuard<'_, State>) -> Dispatch {
        let startable = state.queue.len().min(self.cap.saturating_sub(self.running.load(SeqCst)));
        if startable > state.idle && state.threads < self.cap {
            state.threads += 1;
            state.idle += 1;
            return Dispatch::StartThread;
        }
        let some_must_wait = startable < state.queue.len();
        drop(state);
        if startable > 0 {
            self.work.notify_one();
        }
        if some_must_wait { Dispatch::WatchForStarvation } else { Dispatch::Nothing }
    }

    /// Undoes a [`Dispatch::StartThread`]. Returns the jobs that no thread is left to run.
    pub(super) fn cancel_thread(&self) -> VecDeque<Runnable> {
        let mut state = self.lock();
        state.threads -= 1;
        state.idle -= 1;
        if state.threads == 0 { self.take_queue(&mut state) } else { VecDeque::new() }
    }

    /// A pool thread's loop. It ends when it has had no job for `keep_alive`.
    pub(super) fn serve(&self, keep_alive: Duration, run: impl Fn(Runnable)) {
        let mut state = self.lock();
        loop {
            let mut is_counted = false;
            let must_wait = |state: &mut State| {
                is_counted = !state.queue.is_empty() && self.try_count(0);
                !is_counted && !state.closed
            };
            state = unpoisoned(self.work.wait_timeout_while(state, keep_alive, must_wait)).0;
            state.idle -= 1;
            let Some(job) = state.queue.pop_front_if(|_| is_counted) else { break };
            self.queued.store(state.queue.len(), SeqCst);
            state.queue.release_spare();
            state.started += 1;
            // Under the lock, so that a shutdown finds the job in the queue or in the registry.
            list_job(&job);
            drop(state);
            run(job);
            state = self.lock();
            self.running.fetch_sub(1, SeqCst);
            state.idle += 1;
        }
        state.threads -= 1;
    }

    pub(super) fn count_own_thread(&self, change: isize) {
        let mut state = self.lock();
        state.own_threads = state.own_threads.wrapping_add_signed(change);
    }

    /// Ends the idle threads, and returns the jobs that have not started.
    pub(in crate::scheduler) fn close(&self) -> VecDeque<Runnable> {
        let mut state = self.lock();
        state.closed = true;
        self.work.notify_all();
        self.take_queue(&mut state)
    }

    fn take_queue(&self, state: &mut State) -> VecDeque<Runnable> {
        self.queued.store(0, SeqCst);
        std::mem::take(&mut state.queue)
    }
}
