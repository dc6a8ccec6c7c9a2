//! A scheduler's settings, once they have been checked.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use crate::driver::ManualClock;
use crate::report::Reporter;

/// What a `.wait()` in a task does when it cannot return at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitMode {
    /// The task keeps its stack, and the thread goes on to other tasks.
    #[default]
    Switch,
    /// The thread blocks, and another takes over its work. It is slower, and there are no fibers.
    Block,
}

/// The most threads that any setting allows.
pub(crate) const MOST_THREADS: usize = 60_000;

pub(crate) struct Config {
    pub(crate) is_default: bool,
    pub(crate) workers: usize,
    pub(crate) max_threads: usize,
    /// The user has set `max_threads`, so it is never raised.
    pub(crate) cap_is_hard: bool,
    pub(crate) max_blocking_threads: usize,
    pub(crate) stack_size: usize,
    pub(crate) wait_mode: WaitMode,
    pub(crate) grace_period: Duration,
    pub(crate) stall_threshold: Duration,
    pub(crate) long_wait_threshold: Duration,
    pub(crate) keep_alive: Duration,
    pub(crate) clock: Option<ManualClock>,
    pub(crate) reporter: Reporter,
    /// The flight recorder's size, and whether it is on from the start.
    pub(crate) recording: (usize, bool),
    /// How many the process may use.
    pub(crate) cores: usize,
    pub(crate) on_thread_start: Option<Arc<dyn Fn() + Send + Sync>>,
    #[cfg(feature = "tokio")]
    pub(crate) tokio: super::tokio::Choice,
}

impl Config {
    /// Call it first on a thread that will run the user's code.
    pub(super) fn run_thread_hook(&self) {
        if let Some(hook) = &self.on_thread_start {
            // The thread has been counted, and others rely on it.
            std::mem::forget(catch_unwind(AssertUnwindSafe(&**hook)));
        }
    }
}
