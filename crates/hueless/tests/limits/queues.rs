//! Memory returns after a burst, while the queue stays in use.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures::FutureExt;
use futures::future::join_all;
use hueless::channel::{self, broadcast};
use hueless::event_loop::EventLoop;
use hueless::sync::Event;
use hueless::time::sleep;
use hueless::{Runtime, TaskGroup, prelude::*, spawn_blocking};

use crate::support::tasks::{Colour, Gate};
use crate::support::{FOR_EVER, alone, eventually, run_with};

const BURST: usize = 100_000;

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it passes every call on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Fails unless `burst` leaves under 4 bytes for each of its items, while what it returns is still alive.
fn assert_returns<T>(burst: fn() -> T)
where
    T: 'static,
{
    alone(&[], move || {
        run_with(Runtime::builder().workers(1).max_blocking_threads(1).on_report(|_| ()), move || {
            let before = LIVE_BYTES.load(Relaxed);
            let _kept = burst();
            eventually(|| LIVE_BYTES.load(Relaxed) < before + 4 * BURST);
        });
    });
}

#[test]
fn a_channel_that_is_never_empty_shrinks() {
    assert_returns(|| {
        let (sender, receiver) = channel::unbounded();
        (0..BURST).for_each(|_| sender.try_send([0u8; 64]).unwrap());
        (1..BURST).for_each(|_| _ = receiver.try_recv().unwrap());
        (sender, receiver)
    });
}

#[test]
fn a_broadcast_channel_shrinks() {
    assert_returns(|| {
        let (sender, mut receiver) = broadcast::channel(BURST);
        (0..BURST).for_each(|_| _ = sender.send(0u8).unwrap());
        (1..BURST).for_each(|_| _ = receiver.try_recv().unwrap());
        (sender, receiver)
    });
}

#[test]
fn waiters_timers_and_a_scopes_members_shrink_beside_one_that_stays() {
    static NEVER: Event = Event::new();
    assert_returns(|| {
        let wait = || futures::future::join(NEVER.until_set(), sleep(FOR_EVER));
        let task = async move {
            let mut stays = Box::pin(wait());
            assert!((&mut stays).now_or_never().is_none());
            let mut all: Vec<_> = (0..BURST).map(|_| Box::pin(wait())).collect();
            for _ in 0..2 {
                all.iter_mut().for_each(|wait| assert!(wait.now_or_never().is_none()));
            }
            Some(stays)
        };
        hueless::spawn(task).wait().unwrap()
    });
}

#[test]
fn a_task_group_and_the_run_queues_shrink() {
    assert_returns(|| {
        let (mut group, gate) = (TaskGroup::new(), Gate::new());
        group.spawn(hueless::cancel::cancelled().map(drop));
        (0..BURST).for_each(|_| _ = group.spawn(gate.opened()));
        Colour::Async.park(hueless::yield_now()).wait().unwrap();
        gate.open();
        (0..BURST).for_each(|_| group.join_next().wait().unwrap().unwrap());
        group
    });
}

#[test]
fn the_queue_of_the_blocking_pool_shrinks() {
    assert_returns(|| {
        let gate = Gate::new();
        let held = gate.clone();
        spawn_blocking(move || held.block_until_open());
        let jobs: Vec<_> = (0..BURST).map(|_| spawn_blocking(|| ())).collect();
        gate.open();
        join_all(jobs).wait();
    });
}

#[test]
fn the_queues_of_an_event_loop_shrink() {
    assert_returns(|| {
        let event_loop = EventLoop::new().unwrap();
        event_loop.set_timeout(FOR_EVER, || ()).set_referenced(false);
        for _ in 0..BURST {
            event_loop.remote().post(|| ()).unwrap();
            event_loop.queue_microtask(|| ());
            event_loop.set_immediate(|| ());
            event_loop.set_timeout(std::time::Duration::ZERO, || ());
        }
        event_loop.run().unwrap();
        event_loop
    });
}
