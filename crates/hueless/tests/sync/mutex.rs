use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};

use futures::future::{join, join_all};
use futures::{FutureExt, poll};
use hueless::cancel::Reason;
use hueless::prelude::*;
use hueless::sync::{Event, MappedMutexGuard, Mutex, MutexGuard, OwnedMutexGuard};
use hueless::{Cancelled, go, spawn, yield_now};

use crate::support::{guarded, run, run_with};
use crate::tools::{PARTIES, in_every_colour, outlast_patience, parked, spawn_parked};

#[test]
fn tasks_fibers_threads_and_other_executors_exclude_each_other() {
    const EACH: usize = 2_000;
    static TOTAL: Mutex<usize> = Mutex::new(0);
    in_every_colour(async || {
        for step in 0..EACH {
            let mut total = TOTAL.lock().await.unwrap();
            let before = *total;
            if step % 16 == 0 {
                yield_now().await;
            }
            *total = before + 1;
        }
    });
    assert_eq!(*TOTAL.try_lock().unwrap(), PARTIES * EACH);
}

#[test]
fn guards_are_send_even_for_a_value_that_is_not_sync() {
    fn sent<T: Send>() {}
    sent::<MutexGuard<'_, Cell<u8>>>();
    let mutex = Arc::new(Mutex::new(Cell::new(1)));
    let guard: OwnedMutexGuard<_> = mutex.clone().lock_owned().wait().unwrap();
    assert!(mutex.clone().try_lock_owned().is_none());
    std::thread::spawn(move || guard.set(2)).join().unwrap();
    assert_eq!(Arc::into_inner(mutex).unwrap().into_inner().get(), 2);
}

#[test]
fn it_holds_unsized_values_and_prints_without_waiting() {
    let mutex: &mut Mutex<[u8]> = &mut Mutex::from([1, 2]);
    mutex.get_mut()[0] = 3;
    assert_eq!(format!("{mutex:?}"), "Mutex([3, 2])");
    let guard = mutex.try_lock().unwrap();
    assert_eq!(format!("{mutex:?} {guard:?}"), "Mutex(<locked>) [3, 2]");
}

#[test]
fn a_panic_does_not_poison() {
    static VALUE: Mutex<u32> = Mutex::new(0);
    run(1, || {
        let task = go(|| {
            let mut value = VALUE.lock().wait().unwrap();
            *value = 1;
            panic!("on purpose");
        });
        assert!(task.wait().unwrap_err().is_panic());
        assert_eq!(*VALUE.lock().wait().unwrap(), 1);
    });
}

#[test]
fn a_running_task_may_go_ahead_of_a_waiter() {
    let mutex = Mutex::new(());
    let held = mutex.try_lock();
    let waiter = parked(mutex.lock());
    drop(held);
    assert!(mutex.lock().now_or_never().is_some());
    assert!(waiter.finish().is_ok());
}

#[test]
fn a_woken_waiter_that_is_dropped_wakes_the_next() {
    let mutex = Mutex::new(());
    let held = mutex.try_lock();
    let (first, second) = (parked(mutex.lock()), parked(mutex.lock()));
    drop(held);
    drop(first);
    assert!(second.finish().is_ok());
}

#[test]
fn a_task_that_relocks_at_once_does_not_starve_a_waiter() {
    static SERVED: Mutex<bool> = Mutex::new(false);
    run(1, || {
        let greedy = spawn_parked(async {
            // It holds the lock whenever the other task can run.
            while let served = SERVED.lock().await.unwrap()
                && !*served
            {
                yield_now().await;
            }
        });
        spawn(async { *SERVED.lock().await.unwrap() = true }).wait().unwrap();
        greedy.wait().unwrap();
    });
}

#[test]
fn a_waiter_that_is_slow_to_run_is_not_starved() {
    guarded(|| {
        let mutex = Mutex::new(());
        let mut held = mutex.try_lock();
        let mut slow = parked(mutex.lock());
        loop {
            drop(held);
            // Longer than its first reservation lasts.
            outlast_patience();
            held = mutex.try_lock();
            if slow.poll().is_ready() {
                break;
            }
        }
    });
}

#[test]
fn the_reservation_of_a_waiter_that_is_never_polled_lapses() {
    for in_task in [false, true] {
        run(1, move || {
            let mutex = Arc::new(Mutex::new(()));
            let held = mutex.try_lock();
            let mut starved = parked(mutex.lock());
            drop(held);
            let held = mutex.try_lock().unwrap();
            assert!(starved.poll().is_pending());
            outlast_patience();
            drop(held);
            match in_task {
                true => drop(spawn(mutex.clone().lock_owned()).wait().unwrap().unwrap()),
                false => drop(futures::executor::block_on(mutex.lock()).unwrap()),
            }
            assert!(starved.finish().is_ok());
        });
    }
}

#[test]
fn a_task_abandons_a_wait_and_asks_again() {
    async fn ask_twice(mutex: Arc<Mutex<()>>, same_waker: bool) -> Result<(), Cancelled> {
        let mut abandoned = mutex.lock();
        match same_waker {
            true => assert!(poll!(&mut abandoned).is_pending()),
            false => assert!((&mut abandoned).now_or_never().is_none()),
        }
        mutex.lock().await.map(drop)
    }
    run(2, || {
        for (same_waker, as_fiber) in [(true, false), (false, false), (true, true), (false, true)] {
            let mutex = Arc::new(Mutex::new(()));
            let held = mutex.try_lock();
            let (asks_now, asked) = (ask_twice(mutex.clone(), same_waker), Arc::new(Event::new()));
            let tells = asked.clone();
            let asks = async move { join(asks_now, async { tells.set() }).await.0 };
            let task = if as_fiber { go(|| asks.wait()) } else { spawn(asks) };
            asked.until_set().wait().unwrap();
            drop(held);
            task.wait().unwrap().unwrap();
        }
    });
}

