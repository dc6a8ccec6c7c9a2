//! What a loop is doing. Only its own thread writes here, and any may read, even while it is stuck.
#![allow(unsafe_code)]

use std::panic::Location;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU64, AtomicUsize};

use crate::report::{Site, TaskId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Nobody is driving the loop.
    Outside,
    Asleep,
    /// In the closure of `enter`, or the future of `block_on`.
    Entered,
    Timers,
    Pending,
    Poll,
    Check,
    Close,
}

#[derive(Default)]
pub(super) struct Status {
    phase: AtomicU8,
    /// How many callbacks have begun. A callback lasts to the end of its checkpoint.
    calls: AtomicU64,
    /// How many ticks, microtasks and jobs the present checkpoint has run.
    microtasks_run: AtomicU64,
    /// Of the running code; null between callbacks.
    site: AtomicPtr<Location<'static>>,
    /// The id of the task that is being polled, or zero.
    task: AtomicU64,
    /// One of the three constants below.
    watched: AtomicU8,

    /// All unfinished tasks, and those of them that do not keep the loop alive.
    pub(super) tasks: Count,
    pub(super) unreferenced_tasks: Count,
    /// Referenced timers and immediates.
    pub(super) timers: Count,
    pub(super) immediates: Count,
    /// The callbacks in all the other queues.
    pub(super) callbacks: Count,
}

/// The monitor has stopped looking at the loop.
const UNWATCHED: u8 = 0;
const WATCHED: u8 = 1;
/// The loop has left an idle phase since the monitor's last look.
const RESUMED: u8 = 2;

/// Stays the same for as long as one piece of user code runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Sample {
    pub(super) call: u64,
    pub(super) microtasks_run: u64,
    pub(super) site: Site,
}

impl Status {
    pub(super) fn phase(&self) -> Phase {
        use Phase::*;
        [Outside, Asleep, Entered, Timers, Pending, Poll, Check, Close][usize::from(self.phase.load(Relaxed))]
    }

    #[inline]
    pub(super) fn set_phase(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
    }

    /// Goes from an idle phase to `phase`. Returns whether the monitor must be told.
    pub(super) fn resume(&self, phase: Phase) -> bool {
        self.set_phase(phase);
        self.watched.swap(RESUMED, AcqRel) == UNWATCHED
    }

    /// Succeeds if the loop has been idle since the last call, so that one which often wakes briefly seldom
    /// has to wake the monitor.
    pub(super) fn try_stop_watching(&self) -> bool {
        self.watched.swap(WATCHED, AcqRel) != RESUMED
            && matches!(self.phase(), Phase::Outside | Phase::Asleep)
            && self.watched.compare_exchange(WATCHED, UNWATCHED, AcqRel, Relaxed).is_ok()
    }

    #[inline]
    pub(super) fn begin_call(&self, site: Site) {
        self.calls.store(self.calls.load(Relaxed) + 1, Relaxed);
        self.microtasks_run.store(0, Relaxed);
        self.set_site(site);
    }

    #[inline]
    pub(super) fn end_call(&self) {
        self.site.store(ptr::null_mut(), Relaxed);
    }

    #[inline]
    pub(super) fn set_site(&self, site: Site) {
        self.site.store(ptr::from_ref(site).cast_mut(), Relaxed);
    }

    #[inline]
    pub(super) fn count_microtask(&self) {
        self.microtasks_run.store(self.microtasks_run.load(Relaxed) + 1, Relaxed);
    }

    #[inline]
    pub(super) fn set_task(&self, task: Option<TaskId>) {
        self.task.store(task.map_or(0, u64::from), Relaxed);
    }

    pub(super) fn task(&self) -> Option<TaskId> {
        self.task.load(Relaxed).try_into().ok().map(TaskId)
    }

    /// The running code, if there is any. The fields agree if a second sample is the same.
    pub(super) fn sample(&self) -> Option<Sample> {
        // SAFETY: only `&'static Location`s are stored.
        let site = unsafe { self.site.load(Relaxed).as_ref() }?;
        Some(Sample {
            call: self.calls.load(Relaxed),
            microtasks_run: self.microtasks_run.load(Relaxed),
            site,
        })
    }

    #[inline]
    pub(super) fn referenced_tasks(&self) -> usize {
        self.tasks.get().saturating_sub(self.unreferenced_tasks.get())
    }
}

/// A number with one writer.
#[derive(Default)]
pub(super) struct Count(AtomicUsize);

impl Count {
    #[inline]
    pub(super) fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    #[inline]
    pub(super) fn add(&self, change: isize) {
        self.0.store(self.get().wrapping_add_signed(change), Relaxed);
    }
}
