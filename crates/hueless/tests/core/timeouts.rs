//! `timeout` drops what it can, cancels what it cannot, and loses no result.

use std::future::pending;
use std::io;
use std::time::Duration;

use hueless::cancel::Reason;
use hueless::time::{sleep, timeout, timeout_at};
use hueless::{Cancelled, go, prelude::*, spawn};

use crate::support::tasks::{COLOURS, Count, Gate, hold_for_ever};
use crate::support::{FOR_EVER, MS, one_thread, run, run_with};
use crate::timers::with_clock;

fn sync_call() -> Reason {
    sleep(FOR_EVER).wait().unwrap_err().reason()
}

#[test]
fn a_pending_future_is_dropped_at_expiry() {
    for colour in COLOURS {
        with_clock(move |clock| {
            let drops = Count::default();
            let held = drops.on_drop();
            let mut limited = Box::pin(timeout(MS, hold_for_ever(held)));
            let task = colour.park(async move { (limited.as_mut().await, drops.get()) });
            clock.advance(MS);
            let (outcome, dropped_by_then) = task.wait().unwrap();
            assert_eq!(io::Error::from(outcome.unwrap_err()).kind(), io::ErrorKind::TimedOut);
            assert_eq!(dropped_by_then, 1);
        });
    }
}

#[test]
fn an_awaited_operation_does_not_see_the_expiry_as_a_cancel() {
    for colour in COLOURS {
        with_clock(move |clock| {
            let task =
                colour.park(async { (timeout(MS, sleep(FOR_EVER)).await, sleep(Duration::ZERO).await) });
            clock.advance(MS);
            assert!(matches!(task.wait().unwrap(), (Err(_), Ok(()))));
        });
    }
}

#[test]
fn a_finished_result_is_kept_even_when_late() {
    for colour in COLOURS {
        with_clock(move |clock| {
            assert_eq!(colour.start(timeout(Duration::ZERO, async { 1 })).wait().unwrap(), Ok(1));

            let task = colour.park(timeout(MS, sleep(2 * MS)));
            clock.advance(2 * MS);
            assert_eq!(task.wait().unwrap(), Ok(Ok(())));

            let slow = timeout_at(clock.now() + MS, async move {
                clock.advance(FOR_EVER);
                2
            });
            assert_eq!(colour.start(slow).wait().unwrap(), Ok(2));
        });
    }
}

#[test]
fn a_sync_call_sees_the_expiry_as_a_cancel_and_the_task_goes_on() {
    run(1, || {
        let check = || async {
            let reasons = timeout(2 * MS, async { [sync_call(), sync_call()] }).await;
            assert_eq!(reasons, Ok([Reason::Deadline; 2]));
            assert_eq!(sleep(MS).wait(), Ok(()));
        };
        check().wait();
        COLOURS.iter().for_each(|colour| colour.start(check()).wait().unwrap());
    });
}

#[test]
fn a_future_that_goes_on_after_its_sync_call_expired_is_dropped() {
    for colour in COLOURS {
        run(1, move || {
            let task = colour.start(timeout(MS, async { (sync_call(), pending::<()>().await) }));
            assert!(task.wait().unwrap().is_err());
        });
    }
}

#[test]
fn the_expiry_reaches_through_any_depth_of_waits() {
    fn nested(depth: usize) -> Reason {
        if depth == 0 { sync_call() } else { async { nested(depth - 1) }.wait() }
    }
    run(1, || {
        for depth in [1, 6, 7, 12] {
            assert_eq!(
                spawn(timeout(MS, async move { nested(depth) })).wait().unwrap(),
                Ok(Reason::Deadline)
            );
        }
    });
}

#[test]
fn the_earlier_of_two_limits_ends_a_sync_call() {
    for (outer, inner) in [(MS, FOR_EVER), (FOR_EVER, MS)] {
        run(1, move || {
            let awaited = spawn(timeout(outer, timeout(inner, async { sync_call() })));
            assert_eq!(awaited.wait().unwrap(), Ok(Ok(Reason::Deadline)));
            let waited = spawn(timeout(outer, async move { timeout(inner, async { sync_call() }).wait() }));
            assert_eq!(waited.wait().unwrap(), Ok(Ok(Reason::Deadline)));
        });
    }
}

#[test]
fn an_outer_cancel_is_never_timed_out() {
    for colour in COLOURS {
        with_clock(move |_| {
            let awaited = colour.park(timeout(MS, sleep(FOR_EVER)));
            awaited.cancel();
            assert_eq!(awaited.wait().unwrap().unwrap().map_err(Cancelled::reason), Err(Reason::Requested));

            let parked = Gate::new();
            let sleeping = parked.open_when_pending(sleep(FOR_EVER));
            let waited = colour.start(timeout(MS, async { sleeping.wait() }));
            parked.opened().wait();
            waited.cancel();
            assert_eq!(waited.wait().unwrap().unwrap().map_err(Cancelled::reason), Err(Reason::Requested));
        });
    }
}

#[test]
fn a_limit_reaches_neither_a_neighbour_nor_a_spawned_child() {
    run_with(one_thread(), || {
        let limited = timeout(Duration::ZERO, async { go(|| sleep(MS).wait()).wait().unwrap() });
        assert_eq!(spawn(limited).wait().unwrap(), Ok(Ok(())));
    });
}

#[test]
fn a_deadline_as_an_io_error_is_timed_out() {
    run(1, || {
        let cancelled = timeout(MS, async { sleep(FOR_EVER).wait() }).wait().unwrap().unwrap_err();
        assert_eq!(io::Error::from(cancelled).kind(), io::ErrorKind::TimedOut);
    });
}

async fn always_ready() {
    while sleep(Duration::ZERO).await.is_ok() {}
}

#[test]
fn an_always_ready_loop_times_out_in_a_task() {
    for colour in COLOURS {
        assert!(run(1, move || colour.start(timeout(2 * MS, always_ready())).wait().unwrap()).is_err());
    }
}

#[test]
fn an_always_ready_loop_times_out_on_a_plain_thread() {
    assert!(run(1, || timeout(2 * MS, always_ready()).wait()).is_err());
}
