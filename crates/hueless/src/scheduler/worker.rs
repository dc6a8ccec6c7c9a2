//! The side of a worker that other threads see. Its own side is [`Local`](super::local::Local).

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU64};

use crossbeam_utils::CachePadded;

use super::activity::Activity;
use super::crew::Member;
use super::queue::{Load, RunQueue};
use crate::driver::{Poller, Timers};
use crate::sys::probe::Probe;
use crate::sys::{Lock, Parker};
use crate::task::{Progress, Runnable};

/// Things that a worker must see to before its next task, one bit each.
pub(super) mod attention {
    /// Fibers are in its inbox.
    pub(crate) const INBOX: u8 = 1;
    /// The roster has changed its standing.
    pub(crate) const STANDING: u8 = 2;
    /// A millisecond has passed, however few tasks have run.
    pub(crate) const TIME: u8 = 4;
    /// A closure has been placed in its queue.
    pub(crate) const PLACED: u8 = 8;
    /// It serves marked sites, and has just gained a fiber.
    pub(crate) const CROWDED: u8 = 16;
    /// A dump wants backtraces of its fibers.
    pub(crate) const BACKTRACES: u8 = 32;
    /// A test's schedule picks its next task.
    pub(crate) const SIMULATED: u8 = 64;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Presence {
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
pub(super) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub(super) fn get(&self) -> u64 {
        self.0.load(Acquire)
    }

    #[inline]
    pub(super) fn set(&self, value: u64) {
        self.0.store(value, Release);
    }

    #[inline]
    pub(super) fn add(&self, change: i64) {
        self.set(self.0.load(Relaxed).wrapping_add_signed(change));
    }
}

/// Fields are grouped by who writes them and how often, a cache line apart.
pub(super) struct Worker {
    pub(super) index: u32,
    pub(super) timers: Timers,
    pub(super) probe: Lock<Option<Probe>>,
    poller: Arc<Poller>,
    pub(super) queue: CachePadded<RunQueue<Runnable>>,
    pub(super) activity: CachePadded<Activity>,
    pub(super) counts: CachePadded<Counts>,
    pub(super) hints: CachePadded<Hints>,
    mail: CachePadded<Mail>,
    pub(super) parker: Parker,
}

#[derive(Default)]
pub(super) struct Counts {
    pub(super) spawned: Counter,
    pub(super) finished: Counter,
    /// Stacks that tasks hold on this thread.
    pub(super) fibers: Counter,
    /// The length of its private queue at its last upkeep.
    pub(super) ready_fibers: Counter,
    pub(super) steals: Counter,
    /// The tasks that its steals took.
    pub(super) stolen: Counter,
}

#[derive(Default)]
pub(super) struct Hints {
    /// What its recent turns have taken, in nanoseconds.
    pub(super) turn_cost: Counter,
    /// It has run out of work.
    pub(super) idle: AtomicBool,
    /// It has had work without a break for some time.
    pub(super) busy: AtomicBool,
    /// The number of the recording that is under way, or zero. The recorder writes it.
    pub(super) tape: AtomicU16,
}

struct Mail {
    attention: AtomicU8,
    presence: AtomicU8,
    /// Its own fibers, woken by other threads.
    inbox: Lock<Vec<Runnable>>,
}

impl Worker {
    pub(super) fn new(index: u32, poller: Arc<Poller>) -> Self {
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
            mail: CachePadded::new(Mail { attention: AtomicU8::new(0), presence, inbox: Lock::default() }),
            parker: Parker::default(),
        }
    }

    #[inline]
    pub(super) fn fibers(&self) -> usize {
        self.counts.fibers.get() as usize
    }

    pub(super) fn presence(&self) -> Presence {
        [Presence::Awake, Presence::Asleep, Presence::Waiting, Presence::Gone]
            [self.mail.presence.load(SeqCst) as usize]
    }

    pub(super) fn set_presence(&self, presence: Presence) {
        self.mail.presence.store(presence as u8, SeqCst);
    }

    /// Asks for attention, which a sleeping worker gives when it next wakes.
    pub(super) fn remind(&self, reason: u8) {
        self.mail.attention.fetch_or(reason, SeqCst);
    }

    /// Asks for attention now. It sees the worker asleep, or the worker sees it in `may_sleep`.
    pub(super) fn call(&self, reason: u8) {
        self.remind(reason);
        if self.presence() == Presence::Asleep {
            self.rouse();
        }
    }

    /// Announces a sleep, and returns whether it can go ahead.
    pub(super) fn may_sleep(&self) -> bool {
        self.set_presence(Presence::Asleep);
        self.mail.attention.load(SeqCst) & !attention::TIME == 0
    }

    #[inline]
    pub(super) fn attention(&self) -> u8 {
        self.mail.attention.load(Relaxed)
    }

    /// Call it after `set_presence`: it sees the roster's call, or the roster sees the presence.
    pub(super) fn standing_has_changed(&self) -> bool {
        self.mail.attention.load(SeqCst) & attention::STANDING != 0
    }

    pub(super) fn take_attention(&self) -> u8 {
        self.mail.attention.swap(0, Acquire)
    }

    pub(super) fn post(&self, fiber: Runnable) {
        let mut inbox = self.mail.inbox.lock();
        inbox.push(fiber);
        // Whoever posted the first has called, and the worker has yet to collect.
        if inbox.len() == 1 {
            drop(inbox);
            self.call(attention::INBOX);
        }
    }

    /// How many fibers are in its inbox.
    pub(super) fn posted(&self) -> usize {
        self.mail.inbox.lock().len()
    }

    /// Swaps the inbox for `empty`.
    pub(super) fn collect(&self, empty: &mut Vec<Runnable>) {
        std::mem::swap(&mut *self.mail.inbox.lock(), empty);
    }

    /// Whether the woken tasks in `load` will take longer than it takes to bring in another thread.
    #[inline]
    pub(super) fn is_backlog(&self, load: Load) -> bool {
        /// What it takes a sleeping thread to arrive. Tasks that talk also slow down once they are apart.
        const WORTH_A_WAKE_NANOS: u64 = 50_000;
        /// A turn this long is mostly the task's own work, which another core does just as well.
        const LONG_TURN_NANOS: u64 = 20_000;
        let (woken, cost) = (load.woken() as u64, self.hints.turn_cost.get());
        woken > 0 && (cost >= LONG_TURN_NANOS || woken * cost >= WORTH_A_WAKE_NANOS)
    }
}

impl Member for Worker {
    type Task = Runnable;

    fn queue(&self) -> &RunQueue<Runnable> {
        &self.queue
    }

    fn has_work_to_share(&self) -> bool {
        let load = self.queue.load();
        load.fresh() > 0 || self.is_backlog(load)
    }

    fn is_polling(&self) -> bool {
        self.parker.is_parked_elsewhere()
    }

    fn rouse(&self) {
        self.parker.unpark_or(|| self.poller.interrupt());
    }

    fn has_started(task: &Runnable) -> bool {
        task.runner().progress.get() == Progress::Started
    }
}
