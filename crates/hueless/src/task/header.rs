//! The part of a task that does not depend on its future's type.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU16, AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::task::RawWakerVTable;

use super::cell::Vtable;
use super::note::WaitNote;
use super::state::{Flag, State};
use super::{Awaits, Owner};
use crate::cancel::{Cause, NO_DEADLINE, Node, Reason, SOME_DEADLINE};
use crate::fiber::Suspended;
use crate::report::{Site, Tags, TaskId, TaskInfo};
use crate::sys::{Lock, Stamp, unhooked};

/// Any thread may read a header. The low three bits of its address are free for a waker's level.
#[repr(C, align(8))]
pub(crate) struct Header {
    pub(super) state: State,
    pub(super) vtable: &'static Vtable,
    /// Valid only while the task is incomplete.
    pub(super) owner: NonNull<Owner>,
    /// A fiber's stack while it is not running. It is the runner's, or a claimant's.
    pub(super) stack: Cell<Option<Suspended>>,
    pub(super) runner: RunnerOnly,
    /// How many `.wait()` calls deep the task is. It saturates.
    depth: AtomicU16,
    is_fiber: AtomicBool,
    /// The task's place in its registry shard, written under that shard's lock.
    pub(super) slot: AtomicU32,
    /// How often it has spawned a task or sent a value, either of which may have taken a guard along.
    pub(super) handovers: AtomicU32,
    pub(crate) born: Stamp,
    /// See [`TaskSnapshot`](super::TaskSnapshot).
    pub(super) family: AtomicU32,
    pub(crate) note: WaitNote,
    extras: AtomicPtr<Extras>,
    pub(crate) id: TaskId,
    pub(crate) site: Site,
    pub(crate) parent: Option<TaskId>,
    /// The data of the [join waker](super::join_waker).
    pub(super) joiner: AtomicPtr<()>,
}

#[cfg(all(target_pointer_width = "64", not(hueless_loom)))]
const _: () = assert!(size_of::<Header>() == 120, "every task pays for a larger header");

/// Fields for the holder of the task's [`Runnable`](super::Runnable), or the code that the task is running.
pub(crate) struct RunnerOnly {
    /// One more than the task's registry shard; zero until it is enrolled.
    pub(super) shard: Cell<u8>,
    /// Its wait for a worker is being timed.
    pub(crate) is_timed: Cell<bool>,
    pub(super) started: Cell<bool>,
}

/// Task-local values, each under the address of its key.
pub(crate) type Locals = Arc<[(usize, Arc<dyn Any + Send + Sync>)]>;

/// What few tasks need.
#[derive(Default)]
pub(super) struct Extras {
    /// That of a join waker which is not a task's.
    pub(super) join_vtable: Cell<Option<&'static RawWakerVTable>>,
    scope: OnceLock<Arc<Node>>,
    /// Of a cancel that says more than the reason in the state word.
    cause: OnceLock<Cause>,
    /// How long before [`NO_DEADLINE`] its earliest deadline is, so that the default is none.
    deadline: AtomicU64,
    /// The task's shielded futures that are pending.
    shields: AtomicU32,
    /// Runner-only.
    inherited: UnsafeCell<Option<Locals>>,
    /// Shared with the traced futures, which may outlive the task.
    awaits: OnceLock<Arc<Lock<Awaits>>>,
    tags: Lock<Tags>,
    tagged: AtomicBool,
    /// What [`Owner::watch_park`] gave when the task last parked.
    park_watch: Lock<Option<Box<dyn Send>>>,
}

impl Header {
    #[inline]
    pub(super) fn new(
        vtable: &'static Vtable,
        owner: NonNull<Owner>,
        site: Site,
        parent: Option<TaskId>,
        id: TaskId,
        born: Stamp,
    ) -> Self {
        Self {
            state: State::new(),
            vtable,
            owner,
            stack: Cell::new(None),
            runner: RunnerOnly { shard: Cell::new(0), is_timed: Cell::new(false), started: Cell::new(false) },
            depth: AtomicU16::new(0),
            is_fiber: AtomicBool::new(false),
            slot: AtomicU32::new(0),
            handovers: AtomicU32::new(0),
            born,
            family: AtomicU32::new(0),
            note: WaitNote::new(),
            extras: AtomicPtr::default(),
            id,
            site,
            parent,
            joiner: AtomicPtr::default(),
        }
    }

