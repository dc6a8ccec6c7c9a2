//! A tokio runtime that serves one of ours at a time.
//!
//! It is never shut down, since a client that is kept in a static may outlive any runtime of ours. The next runtime
//! with as many workers takes it over.
//!
//! tokio starts its workers at once, and has no hook for its first use. But each worker is a job in the queue of
//! its blocking pool. So all threads but one end before they take a job, and that one has others started when it
//! is first given a task.

use std::cell::{Cell, OnceCell};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock, RwLock, Weak};

use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};

use crate::scheduler::Scheduler;
use crate::sys::WeakList;
use crate::sys::probe::Probe;
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::Mutex;

/// Each `.wait()` in a tokio task keeps a thread, and at this limit tokio's workers would find none. It is Go's.
const MOST_THREADS: usize = 10_000;

static UNUSED: Mutex<Vec<Arc<Bridge>>> = Mutex::new(Vec::new());

thread_local! {
    static THIS_THREAD: OnceCell<Arc<BridgeThread>> = const { OnceCell::new() };
    /// The task in which tokio has last refused to block in place.
    static REFUSED_IN: Cell<Option<tokio::task::Id>> = const { Cell::new(None) };
}

#[derive(Default)]
pub(super) struct Bridge {
    workers: usize,
    runtime: OnceLock<Runtime>,
    owner: RwLock<Weak<Scheduler>>,
    threads_started: AtomicUsize,
    /// Set when the one worker first has nothing to do. It cannot take a task after that without telling.
    first_park: OnceLock<()>,
    has_all_workers: AtomicBool,
    /// The monitor looks at the workers. It stops once all are parked.
    is_watched: AtomicBool,
    threads: WeakList<BridgeThread>,
}

struct BridgeThread {
    bridge: Arc<Bridge>,
    probe: Probe,
    /// It has woken as a worker, and has not parked or handed its worker on since, as far as we know.
    is_working: AtomicBool,
    has_worked: AtomicBool,
}

impl Bridge {
    pub(super) fn take(workers: usize) -> io::Result<Arc<Self>> {
        let unused = unpoisoned(UNUSED.lock()).extract_if(.., |bridge| bridge.workers == workers).next();
        unused.map_or_else(|| Self::start(workers), Ok)
    }

    fn start(workers: usize) -> io::Result<Arc<Self>> {
        // A thread can end early only by unwinding.
        let bridge = Arc::new(Self {
            workers,
            has_all_workers: cfg!(not(panic = "unwind")).into(),
            ..Self::default()
        });
        let starter = bridge.clone();
        let runtime = Builder::new_multi_thread()
            .worker_threads(workers)
            .max_blocking_threads(MOST_THREADS)
            .thread_name("tokio-bridge")
            .enable_all()
            .on_thread_start(move || starter.on_thread_start())
            .on_thread_park(|| _ = with_this_thread(BridgeThread::on_park))
            .on_thread_unpark(|| _ = with_this_thread(BridgeThread::on_unpark))
            .build()?;
        bridge.runtime.get_or_init(|| runtime);
        bridge.first_park.wait();
        Ok(bridge)
    }

    pub(super) fn handle(&self) -> &Handle {
        self.runtime.wait().handle()
    }

    pub(super) fn serve(&self, scheduler: &Scheduler) {
        *unpoisoned(self.owner.write()) = scheduler.this.clone();
    }

    pub(super) fn give_back(self: &Arc<Self>) {
        *unpoisoned(self.owner.write()) = Weak::new();
        unpoisoned(UNUSED.lock()).push(self.clone());
    }

    fn owner(&self) -> Option<Arc<Scheduler>> {
        unpoisoned(self.owner.read()).upgrade()
    }

