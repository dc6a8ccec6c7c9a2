//! What the running code is part of: its runtime, task and cancel scope.
//!
//! It is a thread-local, so each fiber has its own. Each part is set for the length of a call and put back
//! afterwards, so each pointer refers to something that a caller of the running code keeps alive. Only the
//! [`ThreadState`] stays with the kernel's thread at a switch.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::num::NonZeroU64;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::task::Waker;

use super::header::Header;
pub(crate) use super::header::Locals;
use super::note::WaitNote;
pub(crate) use super::running::Running;
use super::{Owner, waker};
use crate::cancel::{Cause, Node, Reason};
use crate::report::{Report, Reporter, TaskId};
use crate::sys::Stamp;

/// Operations that a task may complete in one turn before it is made to yield.
const BUDGET: u8 = 128;

pub(crate) const NO_EXPIRY: u64 = u64::MAX;

/// What is known of the other branches of the poll that is under way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Branches {
    /// It has yet to wait. A wake so far may be a late one, for an operation that has ended.
    Unknown,
    /// Any wake from now on is taken for a branch's.
    Watched,
    /// It had such a doubtful wake, which hides later ones.
    Unwatched,
    /// One was found woken at this time, in the system's nanoseconds.
    FrozenSince(u64),
}

pub(crate) struct Context {
    /// The runtime that `spawn` and timers use; the default one if `None`.
    runtime: Cell<Option<NonNull<Owner>>>,
    task: Cell<Option<NonNull<Header>>>,
    /// The innermost cancel scope; the task's own if `None`.
    scope: Cell<Option<NonNull<Arc<Node>>>>,
    /// The task-local values; those that the task inherited if `None`.
    locals: Cell<Option<NonNull<Locals>>>,
    /// The earliest deadline of the `timeout`s being polled, in the clock's nanoseconds. It becomes a
    /// scope only if a nested wait needs one.
    pub(crate) expiry: Cell<u64>,
    /// When an operation here last failed for a deadline.
    pub(crate) expired_at: Cell<u64>,
    pub(crate) branches: Cell<Branches>,
    /// References to the task that the waiters of this poll have taken, and that are no wakers.
    pub(crate) waiters_made: Cell<usize>,
    /// Whether a wait in a task may take the stack it runs on.
    pub(crate) may_switch: Cell<bool>,
    budget: Cell<u8>,
    /// The budget that a turn begins with. Only a test's schedule lowers it.
    turn_budget: Cell<u8>,
    /// The state of the generator that orders a select's arms.
    pub(crate) random: Cell<u64>,
    /// Set when an operation returns `Pending` only because the budget ran out.
    pub(crate) preempted: Cell<bool>,
    /// The key of the waker of a `.wait()` that is blocking the thread, or zero. Such a wait polls again
    /// at once when the budget has run out.
    pub(crate) thread_waker: Cell<usize>,
    /// The last task id that was given out here.
    last_id: Cell<u64>,
    /// Spreads threads over the registry's shards. Zero until it is first needed.
    thread_number: Cell<u8>,
    /// What stands in for a task's header outside any.
    own_id: Cell<Option<TaskId>>,
    own_handovers: Cell<u32>,
    own_note: WaitNote,
}

thread_local! {
    // It has no destructor, so it works in those of other thread-locals.
    static CONTEXT: Context = const {
        Context {
            runtime: Cell::new(None),
            task: Cell::new(None),
            scope: Cell::new(None),
            locals: Cell::new(None),
            expiry: Cell::new(NO_EXPIRY),
            expired_at: Cell::new(0),
            branches: Cell::new(Branches::Unknown),
            waiters_made: Cell::new(0),
            may_switch: Cell::new(false),
            budget: Cell::new(BUDGET),
            turn_budget: Cell::new(BUDGET),
            random: Cell::new(0),
            preempted: Cell::new(false),
            thread_waker: Cell::new(0),
            last_id: Cell::new(0),
            thread_number: Cell::new(0),
            own_id: Cell::new(None),
            own_handovers: Cell::new(0),
            own_note: WaitNote::new(),
        }
    };
}

#[inline(always)]
pub(crate) fn with<R>(use_context: impl FnOnce(&Context) -> R) -> R {
    // Keeps the caller's closure out of `LocalKey::with`, which is otherwise often left a real call.
    let context = CONTEXT.with(std::ptr::from_ref);
    // SAFETY: it has no destructor, so it lives as long as the thread or fiber that the caller runs as.
    use_context(unsafe { &*context })
}

