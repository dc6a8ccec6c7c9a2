//! A task's state word, and every change that can be made to it.
//!
//! A task waits at a *level*: 0 in its own poll, 1 in a `.wait()` called from there, and so on. Each
//! level has its own waker. That of the level at which the task is parked makes it run. So does the first wake of
//! an outer level, which also stays noted, so that the task can see that it has a frozen branch.
//!
//! 1. Unless `PARKED` or `COMPLETE` is set, the task is queued or running, and belongs to whoever holds
//!    its `Runnable`. Whoever clears `PARKED` gets the `Runnable`.
//! 2. Any other wake sets its level's `NOTIFIED` bit, which turns the next park there into a yield.
//! 3. An incomplete task holds one reference to itself, so queues need none.
//! 4. The future and output belong to the runner until `COMPLETE`; then to the handle, if `JOIN_INTEREST`.
//! 5. The join waker's slot belongs to the handle while `JOIN_WAKER` is clear, and otherwise to whoever
//!    sets `COMPLETE`. `JOIN_WAKER` does not change after that.
//! 6. A fiber is parked only after it has left its stack, so whoever gets its `Runnable` may resume it.
//! 7. Whoever sets `CLAIMED` on a parked task may use its stack. Nobody clears `PARKED` meanwhile: a wake
//!    only sets `NOTIFIED`, and takes effect when the claim ends.
//!
//! Every change is `AcqRel`, so each side sees what the other wrote before its own change.

use crate::sys::sync::atomic::AtomicU64;
use crate::sys::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

pub(crate) const LEVELS: u8 = 8;

const NOTIFIED: u64 = (1 << LEVELS) - 1;
const LEVEL_SHIFT: u32 = 8;
const LEVEL: u64 = 0b111 << LEVEL_SHIFT;
const PARKED: u64 = 1 << 11;
const COMPLETE: u64 = 1 << 12;
const REASON_SHIFT: u32 = 13;
const REASON: u64 = 0b111 << REASON_SHIFT;
const ABORT: u64 = 1 << 16;
const JOIN_INTEREST: u64 = 1 << 17;
const JOIN_WAKER: u64 = 1 << 18;
const CLAIMED: u64 = 1 << 22;
const REF: u64 = 1 << 23;

/// A fact about a task that is set once, and that no transition depends on.
#[derive(Clone, Copy)]
#[repr(u64)]
pub(super) enum Flag {
    /// A deadline will cancel it.
    Timed = 1 << 19,
    HasThread = 1 << 20,
    Parted = 1 << 21,
}

pub(super) struct State(AtomicU64);

#[derive(Clone, Copy)]
pub(super) struct Snapshot(u64);

impl Snapshot {
    #[inline]
    pub(super) fn reason_code(self) -> u8 {
        ((self.0 & REASON) >> REASON_SHIFT) as u8
    }

    #[inline]
    pub(super) fn is_aborted(self) -> bool {
        self.0 & ABORT != 0
    }

    #[inline]
    pub(super) fn is_complete(self) -> bool {
        self.0 & COMPLETE != 0
    }

    #[inline]
    pub(super) fn is_detached(self) -> bool {
        self.0 & JOIN_INTEREST == 0
    }

    #[inline]
    pub(super) fn has(self, flag: Flag) -> bool {
        self.0 & flag as u64 != 0
    }

    /// A task that has been woken under a claim no longer counts.
    pub(super) fn is_parked(self) -> bool {
        self.0 & PARKED != 0 && self.0 & (1 << self.level()) == 0
    }

    /// The level at which it is parked.
    pub(super) fn level(self) -> u8 {
        ((self.0 & LEVEL) >> LEVEL_SHIFT) as u8
    }

    /// The levels that have been woken since they last parked, one bit each.
    pub(super) fn notified(self) -> u8 {
        (self.0 & NOTIFIED) as u8
    }

    pub(super) fn references(self) -> usize {
        (self.0 / REF) as usize
    }

    #[inline]
    pub(super) fn has_join_waker(self) -> bool {
        self.0 & JOIN_WAKER != 0
    }
}

/// What the caller of a transition must now do.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub(super) enum Then {
    Nothing,
    Schedule,
    Free,
}

/// What the runner must do after [`State::complete`].
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub(super) enum Completion {
    /// Nothing has changed: the handle is gone, so drop the output and try again.
    DropOutput,
    /// Take the join waker, release the task's own reference, and wake.
    WakeJoiner,
    /// The task's own reference has been released.
    Done,
    /// As `Done`, and it was the last.
    Free,
}

impl State {
    /// A queued task with a handle.
    #[inline]
    pub(super) fn new() -> Self {
        Self(AtomicU64::new(JOIN_INTEREST | (2 * REF)))
    }

    #[inline]
    pub(super) fn load(&self) -> Snapshot {
        Snapshot(self.0.load(Acquire))
    }

    /// Reads the state by changing nothing, so that either we see a cancel or it sees our earlier writes.
    pub(super) fn synchronise(&self) -> Snapshot {
        Snapshot(self.0.fetch_or(0, AcqRel))
    }

