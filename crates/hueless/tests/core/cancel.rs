//! `cancel` asks, and `abort` also drops.

use std::future::pending;
use std::io;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hueless::cancel::Reason;
use hueless::time::sleep;
use hueless::{Cancelled, go, prelude::*, spawn, yield_now};

use crate::support::tasks::{COLOURS, Colour, Count, Flag, Gate, hold_for_ever};
use crate::support::{FOR_EVER, MS, one_thread, run, run_with};

#[test]
fn a_cancelled_task_that_returns_joins_as_ok() {
    for colour in COLOURS {
        run(1, move || {
            let task = colour.park(sleep(FOR_EVER));
            task.cancel();
            assert_eq!(task.wait().unwrap().unwrap_err().reason(), Reason::Requested);
        });
    }
}

#[test]
fn every_later_wait_fails_even_one_that_is_ready() {
    for colour in COLOURS {
        run(1, move || {
            let task = colour
                .park(async { [sleep(FOR_EVER).await, sleep(Duration::ZERO).await, sleep(FOR_EVER).wait()] });
            task.cancel();
            assert!(task.wait().unwrap().iter().all(Result::is_err));
        });
    }
}

#[test]
fn a_cancel_is_not_lost_whenever_it_comes() {
    for colour in COLOURS {
        run(2, move || {
            for delay in 0..1000 {
                let task = colour.start(sleep(FOR_EVER));
                (0..delay).for_each(|_| std::hint::spin_loop());
                task.cancel();
                task.wait().unwrap().unwrap_err();
            }
        });
    }
}

#[test]
fn a_cancel_ends_a_join_of_a_hundred_sleeps() {
    for colour in COLOURS {
        run(1, move || {
            let task = colour.park(futures::future::join_all((0..100).map(|_| sleep(FOR_EVER))));
            task.cancel();
            assert_eq!(task.wait().unwrap().into_iter().filter(Result::is_err).count(), 100);
        });
    }
}

#[test]
fn an_operation_that_moves_to_another_task_obeys_that_tasks_cancel() {
    run(2, || {
        let begun = spawn(async {
            let mut sleeps: FuturesUnordered<_> = [sleep(FOR_EVER)].into_iter().collect();
            assert!(futures::poll!(sleeps.next()).is_pending());
            sleeps.into_iter().next()
        });
        let task = Colour::Async.park(begun.wait().unwrap().unwrap());
        task.cancel();
        task.wait().unwrap().unwrap_err();
    });
}

#[test]
fn a_foreign_wait_ignores_a_cancel() {
    for colour in COLOURS {
        run(1, move || {
            let release = Gate::new();
            let released = release.clone();
            let task = colour.park(async move {
                released.opened().await;
                released.is_open()
            });
            task.cancel();
            spawn(sleep(MS)).wait().unwrap().unwrap();
            release.open();
            assert!(task.wait().unwrap());
        });
    }
}

#[test]
fn a_join_is_no_cancellation_point_and_a_spawned_child_is_not_cancelled() {
    for colour in COLOURS {
        run(1, move || {
            let parent = colour.park(async move {
                sleep(FOR_EVER).await.unwrap_err();
                yield_now().await;
                colour.start(async { sleep(MS).await }).await
            });
            parent.cancel();
            assert_eq!(parent.wait().unwrap().unwrap(), Ok(()));
        });
    }
}

#[test]
fn a_cancel_does_not_reach_a_neighbour() {
    run_with(one_thread(), || {
        let release = Gate::new();
        let released = release.opened();
        let cancelled = Colour::Plain.park(async {
            let slept = sleep(FOR_EVER).await;
            released.await;
            slept
        });
        cancelled.cancel();
        for colour in COLOURS {
            assert_eq!(colour.start(async { sleep(MS).await }).wait().unwrap(), Ok(()));
        }
        release.open();
        cancelled.wait().unwrap().unwrap_err();
    });
}

