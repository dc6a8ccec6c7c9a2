//! Ticks keep to their plan.

use std::time::Duration;

use futures::{FutureExt, StreamExt};
use hueless::prelude::*;
use hueless::time::{MissedTicks, interval, interval_at};

use crate::support::tasks::COLOURS;
use crate::support::{FOR_EVER, MS, run};
use crate::timers::{NS, with_clock};

const PERIOD: Duration = Duration::from_millis(10);

#[test]
fn tick_n_is_due_at_the_start_plus_n_periods() {
    for colour in COLOURS {
        with_clock(move |clock| {
            let (start, mut ticker) = (clock.now(), interval(PERIOD));
            let task = colour.start(async move {
                for number in 0..1000 {
                    assert_eq!(ticker.tick().await, Ok(start + PERIOD * number));
                    clock.advance(3 * MS);
                    assert!(futures::poll!(ticker.tick()).is_pending());
                    let clock = clock.clone();
                    hueless::go(move || clock.advance(7 * MS));
                }
            });
            task.wait().unwrap();
        });
    }
}

#[test]
fn a_reset_leaves_no_stale_tick() {
    with_clock(|clock| {
        let mut ticker = interval_at(clock.now() + PERIOD, PERIOD);
        assert!(ticker.next().now_or_never().is_none());
        clock.advance(PERIOD * 3);
        ticker.reset();
        clock.advance(PERIOD - NS);
        assert!(ticker.tick().now_or_never().is_none());
        clock.advance(NS);
        assert_eq!(ticker.tick().wait(), Ok(clock.now()));
    });
}

/// When the ticks were due, in ms, for a reader who is away for `away` ms and then keeps up until 60.
fn ticks_after_an_absence(missed: MissedTicks, away: u32) -> Vec<u128> {
    with_clock(move |clock| {
        let (start, mut ticker) = (clock.now(), interval(PERIOD).missed_ticks(missed));
        ticker.tick().wait().unwrap();
        clock.advance(MS * away);
        let mut due = Vec::new();
        while clock.now() <= start + 60 * MS {
            match ticker.tick().now_or_never() {
                Some(tick) => due.push((tick.unwrap() - start).as_millis()),
                None => clock.advance(MS),
            }
        }
        due
    })
}

#[test]
fn missed_ticks_follow_in_a_burst() {
    assert_eq!(ticks_after_an_absence(MissedTicks::default(), 35), [10, 20, 30, 40, 50, 60]);
}

#[test]
fn missed_ticks_can_be_skipped() {
    assert_eq!(ticks_after_an_absence(MissedTicks::Skip, 35), [10, 40, 50, 60]);
    assert_eq!(ticks_after_an_absence(MissedTicks::Skip, 30), [10, 40, 50, 60]);
}

#[test]
fn missed_ticks_can_delay_the_plan() {
    assert_eq!(ticks_after_an_absence(MissedTicks::Delay, 35), [10, 45, 55]);
}

#[test]
fn a_tick_that_is_less_than_a_period_late_is_not_missed() {
    for missed in [MissedTicks::Burst, MissedTicks::Skip, MissedTicks::Delay] {
        assert_eq!(ticks_after_an_absence(missed, 19), [10, 20, 30, 40, 50, 60]);
    }
}

#[test]
fn the_stream_ends_when_its_task_is_cancelled() {
    for colour in COLOURS {
        run(1, move || {
            let task = colour.park(interval(FOR_EVER).count());
            task.cancel();
            assert_eq!(task.wait().unwrap(), 1);
        });
    }
}

#[test]
#[should_panic = "period must be more than zero"]
fn a_period_of_zero_is_refused() {
    let _ = interval(Duration::ZERO);
}