    /// Returns whether it was set already.
    #[inline]
    pub(super) fn raise(&self, flag: Flag) -> bool {
        Snapshot(self.0.fetch_or(flag as u64, AcqRel)).has(flag)
    }

    /// Applies `change`, which gives the next state, if any, and the result.
    #[inline]
    fn update<R>(&self, mut change: impl FnMut(u64) -> (Option<u64>, R)) -> R {
        let mut state = self.0.load(Acquire);
        loop {
            let (next, result) = change(state);
            let Some(next) = next else { return result };
            match self.0.compare_exchange_weak(state, next, AcqRel, Acquire) {
                Ok(_) => return result,
                Err(actual) => state = actual,
            }
        }
    }

    /// Wakes `level`, and gives up a reference in the same step if `release`.
    #[inline]
    pub(super) fn wake(&self, level: u8, release: bool) -> Then {
        self.update(|state| {
            let next = state - if release { REF } else { 0 };
            if state & (PARKED | LEVEL | CLAIMED) == parked_at(level) {
                (Some(next & !(PARKED | LEVEL)), Then::Schedule)
            } else if state & (PARKED | CLAIMED | (1 << level)) == PARKED && level < Snapshot(state).level() {
                (Some((next | (1 << level)) & !(PARKED | LEVEL)), Then::Schedule)
            } else {
                (Some(next | (1 << level)), if next < REF { Then::Free } else { Then::Nothing })
            }
        })
    }

    /// Returns false, and leaves the task with the caller, if `level` has been woken meanwhile.
    #[inline]
    pub(super) fn park(&self, level: u8) -> bool {
        self.update(|state| match state & (1 << level) {
            0 => (Some(state | parked_at(level)), true),
            notified => (Some(state & !notified), false),
        })
    }

    /// Keeps a parked task from running until [`unclaim`](Self::unclaim). Fails in any other state.
    pub(super) fn claim(&self) -> bool {
        self.update(|state| match state & (PARKED | CLAIMED) {
            PARKED => (Some(state | CLAIMED), true),
            _ => (None, false),
        })
    }

    pub(super) fn unclaim(&self) -> Then {
        self.update(|state| match state & (1 << Snapshot(state).level()) {
            0 => (Some(state & !CLAIMED), Then::Nothing),
            notified => (Some(state & !(CLAIMED | PARKED | LEVEL | notified)), Then::Schedule),
        })
    }

    /// Records the first reason and wakes every level.
    pub(super) fn cancel(&self, reason_code: u8, abort: bool) -> Then {
        self.update(|state| {
            let reason = Some(Snapshot(state).reason_code()).filter(|&code| code != 0).unwrap_or(reason_code);
            let next = state | (u64::from(reason) << REASON_SHIFT) | if abort { ABORT } else { 0 };
            if next == state || state & COMPLETE != 0 {
                (None, Then::Nothing)
            } else if state & (PARKED | CLAIMED) != PARKED {
                (Some(next | NOTIFIED), Then::Nothing)
            } else {
                let outer_levels = (1 << ((state & LEVEL) >> LEVEL_SHIFT)) - 1;
                (Some((next | outer_levels) & !(PARKED | LEVEL)), Then::Schedule)
            }
        })
    }

    #[inline]
    pub(super) fn complete(&self, output_dropped: bool) -> Completion {
        self.update(|state| {
            if state & JOIN_INTEREST == 0 && !output_dropped {
                (None, Completion::DropOutput)
            } else if state & JOIN_WAKER != 0 {
                (Some(state | COMPLETE), Completion::WakeJoiner)
            } else {
                let next = (state | COMPLETE) - REF;
                (Some(next), if next < REF { Completion::Free } else { Completion::Done })
            }
        })
    }

    /// Hands the join waker's slot to the task. Fails if the task is complete.
    #[inline]
    pub(super) fn give_join_waker(&self) -> bool {
        self.unless_complete(|state| state | JOIN_WAKER)
    }

    /// Takes the slot back for the handle. Fails if the task is complete.
    #[inline]
    pub(super) fn reclaim_join_waker(&self) -> bool {
        self.unless_complete(|state| state & !JOIN_WAKER)
    }

    /// Gives up the output and the handle's reference. Fails if the task is complete.
    #[inline]
    pub(super) fn detach(&self) -> bool {
        self.unless_complete(|state| (state & !JOIN_INTEREST) - REF)
    }

    #[inline]
    fn unless_complete(&self, change: impl Fn(u64) -> u64) -> bool {
        self.update(|state| if state & COMPLETE == 0 { (Some(change(state)), true) } else { (None, false) })
    }

    #[inline]
    pub(super) fn retain(&self) {
        // As in `Arc`: only leaked wakers can get here, and going on would free a task in use.
        if self.0.fetch_add(REF, Relaxed) > u64::MAX / 2 {
            std::process::abort();
        }
    }

    /// Returns whether that was the last reference.
    #[inline]
    pub(super) fn release(&self) -> bool {
        // With one reference left, nobody else can make another.
        self.0.load(Acquire) < 2 * REF || self.0.fetch_sub(REF, AcqRel) < 2 * REF
    }
}

#[inline]
fn parked_at(level: u8) -> u64 {
    PARKED | (u64::from(level) << LEVEL_SHIFT)
}
