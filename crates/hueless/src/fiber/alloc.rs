//! A wrapper for allocators that keep a heap for each thread.
//!
//! To an allocator, every fiber is a thread. glibc's `malloc` keeps little for each, but jemalloc keeps about a hundred
//! kilobytes and mimalloc up to a megabyte or more. Wrap those in [`PerWorker`].
#![allow(unsafe_code)]

mod cache;

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::hint::black_box;
use std::{mem, ptr};

use cache::{Cache, Class};

use super::{as_carrier, is_fiber, platform};

thread_local! {
    /// Set when a plain thread allocates through any [`PerWorker`].
    static WAS_CALLED: Cell<bool> = const { Cell::new(false) };
}

/// Calls an allocator as the worker thread that runs the current fiber, so that it keeps one heap for each worker
/// and none for each fiber.
///
/// ```
/// use hueless::alloc::PerWorker;
/// # use std::alloc::System as MiMalloc;
///
/// #[global_allocator]
/// static ALLOCATOR: PerWorker<MiMalloc> = PerWorker::new(MiMalloc);
///
/// fn main() {
///     assert_eq!(vec![1, 2, 3].len(), 3);
/// }
/// ```
///
/// Calling as the worker takes some tens of nanoseconds. So if `A` is a unit struct, as allocators usually are, each
/// worker keeps some free blocks of up to 512 bytes, and `A` sees those sizes rounded up to a multiple of 16. The blocks
/// go back when the worker's thread ends. To count allocations exactly, put the counter outside this wrapper.
#[derive(Debug, Default)]
pub struct PerWorker<A> {
    inner: A,
}

impl<A> PerWorker<A> {
    /// Wraps `inner`.
    pub const fn new(inner: A) -> Self {
        Self { inner }
    }
}

/// A block on its way between a fiber and its carrier.
struct Block(*mut u8);

// SAFETY: a global allocator's blocks may be freed on any thread.
unsafe impl Send for Block {}

impl Block {
    /// A method, so that a closure captures the whole value.
    fn get(self) -> *mut u8 {
        self.0
    }
}

impl<A: GlobalAlloc + Sync + 'static> PerWorker<A> {
    /// A cache outlives any one wrapper, which may move or be dropped. That is sound only for an allocator with no
    /// state and no destructor, of which every instance is the same.
    const IS_CACHED: bool = size_of::<A>() == 0 && !mem::needs_drop::<A>();

    /// Depends on the layout alone, so every thread asks `inner` for the same rounded layout.
    #[inline]
    fn class(layout: Layout) -> Option<Class> {
        Class::of(layout).filter(|_| Self::IS_CACHED)
    }
}

// SAFETY: every block comes from `inner`, and goes back to it with the layout that it was asked for. A class's layout
// is at least as large and as aligned as those that it stands for.
unsafe impl<A: GlobalAlloc + Sync + 'static> GlobalAlloc for PerWorker<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let class = Self::class(layout);
        if !is_fiber() {
            WAS_CALLED.set(true);
        } else if let Some(class) = class
            // SAFETY: there is a class only if `IS_CACHED` holds, and nothing switches before the cache is used.
            && let Some(cache) = unsafe { Cache::current(&self.inner) }
        {
            return cache.take(class, &self.inner);
        }
        let layout = class.map_or(layout, Class::layout);
        // SAFETY: the caller's promise.
        as_carrier(|| Block(unsafe { self.inner.alloc(layout) })).get()
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let class = Self::class(layout);
        // SAFETY: as in `alloc`. The caller promises that the block is ours, and so it has this class.
        unsafe {
            if let Some(class) = class
                && let Some(cache) = Cache::current(&self.inner)
            {
                return cache.put(class, block, &self.inner);
            }
            let (block, layout) = (Block(block), class.map_or(layout, Class::layout));
            as_carrier(move || self.inner.dealloc(block.get(), layout));
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise. A new block is ours to write.
        unsafe {
            if Self::class(layout).is_none() {
                return as_carrier(|| Block(self.inner.alloc_zeroed(layout))).get();
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller promises that the block is ours, and that the new size is valid at this alignment.
        unsafe {
            let new_layout = Layout::from_size_align_unchecked(new_size, layout.align());
            match (Self::class(layout), Self::class(new_layout)) {
                (None, None) => {
                    let block = Block(block);
                    as_carrier(move || Block(self.inner.realloc(block.get(), layout, new_size))).get()
                }
                (old, new) if old == new => block,
                _ => {
                    let new_block = self.alloc(new_layout);
                    if !new_block.is_null() {
                        ptr::copy_nonoverlapping(block, new_block, layout.size().min(new_size));
                        self.dealloc(block, layout);
                    }
                    new_block
                }
            }
        }
    }
}

/// Names the global allocator if it keeps a large heap for each thread, and is not wrapped in [`PerWorker`].
pub(crate) fn unwrapped_allocator() -> Option<&'static str> {
    if is_wrapped() { None } else { as_carrier(platform::allocator_with_thread_heaps) }
}

/// Whether the global allocator is a [`PerWorker`].
pub(crate) fn is_wrapped() -> bool {
    as_carrier(|| {
        // The compiler assumes that an allocation touches no other memory, so the flag is hidden from it.
        WAS_CALLED.with(|was_called| {
            black_box(was_called).set(false);
            drop(black_box(Box::new(0u64)));
            black_box(was_called).get()
        })
    })
}
