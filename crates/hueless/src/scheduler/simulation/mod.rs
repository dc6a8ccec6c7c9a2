//! A schedule that a seed decides, on a clock that jumps when all wait. `docs/testing.md` gives the rules.
//!
//! The workers, queues and stacks are the real ones. Only the choice of what runs next is replaced:
//!
//! 1. One worker at a time has the *turn*. The others sleep, between tasks or in a wait that blocks
//!    their thread.
//! 2. When its task stops, that worker moves all that has become ready to the [`Lineup`], draws one, and
//!    gives the turn to the worker that can run it. Usually that is itself.
//! 3. With nothing to draw it keeps the turn, and moves the clock or gives a verdict.
//! 4. Nothing that the seed decides depends on real time, an address, or the queue that a task was in.
//!
//! No waker is called and no task is queued under a lock of this module.

mod dice;
mod lineup;
mod lock_time;
mod lull;
mod outside;
mod turn;

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::Duration;

use self::lineup::Lineup;
use self::lock_time::LockTime;
pub(crate) use self::lull::Idler;
use self::outside::Outside;
pub(crate) use self::outside::POOL_PATIENCE;
pub(super) use self::turn::switches_threads;
use super::crew::Member;
use super::current;
use super::shared::Shared;
use crate::cancel::Reason;
use crate::driver::{ManualClock, Moment};
use crate::sys::{Lock, Parker};
use crate::task::Phase;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    pub(crate) seed: u64,
    /// Whether a task may lose its turn at an operation that need not wait.
    pub(crate) preempt: bool,
    pub(crate) allow_leaks: bool,
    /// How long a wake-up that might come from outside is waited for.
    pub(crate) patience: Duration,
    pub(crate) max_jumps: u64,
}

/// Why nothing more is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// The body has returned, and the others have gone as far as they can without time passing.
    Finished,
    /// All wait, with no timer. `doubted` if something outside might have woken them, and has not.
    Standstill {
        doubted: bool,
    },
    /// The clock has used up its jumps.
    OutOfJumps,
    /// The test has found a failure of its own.
    Failed,
    OutOfTime,
}

pub(crate) struct Simulation {
    pub(crate) rules: Rules,
    pub(crate) clock: ManualClock,
    pub(crate) locks: LockTime,
    pub(crate) outside: Outside,
    lineup: Lock<Lineup>,
    /// Those who wait for all others to be idle, oldest first.
    idlers: Lock<VecDeque<Weak<Idler>>>,
    turns: AtomicU64,
    /// Since the start, or since something outside last ended a standstill.
    jumps: AtomicU64,
    /// The turn in which the body returned.
    body_ended_in: Lock<Option<u64>>,
    verdict: Lock<Option<Verdict>>,
    /// The turn in which the verdict came has ended.
    halted: AtomicBool,
    /// Called when there is a verdict, and at the halt.
    referee: Parker,
    /// The ordinary schedule has taken over, for the shutdown. Written under the lock of `lineup`.
    over: AtomicBool,
}

impl Simulation {
    /// Call it on the thread that will wait for the verdict.
    pub(crate) fn new(rules: Rules) -> Arc<Self> {
        Arc::new(Self {
            rules,
            clock: ManualClock::new(),
            locks: LockTime::default(),
            outside: Outside::new(),
            lineup: Lock::new(Lineup::new(rules.seed)),
            idlers: Lock::default(),
            turns: AtomicU64::new(0),
            jumps: AtomicU64::new(0),
            body_ended_in: Lock::new(None),
            verdict: Lock::new(None),
            halted: AtomicBool::new(false),
            referee: Parker::default(),
            over: AtomicBool::new(false),
        })
    }

    /// Lends the simulation that the calling code is in.
    #[inline]
    pub(crate) fn with_current<R>(lend: impl FnOnce(&Arc<Self>) -> R) -> Option<R> {
        current::try_with(|shared| shared?.config.simulation.as_ref().map(lend))
    }

    pub(crate) fn turns(&self) -> u64 {
        self.turns.load(Relaxed)
    }

    pub(crate) fn note_body_ended(&self) {
        *self.body_ended_in.lock() = Some(self.turns());
    }

    /// Stops the schedule after the turn that is under way. The first verdict stands.
    pub(crate) fn conclude(&self, verdict: Verdict) {
        self.verdict.lock().get_or_insert(verdict);
        self.referee.unpark();
    }

    fn verdict(&self) -> Option<Verdict> {
        *self.verdict.lock()
    }

    /// It may return early.
    pub(crate) fn await_verdict(&self, limit: Duration) -> Option<Verdict> {
        self.referee.park(Some(limit));
        self.verdict()
    }

    fn halt(&self, shared: &Shared) {
        self.halted.store(true, SeqCst);
        shared.all_workers().for_each(Member::rouse);
        self.referee.unpark();
    }

    fn has_halted(&self) -> bool {
        self.halted.load(SeqCst)
    }

    /// After a verdict, waits until no task runs, or until `deadline`.
    pub(crate) fn await_halt(&self, deadline: Moment) {
        while !self.has_halted() && Moment::now() < deadline {
            self.referee.park(deadline.limit_from(Moment::now()));
        }
        // Until a blocked thread is where a dump expects it, the dump cannot prove that it is stuck.
        while self.has_halted() && !self.lineup.lock().are_blocked_asleep() && Moment::now() < deadline {
            self.referee.park(Some(Duration::from_micros(100)));
        }
    }

    pub(crate) fn is_over(&self) -> bool {
        self.over.load(SeqCst)
    }

    /// Aborts every task, and gives them back to the ordinary schedule.
    pub(crate) fn end(&self, shared: &Shared) {
        let mut lineup = self.lineup.lock();
        self.over.store(true, SeqCst);
        let entrants = lineup.disband();
        drop(lineup);
        shared.owner.advance(Phase::Cancelling);
        shared.owner.registry.for_each(|task| task.abort(Reason::Shutdown));
        entrants.into_iter().for_each(|entrant| entrant.release(shared));
        shared.all_workers().for_each(Member::rouse);
        self.locks.close();
        self.wake_all_idlers();
    }
}
