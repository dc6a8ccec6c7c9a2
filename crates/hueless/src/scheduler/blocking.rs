//! Threads for closures that say they block: an elastic pool, and threads of their own.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex};

use super::queue::in_batches;
use super::shared::Shared;
use crate::report::Report;
use crate::sys::sync::unpoisoned;
use crate::task::Runnable;

thread_local!(static MAY_BLOCK: Cell<bool> = const { Cell::new(false) });

/// Whether this thread exists to be blocked.
pub(crate) fn on_blocking_thread() -> bool {
    MAY_BLOCK.get()
}

#[derive(Default)]
pub(super) struct BlockingPool {
    state: Mutex<State>,
    work: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Runnable>,
    threads: usize,
    /// Threads that are not in a job, and so will each take one from the queue.
    ready: usize,
    /// Tasks with a thread of their own.
    own_threads: usize,
    /// Jobs that the pool has begun.
    started: u64,
    closed: bool,
}

/// How busy the pool is.
#[derive(Clone, Copy)]
pub(super) struct PoolLoad {
    pub(super) busy: usize,
    pub(super) idle: usize,
    pub(super) queued: usize,
    pub(super) own_threads: usize,
    pub(super) started: u64,
}

impl BlockingPool {
    pub(super) fn load(&self) -> PoolLoad {
        let state = unpoisoned(self.state.lock());
        let State { threads, ready, own_threads, started, .. } = *state;
        PoolLoad { busy: threads - ready, idle: ready, queued: state.queue.len(), own_threads, started }
    }

    /// What `pick` makes of the jobs that wait for a thread.
    pub(super) fn sample<R>(&self, pick: impl Fn(&Runnable) -> Option<R>) -> Vec<R> {
        in_batches(|batch, picked| batch.visit(unpoisoned(self.state.lock()).queue.iter(), &pick, picked))
    }

    /// Ends the idle threads, and returns the closures that have not started.
    pub(super) fn close(&self) -> VecDeque<Runnable> {
        let mut state = unpoisoned(self.state.lock());
        state.closed = true;
        self.work.notify_all();
        std::mem::take(&mut state.queue)
    }
}

impl Shared {
    pub(super) fn run_on_pool(&self, closure: Runnable) {
        if let Some(closure) = self.hold_for_schedule(closure) {
            self.send_to_pool(closure);
        }
    }

    pub(super) fn send_to_pool(&self, closure: Runnable) {
        let pool = &self.blocking;
        let mut state = unpoisoned(pool.state.lock());
        if state.closed {
            drop(state);
            return self.run_here(closure);
        }
        state.queue.push_back(closure);
        if state.queue.len() <= state.ready {
            drop(state);
            return pool.work.notify_one();
        }
        if state.threads >= self.config.max_blocking_threads {
            drop(state);
            return self.request_patrol();
        }
        state.threads += 1;
        state.ready += 1;
        drop(state);
        if let Err(error) = self.start_thread("hueless-blocking", Self::serve_pool) {
            let mut state = unpoisoned(pool.state.lock());
            state.threads -= 1;
            state.ready -= 1;
            let orphans = if state.threads == 0 { std::mem::take(&mut state.queue) } else { VecDeque::new() };
            drop(state);
            self.do_without_thread(&error, orphans);
        }
    }

    fn serve_pool(&self) {
        MAY_BLOCK.set(true);
        let pool = &self.blocking;
        let mut state = unpoisoned(pool.state.lock());
        loop {
            let idle = |state: &mut State| state.queue.is_empty() && !state.closed;
            state = unpoisoned(pool.work.wait_timeout_while(state, self.config.keep_alive, idle)).0;
            state.ready -= 1;
            let Some(closure) = state.queue.pop_front() else { break };
            state.started += 1;
            drop(state);
            self.run_blocking(closure);
            state = unpoisoned(pool.state.lock());
            state.ready += 1;
        }
        state.threads -= 1;
    }

    pub(super) fn run_on_own_thread(&self, closure: Runnable) {
        let run = |shared: &Self, closure| {
            MAY_BLOCK.set(true);
            shared.run_blocking(closure);
            unpoisoned(shared.blocking.state.lock()).own_threads -= 1;
        };
        unpoisoned(self.blocking.state.lock()).own_threads += 1;
        if let Err((error, closure)) = self.hand_to_thread("hueless-thread", closure, run) {
            unpoisoned(self.blocking.state.lock()).own_threads -= 1;
            self.do_without_thread(&error, [closure]);
        }
    }

    /// No worker shows the closure as running, so the registry must.
    fn run_blocking(&self, closure: Runnable) {
        closure.note_thread();
        closure.enrol();
        self.run_here(closure);
        // Its end may leave everything else asleep.
        self.request_patrol();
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
        self.start_thread(name, move |shared| body(shared, take_there())).map_err(|error| (error, take()))
    }

    /// Runs closures as ordinary tasks, which is slow for their neighbours and better than never.
    fn do_without_thread(&self, error: &io::Error, closures: impl IntoIterator<Item = Runnable>) {
        closures.into_iter().for_each(|closure| self.inject(closure));
        if self.bell.no_thread.allows() {
            self.owner.report(&Report::NoThread { cause: error.to_string() });
        }
    }
}