#[test]
fn a_task_abandons_a_wait_and_joins_a_task_that_is_behind_it() {
    static MUTEX: Mutex<()> = Mutex::new(());
    run(2, || {
        let task = spawn(async {
            let held = MUTEX.try_lock();
            let mut abandoned = MUTEX.lock();
            assert!(poll!(&mut abandoned).is_pending());
            let behind = spawn_parked(MUTEX.lock().map(|guard| guard.is_ok()));
            drop(held);
            behind.await
        });
        assert!(task.wait().unwrap().unwrap());
    });
}

#[test]
fn join_all_over_a_hundred_waits_is_cancelled() {
    static MUTEX: Mutex<()> = Mutex::new(());
    run(2, || {
        let held = MUTEX.try_lock();
        let task = spawn_parked(join_all((0..100).map(|_| MUTEX.lock())));
        task.cancel();
        let reasons: Vec<_> =
            task.wait().unwrap().into_iter().map(|wait| wait.unwrap_err().reason()).collect();
        assert_eq!(reasons, [Reason::Requested; 100]);
        drop(held);
        assert!(MUTEX.try_lock().is_some());
    });
}

/// Joins an async wait with a sync call that waits behind it, while `drive` polls the pair.
fn join_with_a_sync_call(drive: fn(futures::future::BoxFuture<'static, ()>)) {
    run(2, move || {
        let (mutex, both_wait) = (Arc::new(Mutex::new(0)), Arc::new(Event::new()));
        let (held, shared, tells) = (mutex.clone().try_lock_owned(), mutex.clone(), both_wait.clone());
        let holder = spawn(async move { both_wait.until_set().await.map(|()| drop(held)) });
        drive(Box::pin(async move {
            let count = async || *shared.lock().await.unwrap() += 1;
            let sync_call = || join(count(), async { tells.set() }).wait();
            join(count(), async { sync_call() }).await;
        }));
        holder.wait().unwrap().unwrap();
        assert_eq!(*mutex.try_lock().unwrap(), 2);
    });
}

#[test]
fn a_task_joins_a_wait_with_a_sync_call_on_the_same_lock() {
    join_with_a_sync_call(|pair| spawn(pair).wait().unwrap());
    join_with_a_sync_call(|pair| go(|| pair.wait()).wait().unwrap());
}

#[test]
fn a_plain_thread_joins_a_wait_with_a_sync_call_on_the_same_lock() {
    join_with_a_sync_call(|pair| guarded(|| pair.wait()));
    join_with_a_sync_call(|pair| guarded(|| futures::executor::block_on(pair)));
}

#[test]
fn a_destructor_that_runs_during_a_panic_gets_the_lock_from_a_neighbour() {
    static MUTEX: Mutex<()> = Mutex::new(());
    static LET_GO: Event = Event::new();

    struct LocksOnDrop(mpsc::Sender<Result<(), Cancelled>>);
    impl Drop for LocksOnDrop {
        fn drop(&mut self) {
            LET_GO.set();
            self.0.send(MUTEX.lock().wait().map(drop)).unwrap();
        }
    }

    fn unwind_beside_a_holder(outcome: mpsc::Sender<Result<(), Cancelled>>) {
        let holder = hueless::go_now(|| {
            let _held = MUTEX.try_lock().unwrap();
            LET_GO.until_set().wait().unwrap();
        });
        assert!(MUTEX.try_lock().is_none(), "the holder has started on this thread");
        let _locks = (LocksOnDrop(outcome), holder);
        std::panic::resume_unwind(Box::new("on purpose"));
    }

    let (tell, outcome) = mpsc::channel();
    run_with(crate::support::one_thread(), || {
        assert!(go(|| unwind_beside_a_holder(tell)).wait().unwrap_err().is_panic())
    });
    assert_eq!(outcome.recv(), Ok(Ok(())));
}

#[test]
fn a_mapped_guard_keeps_the_lock_until_it_is_dropped() {
    let mutex = Mutex::new((0, [1, 2]));
    let pair = MutexGuard::map(mutex.try_lock().unwrap(), |value| &mut value.1[..]);
    let mut last = MappedMutexGuard::map(pair, |pair| &mut pair[1]);
    assert!(mutex.try_lock().is_none());
    std::thread::scope(|s| {
        s.spawn(move || *last = 3);
        assert_eq!(*mutex.lock().wait().unwrap(), (0, [1, 3]));
    });
}

#[test]
fn a_panic_while_mapping_unlocks_once() {
    let mutex = Mutex::new([0]);
    let map = || drop(MutexGuard::map(mutex.try_lock().unwrap(), |_| -> &mut u8 { panic!("no such part") }));
    assert!(catch_unwind(AssertUnwindSafe(map)).is_err());
    let _guard = mutex.try_lock().unwrap();
    assert!(mutex.try_lock().is_none());
}
