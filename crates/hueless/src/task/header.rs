//! The part of a task that does not depend on its future's type, and counted references to it.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU64;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use super::cell::Vtable;
use super::note::WaitNote;
use super::state::{State, Then};
use super::waker_slot::WakerSlot;
use super::{Awaits, Owner, Runnable};
use crate::cancel::{Cause, Node, Reason};
use crate::report::{Site, Tags, TaskId, TaskInfo};
use crate::sys::{Lock, Stamp};

/// Any thread may read a header. The low three bits of its address are free for a waker's level.
#[repr(C, align(8))]
pub(crate) struct Header {
    pub(super) state: State,
    pub(super) vtable: &'static Vtable,
    /// Valid only while the task is incomplete.
    pub(super) owner: NonNull<Owner>,
    pub(super) runner: RunnerOnly,
    /// How many `.wait()` calls deep the task is.
    depth: AtomicU32,
    /// One more than the index of the worker whose stack the task holds; zero if it holds none.
    thread: AtomicU32,
    /// The task's place in its registry shard, written under that shard's lock.
    pub(super) slot: AtomicU32,
    /// How often it has spawned a task or sent a value, either of which may have taken a guard along.
    pub(super) handovers: AtomicU32,
    pub(crate) born: Stamp,
    /// See [`Sighting`](super::Sighting).
    pub(super) family: AtomicU32,
    pub(super) timed: AtomicBool,
    /// It runs on a thread that exists to be blocked.
    pub(crate) has_thread: AtomicBool,
    /// Set by the first of a borrowing child and its handle to be done with the other.
    pub(crate) parted: AtomicBool,
    pub(crate) note: WaitNote,
    extras: AtomicPtr<Extras>,
    pub(crate) id: TaskId,
    pub(crate) site: Site,
    pub(crate) parent: Option<TaskId>,
    /// See rule 5 in [`state`](super::state).
    pub(super) join_waker: WakerSlot,
}

#[cfg(all(target_pointer_width = "64", not(hueless_loom)))]
const _: () = assert!(size_of::<Header>() == 144, "every task pays for a larger header");

/// Fields for the holder of the task's [`Runnable`], or the code that the task is running.
pub(crate) struct RunnerOnly {
    /// The scheduler's record of the stack that the task holds.
    pub(crate) stack: Cell<Option<NonNull<()>>>,
    /// One more than the task's registry shard; zero until it is enrolled.
    pub(super) shard: Cell<u16>,
    /// Operations that have failed since the task was cancelled.
    pub(crate) refusals: Cell<u16>,
    /// Levels that the task has woken itself, one bit each. It saves a yield two atomic operations.
    pub(super) self_woken: Cell<u8>,
    pub(crate) progress: Cell<Progress>,
}

/// How far a task has come towards its first poll.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    /// A closure spawned by a worker, which may yet be sent to another.
    LocalClosure,
    /// The same, spawned from outside.
    OutsideClosure,
    /// A future, or a closure that has been sent to its thread.
    Placed,
    Started,
}

/// Task-local values, each under the address of its key.
pub(crate) type Locals = Arc<[(usize, Arc<dyn Any + Send + Sync>)]>;

/// What few tasks need.
#[derive(Default)]
struct Extras {
    scope: OnceLock<Arc<Node>>,
    /// Of a cancel that says more than the reason in the state word.
    cause: OnceLock<Cause>,
    /// The task's shielded futures that are pending.
    shields: AtomicU32,
    /// Runner-only.
    inherited: UnsafeCell<Option<Locals>>,
    /// Shared with the traced futures, which may outlive the task.
    awaits: OnceLock<Arc<Lock<Awaits>>>,
    tags: Lock<Tags>,
    tagged: AtomicBool,
    /// Zero without a label.
    label_key: AtomicUsize,
}

impl Header {
    #[inline]
    pub(super) fn new(
        vtable: &'static Vtable,
        owner: NonNull<Owner>,
        site: Site,
        parent: Option<TaskId>,
        born: Stamp,
    ) -> Self {
        Self {
            state: State::new(),
            vtable,
            owner,
            runner: RunnerOnly {
                stack: Cell::new(None),
                shard: Cell::new(0),
                refusals: Cell::new(0),
                self_woken: Cell::new(0),
                progress: Cell::new(Progress::Placed),
            },
            depth: AtomicU32::new(0),
            thread: AtomicU32::new(0),
            slot: AtomicU32::new(0),
            handovers: AtomicU32::new(0),
            born,
            family: AtomicU32::new(0),
            timed: AtomicBool::new(false),
            has_thread: AtomicBool::new(false),
            parted: AtomicBool::new(false),
            note: WaitNote::new(),
            extras: AtomicPtr::default(),
            id: next_id(),
            site,
            parent,
            join_waker: WakerSlot::default(),
        }
    }

