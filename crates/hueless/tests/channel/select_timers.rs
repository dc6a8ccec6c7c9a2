//! A timer arm beside an arm that calls `.wait()`.

use std::pin::pin;

use hueless::time::{self, sleep};
use hueless::{cancel, prelude::*, select};

use crate::support::tasks::COLOURS;
use crate::support::{FOR_EVER, MS, run};

#[test]
fn a_timer_wins_against_an_arm_that_waits() {
    for colour in COLOURS {
        run(1, move || {
            let winners = colour.start(async {
                let slow = async || _ = sleep(FOR_EVER).wait();
                let compute = async || while cancel::check().is_ok() {};
                let (mut ticker, mut pinned) = (time::interval(MS), pin!(sleep(MS)));
                [
                    select! { biased; () = slow() => "work", _ = sleep(FOR_EVER) => "late", _ = sleep(MS) => "timer" },
                    select! { biased; () = compute() => "work", _ = ticker.tick() => "timer" },
                    select! { biased; () = slow() => "work", _ = &mut pinned => "timer" },
                ]
            });
            assert_eq!(winners.wait().unwrap(), ["timer"; 3]);
        });
    }
}

#[test]
fn a_late_result_is_kept_if_no_wait_has_failed() {
    run(1, || {
        let late = async { hueless::spawn(sleep(20 * MS)).wait().is_ok() };
        assert!(
            async {
                select! { biased; is_ok = late => is_ok, _ = sleep(MS) => false }
            }
            .wait()
        );
    });
}

#[test]
fn a_ticker_loses_no_item_of_a_stream_that_waits() {
    use futures::StreamExt;
    run(1, || {
        let (mut items, mut ticker) =
            (futures::stream::iter((0..5).map(|_| sleep(3 * MS).wait())), time::interval(MS));
        let mut received = Vec::new();
        while received.last() != Some(&None) {
            hueless::select_wait! { item = items.next() => received.push(item), _ = ticker.tick() => {} }
        }
        assert_eq!(received[..5], [Some(Ok(())); 5]);
    });
}

#[test]
fn a_boxed_future_is_bounded_unless_the_timer_has_missed_its_pattern() {
    run(1, || {
        let slow = Box::pin(async { sleep(FOR_EVER).wait() });
        assert!(hueless::select_wait! { _ = slow => false, _ = sleep(MS) => true });
        let (due, waits) = (sleep(std::time::Duration::ZERO), async { sleep(MS).wait() });
        let outcome = hueless::select_wait! { biased; Err(_) = due => None, it = waits => Some(it) };
        assert_eq!(outcome, Some(Ok(())));
    });
}

#[test]
fn a_ticker_leaves_a_borrowed_future_alone() {
    run(1, || {
        let outcome = hueless::spawn(async {
            let (mut work, mut ticker) = (pin!(async { sleep(20 * MS).wait() }), time::interval(MS));
            loop {
                select! { outcome = &mut work => break outcome, _ = ticker.tick() => {} }
            }
        });
        assert_eq!(outcome.wait().unwrap(), Ok(()));
    });
}