/// The part of a context that belongs to the kernel's thread, on its way from one fiber to the next.
#[derive(Clone, Copy, Default)]
pub(crate) struct ThreadState {
    last_id: u64,
    random: u64,
    turn_budget: u8,
    thread_number: u8,
}

/// What a context points to.
#[derive(Clone, Copy)]
pub(crate) struct Saved {
    runtime: Option<NonNull<Owner>>,
    task: Option<NonNull<Header>>,
    scope: Option<NonNull<Arc<Node>>>,
    locals: Option<NonNull<Locals>>,
    expiry: u64,
    may_switch: bool,
}

pub(super) struct Outer(Option<NonNull<Header>>);

impl Context {
    #[inline]
    pub(crate) fn task(&self) -> Option<Running<'_>> {
        // SAFETY: the context has a task only while that task's code runs.
        self.task.get().map(|task| unsafe { Running::new(task) })
    }

    #[inline]
    pub(crate) fn runtime(&self) -> Option<NonNull<Owner>> {
        self.runtime.get()
    }

    /// The innermost scope, unless that is the task's own.
    #[inline]
    pub(crate) fn inner_scope(&self) -> Option<&Arc<Node>> {
        // SAFETY: see the module's documentation. The borrow cannot outlast the caller's `with`.
        self.scope.get().map(|scope| unsafe { scope.as_ref() })
    }

    /// The innermost scope as a node; `None` where nothing could cancel it.
    pub(crate) fn scope(&self) -> Option<&Arc<Node>> {
        self.inner_scope().or_else(|| self.task().map(Running::scope))
    }

    #[inline]
    pub(crate) fn cancel_reason(&self) -> Option<Reason> {
        match self.inner_scope() {
            Some(scope) => scope.reason(),
            None => self.task()?.cancel_reason(),
        }
    }

    pub(crate) fn cancel_cause(&self) -> Option<Cause> {
        match self.inner_scope() {
            Some(scope) => scope.cause(),
            None => self.task().and_then(|task| Some(task.cause_for(task.cancel_reason()?))),
        }
    }

    #[inline]
    pub(crate) fn locals(&self) -> Option<&Locals> {
        match self.locals.get() {
            // SAFETY: as for `inner_scope`.
            Some(locals) => Some(unsafe { locals.as_ref() }),
            // SAFETY: we are the task's code, and the slot is not emptied under a caller's `with`.
            None => unsafe { &*self.task()?.header().inherited()?.get() }.as_ref(),
        }
    }

    /// Where an operation says what it waits for.
    #[inline]
    pub(crate) fn note(&self) -> &WaitNote {
        self.task().map_or(&self.own_note, |task| &task.header().note)
    }

    /// Whether `waker` is the task's or the thread's, and not one that a combinator has made.
    pub(crate) fn is_own(&self, waker: &Waker) -> bool {
        match self.thread_waker.get() {
            0 => self.task().is_some_and(|task| task.is_woken_by(waker)),
            key => key == waker::waker_key(waker),
        }
    }

    /// The id of the task, or else of the thread, and its count of hand-overs.
    #[inline]
    pub(crate) fn identity(&self) -> (TaskId, u32) {
        match self.task() {
            Some(task) => (task.id, task.handovers.load(Relaxed)),
            None => (self.own_id.get().unwrap_or_else(|| self.take_id()), self.own_handovers.get()),
        }
    }

    #[inline]
    pub(super) fn next_id(&self) -> TaskId {
        /// Threads take ids in blocks, so that a spawn writes nothing shared.
        const BLOCK: u64 = 1024;
        static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);

        let last = Some(self.last_id.get()).filter(|last| last % BLOCK != 0);
        let id = NonZeroU64::MIN.saturating_add(last.unwrap_or_else(|| NEXT_BLOCK.fetch_add(BLOCK, Relaxed)));
        self.last_id.set(id.get());
        TaskId(id)
    }

    pub(super) fn thread_number(&self) -> usize {
        static NEXT: AtomicU8 = AtomicU8::new(1);
        if self.thread_number.get() == 0 {
            self.thread_number.set(NEXT.fetch_add(1, Relaxed));
        }
        self.thread_number.get().into()
    }

    #[cold]
    fn take_id(&self) -> TaskId {
        let id = self.next_id();
        self.own_id.set(Some(id));
        id
    }

    /// Notes that a value, which might hold a lock's guard, is leaving the caller.
    #[inline]
    pub(crate) fn note_handover(&self) {
        match self.task() {
            Some(task) => task.handovers.store(task.handovers.load(Relaxed).wrapping_add(1), Relaxed),
            None => self.own_handovers.update(|count| count.wrapping_add(1)),
        }
    }

    /// The time, read from the clock unless this is sure to be a worker.
    #[inline]
    pub(crate) fn stamp(&self) -> Stamp {
        if self.may_switch.get() { Stamp::recent() } else { Stamp::now() }
    }

    /// Spends one operation. When none is left it refills the budget and returns false, so that a
    /// foreign `block_on` inside a task still gets on.
    #[inline]
    pub(crate) fn spend(&self) -> bool {
        let left = self.budget.get().checked_sub(1);
        self.budget.set(left.unwrap_or(BUDGET));
        left.is_some() || (self.task.get().is_none() && self.thread_waker.get() == 0)
    }

    /// The usual start of an operation: spends one, unless none is left or the scope is cancelled.
    #[inline(always)]
    pub(crate) fn spend_if_clear(&self) -> bool {
        let Some(left) = self.budget.get().checked_sub(1) else { return false };
        let is_cancelled = match self.inner_scope() {
            Some(scope) => scope.reason().is_some(),
            None => self.task().is_some_and(Running::is_cancelled),
        };
        if !is_cancelled {
            self.budget.set(left);
        }
        !is_cancelled
    }

    /// Gives this turn, and the thread's later ones, less than the usual budget; with `None`, the usual.
    pub(crate) fn limit_budget(&self, operations: Option<u8>) {
        self.turn_budget.set(operations.map_or(BUDGET, |operations| operations.min(BUDGET - 1)));
        self.budget.set(self.turn_budget.get());
    }

    /// Whether a spent budget is a test's choice to switch tasks here, and not a matter of fairness.
    #[inline]
    pub(crate) fn has_limited_budget(&self) -> bool {
        self.turn_budget.get() != BUDGET
    }

    /// Gives the rest of this turn the usual budget, if a test has limited it.
    pub(crate) fn lift_budget_limit(&self) {
        if self.has_limited_budget() {
            self.budget.set(BUDGET);
        }
    }

    /// Has the next operation yield first.
    pub(crate) fn exhaust_budget(&self) {
        self.budget.set(0);
    }

    #[inline]
    pub(crate) fn refill_budget(&self) {
        self.budget.set(self.turn_budget.get());
    }

    #[inline]
    pub(super) fn enter(&self, task: Running<'_>) -> Outer {
        self.refill_budget();
        self.branches.set(Branches::Unknown);
        Outer(self.task.replace(Some(task.raw())))
    }

    #[inline]
    pub(super) fn leave(&self, outer: Outer) {
        self.task.set(outer.0);
    }

    /// The ids are taken away, or a destructor that spawns when this identity ends would use them again.
    #[inline]
    pub(crate) fn take_thread_state(&self) -> ThreadState {
        ThreadState {
            last_id: self.last_id.take(),
            random: self.random.get(),
            turn_budget: self.turn_budget.get(),
            thread_number: self.thread_number.get(),
        }
    }

    #[inline]
    pub(crate) fn set_thread_state(&self, state: ThreadState) {
        self.last_id.set(state.last_id);
        self.random.set(state.random);
        self.turn_budget.set(state.turn_budget);
        self.thread_number.set(state.thread_number);
    }

    /// Runs `body`, which must not unwind, and then restores the context.
    #[inline]
    pub(crate) fn preserve<R>(&self, body: impl FnOnce() -> R) -> R {
        let saved = self.save();
        let result = body();
        // SAFETY: it was saved by this call.
        unsafe { self.restore(saved) };
        result
    }

    #[inline]
    pub(crate) fn save(&self) -> Saved {
        Saved {
            runtime: self.runtime.get(),
            task: self.task.get(),
            scope: self.scope.get(),
            locals: self.locals.get(),
            expiry: self.expiry.get(),
            may_switch: self.may_switch.get(),
        }
    }

    /// Begins a turn in a saved context.
    ///
    /// # Safety
    /// It was saved by a caller of the running code, on this thread.
    #[inline]
    pub(crate) unsafe fn restore(&self, saved: Saved) {
        self.runtime.set(saved.runtime);
        self.task.set(saved.task);
        self.scope.set(saved.scope);
        self.locals.set(saved.locals);
        self.expiry.set(saved.expiry);
        self.may_switch.set(saved.may_switch);
        self.refill_budget();
    }

    /// Starts afresh, outside any task or scope. Call it under [`preserve`](Self::preserve), or as a
    /// thread begins and ends.
    ///
    /// # Safety
    /// `runtime` is a scheduler's owner, and stays alive until the context is reset or restored.
    #[inline]
    pub(crate) unsafe fn reset(&self, runtime: Option<NonNull<Owner>>, may_switch: bool) {
        self.runtime.set(runtime);
        self.task.set(None);
        self.scope.set(None);
        self.locals.set(None);
        self.expiry.set(NO_EXPIRY);
        self.may_switch.set(may_switch);
    }
}