    #[inline]
    pub(crate) fn depth(&self) -> u32 {
        self.depth.load(Relaxed)
    }

    #[inline]
    pub(super) fn set_depth(&self, depth: u32) {
        self.depth.store(depth, Relaxed);
    }

    /// The index of the worker that the task is bound to, while it is a fiber.
    #[inline]
    pub(crate) fn thread(&self) -> Option<u32> {
        self.thread.load(Relaxed).checked_sub(1)
    }

    #[inline]
    pub(crate) fn set_thread(&self, worker: Option<u32>) {
        self.thread.store(worker.map_or(0, |index| index + 1), Relaxed);
    }

    /// Notes that `scope` has just taken the task as a member.
    #[inline]
    pub(crate) fn note_family(&self, scope: &Node) {
        self.family.store(scope.mark(), Relaxed);
        if scope.is_timed() {
            self.timed.store(true, Relaxed);
        }
    }

    /// Notes that a deadline is over the task, and returns its node, if it has one, for the caller to tell.
    pub(crate) fn note_deadline(&self) -> Option<&Arc<Node>> {
        self.timed.store(true, Relaxed);
        self.extras()?.scope.get()
    }

    #[inline]
    fn extras(&self) -> Option<&Extras> {
        // SAFETY: it is set once, from a box that lives as long as the header.
        unsafe { self.extras.load(Acquire).as_ref() }
    }

    fn extras_or_new(&self) -> &Extras {
        self.extras().unwrap_or_else(|| {
            let new = Box::into_raw(Box::default());
            if self.extras.compare_exchange(ptr::null_mut(), new, AcqRel, Acquire).is_err() {
                // SAFETY: the box was not published.
                drop(unsafe { Box::from_raw(new) });
            }
            self.extras().expect("it has just been set")
        })
    }

    /// The task's own cancel scope as a node. Most tasks never need one: their state word is enough.
    pub(super) fn scope(&self) -> &Arc<Node> {
        let slot = &self.extras_or_new().scope;
        slot.get().unwrap_or_else(|| {
            let node = slot.get_or_init(|| Node::new(None));
            if self.timed.load(Relaxed) {
                node.note_deadline();
            }
            if let Some(reason) = Reason::from_code(self.state.synchronise().reason_code()) {
                node.cancel_with(&self.cause_for(reason));
            }
            node
        })
    }

    /// Records the cause of a cancel that is about to be made, unless another has come first.
    pub(crate) fn expect_cancel(&self, cause: &Cause) {
        if cause.error().is_some() && self.state.load().reason_code() == 0 {
            self.extras_or_new().cause.get_or_init(|| cause.clone());
        }
    }

    /// All that is known of the cancel that the state word gives as `reason`.
    pub(super) fn cause_for(&self, reason: Reason) -> Cause {
        let recorded = self.extras().and_then(|extras| extras.cause.get());
        recorded.filter(|cause| cause.reason() == reason).cloned().unwrap_or_else(|| Cause::bare(reason))
    }

    pub(crate) fn count_shield(&self, change: i32) {
        self.extras_or_new().shields.fetch_add(change.cast_unsigned(), Relaxed);
    }

    pub(crate) fn is_shielded(&self) -> bool {
        self.extras().is_some_and(|extras| extras.shields.load(Relaxed) != 0)
    }

    #[inline]
    pub(super) fn inherited(&self) -> Option<&UnsafeCell<Option<Locals>>> {
        self.extras().map(|extras| &extras.inherited)
    }

    /// # Safety
    /// The task has not been started, and the caller holds its `Runnable`.
    #[cold]
    pub(crate) unsafe fn inherit(&self, locals: &Locals) {
        // SAFETY: the caller's promise.
        unsafe { *self.extras_or_new().inherited.get() = Some(locals.clone()) };
    }

    pub(crate) fn awaits(&self) -> Option<&Arc<Lock<Awaits>>> {
        self.extras()?.awaits.get()
    }

    pub(crate) fn awaits_or_new(&self) -> &Arc<Lock<Awaits>> {
        self.extras_or_new().awaits.get_or_init(Arc::default)
    }

    #[inline]
    pub(crate) fn is_tagged(&self) -> bool {
        self.extras().is_some_and(|extras| extras.tagged.load(Relaxed))
    }

    pub(crate) fn tags(&self) -> Tags {
        self.extras().map(|extras| extras.tags.lock().clone()).unwrap_or_default()
    }

