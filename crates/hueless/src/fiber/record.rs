//! What is known of each identity, be it a fiber or a plain thread.
//!
//! The record is a thread-local, so a fiber's lies at the top of its own stack. Who may touch it:
//!
//! 1. While an identity runs, its record belongs to the kernel thread that runs it.
//! 2. While a fiber is suspended, its record belongs to the holder of its `Suspended`.
//! 3. A carrier's record always belongs to its own kernel thread, and so to the fiber that it carries. The
//!    carrier cannot end while it carries one. Other threads only read `fiber`, which never changes.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::ptr;

use super::stack::{Bounds, Stack};

/// Assembly code reads and writes the first two fields.
#[repr(C)]
pub(super) struct Record {
    /// Where the registers were saved, while the identity is suspended.
    pub(super) stack_pointer: Cell<usize>,
    /// Written whenever the identity leaves its stack.
    pub(super) thread_pointer: Cell<usize>,
    /// Of a running fiber, its carrier. Null on a plain thread, and once a fiber has a kernel thread of its own.
    pub(super) carrier: Cell<*const Record>,
    /// Of a carrier inside `as_carrier`, the fiber whose stack it is on.
    pub(super) caller: Cell<*const Record>,
    /// Of a carrier, the first of the allocator's caches.
    pub(super) caches: Cell<*mut ()>,
    /// Never dropped in place: a thread-local with a destructor would allocate at its first use.
    fiber: UnsafeCell<ManuallyDrop<Option<Fiber>>>,
}

/// What only a fiber has.
pub(super) struct Fiber {
    pub(super) stack: Stack,
    /// Where the thread that made the identity saved its registers. Retirement goes on from there.
    pub(super) exit_frame: usize,
    /// The made-up thread id.
    pub(super) id: u32,
}

thread_local! {
    static RECORD: Record = const {
        Record {
            stack_pointer: Cell::new(0),
            thread_pointer: Cell::new(0),
            carrier: Cell::new(ptr::null()),
            caller: Cell::new(ptr::null()),
            caches: Cell::new(ptr::null_mut()),
            fiber: UnsafeCell::new(ManuallyDrop::new(None)),
        }
    };
}

impl Record {
    /// The record of the current identity.
    #[inline(always)]
    pub(super) fn current<'a>() -> &'a Self {
        // SAFETY: the record has no destructor, so it lasts as long as its identity. A record is not `Sync`, so
        // the reference stays with that identity.
        unsafe { &*RECORD.with(ptr::from_ref) }
    }

    /// The carrier, if the current identity is a fiber. The answer holds until the next switch.
    #[inline(always)]
    pub(super) fn current_carrier<'a>() -> Option<&'a Self> {
        // SAFETY: rule 3.
        unsafe { Self::current().carrier.get().as_ref() }
    }

    #[inline]
    pub(super) fn fiber(&self) -> Option<&Fiber> {
        // SAFETY: `replace_fiber` is the only writer, and its caller excludes readers.
        unsafe { (*self.fiber.get()).as_ref() }
    }

    /// # Safety
    /// The identity is not running, and no reference from [`Self::fiber`] is in use.
    pub(super) unsafe fn replace_fiber(&self, fiber: Option<Fiber>) -> Option<Fiber> {
        // SAFETY: the caller's promise.
        unsafe { std::mem::replace(&mut *self.fiber.get(), fiber) }
    }
}

/// Whether the current identity is a fiber that a carrier runs.
#[inline(always)]
pub(crate) fn is_fiber() -> bool {
    !Record::current().carrier.get().is_null()
}

/// The fiber stack that the caller is on, also inside `as_carrier`. A signal handler may call it.
pub(crate) fn current_stack() -> Option<Bounds> {
    let own = Record::current();
    // SAFETY: `caller` is set only while that fiber waits for a call on this kernel thread.
    let owner = unsafe { own.caller.get().as_ref() }.unwrap_or(own);
    owner.fiber().map(|fiber| fiber.stack.bounds())
}
