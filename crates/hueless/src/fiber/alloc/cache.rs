//! Free small blocks that a carrier keeps, so that its fibers seldom have to change the thread pointer to allocate.
//!
//! 1. A carrier has one cache for each type of allocator, in a list that starts in its record.
//! 2. Only its own kernel thread touches them, and nothing here switches.
//! 3. Calls as the carrier bypass them, so an allocator that itself allocates does not come back here.
//! 4. They are emptied and freed when the carrier's thread ends.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::any::TypeId;
use std::cell::Cell;
use std::ptr::{self, NonNull};

use crate::fiber::as_carrier;
use crate::fiber::record::Record;

/// The step between sizes, and the alignment of every cached block.
const STEP: usize = 16;
const CLASSES: usize = 32;
/// The most blocks of one class. A full cache holds 264 KiB.
const CAPACITY: usize = 32;
/// How many blocks move between a cache and its allocator at a time.
const BATCH: usize = CAPACITY / 2;

/// The layouts that round up to one size.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Class(usize);

impl Class {
    #[inline]
    pub(super) fn of(layout: Layout) -> Option<Self> {
        let index = layout.size().wrapping_sub(1) / STEP;
        (index < CLASSES && layout.align() <= STEP).then_some(Self(index))
    }

    #[inline]
    pub(super) fn layout(self) -> Layout {
        // SAFETY: the alignment is a power of two, and the size is small.
        unsafe { Layout::from_size_align_unchecked((self.0 + 1) * STEP, STEP) }
    }
}

/// Free blocks, each of which starts with the address of the next.
struct FreeList {
    first: Cell<*mut u8>,
    len: Cell<usize>,
}

// SAFETY: by rule 2 it is shared only between identities on one kernel thread, and one runs at a time.
unsafe impl Sync for FreeList {}

impl FreeList {
    /// # Safety
    /// The block is unused, and of this list's class.
    #[inline]
    unsafe fn push(&self, block: *mut u8) {
        // SAFETY: the block is ours, and large and aligned enough for an address.
        unsafe { block.cast::<*mut u8>().write(self.first.replace(block)) };
        self.len.set(self.len.get() + 1);
    }

    #[inline]
    fn pop(&self) -> Option<NonNull<u8>> {
        let block = NonNull::new(self.first.get())?;
        // SAFETY: `push` wrote the address.
        self.first.set(unsafe { block.cast::<*mut u8>().read() });
        self.len.set(self.len.get() - 1);
        Some(block)
    }

    #[cold]
    fn refill(&self, class: Class, inner: &(impl GlobalAlloc + Sync)) {
        as_carrier(|| {
            // SAFETY: the layout is not empty.
            let blocks = (0..BATCH).map_while(|_| NonNull::new(unsafe { inner.alloc(class.layout()) }));
            // SAFETY: the block is new.
            blocks.for_each(|block| unsafe { self.push(block.as_ptr()) });
        });
    }

    #[cold]
    fn release(&self, count: usize, class: Class, inner: &(impl GlobalAlloc + Sync)) {
        as_carrier(|| {
            for block in (0..count).map_while(|_| self.pop()) {
                // SAFETY: the block came from this type of allocator, with this layout.
                unsafe { inner.dealloc(block.as_ptr(), class.layout()) };
            }
        });
    }
}

pub(super) struct Cache {
    allocator: TypeId,
    next: *mut Cache,
    destroy: unsafe fn(*mut Cache),
    lists: [FreeList; CLASSES],
}

impl Cache {
    /// The carrier's cache for `A`. `None` on a plain thread, or if none can be made.
    ///
    /// # Safety
    /// `A` has no size and no destructor. The cache is used only with `A`, and only until the next switch.
    #[inline]
    pub(super) unsafe fn current<'a, A: GlobalAlloc + Sync + 'static>(inner: &A) -> Option<&'a Self> {
        let carrier = Record::current_carrier()?;
        let mut next = carrier.caches.get().cast::<Self>();
        // SAFETY: rules 2 and 4.
        while let Some(cache) = unsafe { next.as_ref() } {
            if cache.allocator == TypeId::of::<A>() {
                return Some(cache);
            }
            next = cache.next;
        }
        // SAFETY: as above. The new cache is the first in the list.
        as_carrier(|| Self::add(inner)).then(|| unsafe { &*carrier.caches.get().cast::<Self>() })
    }

    /// Runs as the carrier. Fails if there is no memory, or the thread is already ending.
    #[cold]
    fn add<A: GlobalAlloc + Sync + 'static>(inner: &A) -> bool {
        thread_local!(static OWNER: Owner = const { Owner });
        if OWNER.try_with(|_| ()).is_err() {
            return false;
        }
        // SAFETY: the layout is not empty.
        let cache = unsafe { inner.alloc(Layout::new::<Self>()) }.cast::<Self>();
        if !cache.is_null() {
            let next = Record::current().caches.replace(cache.cast()).cast();
            let lists =
                [const { FreeList { first: Cell::new(ptr::null_mut()), len: Cell::new(0) } }; CLASSES];
            // SAFETY: the block is new, and has this layout.
            unsafe {
                cache.write(Self { allocator: TypeId::of::<A>(), next, destroy: Self::destroy::<A>, lists })
            };
        }
        !cache.is_null()
    }

    /// # Safety
    /// `add::<A>` made the cache, and it is no longer in the list.
    unsafe fn destroy<A: GlobalAlloc + Sync>(cache: *mut Self) {
        // SAFETY: `A` has no size, and an instance was given to a wrapper, which never gives it back and has no
        // destructor to run. The rest is the caller's promise.
        unsafe {
            let inner = NonNull::<A>::dangling().as_ref();
            for (index, list) in (*cache).lists.iter().enumerate() {
                list.release(CAPACITY, Class(index), inner);
            }
            inner.dealloc(cache.cast(), Layout::new::<Self>());
        }
    }

    /// Null if the allocator has no memory.
    #[inline]
    pub(super) fn take(&self, class: Class, inner: &(impl GlobalAlloc + Sync)) -> *mut u8 {
        let list = &self.lists[class.0];
        if list.first.get().is_null() {
            list.refill(class, inner);
        }
        list.pop().map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    /// # Safety
    /// The block is unused, and came from this type of allocator with the layout of `class`.
    #[inline]
    pub(super) unsafe fn put(&self, class: Class, block: *mut u8, inner: &(impl GlobalAlloc + Sync)) {
        let list = &self.lists[class.0];
        if list.len.get() == CAPACITY {
            list.release(BATCH, class, inner);
        }
        // SAFETY: the caller's promise.
        unsafe { list.push(block) };
    }
}

/// A thread-local whose destructor carries out rule 4.
struct Owner;

impl Drop for Owner {
    fn drop(&mut self) {
        let mut next = Record::current().caches.replace(ptr::null_mut()).cast::<Cache>();
        while !next.is_null() {
            let cache = next;
            // SAFETY: the list is now ours alone, and each cache names the function for its allocator.
            unsafe {
                next = (*cache).next;
                ((*cache).destroy)(cache);
            }
        }
    }
}