#[test]
fn an_abort_drops_the_future_before_the_join_resolves() {
    run(2, || {
        let drops = Count::default();
        let held = drops.on_drop();
        let task = Colour::Async.park(hold_for_ever(held));
        task.abort();
        let error = task.wait().unwrap_err();
        assert_eq!(drops.get(), 1);
        assert!(error.is_cancelled() && !error.is_panic());
        assert_eq!(error.cancelled().map(Cancelled::reason), Some(Reason::Requested));
        assert!(error.try_into_panic().is_err());
    });
}

#[test]
fn an_abort_after_a_cancel_still_drops_the_future() {
    run(1, || {
        let task = Colour::Async.park(pending::<()>());
        task.cancel();
        spawn(yield_now()).wait().unwrap();
        task.abort();
        assert!(task.wait().unwrap_err().is_cancelled());
    });
}

#[test]
fn an_abort_drops_a_closure_that_has_not_begun() {
    run_with(one_thread(), || {
        let (drops, ran) = (Count::default(), Flag::default());
        let (held, running) = (drops.on_drop(), ran.clone());
        let parent = go(move || {
            let child = go(move || {
                running.set();
                drop(held);
            });
            child.abort();
            child.wait()
        });
        assert!(parent.wait().unwrap().unwrap_err().is_cancelled());
        assert_eq!((drops.get(), ran.is_set()), (1, false));
    });
}

#[test]
fn an_abort_never_tears_down_a_fiber() {
    run(1, || {
        let (release, drops) = (Gate::new(), Count::default());
        let (released, held) = (release.opened(), drops.on_drop());
        let fiber = Colour::Plain.park(async move {
            let _held = held;
            released.await;
            sleep(FOR_EVER).await
        });
        fiber.abort();
        spawn(sleep(MS)).wait().unwrap().unwrap();
        assert!(!fiber.is_finished() && drops.get() == 0);
        release.open();
        assert_eq!(fiber.wait().unwrap().unwrap_err().reason(), Reason::Requested);
    });
}

#[test]
fn an_abort_during_a_sync_call_drops_the_future_at_its_next_await() {
    run(1, || {
        let (parked, returned) = (Gate::new(), Flag::default());
        let (sleeping, returning) = (parked.open_when_pending(sleep(FOR_EVER)), returned.clone());
        let task = spawn(async move {
            sleeping.wait().unwrap_err();
            returning.set();
            pending::<()>().await;
        });
        parked.opened().wait();
        task.abort();
        assert!(task.wait().unwrap_err().is_cancelled());
        assert!(returned.is_set());
    });
}

#[test]
fn an_abort_after_the_end_keeps_the_result() {
    run(1, || {
        let task = spawn(async { 3 });
        crate::support::eventually(|| task.is_finished());
        task.abort();
        assert_eq!(task.wait().unwrap(), 3);
    });
}

#[test]
fn a_cancel_as_an_io_error_is_never_interrupted() {
    run(1, || {
        let task = go(|| -> io::Result<()> { Ok(sleep(FOR_EVER).wait()?) });
        task.cancel();
        let error = task.wait().unwrap().unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::Other);
        assert_eq!(Cancelled::from_io(&error).map(Cancelled::reason), Some(Reason::Requested));
        assert_eq!(Cancelled::from_io(&io::Error::other("not ours")), None);
    });
}

#[test]
fn a_lock_joined_with_a_sync_call_that_needs_it_ends() {
    for colour in COLOURS {
        run(1, move || {
            let (mutex, parked) = (std::sync::Arc::new(hueless::sync::Mutex::new(0)), Gate::new());
            let (held, shared, tell) = (mutex.lock().wait().unwrap(), mutex.clone(), parked.clone());
            let task = colour.start(async move {
                let awaits = async { *shared.lock().await.unwrap() += 1 };
                let waits = async { *tell.open_when_pending(shared.lock()).wait().unwrap() += 1 };
                futures::future::join(awaits, waits).await;
            });
            parked.opened().wait();
            drop(held);
            task.wait().unwrap();
            assert_eq!(*mutex.lock().wait().unwrap(), 2);
        });
    }
}
