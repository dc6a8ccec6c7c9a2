//! The threads that are blocked in one of our waits, in a task or not.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use crate::fiber;
use crate::report::TaskId;
use crate::scheduler::shared::Scheduler;
use crate::scheduler::threads::pool::on_job_thread;
use crate::scheduler::worker::core::on_worker;
use crate::sys::{Lock, Parker, Stamp, WeakList};
use crate::task::{Noted, TaskSnapshot, context};

/// Takes a backtrace of the calling thread, whose stack has these addresses.
pub(crate) type Tracer = Box<dyn FnOnce(Range<usize>) + Send>;

static ALL: WeakList<BlockedThread> = WeakList::new();

static DEFAULT_RUNTIME: OnceLock<Weak<Scheduler>> = OnceLock::new();

thread_local! {
    static OWN: Arc<BlockedThread> = BlockedThread::register();
    static NAME: Option<Arc<str>> = std::thread::current().name().map(Arc::from);
    static BUILT_HERE: RefCell<Weak<Scheduler>> = const { RefCell::new(Weak::new()) };
}

/// A thread that has waited at least once.
pub(crate) struct BlockedThread {
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    /// That of the kernel's thread, which differs from one wait of a fiber to the next.
    name: Option<Arc<str>>,
    wait: Option<Wait>,
    waits: u64,
    backtrace: Option<Tracer>,
}

struct Wait {
    parker: Arc<Parker>,
    waiter: Waiter,
    note: Noted,
    handovers: u32,
}

/// Who waits.
#[derive(Clone, Copy)]
pub(crate) struct Waiter {
    pub(crate) id: TaskId,
    pub(crate) role: Role,
    /// The address of the runtime that it is in.
    runtime: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Worker,
    /// A thread of the blocking pool, or a task's own.
    Blocking,
    Outside,
}

/// A wait, as seen from another thread.
pub(crate) struct WaitSnapshot {
    pub(crate) waiter: Waiter,
    pub(crate) seen: TaskSnapshot,
    /// It is in the kernel, with no wake-up on the way.
    pub(crate) is_deep: bool,
    /// How many waits the thread has had.
    pub(crate) ordinal: u64,
}

impl BlockedThread {
    fn register() -> Arc<Self> {
        let thread = Arc::new(Self { state: Lock::default() });
        ALL.push(Arc::downgrade(&thread));
        thread
    }

    pub(crate) fn name(&self) -> Option<Arc<str>> {
        self.state.lock().name.clone()
    }

    pub(crate) fn look(&self) -> Option<WaitSnapshot> {
        /// The wait's own handle, its waker, and the record's.
        const HELD_BY_THE_WAIT: usize = 3;
        let state = self.state.lock();
        let Wait { parker, waiter, note, handovers } = state.wait.as_ref()?;
        let (wakers, is_deep) =
            (Arc::strong_count(parker).saturating_sub(HELD_BY_THE_WAIT), parker.is_parked());
        let seen = TaskSnapshot {
            parked: !parker.is_called(),
            key: Arc::as_ptr(parker).addr(),
            // Out of the kernel, it may just have taken a wake-up.
            wakers: if is_deep { wakers } else { usize::MAX },
            ..TaskSnapshot::of_thread(*note, *handovers)
        };
        Some(WaitSnapshot { waiter: *waiter, seen, is_deep, ordinal: state.waits })
    }

    pub(crate) fn request_backtrace(&self, tracer: Tracer) {
        let mut state = self.state.lock();
        if let Some(parker) = state.wait.as_ref().map(|wait| wait.parker.clone()) {
            let _dropped_unlocked = state.backtrace.replace(tracer);
            drop(state);
            parker.nudge();
        }
    }
}

/// Takes on the waits of threads that are in no runtime: the builder's thread, or else all of them.
pub(in crate::scheduler) fn adopt_outside_threads(scheduler: &Arc<Scheduler>) {
    if scheduler.config.is_default {
        DEFAULT_RUNTIME.get_or_init(|| Arc::downgrade(scheduler));
    } else {
        let _ = BUILT_HERE.try_with(|last| last.replace(Arc::downgrade(scheduler)));
    }
}

/// A runtime's threads that wait.
pub(crate) fn threads_of(scheduler: &Scheduler) -> Vec<(Arc<BlockedThread>, WaitSnapshot)> {
    let is_ours = |sleep: &WaitSnapshot| {
        sleep.waiter.runtime.map_or(scheduler.config.is_default, |runtime| runtime == address(scheduler))
    };
    ALL.alive()
        .into_iter()
        .filter_map(|thread| thread.look().filter(is_ours).map(|sleep| (thread, sleep)))
        .collect()
}

/// Lends the runtime that answers for this thread's waits.
fn with_responsible_runtime(lend: impl FnOnce(Option<&Scheduler>)) {
    let adopter = || {
        let built = BUILT_HERE.try_with(|last| last.borrow().upgrade()).ok().flatten();
        built.filter(|runtime| !runtime.is_stopped()).or_else(|| DEFAULT_RUNTIME.get()?.upgrade())
    };
    Scheduler::with_current(|runtime| match runtime {
        Some(runtime) => lend(Some(runtime)),
        None => lend(adopter().as_deref()),
    });
}

fn address(scheduler: &Scheduler) -> usize {
    std::ptr::from_ref(scheduler).addr()
}

/// Shows this thread as waiting, with what its last operation has noted, until it is dropped.
pub(super) struct Registration(());

impl Registration {
    pub(super) fn new(parker: &Arc<Parker>) -> Self {
        let role = match on_worker() {
            true => Role::Worker,
            false if on_job_thread() => Role::Blocking,
            false => Role::Outside,
        };
        let (note, (id, handovers)) = context::with(|context| {
            match context.task() {
                Some(task) => task.note_parking(),
                None => context.note().begin(Stamp::now()),
            }
            (context.note().read(), context.identity())
        });
        with_responsible_runtime(|runtime| {
            let waiter = Waiter { id, role, runtime: runtime.map(address) };
            let _ = OWN.try_with(|own| {
                let name = fiber::as_carrier(|| NAME.try_with(Clone::clone).ok().flatten());
                let mut state = own.state.lock();
                state.name = name;
                state.waits += 1;
                state.wait = Some(Wait { parker: parker.clone(), waiter, note, handovers });
            });
            // Afterwards, so that a monitor which is calling its scan off either sees the wait or this.
            runtime.inspect(|runtime| runtime.monitor.request_scan());
        });
        Self(())
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _dropped_unlocked = OWN.try_with(|own| {
            let mut state = own.state.lock();
            (state.wait.take(), state.backtrace.take())
        });
    }
}

/// Takes this thread's backtrace, if a dump has nudged it for that.
pub(crate) fn answer() {
    if let Ok(Some(tracer)) = OWN.try_with(|own| own.state.lock().backtrace.take()) {
        tracer(fiber::current_stack().map_or(0..usize::MAX, |stack| stack.addresses()));
    }
}
