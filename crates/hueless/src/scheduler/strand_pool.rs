//! A worker's idle strands, and the return of stack memory that has gone cold.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ptr::NonNull;
use std::time::Duration;

use super::local::Local;
use super::strand::{IdleStrand, Strand};
use crate::driver::Moment;
use crate::report::Report;

/// Memory that has not been used for one period, and at most two, goes back to the system.
const PERIOD: Duration = Duration::from_secs(1);
/// Idle strands that are kept for good, so that an idle runtime has no reason to wake.
const KEPT_IDLE: usize = 8;

/// With this few fibers, trimming is not worth a system call.
const FEW_FIBERS: usize = 256;
/// System calls in one go, so that tasks are not kept waiting.
const STEP: usize = 16;
/// How long to do without new stacks after failing to get one.
const RETRY: Duration = Duration::from_millis(10);

/// The pool's notes on one strand.
#[derive(Default)]
pub(super) struct Upkeep {
    /// Its place in `Strands::warm`.
    place: Cell<Option<u32>>,
    /// It has run since the last sweep.
    used: Cell<bool>,
    has_parked: Cell<bool>,
}

#[derive(Default)]
pub(super) struct Strands {
    pub(super) running: Cell<Option<NonNull<Strand>>>,
    /// The most recently used is last.
    idle: RefCell<VecDeque<IdleStrand>>,
    /// How many at the front of `idle` have been there since the last sweep.
    cold: Cell<usize>,
    /// Strands that tasks hold, and that have run since they were last trimmed.
    warm: RefCell<Vec<NonNull<Strand>>>,
    /// How many at the front of `warm` the sweep under way has yet to visit.
    unswept: Cell<Option<usize>>,
    tidy_at: Cell<Option<Moment>>,
    refused_at: Cell<Option<Moment>>,
}

impl Strands {
    pub(super) fn tidy_at(&self) -> Moment {
        self.tidy_at.get().unwrap_or(Moment::NEVER)
    }

    /// # Safety
    /// `strand` stays alive until it is given to [`put`](Self::put).
    #[inline]
    pub(super) unsafe fn note_parked(&self, strand: &Strand, fibers: usize) {
        strand.upkeep.used.set(true);
        if strand.upkeep.place.get().is_none() {
            self.list(strand, fibers);
        }
    }

    #[inline(never)]
    fn list(&self, strand: &Strand, fibers: usize) {
        // In a burst of new fibers each stack has just served the loop, and whatever that polled.
        if !strand.upkeep.has_parked.replace(true) && fibers > FEW_FIBERS {
            return strand.trim();
        }
        let mut warm = self.warm.borrow_mut();
        strand.upkeep.place.set(Some(warm.len() as u32));
        warm.push(strand.into());
    }

    /// Pools `idle`, which is `strand`.
    #[inline]
    pub(super) fn put(&self, strand: &Strand, idle: IdleStrand) {
        self.unlist(strand);
        self.idle.borrow_mut().push_back(idle);
    }

    #[inline]
    fn unlist(&self, strand: &Strand) {
        if let Some(place) = strand.upkeep.place.take() {
            let mut warm = self.warm.borrow_mut();
            warm.swap_remove(place as usize);
            if let Some(moved) = warm.get(place as usize) {
                // SAFETY: a listed strand is alive.
                unsafe { moved.as_ref() }.upkeep.place.set(Some(place));
            }
        }
    }

    pub(super) fn free_all(&self) {
        self.idle.take();
    }

    fn has_excess(&self) -> bool {
        self.idle.borrow().len() > KEPT_IDLE || self.warm.borrow().len() > FEW_FIBERS
    }

    /// Does a step of the sweep, and returns whether it is over.
    fn sweep(&self) -> bool {
        let mut unswept = self.unswept.get().unwrap_or(usize::MAX);
        for _ in 0..STEP {
            unswept = unswept.min(self.warm.borrow().len());
            if self.cold.get() > 0 && self.idle.borrow().len() > KEPT_IDLE {
                self.cold.set(self.cold.get() - 1);
                self.idle.borrow_mut().pop_front();
            } else if unswept > 0 {
                unswept -= 1;
                // SAFETY: a listed strand is alive.
                let strand = unsafe { self.warm.borrow()[unswept].as_ref() };
                if !strand.upkeep.used.replace(false) {
                    self.unlist(strand);
                    strand.trim();
                }
            } else {
                self.unswept.set(None);
                self.cold.set(self.idle.borrow().len());
                self.warm.borrow_mut().shrink_to(FEW_FIBERS);
                return true;
            }
        }
        self.unswept.set(Some(unswept));
        false
    }
}

impl Local<'_> {
    #[inline]
    pub(super) fn idle_strand(&self) -> Option<IdleStrand> {
        let mut pool = self.strands.idle.borrow_mut();
        let pooled = pool.pop_back();
        self.strands.cold.set(self.strands.cold.get().min(pool.len()));
        drop(pool);
        pooled.or_else(|| self.new_strand())
    }

    #[inline(never)]
    fn new_strand(&self) -> Option<IdleStrand> {
        let refused_at = &self.strands.refused_at;
        if refused_at.get().is_some_and(|then| Moment::now() - then < RETRY) {
            return None;
        }
        let stack = self.shared.stacks.take();
        refused_at.set(stack.is_err().then(Moment::now));
        let report = |error: &std::io::Error| {
            if self.shared.bell.no_stack.allows() {
                self.shared.owner.report(&Report::NoStack { cause: error.to_string() });
            }
        };
        stack.inspect_err(report).ok().map(IdleStrand::new)
    }

    /// Gives back memory that has gone cold, and plans the next time only if there may be more.
    #[inline]
    pub(super) fn tidy(&self, now: Moment) {
        let strands = &self.strands;
        match strands.tidy_at.get() {
            None => strands.tidy_at.set(strands.has_excess().then(|| now + PERIOD)),
            Some(due) if due <= now && strands.sweep() => {
                strands.tidy_at.set(strands.has_excess().then(|| now + PERIOD));
            }
            Some(_) => {}
        }
    }
}
