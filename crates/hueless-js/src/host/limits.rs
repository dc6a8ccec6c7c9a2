//! Limits on memory, stack and time.
#![allow(unsafe_code)]

use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rquickjs::allocator::{Allocator, RustAllocator};
use rquickjs::{Context, Runtime, qjs};

use super::{Control, Host, current};
use crate::{Error, ErrorKind};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) memory: Option<usize>,
    pub(crate) stack: usize,
    pub(crate) time: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Self {
        // Optimised, about as many calls deep as Node goes.
        Self { memory: None, stack: 8 << 20, time: None }
    }
}

/// The engine needs a good part of this to start.
const LEAST_MEMORY: usize = 1 << 20;
/// Below this our own modules do not compile, and above it rquickjs turns the check off.
const STACKS: std::ops::RangeInclusive<usize> = 256 << 10..=16 << 20;
/// For native code that is called at the limit.
const STACK_MARGIN: usize = 2 << 20;
/// Past the limit, for the error that unwinds the script. Without one, QuickJS throws a `null` that can be caught.
const RESERVE: usize = 256 << 10;

impl Limits {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let problem = match self.memory {
            Some(bytes) if bytes < LEAST_MEMORY => format!("a memory limit of {bytes} bytes is below 1 MiB"),
            _ if STACKS.contains(&self.stack) => return Ok(()),
            _ => format!("a stack limit of {} bytes is not between 256 KiB and 16 MiB", self.stack),
        };
        Err(Error::new(ErrorKind::Setup, problem))
    }

    pub(super) fn thread_stack(&self) -> usize {
        self.stack + STACK_MARGIN
    }

    pub(super) fn runtime(&self, control: &Arc<Control>) -> rquickjs::Result<Runtime> {
        let runtime = match self.memory {
            Some(limit) => Runtime::new_with_alloc(Budget { used: 0, limit, control: control.clone() })?,
            None => Runtime::new()?,
        };
        runtime.set_max_stack_size(self.stack);
        Ok(runtime)
    }
}

pub(crate) fn memory_limit() -> Option<usize> {
    current().settings.limits.memory
}

impl Host {
    pub(super) fn start_the_clock(&self) {
        if self.settings.limits.time.is_some() && self.busy_since.get().is_none() {
            self.busy_since.set(Some(Instant::now()));
        }
    }

    /// QuickJS asks every few thousand steps.
    pub(crate) fn must_stop(&self) -> bool {
        if let Some(reason) = self.control.reason() {
            self.stop(reason.clone());
        } else if let (Some(limit), Some(since)) = (self.settings.limits.time, self.busy_since.get())
            && since.elapsed() > limit
        {
            let message = format!("the script computed for longer than its time limit of {limit:?}");
            self.stop(Error::new(ErrorKind::TimeLimit, message));
        }
        self.has_stopped()
    }
}

/// Makes every further call fail. `new Promise` and its kin swallow even the error of an interrupt, so a
/// loop around one would otherwise go on for ever.
pub(super) fn refuse_calls(context: &Context) {
    // SAFETY: the context keeps its runtime alive and is on its thread. The call only stores a number, so it
    // may be made while JavaScript runs, which the safe wrapper refuses.
    unsafe { qjs::JS_SetMaxStackSize(context.get_runtime_ptr(), 1) }
}

/// Counts the heap, and stops the engine at the limit.
struct Budget {
    used: usize,
    limit: usize,
    control: Arc<Control>,
}

impl Budget {
    fn allows(&self, more: usize) -> bool {
        let wanted = self.used.saturating_add(more);
        if wanted <= self.limit {
            return true;
        }
        if self.control.reason().is_some() {
            return wanted <= self.limit.saturating_add(RESERVE);
        }
        let message = format!("the script needs more than its memory limit of {} bytes", self.limit);
        self.control.stop(Error::new(ErrorKind::MemoryLimit, message));
        false
    }

    fn count(&mut self, block: *mut u8) -> *mut u8 {
        if !block.is_null() {
            // SAFETY: every caller has just had the block from `RustAllocator`.
            self.used += unsafe { RustAllocator::usable_size(block) };
        }
        block
    }
}

// SAFETY: each block is `RustAllocator`'s, and goes back to it. A refusal is a null pointer, and leaves the
// old block as it was.
unsafe impl Allocator for Budget {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        if self.allows(size) { self.count(RustAllocator.alloc(size)) } else { ptr::null_mut() }
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let allowed = self.allows(count.saturating_mul(size));
        if allowed { self.count(RustAllocator.calloc(count, size)) } else { ptr::null_mut() }
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller gives a live block of ours.
        unsafe {
            self.used -= RustAllocator::usable_size(block);
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        // SAFETY: the caller gives a live block of ours.
        let before = unsafe { RustAllocator::usable_size(block) };
        if size > before && !self.allows(size - before) {
            return ptr::null_mut();
        }
        // SAFETY: as above.
        let moved = unsafe { RustAllocator.realloc(block, size) };
        if !moved.is_null() {
            self.used -= before;
        }
        self.count(moved)
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller gives a live block of ours.
        unsafe { RustAllocator::usable_size(block) }
    }
}
