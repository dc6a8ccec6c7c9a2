use std::future::pending;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use futures::future::join;
use hueless::prelude::*;
use hueless::sync::{Event, OnceCell};
use hueless::{Cancelled, go, spawn, time, yield_now};

use crate::support::{FOR_EVER, guarded, run};
use crate::tools::{PARTIES, in_every_colour, parked, spawn_parked};

#[test]
fn one_initialiser_runs_for_callers_of_every_colour() {
    static CELL: OnceCell<usize> = OnceCell::new();
    static CALLERS: AtomicUsize = AtomicUsize::new(0);
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    static ALL_CALLED: Event = Event::new();
    fn plain_initialiser() -> usize {
        ALL_CALLED.until_set().wait().unwrap();
        RUNS.fetch_add(1, SeqCst)
    }
    in_every_colour(async || {
        if CALLERS.fetch_add(1, SeqCst) + 1 == PARTIES {
            ALL_CALLED.set();
        }
        assert_eq!(CELL.get_or_init(async || plain_initialiser()).await, Ok(&0));
    });
    assert_eq!(RUNS.load(SeqCst), 1);
}

#[test]
fn a_failed_initialiser_lets_the_next_try() {
    let cell = OnceCell::new();
    let failing = parked(cell.get_or_try_init(async || {
        yield_now().await;
        Err(io::Error::other("on purpose"))
    }));
    let next = parked(cell.get_or_init(async || 2));
    assert_eq!(failing.finish().unwrap_err().to_string(), "on purpose");
    assert_eq!(cell.get(), None);
    assert_eq!(next.finish(), Ok(&2));
}

#[test]
fn a_dropped_initialiser_lets_the_next_try() {
    let cell = OnceCell::new();
    let (endless, next) = (parked(cell.get_or_init(pending)), parked(cell.get_or_init(async || 2)));
    drop(endless);
    assert_eq!(next.finish(), Ok(&2));
}

#[test]
fn a_cancelled_initialiser_lets_the_next_try() {
    static CELL: OnceCell<u32> = OnceCell::new();
    run(2, || {
        let slow = async || time::sleep(FOR_EVER).await.map(|()| 1);
        let (first, next) =
            (spawn_parked(CELL.get_or_try_init(slow)), spawn_parked(CELL.get_or_init(async || 2)));
        first.cancel();
        assert!(first.wait().unwrap().is_err());
        assert_eq!(next.wait().unwrap(), Ok(&2));
    });
}

#[test]
fn a_panicking_initialiser_lets_the_next_try() {
    let cell = OnceCell::new();
    let panicking = parked(cell.get_or_init(async || {
        yield_now().await;
        panic!("on purpose")
    }));
    let next = parked(cell.get_or_init(async || 2));
    assert!(catch_unwind(AssertUnwindSafe(|| panicking.finish())).is_err());
    assert_eq!(next.finish(), Ok(&2));
}

#[test]
fn an_initialiser_that_asks_for_its_own_cell_panics_and_names_the_place() {
    async fn reenter(by_sync_call: bool) -> Result<u32, Cancelled> {
        let cell = OnceCell::new();
        let initialiser = async || {
            yield_now().await;
            let again = cell.get_or_init(async || 1);
            if by_sync_call { again.wait() } else { again.await }.copied()
        };
        cell.get_or_try_init(initialiser).await.copied()
    }
    for by_sync_call in [false, true] {
        let panics = run(1, move || {
            let tasks = [spawn(reenter(by_sync_call)), go(move || reenter(by_sync_call).wait())];
            tasks.map(|task| task.wait().unwrap_err().try_into_panic().unwrap())
        });
        let on_a_thread = guarded(move || catch_unwind(|| reenter(by_sync_call).wait()).unwrap_err());
        for panic in panics.into_iter().chain([on_a_thread]) {
            let message = panic.downcast::<String>().unwrap();
            assert!(message.contains("asks for that same cell") && message.contains(file!()), "{message}");
        }
    }
}

#[test]
fn two_branches_of_one_task_are_not_taken_for_re_entry() {
    let cell = OnceCell::new();
    let first = cell.get_or_init(async || {
        yield_now().await;
        1
    });
    assert_eq!(join(first, cell.get_or_init(async || 2)).wait(), (Ok(&1), Ok(&1)));
}

#[test]
fn set_overtakes_an_initialiser_and_releases_every_waiter() {
    let cell = OnceCell::new();
    let overtaken = parked(cell.get_or_init(async || {
        yield_now().await;
        1
    }));
    let waiters = [(); 3].map(|()| parked(cell.get_or_init(async || 2)));
    assert_eq!((cell.set(3), cell.set(4)), (Ok(()), Err(4)));
    assert!(waiters.iter().all(|waiter| waiter.is_woken()));
    assert_eq!(waiters.map(|waiter| waiter.finish()), [Ok(&3); 3]);
    assert_eq!(overtaken.finish(), Ok(&3));
    assert_eq!(cell.into_inner(), Some(3));
}