/// Sets `cell` for the length of `body`, however that ends.
#[inline]
pub(crate) fn holding<T: Copy, R>(cell: &Cell<T>, value: T, body: impl FnOnce() -> R) -> R {
    struct Restore<'a, T: Copy>(&'a Cell<T>, T);
    impl<T: Copy> Drop for Restore<'_, T> {
        #[inline]
        fn drop(&mut self) {
            self.0.set(self.1);
        }
    }
    let _restore = Restore(cell, cell.replace(value));
    body()
}

/// Runs `body` in `scope`, which replaces the current scope and any pending `timeout`.
#[inline]
pub(crate) fn in_scope<R>(scope: &Arc<Node>, body: impl FnOnce() -> R) -> R {
    with(|context| holding(&context.scope, Some(scope.into()), || holding(&context.expiry, NO_EXPIRY, body)))
}

/// Runs the poll of a future in `scope`. A pending `timeout` stays, since it can still drop that future.
#[inline]
pub(crate) fn poll_in_scope<R>(scope: &Arc<Node>, poll: impl FnOnce() -> R) -> R {
    with(|context| holding(&context.scope, Some(scope.into()), poll))
}

/// Runs a poll whose `Pending` must mean "not yet", and never "give others a turn".
#[inline]
pub(crate) fn unbudgeted<R>(poll: impl FnOnce() -> R) -> R {
    with(|context| holding(&context.budget, BUDGET, poll))
}

