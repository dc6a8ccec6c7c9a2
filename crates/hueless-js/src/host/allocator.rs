//! The allocator of an engine that has a memory limit, or that is a worker.
#![allow(unsafe_code)]

use std::ptr;

use rquickjs::allocator::{Allocator, RustAllocator};

use super::{Lease, interrupts};

/// Leases change by at least this much, so that threads seldom touch the count that they share.
const STEP: usize = 16 << 10;
/// Past the limit, for the error that unwinds the script. Without one, QuickJS throws a `null` that can be caught.
const RESERVE: usize = 256 << 10;
/// More than an engine takes to start. QuickJS does not survive a refusal before then.
const START: usize = 512 << 10;
/// A native call that needs a block of this size may be a long one.
const LARGE: usize = 64 << 10;
/// QuickJS cuts its small objects from pages of about this size, and frees a page as soon as it is empty.
const PAGE: usize = 4096;
const PAGES: std::ops::RangeInclusive<usize> = PAGE - 512..=PAGE;
/// 4 MiB.
const MOST_SPARE_PAGES: usize = 1024;

pub(super) struct CountingAllocator {
    used: usize,
    /// Each covers `used`: one is of the embedder's limit, and one of the worker's own.
    leases: [Lease; 2],
    /// How far `used` may go once a limit has stopped the engine.
    ceiling: Option<usize>,
    /// A program's threads share one `malloc` arena, and its workers would queue at the lock for each page.
    spare_pages: Option<Vec<*mut u8>>,
}

impl CountingAllocator {
    pub(super) fn new(leases: [Lease; 2], keeps_pages: bool) -> Self {
        Self { used: 0, leases, ceiling: None, spare_pages: keeps_pages.then(Vec::new) }
    }

    fn allows(&mut self, more: usize) -> bool {
        if more >= LARGE {
            interrupts::ask_at_next_step();
        }
        let wanted = self.used.saturating_add(more);
        let covers = |lease: &mut Lease| wanted <= lease.bytes() || lease.resize(wanted.saturating_add(STEP));
        if self.ceiling.is_none() && !self.leases.iter_mut().all(covers) {
            self.ceiling = Some(self.used.max(START) + RESERVE);
            interrupts::ask_at_next_step();
        }
        self.ceiling.is_none_or(|ceiling| wanted <= ceiling)
    }

    fn count(&mut self, block: *mut u8) -> *mut u8 {
        if !block.is_null() {
            // SAFETY: every caller has a live block from `RustAllocator`.
            self.used += unsafe { RustAllocator::usable_size(block) };
        }
        block
    }

    fn return_surplus(&mut self) {
        for lease in self.leases.iter_mut().filter(|lease| lease.bytes() > self.used + 2 * STEP) {
            lease.resize(self.used + STEP);
        }
    }
}

// SAFETY: each block is `RustAllocator`'s, and goes back to it. A spare page has been freed by the engine, has
// `PAGE` bytes and is given out once. A refusal is a null pointer, and leaves the old block as it was.
unsafe impl Allocator for CountingAllocator {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        if !self.allows(size) {
            return ptr::null_mut();
        }
        let block = match &mut self.spare_pages {
            Some(spare) if PAGES.contains(&size) => spare.pop().unwrap_or_else(|| RustAllocator.alloc(PAGE)),
            _ => RustAllocator.alloc(size),
        };
        self.count(block)
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let allowed = self.allows(count.saturating_mul(size));
        if allowed { self.count(RustAllocator.calloc(count, size)) } else { ptr::null_mut() }
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller gives a live block of ours.
        let size = unsafe { RustAllocator::usable_size(block) };
        match &mut self.spare_pages {
            Some(spare) if size == PAGE && spare.len() < MOST_SPARE_PAGES => spare.push(block),
            // SAFETY: as above.
            _ => unsafe { RustAllocator.dealloc(block) },
        }
        self.used -= size;
        self.return_surplus();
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

impl Drop for CountingAllocator {
    fn drop(&mut self) {
        for page in self.spare_pages.take().into_iter().flatten() {
            // SAFETY: a spare page is a live block that only this list has.
            unsafe { RustAllocator.dealloc(page) };
        }
    }
}
