//! Limits on memory, stack and time.
#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use rquickjs::{Context, qjs};

use super::{Host, Lease, current};
use crate::{Error, ErrorKind};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// For the engine and all its workers together.
    pub(crate) memory: Option<usize>,
    pub(crate) stack: usize,
    pub(crate) time: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Self {
        // Optimised, about as many calls deep as Node goes.
        Self { memory: None, stack: 8 << 20, time: None }
    }
}

/// More than most scripts keep, and little enough that one which runs away does not take its host down.
const DEFAULT_MEMORY: usize = 512 << 20;
/// The engine needs a good part of this to start.
const LEAST_MEMORY: usize = 1 << 20;
/// Below this our own modules do not compile, and above it rquickjs turns the check off.
pub(crate) const STACKS: std::ops::RangeInclusive<usize> = 256 << 10..=16 << 20;
/// For native code that is called at the limit.
const STACK_MARGIN: usize = 2 << 20;

impl Limits {
    pub(crate) fn embedded() -> Self {
        Self { memory: Some(DEFAULT_MEMORY), ..Self::default() }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let problem = match self.memory {
            Some(bytes) if bytes < LEAST_MEMORY => format!("a memory limit of {bytes} bytes is below 1 MiB"),
            _ if STACKS.contains(&self.stack) => return Ok(()),
            _ => format!("a stack limit of {} bytes is not between 256 KiB and 16 MiB", self.stack),
        };
        Err(Error::new(ErrorKind::Setup, problem))
    }

    pub(super) fn thread_stack(&self) -> usize {
        self.stack + STACK_MARGIN
    }
}

pub(crate) fn memory_limit() -> Option<usize> {
    current().settings.limits.memory
}

impl Host {
    pub(super) fn start_the_clock(&self) {
        if self.settings.limits.time.is_some() && self.busy_since.get().is_none() {
            self.busy_since.set(Some(Instant::now()));
        }
    }

    pub(super) fn end_of_time_limit(&self) -> Option<Instant> {
        self.busy_since.get()?.checked_add(self.settings.limits.time?)
    }

    /// Counts memory outside the heap towards the limit. `None` if there is no room, and the engine has stopped.
    pub(crate) fn lease(&self, bytes: usize) -> Option<Lease> {
        let mut lease = Lease::empty(self.family.memory.clone());
        lease.resize(bytes).then_some(lease)
    }

    /// QuickJS asks between steps.
    pub(crate) fn must_stop(&self) -> bool {
        if let Some(reason) = self.control.reason() {
            self.stop(reason.clone());
        } else if let (Some(limit), Some(since)) = (self.settings.limits.time, self.busy_since.get())
            && since.elapsed() > limit
        {
            let message = format!("the script computed for longer than its time limit of {limit:?}");
            self.stop_all(Error::new(ErrorKind::TimeLimit, message));
        }
        self.has_stopped()
    }
}

/// Makes every further call fail. `new Promise` and its kin swallow even the error of an interrupt, so a
/// loop around one would otherwise go on for ever.
pub(super) fn refuse_calls(context: &Context) {
    // SAFETY: the context keeps its runtime alive and is on its thread. The call only stores a number, so it
    // may be made while JavaScript runs, which the safe wrapper refuses.
    unsafe { qjs::JS_SetMaxStackSize(context.get_runtime_ptr(), 1) }
}
