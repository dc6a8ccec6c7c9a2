//! All that a runtime's threads share.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};

use crossbeam_utils::CachePadded;

use super::blocking::BlockingPool;
use super::config::{BuildError, Config, Settings};
use super::crew::Crew;
use super::diagnosis::{self, Patrol};
use super::guests::Guests;
use super::inspector::Inspector;
use super::monitor::{self, Bell};
use super::roster::{Roster, Side};
use super::sites::Marks;
use super::telemetry::Telemetry;
use super::threads::Threads;
use super::worker::Worker;
use super::{schedule, strand};
use crate::driver::{Moment, Poller, Timers};
use crate::stack::{Stacks, overflow};
use crate::task::{Owner, context};

/// Lock order: the roster, the blocking pool, then any one of the short locks.
#[repr(C)]
pub(crate) struct Shared {
    /// First, so that a pointer to it is a pointer to the whole.
    pub(crate) owner: Owner,
    pub(crate) config: Config,
    this: Weak<Self>,
    /// Every worker there has been. The first `config.workers` are *lasting*; the others are *spares*,
    /// whose threads come and go.
    pub(super) workers: Arc<boxcar::Vec<Worker>>,
    pub(super) main: Crew<Worker>,
    /// Runs the tasks of marked sites, so that they stall no thread which has other sites' fibers.
    pub(super) apart: Crew<Worker>,
    pub(super) marks: Marks,
    pub(super) roster: Roster,
    pub(super) blocking: BlockingPool,
    pub(super) threads: Threads,
    pub(super) stacks: Arc<Stacks>,
    pub(super) poller: Arc<Poller>,
    /// For threads that do not come back to a worker's loop while they wait. The monitor fires them.
    pub(super) timers: Timers,
    pub(super) bell: Bell,
    pub(super) patrol: Patrol,
    pub(super) backtraces: diagnosis::Requests,
    pub(crate) guests: Guests,
    pub(crate) telemetry: Telemetry,
    pub(super) inspector: Inspector,
    /// Set when the threads are told to stop, and before the timers and the poller are closed.
    pub(super) stopped: AtomicBool,
    pub(super) outside: CachePadded<OutsideCounts>,
}

/// Tasks spawned and finished by threads that are not workers.
#[derive(Default)]
pub(super) struct OutsideCounts {
    pub(super) spawned: AtomicU64,
    pub(super) finished: AtomicU64,
}

impl Shared {
    pub(crate) fn start(settings: &Settings) -> Result<Arc<Self>, BuildError> {
        let config = settings.check()?;
        let telemetry = Telemetry::new(&settings.telemetry)?;
        let poller = Poller::new()?;
        let workers = Arc::new(boxcar::Vec::new());
        let bell = Bell::default();
        let shared = Arc::new_cyclic(|this| Self {
            owner: Owner::new(schedule::schedule, settings.reporter.clone(), config.workers),
            this: this.clone(),
            main: Crew::new(workers.clone(), config.workers),
            apart: Crew::new(workers.clone(), config.workers),
            workers,
            marks: Marks::new(),
            roster: Roster::default(),
            blocking: BlockingPool::default(),
            threads: Threads::default(),
            stacks: Stacks::new(config.stack_size),
            poller,
            timers: Timers::new(Some(bell.parker.clone())),
            bell,
            patrol: Patrol::default(),
            backtraces: diagnosis::Requests::default(),
            guests: Guests::default(),
            telemetry,
            inspector: Inspector::default(),
            stopped: AtomicBool::new(false),
            outside: CachePadded::default(),
            config,
        });
        shared.adopt_strays();
        overflow::install(strand::explain_overflow);
        let started = shared.roster.open(&shared).and_then(|()| monitor::start(&shared));
        let started = started
            .map_err(BuildError::from)
            .and_then(|()| shared.inspector.start(&shared, &settings.inspector));
        started.inspect_err(|_| shared.shut_down())?;
        Ok(shared)
    }

    /// # Safety
    /// `owner` is a scheduler's, and is alive for `'a`.
    #[inline]
    pub(super) unsafe fn from_owner<'a>(owner: NonNull<Owner>) -> &'a Self {
        // SAFETY: such a pointer is only made by `as_owner`.
        unsafe { owner.cast().as_ref() }
    }

    #[inline]
    pub(super) fn as_owner(&self) -> NonNull<Owner> {
        NonNull::from(self).cast()
    }

    pub(crate) fn to_arc(&self) -> Arc<Self> {
        self.this.upgrade().expect("a runtime is not used from its own destructor")
    }

    /// Runs `body` with this as the current runtime.
    pub(crate) fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        // SAFETY: it is borrowed for the call.
        unsafe { context::in_runtime(self.as_owner(), body) }
    }

    pub(super) fn crew(&self, side: Side) -> &Crew<Worker> {
        match side {
            Side::Main => &self.main,
            Side::Apart => &self.apart,
        }
    }

    #[inline]
    pub(super) fn worker(&self, index: u32) -> &Worker {
        &self.workers[index as usize]
    }

    pub(super) fn all_workers(&self) -> impl Iterator<Item = &Worker> {
        self.workers.iter().map(|(_, worker)| worker)
    }

    #[inline]
    pub(super) fn is_lasting(&self, worker: &Worker) -> bool {
        (worker.index as usize) < self.config.workers
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stopped.load(SeqCst)
    }

    /// The time on the runtime's clock.
    #[inline]
    pub(crate) fn now(&self) -> Moment {
        self.config.clock.as_ref().map_or_else(Moment::now, |clock| clock.moment())
    }

    /// Tasks that have not finished. It may count too many, and never counts too few of those that
    /// were spawned before the call or by such tasks, since ends are read before beginnings.
    pub(crate) fn live_tasks(&self) -> usize {
        let finished: u64 = self.all_workers().map(|worker| worker.counts.finished.get()).sum();
        let finished = finished + self.outside.finished.load(SeqCst);
        let spawned: u64 = self.all_workers().map(|worker| worker.counts.spawned.get()).sum();
        (spawned + self.outside.spawned.load(SeqCst) - finished) as usize
    }
}
