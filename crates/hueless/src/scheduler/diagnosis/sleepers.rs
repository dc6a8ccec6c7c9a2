//! The threads that are blocked in one of our waits, in a task or not.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use super::backtraces::Reply;
use crate::inspect::symbols;
use crate::report::TaskId;
use crate::scheduler::local::Local;
use crate::scheduler::shared::Shared;
use crate::scheduler::{current, on_blocking_thread, on_worker};
use crate::sys::{Lock, Parker, Stamp, WeakList};
use crate::task::{Noted, Sighting, context};

static ALL: WeakList<Sleeper> = WeakList::new();

static DEFAULT_RUNTIME: OnceLock<Weak<Shared>> = OnceLock::new();

thread_local! {
    static OWN: Arc<Sleeper> = Sleeper::register();
    static BUILT_HERE: RefCell<Weak<Shared>> = const { RefCell::new(Weak::new()) };
}

/// A thread that has waited at least once.
pub(super) struct Sleeper {
    pub(super) name: Option<Arc<str>>,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    wait: Option<Wait>,
    waits: u64,
    backtrace: Option<Reply>,
}

struct Wait {
    parker: Arc<Parker>,
    about: About,
    note: Noted,
    handovers: u32,
}

/// Who waits.
#[derive(Clone, Copy)]
pub(super) struct About {
    pub(super) id: TaskId,
    pub(super) role: Role,
    /// The address of the runtime that it is in.
    runtime: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Worker,
    /// A thread of the blocking pool, or a task's own.
    Blocking,
    Outside,
}

/// A wait, as seen from another thread.
pub(super) struct Sleep {
    pub(super) about: About,
    pub(super) seen: Sighting,
    /// It is in the kernel, with no wake-up on the way.
    pub(super) is_deep: bool,
    /// How many waits the thread has had.
    pub(super) ordinal: u64,
}

impl Sleeper {
    fn register() -> Arc<Self> {
        let name = std::thread::current().name().map(Arc::from);
        let sleeper = Arc::new(Self { name, state: Lock::default() });
        ALL.push(Arc::downgrade(&sleeper));
        sleeper
    }

    pub(super) fn look(&self) -> Option<Sleep> {
        /// The wait's own handle, its waker, and the record's.
        const HELD_BY_THE_WAIT: usize = 3;
        let state = self.state.lock();
        let Wait { parker, about, note, handovers } = state.wait.as_ref()?;
        let (wakers, is_deep) =
            (Arc::strong_count(parker).saturating_sub(HELD_BY_THE_WAIT), parker.is_parked());
        let seen = Sighting {
            parked: !parker.is_called(),
            key: Arc::as_ptr(parker).addr(),
            // Out of the kernel, it may just have taken a wake-up.
            wakers: if is_deep { wakers } else { usize::MAX },
            ..Sighting::of_thread(*note, *handovers)
        };
        Some(Sleep { about: *about, seen, is_deep, ordinal: state.waits })
    }

    pub(super) fn request_backtrace(&self, reply: Reply) {
        let mut state = self.state.lock();
        if let Some(parker) = state.wait.as_ref().map(|wait| wait.parker.clone()) {
            let _dropped_unlocked = state.backtrace.replace(reply);
            drop(state);
            parker.nudge();
        }
    }
}

impl Shared {
    /// Takes on the waits of threads that are in no runtime: the builder's thread, or else all of them.
    pub(in crate::scheduler) fn adopt_strays(self: &Arc<Self>) {
        if self.config.is_default {
            DEFAULT_RUNTIME.get_or_init(|| Arc::downgrade(self));
        } else {
            let _ = BUILT_HERE.try_with(|last| last.replace(Arc::downgrade(self)));
        }
    }

    /// This runtime's threads that wait.
    pub(super) fn sleepers(&self) -> Vec<(Arc<Sleeper>, Sleep)> {
        let is_ours = |sleep: &Sleep| {
            sleep.about.runtime.map_or(self.config.is_default, |runtime| runtime == address(self))
        };
        ALL.alive()
            .into_iter()
            .filter_map(|sleeper| sleeper.look().filter(is_ours).map(|sleep| (sleeper, sleep)))
            .collect()
    }
}

/// Lends the runtime that answers for this thread's waits.
fn with_keeper(lend: impl FnOnce(Option<&Shared>)) {
    let adopter = || {
        let built = BUILT_HERE.try_with(|last| last.borrow().upgrade()).ok().flatten();
        built.filter(|runtime| !runtime.is_stopped()).or_else(|| DEFAULT_RUNTIME.get()?.upgrade())
    };
    current::try_with(|runtime| match runtime {
        Some(runtime) => lend(Some(runtime)),
        None => lend(adopter().as_deref()),
    });
}

fn address(shared: &Shared) -> usize {
    std::ptr::from_ref(shared).addr()
}

/// Shows this thread as waiting, with what its last operation has noted, until it is dropped.
pub(in crate::scheduler) struct Notice(());

impl Notice {
    pub(in crate::scheduler) fn new(parker: &Arc<Parker>) -> Self {
        let role = match on_worker() {
            true => Role::Worker,
            false if on_blocking_thread() => Role::Blocking,
            false => Role::Outside,
        };
        let (note, (id, handovers)) = context::with(|context| {
            match context.task() {
                Some(task) => task.note_parking(),
                None => context.note().begin(Stamp::now()),
            }
            (context.note().read(), context.identity())
        });
        with_keeper(|runtime| {
            let about = About { id, role, runtime: runtime.map(address) };
            let _ = OWN.try_with(|own| {
                let mut state = own.state.lock();
                state.waits += 1;
                state.wait = Some(Wait { parker: parker.clone(), about, note, handovers });
            });
            // Afterwards, so that a monitor which is calling its patrol off either sees the wait or this.
            runtime.inspect(|runtime| runtime.request_patrol());
        });
        Self(())
    }
}

impl Drop for Notice {
    fn drop(&mut self) {
        let _dropped_unlocked = OWN.try_with(|own| {
            let mut state = own.state.lock();
            (state.wait.take(), state.backtrace.take())
        });
    }
}

/// Sends this thread's backtrace, if a dump has nudged it for that.
pub(in crate::scheduler) fn answer() {
    if let Ok(Some(reply)) = OWN.try_with(|own| own.state.lock().backtrace.take()) {
        let strand: Option<Range<usize>> = Local::with(|local| local?.running_stack());
        reply.send(symbols::return_addresses(strand.unwrap_or(0..usize::MAX)));
    }
}
