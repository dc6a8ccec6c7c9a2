//! Whether a runtime has fibers, and where its idle ones come from.
//!
//! A runtime starts without them, so that a program which never waits in a task runs on plain threads.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use super::config::WaitMode;
use crate::fiber::{self, Entry, Pool, Stacks, Suspended};

const OFF: u8 = 0;
const ON: u8 = 1;
/// Waits block threads: by the user's choice, or because fibers do not work here.
const NEVER: u8 = 2;

/// A batch is waited for once, which saves a quarter of the cost. This many take about 0.4 ms.
const LARGEST_BATCH: usize = 16;

pub(crate) struct Fibers {
    /// A worker reads it after it has taken a task from a queue, whose lock orders the two.
    state: AtomicU8,
    pub(crate) stacks: Arc<Stacks>,
    pub(super) idle: Pool,
    entry: Entry,
}

impl Fibers {
    pub(super) fn new(mode: WaitMode, stack_size: usize, entry: Entry) -> Self {
        let state = AtomicU8::new(if mode == WaitMode::Block { NEVER } else { OFF });
        Self { state, stacks: Stacks::new(stack_size), idle: Pool::default(), entry }
    }

    #[inline]
    pub(super) fn are_on(&self) -> bool {
        self.state.load(Relaxed) == ON
    }

    /// Whether every wait blocks its thread.
    pub(crate) fn are_ruled_out(&self) -> bool {
        self.state.load(Relaxed) == NEVER
    }

    /// The error says why they do not work here.
    #[inline]
    pub(super) fn turn_on(&self) -> Result<(), &'static str> {
        if self.state.load(Relaxed) != OFF {
            return Ok(());
        }
        // First, so that no more waits begin on threads' own stacks while the self-test runs.
        let _ = self.state.compare_exchange(OFF, ON, Relaxed, Relaxed);
        fiber::check().inspect_err(|_| self.state.store(NEVER, Relaxed))
    }

    /// New fibers, or none if the self-test fails. Batches grow with the number there are, since a burst usually goes on.
    pub(super) fn make(&self) -> io::Result<Vec<Suspended>> {
        if fiber::check().is_err() {
            return Ok(Vec::new());
        }
        fiber::make(&self.stacks, (self.stacks.taken() / 4).clamp(1, LARGEST_BATCH), self.entry)
    }
}