/// Runs a first turn that is promised the usual budget, even in a test.
#[inline]
pub(crate) fn with_full_budget<R>(turn: impl FnOnce() -> R) -> R {
    with(|context| holding(&context.turn_budget, BUDGET, turn))
}

/// Runs `body` with `locals` in place of the current task-local values.
#[inline]
pub(crate) fn with_locals<R>(locals: &Locals, body: impl FnOnce() -> R) -> R {
    with(|context| holding(&context.locals, Some(locals.into()), body))
}

/// Drops the task-local values that the current task inherited.
///
/// # Safety
/// No user code of the task is further up the stack, so that nothing borrows them.
#[inline]
pub(crate) unsafe fn release_inherited() {
    // SAFETY: we are the task's code, and the caller's promise makes this the only access.
    drop(with(|context| unsafe { &mut *context.task()?.header().inherited()?.get() }.take()));
}

/// Runs `body` with `runtime` as the current one.
///
/// # Safety
/// `runtime` is a scheduler's owner, and is alive for the length of the call.
pub(crate) unsafe fn in_runtime<R>(runtime: NonNull<Owner>, body: impl FnOnce() -> R) -> R {
    with(|context| holding(&context.runtime, Some(runtime), body))
}

/// Runs `body` so that a `.wait()` in it blocks the thread, and the task stays on its kernel thread.
///
/// Thread-locals and std locks need none of this, since they follow a fiber. Use it around code that waits
/// and relies on what the kernel keeps for a thread: its id, signal mask, affinity or namespaces. The
/// worker's other tasks move to another thread meanwhile.
///
/// ```
/// use hueless::prelude::*;
///
/// let kernel_thread = || std::fs::read_link("/proc/thread-self").ok();
/// let task = hueless::go(move || {
///     hueless::without_switching(|| {
///         let before = kernel_thread();
///         hueless::time::sleep(std::time::Duration::from_millis(1)).wait().unwrap();
///         assert_eq!(kernel_thread(), before);
///     })
/// });
/// task.wait().unwrap();
/// ```
pub fn without_switching<R>(body: impl FnOnce() -> R) -> R {
    with(|context| holding(&context.may_switch, false, body))
}

/// Notes that the caller is sending a `T`. One with no destructor holds no guard.
#[inline]
pub(crate) fn note_sending<T>() {
    if std::mem::needs_drop::<T>() {
        with(Context::note_handover);
    }
}

/// Sends `report` to the current runtime's hook, or to standard error outside any.
#[cold]
pub(crate) fn report(report: &Report) {
    match with(Context::runtime) {
        // SAFETY: see the module's documentation.
        Some(runtime) => unsafe { runtime.as_ref() }.report(report),
        None => Reporter::default().deliver(report),
    }
}

#[inline]
pub(super) fn is_running(task: NonNull<Header>) -> bool {
    with(|context| context.task.get() == Some(task))
}
