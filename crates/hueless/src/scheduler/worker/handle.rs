//! The side of a worker that other threads see. Its own side is its [`Core`](super::core::Core).

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use crossbeam_utils::CachePadded;

use super::activity::Activity;
use crate::driver::{Poller, Timers};
use crate::scheduler::queue::{Load, Member, RunQueue};
use crate::sys::probe::Probe;
use crate::sys::{Lock, Parker};
use crate::task::Runnable;
use crate::telemetry::WorkerStatus;

/// Things that a worker must see to before its next task, one bit each.
pub(crate) mod attention {
    /// It has been given a permit, or has lost one.
    pub(crate) const PERMIT: u8 = 1;
    /// The monitor has looked at it, so milliseconds may have passed, however few tasks have run.
    pub(crate) const UPKEEP: u8 = 2;
    /// A test's schedule picks its next task.
    pub(crate) const SCHEDULE: u8 = 4;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Awake,
    /// It has nothing to do, and will wake for its own timers.
    Asleep,
    /// It is in a task, in one of our waits that blocks the thread.
    Waiting,
    /// It has no thread.
    Gone,
}

/// A count with one writer, which needs no atomic read-modify-write.
#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Acquire)
    }

    #[inline]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Release);
    }

    #[inline]
    pub(crate) fn add(&self, change: i64) {
        self.set(self.0.load(Relaxed).wrapping_add_signed(change));
    }
}

/// Fields are grouped by who writes them and how often, a cache line apart.
pub(crate) struct Worker {
    pub(crate) index: u32,
    pub(crate) timers: Timers,
    pub(crate) probe: Lock<Option<Probe>>,
    poller: Arc<Poller>,
    pub(crate) queue: CachePadded<RunQueue<Runnable>>,
    pub(crate) activity: CachePadded<Activity>,
    pub(crate) counts: CachePadded<Counts>,
    pub(crate) hints: CachePadded<Hints>,
    status: CachePadded<Status>,
    pub(crate) parker: Parker,
}

#[derive(Default)]
pub(crate) struct Counts {
    pub(crate) spawned: Counter,
    pub(crate) finished: Counter,
    /// Tasks that took a stack here, less those that gave one up here. It wraps below zero.
    pub(crate) fibers: Counter,
    pub(crate) steals: Counter,
    /// The tasks that its steals took.
    pub(crate) stolen: Counter,
}

#[derive(Default)]
pub(crate) struct Hints {
    /// What its recent turns have taken, in nanoseconds.
    pub(crate) turn_cost: Counter,
    /// It has run out of work.
    pub(crate) idle: AtomicBool,
}

struct Status {
    attention: AtomicU8,
    presence: AtomicU8,
    /// A copy of what the thread table says. A change is followed by a call for attention.
    has_permit: AtomicBool,
}

impl Worker {
    pub(crate) fn new(index: u32, poller: Arc<Poller>) -> Self {
        let presence = AtomicU8::new(Presence::Gone as u8);
        Self {
            index,
            timers: Timers::new(None),
            probe: Lock::new(None),
            poller,
            queue: CachePadded::new(RunQueue::new()),
            activity: CachePadded::default(),
            counts: CachePadded::default(),
            hints: CachePadded::default(),
            status: CachePadded::new(Status {
                attention: AtomicU8::new(0),
                presence,
                has_permit: false.into(),
            }),
            parker: Parker::default(),
        }
    }

    #[inline]
    pub(crate) fn has_permit(&self) -> bool {
        self.status.has_permit.load(Relaxed)
    }

    pub(crate) fn set_has_permit(&self, has_permit: bool) {
        self.status.has_permit.store(has_permit, Relaxed);
    }

    pub(crate) fn presence(&self) -> Presence {
        [Presence::Awake, Presence::Asleep, Presence::Waiting, Presence::Gone]
            [self.status.presence.load(SeqCst) as usize]
    }

    pub(crate) fn set_presence(&self, presence: Presence) {
        self.status.presence.store(presence as u8, SeqCst);
    }

    /// Asks for attention, which a sleeping worker gives when it next wakes.
    pub(crate) fn request(&self, reason: u8) {
        self.status.attention.fetch_or(reason, SeqCst);
    }

    /// Asks for attention now. It sees the worker asleep, or the worker sees it in `may_sleep`.
    pub(crate) fn request_and_wake(&self, reason: u8) {
        self.request(reason);
        if self.presence() == Presence::Asleep {
            self.unpark();
        }
    }

    /// Ends its current or next sleep.
    pub(crate) fn unpark(&self) {
        self.parker.unpark_or(|| self.poller.interrupt());
    }

    /// Announces a sleep, and returns whether it can go ahead.
    pub(crate) fn may_sleep(&self) -> bool {
        self.set_presence(Presence::Asleep);
        self.status.attention.load(SeqCst) & !attention::UPKEEP == 0
    }

    #[inline]
    pub(crate) fn attention(&self) -> u8 {
        self.status.attention.load(Relaxed)
    }

    pub(super) fn take_attention(&self) -> u8 {
        self.status.attention.swap(0, Acquire)
    }

    /// Whether the woken tasks in `load` will take long enough to be worth another thread.
    #[inline]
    pub(crate) fn is_backlog(&self, load: Load) -> bool {
        /// A sleeping thread takes a third of this to arrive, and costs CPU time. Tasks that talk also slow down once they are apart.
        const WORTH_A_WAKE_NANOS: u64 = 150_000;
        /// A turn this long is mostly the task's own work, which another core does just as well.
        const LONG_TURN_NANOS: u64 = 20_000;
        let (woken, cost) = (load.woken() as u64, self.hints.turn_cost.get());
        woken > 0 && (cost >= LONG_TURN_NANOS || woken * cost >= WORTH_A_WAKE_NANOS)
    }
}

impl WorkerStatus for Worker {
    fn is_in_turn(&self) -> bool {
        self.activity.tick().is_in_task()
    }

    fn is_overdue(&self) -> bool {
        self.attention() & attention::UPKEEP != 0
    }
}

impl Member for Worker {
    type Task = Runnable;

    fn queue(&self) -> &RunQueue<Runnable> {
        &self.queue
    }

    fn has_work_to_share(&self, has_idle_core: bool) -> bool {
        let load = self.queue.load();
        load.fresh() > 0 || (has_idle_core && self.is_backlog(load))
    }

    fn is_polling(&self) -> bool {
        self.parker.is_parked_elsewhere()
    }

    fn unpark(&self) {
        Self::unpark(self);
    }

    fn has_started(task: &Runnable) -> bool {
        task.has_started()
    }
}
