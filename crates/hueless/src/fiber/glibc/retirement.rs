//! Ends identities. Each gets a kernel thread once more, which returns from the pthread's start routine. glibc then
//! runs the destructors, and takes the descriptor off its list.
//!
//! The thread has its real id again, so that `setuid` reaches it and its destructors may call anything.
#![allow(unsafe_code)]

use std::io;

use super::descriptor::Layout;
use super::thread::{self, Running};
use super::{arch, ids, self_test};
use crate::fiber::record::Fiber;
use crate::fiber::{Suspended, on_carrier_stack, stack};
use crate::sys::abort_on_unwind;

/// What `pthread_create` passes.
const CLONE_FLAGS: i32 = libc::CLONE_VM
    | libc::CLONE_FS
    | libc::CLONE_FILES
    | libc::CLONE_SYSVSEM
    | libc::CLONE_SIGHAND
    | libc::CLONE_THREAD
    | libc::CLONE_SETTLS
    | libc::CLONE_PARENT_SETTID
    | libc::CLONE_CHILD_CLEARTID;

/// Ends each fiber as a pthread ends, waits for all, and frees their stacks. Gives back, unchanged, those for which
/// no kernel thread could be had.
///
/// # Safety
/// None is a carrier, and their frames own nothing: they are never resumed or unwound.
pub(crate) unsafe fn retire(fibers: Vec<Suspended>) -> Vec<Suspended> {
    // Without a layout no fiber was ever made.
    let Some(layout) = self_test::layout_if_proven() else { return fibers };
    // SAFETY: the caller's promise.
    on_carrier_stack(|| unsafe { retire_with(layout, fibers) }.0)
}

/// As [`retire`], with the error that kept the rest from retiring.
///
/// # Safety
/// As for [`retire`].
pub(super) unsafe fn retire_with(
    layout: Layout,
    fibers: Vec<Suspended>,
) -> (Vec<Suspended>, Option<io::Error>) {
    let batch: Vec<_> = fibers.into_iter().map(Retirement::new).collect();
    // The kernel writes to `batch` until the threads are gone.
    let (started, error) = abort_on_unwind(|| {
        // SAFETY: the caller's promise, and `batch` stays in place until the wait is over.
        thread::run_batch(&batch, |one| unsafe { one.start(layout) }, |one| &one.running)
    });
    let mut batch = batch.into_iter();
    let stacks = batch.by_ref().take(started).map(Retirement::finish).collect();
    // SAFETY: their threads are gone, and glibc took each descriptor off its list, as it does for a detached thread.
    unsafe { stack::free(stacks) };
    (batch.map(Retirement::undo).collect(), error)
}

struct Retirement {
    /// Dangles once the thread has started, since glibc may free the thread-locals.
    suspended: Suspended,
    /// Moved out of the record for that reason.
    fiber: Fiber,
    running: Running,
}

impl Retirement {
    fn new(suspended: Suspended) -> Self {
        // SAFETY: we hold the only right to the identity.
        let fiber = unsafe { suspended.record().replace_fiber(None) }.expect("a carrier cannot be retired");
        suspended.record().carrier.set(std::ptr::null());
        Self { suspended, fiber, running: Running::new() }
    }

    /// # Safety
    /// The fiber's frames own nothing. After a success, `self` stays in place until `running` is cleared.
    unsafe fn start(&self, layout: Layout) -> io::Result<()> {
        let thread_pointer = self.suspended.record().thread_pointer.get();
        let (frame, id) = (self.fiber.exit_frame, layout.id_word(thread_pointer));
        // SAFETY: the caller's promise. The kernel writes the real id before the thread runs, and only on success.
        let result = unsafe {
            arch::clone_onto(CLONE_FLAGS as usize, frame, id, thread_pointer, self.running.as_ptr())
        };
        if result < 0 { Err(thread::no_thread(-result as i32)) } else { Ok(()) }
    }

    fn finish(self) -> stack::Stack {
        ids::release(self.fiber.id);
        self.fiber.stack
    }

    fn undo(self) -> Suspended {
        // SAFETY: no thread was started, so the identity is still ours.
        unsafe { self.suspended.record().replace_fiber(Some(self.fiber)) };
        self.suspended
    }
}