    /// Lends the name without waiting or allocating, for a signal handler.
    pub(crate) fn with_name<R>(&self, read: impl FnOnce(&str) -> R) -> Option<R> {
        self.extras()?.tags.try_lock()?.name.as_deref().map(read)
    }

    pub(crate) fn set_tags(&self, tags: Tags) {
        let extras = self.extras_or_new();
        extras.label_key.store(tags.label.as_deref().map_or(0, label_key), Relaxed);
        *extras.tags.lock() = tags;
        extras.tagged.store(true, Relaxed);
    }

    /// The key that the task shares with others of its label, or else of its spawn site. Never zero.
    pub(crate) fn kind_key(&self) -> usize {
        let label = self.extras().map(|extras| extras.label_key.load(Relaxed)).filter(|&key| key != 0);
        label.unwrap_or_else(|| ptr::from_ref(self.site).addr())
    }

    pub(crate) fn info(&self) -> TaskInfo {
        let mut info = TaskInfo::new(self.id, self.site, self.parent, self.tags());
        if self.state.load().is_parked() {
            let note = self.note.read();
            (info.waits_for, info.waits_at) = (Some(note.kind), note.site);
        }
        info
    }
}

impl Drop for Header {
    #[inline]
    fn drop(&mut self) {
        if let Some(extras) = NonNull::new(*self.extras.get_mut()) {
            // SAFETY: it came from a box, and nobody else has the header now.
            drop(unsafe { Box::from_raw(extras.as_ptr()) });
        }
    }
}

/// What [`Header::kind_key`] gives for the task that `info` describes.
pub(crate) fn kind_key(info: &TaskInfo) -> usize {
    info.label.as_deref().map_or_else(|| ptr::from_ref(info.site).addr(), label_key)
}

/// Odd, unlike the address of a site.
fn label_key(label: &str) -> usize {
    let mut hasher = DefaultHasher::new();
    label.hash(&mut hasher);
    hasher.finish() as usize | 1
}

#[inline]
pub(super) fn next_id() -> TaskId {
    /// Threads take ids in blocks, so that a spawn writes nothing shared.
    const BLOCK: u64 = 1024;
    static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);
    thread_local!(static LAST: Cell<u64> = const { Cell::new(0) });

    let last = Some(LAST.get()).filter(|last| last % BLOCK != 0);
    let id = NonZeroU64::MIN.saturating_add(last.unwrap_or_else(|| NEXT_BLOCK.fetch_add(BLOCK, Relaxed)));
    LAST.set(id.get());
    TaskId(id)
}

/// Keeps a task's memory alive. It gives no access to the future or the output.
pub(crate) struct TaskRef(pub(super) NonNull<Header>);

// SAFETY: it reaches only the header's atomic and constant fields. By the time the last one frees the
// task, the future and the output have been dropped by their owners.
unsafe impl Send for TaskRef {}
// SAFETY: as above.
unsafe impl Sync for TaskRef {}

impl TaskRef {
    /// # Safety
    /// The task is alive for the length of the call.
    #[inline]
    pub(super) unsafe fn retain(task: NonNull<Header>) -> Self {
        // SAFETY: the caller's promise.
        unsafe { task.as_ref() }.state.retain();
        Self(task)
    }

    /// # Safety
    /// The task is a fiber of this thread.
    pub(crate) unsafe fn stack(&self) -> Option<NonNull<()>> {
        self.runner.stack.get()
    }

    pub(crate) fn cancel(&self, reason: Reason) {
        self.stop(reason, false);
    }

    /// Cancels, and has the future dropped in place of its next poll.
    pub(crate) fn abort(&self, reason: Reason) {
        self.stop(reason, true);
    }

    fn stop(&self, reason: Reason, abort: bool) {
        if let Some(scope) = self.cancel_alone(reason, abort) {
            let first = Reason::from_code(self.state.load().reason_code()).unwrap_or(reason);
            scope.cancel_with(&self.cause_for(first));
        }
    }

    /// Cancels the task, and returns its node, if it has one, for the caller to cancel.
    pub(crate) fn cancel_alone(&self, reason: Reason, abort: bool) -> Option<&Arc<Node>> {
        if self.state.cancel(reason as u8, abort) == Then::Schedule {
            // SAFETY: the transition gave us the task.
            unsafe { Runnable::from_raw(self.0) }.schedule();
        }
        self.extras()?.scope.get()
    }
}

impl Deref for TaskRef {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        // SAFETY: we hold a reference.
        unsafe { self.0.as_ref() }
    }
}

impl Clone for TaskRef {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: we hold a reference.
        unsafe { Self::retain(self.0) }
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        if self.state.release() {
            // SAFETY: that was the last reference.
            unsafe { (self.vtable.free)(self.0) };
        }
    }
}