    fn on_thread_start(self: &Arc<Self>) {
        let earlier = self.threads_started.fetch_add(1, Relaxed);
        if cfg!(panic = "unwind") && (1..self.workers).contains(&earlier) {
            resume_unwind(Box::new(()));
        }
        let thread = BridgeThread {
            bridge: self.clone(),
            probe: Probe::current(),
            is_working: false.into(),
            has_worked: false.into(),
        };
        THIS_THREAD.with(|slot| self.threads.push(Arc::downgrade(slot.get_or_init(|| Arc::new(thread)))));
        // This thread was started for a blocking job, which is queued behind the workers.
        if earlier >= self.workers {
            self.start_all_workers();
        }
    }

    /// Each job that finds no idle thread starts one, which takes the oldest job.
    fn start_all_workers(&self) {
        if !self.has_all_workers.load(Relaxed) && !self.has_all_workers.swap(true, SeqCst) {
            let start = || (1..self.workers).for_each(|_| drop(self.handle().spawn_blocking(|| ())));
            // tokio panics if the system refuses a thread. The one worker must outlive that, and try again.
            self.has_all_workers.store(catch_unwind(AssertUnwindSafe(start)).is_ok(), SeqCst);
        }
    }

    pub(super) fn is_watched(&self) -> bool {
        self.is_watched.load(SeqCst) && self.has_all_workers.load(Relaxed)
    }

    pub(super) fn set_watched(&self, is_watched: bool) {
        self.is_watched.store(is_watched, SeqCst);
    }

    /// The threads that seem to be running tokio's tasks.
    pub(super) fn working_threads(&self) -> Vec<Probe> {
        let working = self.threads.alive().into_iter().filter(|thread| thread.is_working.load(Relaxed));
        working.map(|thread| thread.probe).collect()
    }
}

impl BridgeThread {
    fn on_park(&self) {
        self.is_working.store(false, Relaxed);
        self.bridge.first_park.get_or_init(|| ());
    }

    /// tokio calls this only when the worker has a task.
    fn on_unpark(&self) {
        let bridge = &self.bridge;
        self.is_working.store(true, Relaxed);
        self.has_worked.store(true, Relaxed);
        bridge.start_all_workers();
        // Pairs with the monitor's last look: it sees this worker awake, or we see that it has stopped looking.
        std::sync::atomic::fence(SeqCst);
        if !bridge.is_watched.load(SeqCst) && !bridge.is_watched.swap(true, SeqCst) {
            bridge.owner().inspect(|owner| owner.monitor.parker.unpark());
        }
    }
}

fn with_this_thread<R>(body: impl FnOnce(&BridgeThread) -> R) -> Option<R> {
    THIS_THREAD.try_with(|slot| slot.get().map(|thread| body(thread))).ok().flatten()
}

/// The runtime whose bridge the calling thread is part of.
#[inline(never)]
pub(in crate::scheduler) fn runtime_of_thread() -> Option<Arc<Scheduler>> {
    with_this_thread(|thread| thread.bridge.owner()).flatten()
}

/// Runs `body`, which blocks. If the caller is one of a bridge's workers, another thread takes its place first.
pub(in crate::scheduler) fn block_in_place<R>(body: impl FnOnce() -> R) -> R {
    let is_multi_thread =
        || Handle::try_current().is_ok_and(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread);
    // Where a refusal could not be caught, the thread must be known for a worker.
    let is_worker =
        with_this_thread(|thread| thread.is_working.swap(false, Relaxed) || thread.has_worked.load(Relaxed));
    if !is_worker.is_some_and(|is_known| is_known || cfg!(panic = "unwind"))
        || REFUSED_IN.get().is_some_and(|task| Some(task) == tokio::task::try_id())
        || !is_multi_thread()
    {
        return body();
    }
    let mut body = Some(body);
    let mut run = || body.take().expect("it runs once")();
    catch_unwind(AssertUnwindSafe(|| tokio::task::block_in_place(&mut run))).unwrap_or_else(|panic| {
        // tokio refuses in a `LocalSet`, and has no other way to tell of one.
        let Some(body) = body else { resume_unwind(panic) };
        REFUSED_IN.set(tokio::task::try_id());
        body()
    })
}
