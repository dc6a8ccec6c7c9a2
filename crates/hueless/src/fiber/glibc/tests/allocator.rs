use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use super::*;
use crate::fiber::alloc::PerWorker;
use crate::fiber::{is_fiber, unwrapped_allocator};

/// The live bytes of each kind of `Counting`.
static LIVE: [AtomicIsize; 5] = [const { AtomicIsize::new(0) }; 5];

/// Counts, and refuses to be called as a fiber. `State` decides whether it can be cached.
struct Counting<const KIND: usize, State = ()>(State);

// SAFETY: it passes every call on.
unsafe impl<const KIND: usize, State> GlobalAlloc for Counting<KIND, State> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        assert!(!is_fiber());
        LIVE[KIND].fetch_add(layout.size() as isize, Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        assert!(!is_fiber());
        LIVE[KIND].fetch_sub(layout.size() as isize, Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Uses all four methods on each side of the cache's limits, and calls `between` while a block is live.
fn exercise(allocator: &impl GlobalAlloc, between: fn()) {
    for (size, align, new_size) in
        [(1, 1, 9), (24, 8, 100), (512, 16, 513), (600, 8, 40), (64, 64, 32), (900, 4, 5000)]
    {
        let layout = Layout::from_size_align(size, align).unwrap();
        // SAFETY: each block is used within its size, and freed once with its layout.
        unsafe {
            let dirty = allocator.alloc(layout);
            dirty.write_bytes(0xff, size);
            allocator.dealloc(dirty, layout);
            let block = allocator.alloc_zeroed(layout);
            assert!(std::slice::from_raw_parts(block, size).iter().all(|&byte| byte == 0));
            block.write_bytes(7, size);
            between();
            let block = allocator.realloc(block, layout, new_size);
            assert!(block.addr().is_multiple_of(align));
            assert!(std::slice::from_raw_parts(block, size.min(new_size)).iter().all(|&byte| byte == 7));
            block.write_bytes(8, new_size);
            allocator.dealloc(block, Layout::from_size_align(new_size, align).unwrap());
        }
    }
}

#[test]
fn each_allocator_gets_its_own_blocks_back_when_the_carriers_end() {
    interleaved(|| {
        exercise(&PerWorker::new(Counting::<0>(())), pause);
        exercise(&PerWorker::new(Counting::<1>(())), || exercise(&PerWorker::new(Counting::<0>(())), || ()));
    });
    exercise(&PerWorker::new(Counting::<0>(())), || ());
    assert_eq!([LIVE[0].load(Relaxed), LIVE[1].load(Relaxed)], [0, 0]);
}

#[test]
fn an_allocator_with_state_is_not_cached() {
    on_a_fiber(|| {
        exercise(&PerWorker::new(Counting::<2, u8>(0)), pause);
        assert_eq!(LIVE[2].load(Relaxed), 0);
    });
}

#[test]
fn the_cache_is_bounded() {
    on_a_fiber(|| {
        let (allocator, layout) = (PerWorker::new(Counting::<3>(())), Layout::new::<[u8; 64]>());
        // SAFETY: each block is freed once, with its layout.
        unsafe {
            let blocks: Vec<_> = (0..1000).map(|_| allocator.alloc(layout)).collect();
            blocks.into_iter().for_each(|block| allocator.dealloc(block, layout));
        }
        assert!((64..4096).contains(&LIVE[3].load(Relaxed)));
    });
}

#[test]
fn a_block_from_a_fiber_may_be_freed_on_a_plain_thread() {
    static ALLOCATOR: PerWorker<Counting<4>> = PerWorker::new(Counting(()));
    let (layout, (sender, blocks)) = (Layout::new::<[u8; 20]>(), std::sync::mpsc::channel());
    // SAFETY: the layout is not empty.
    let mut coroutine =
        Coroutine::new(move || sender.send(unsafe { ALLOCATOR.alloc(layout) } as usize).unwrap());
    coroutine.resume_on_a_new_thread();
    coroutine.finish();
    // SAFETY: the block is freed once, with its layout.
    unsafe { ALLOCATOR.dealloc(blocks.recv().unwrap() as *mut u8, layout) };
    assert_eq!(LIVE[4].load(Relaxed), 0);
}

#[test]
fn the_system_allocator_raises_no_alarm() {
    assert_eq!(unwrapped_allocator(), None);
}