    #[inline]
    pub(crate) fn depth(&self) -> u16 {
        self.depth.load(Relaxed)
    }

    #[inline]
    pub(super) fn set_depth(&self, depth: u16) {
        self.depth.store(depth, Relaxed);
    }

    /// Whether it has a stack of its own: from its first park in a `.wait()` until that poll returns.
    #[inline]
    pub(crate) fn is_fiber(&self) -> bool {
        self.is_fiber.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set_fiber(&self, is_fiber: bool) {
        self.is_fiber.store(is_fiber, Relaxed);
    }

    /// Whether it runs on a thread that exists to be blocked.
    pub(crate) fn has_thread(&self) -> bool {
        self.state.load().has(Flag::HasThread)
    }

    pub(crate) fn note_thread(&self) {
        self.state.raise(Flag::HasThread);
    }

    /// Notes that a borrowing child or its handle is done with the other. Returns whether it is the second.
    #[inline]
    pub(crate) fn part(&self) -> bool {
        self.state.raise(Flag::Parted)
    }

    /// Notes that `scope` has just taken the task as a member.
    #[inline]
    pub(crate) fn note_family(&self, scope: &Node) {
        self.family.store(scope.mark(), Relaxed);
    }

    /// Notes that a deadline is over the task, and returns its node, if it has one, for the caller to tell.
    pub(crate) fn note_deadline(&self, deadline: u64) -> Option<&Arc<Node>> {
        if deadline < SOME_DEADLINE {
            self.extras_or_new().deadline.fetch_max(NO_DEADLINE - deadline, Relaxed);
        }
        self.state.raise(Flag::Timed);
        self.node()
    }

    /// The earliest fixed deadline over the whole task.
    pub(crate) fn deadline(&self) -> u64 {
        NO_DEADLINE - self.extras().map_or(0, |extras| extras.deadline.load(Relaxed))
    }

    /// The node of its own cancel scope, if it has needed one.
    pub(super) fn node(&self) -> Option<&Arc<Node>> {
        self.extras()?.scope.get()
    }

    #[inline]
    pub(super) fn extras(&self) -> Option<&Extras> {
        // SAFETY: it is set once, from a box that lives as long as the header.
        unsafe { self.extras.load(Acquire).as_ref() }
    }

    pub(super) fn extras_or_new(&self) -> &Extras {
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
            let node = unhooked::run(|| slot.get_or_init(|| Node::new(None)));
            let state = self.state.synchronise();
            if state.has(Flag::Timed) {
                node.note_deadline(self.deadline().min(SOME_DEADLINE));
            }
            if let Some(reason) = Reason::from_code(state.reason_code()) {
                node.cancel_with(&self.cause_for(reason));
            }
            node
        })
    }

    /// Records the cause of a cancel that is about to be made, unless another has come first.
    pub(crate) fn expect_cancel(&self, cause: &Cause) {
        if cause.error().is_some() && self.state.load().reason_code() == 0 {
            unhooked::run(|| self.extras_or_new().cause.get_or_init(|| cause.clone()));
        }
    }

    /// All that is known of the cancel that the state word gives as `reason`.
    pub(super) fn cause_for(&self, reason: Reason) -> Cause {
        let recorded = self.extras().and_then(|extras| extras.cause.get());
        recorded.filter(|cause| cause.reason() == reason).cloned().unwrap_or_else(|| Cause::bare(reason))
    }

    #[cold]
    pub(super) fn keep_park_watch(&self, watch: Option<Box<dyn Send>>) {
        if watch.is_some() || self.extras().is_some() {
            let _dropped_unlocked = std::mem::replace(&mut *self.extras_or_new().park_watch.lock(), watch);
        }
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
        *extras.tags.lock() = tags;
        extras.tagged.store(true, Relaxed);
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
