//! Puts one thread to sleep until another calls it. A call that comes first is remembered.

use std::time::Duration;

use super::sync::atomic::AtomicU8;
use super::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use super::sync::{Condvar, Mutex, unpoisoned};

const EMPTY: u8 = 0;
const CALLED: u8 = 1;
const PARKED: u8 = 2;
const PARKED_ELSEWHERE: u8 = 3;

/// One thread at a time may park; any may unpark. It uses no thread-local, so it works in the
/// destructor of one, and it does not share std's token with user code.
#[derive(Default)]
pub(crate) struct Parker {
    state: AtomicU8,
    gate: Mutex<()>,
    called: Condvar,
}

impl Parker {
    /// Sleeps until called, or for `limit`. Returns whether it was called; it may also return early.
    pub(crate) fn park(&self, limit: Option<Duration>) -> bool {
        let gate = unpoisoned(self.gate.lock());
        if self.state.compare_exchange(EMPTY, PARKED, Acquire, Acquire).is_ok() {
            match limit {
                Some(limit) => drop(self.called.wait_timeout(gate, limit)),
                None => drop(self.called.wait(gate)),
            }
        }
        self.take_call()
    }

    /// Runs `sleep` unless a call is waiting. A caller meanwhile is told to interrupt it.
    pub(crate) fn park_elsewhere(&self, sleep: impl FnOnce()) -> bool {
        if self.state.compare_exchange(EMPTY, PARKED_ELSEWHERE, AcqRel, Acquire).is_ok() {
            sleep();
        }
        self.take_call()
    }

    pub(crate) fn is_parked_elsewhere(&self) -> bool {
        self.state.load(Relaxed) == PARKED_ELSEWHERE
    }

    /// Whether the thread is in [`park`](Self::park), and no call has come.
    pub(crate) fn is_parked(&self) -> bool {
        self.state.load(Acquire) == PARKED
    }

    /// Has a [`park`](Self::park) that is under way return early, without a call.
    pub(crate) fn nudge(&self) {
        drop(self.gate.lock());
        self.called.notify_one();
    }

    pub(crate) fn is_called(&self) -> bool {
        self.state.load(Relaxed) == CALLED
    }

    /// Consumes a waiting call, and with it all that the caller wrote before.
    pub(crate) fn take_call(&self) -> bool {
        self.state.swap(EMPTY, Acquire) == CALLED
    }

    pub(crate) fn unpark(&self) {
        self.unpark_or(|| ());
    }

    /// Calls the thread, through `interrupt` if it is in [`park_elsewhere`](Self::park_elsewhere).
    pub(crate) fn unpark_or(&self, interrupt: impl FnOnce()) {
        match self.state.swap(CALLED, AcqRel) {
            PARKED => {
                // The sleeper holds the gate until it is really waiting.
                drop(self.gate.lock());
                self.called.notify_one();
            }
            PARKED_ELSEWHERE => interrupt(),
            _ => {}
        }
    }
}

impl std::task::Wake for Parker {
    fn wake(self: std::sync::Arc<Self>) {
        self.unpark();
    }

    fn wake_by_ref(self: &std::sync::Arc<Self>) {
        self.unpark();
    }
}
