//! Sleeps: never early, and in order.

use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use hueless::time::{self, ManualClock, Sleep, sleep, sleep_until};
use hueless::{Runtime, prelude::*, spawn};

use crate::support::tasks::{COLOURS, Count, join_all, waker};
use crate::support::{FOR_EVER, MS, one_thread, run, run_with};

pub const NS: Duration = Duration::from_nanos(1);

/// Runs `test` as the main of a runtime whose clock it moves.
pub fn with_clock<T: Send + 'static>(test: impl FnOnce(ManualClock) -> T + Send + 'static) -> T {
    let clock = ManualClock::new();
    run_with(Runtime::builder().workers(2).clock(clock.clone()), || test(clock))
}

fn is_over(sleep: &mut Sleep, waker: &Waker) -> bool {
    Pin::new(sleep).poll(&mut Context::from_waker(waker)) == Poll::Ready(Ok(()))
}

#[test]
fn a_sleep_never_ends_early() {
    run(2, || {
        let check = |micros| async move {
            let (start, span) = (Instant::now(), Duration::from_micros(micros));
            sleep(span).await.unwrap();
            assert!(start.elapsed() >= span);
        };
        for micros in [0, 1, 50, 999, 1001, 2500, 70_000] {
            let tasks = COLOURS.map(|colour| colour.start(check(micros)));
            check(micros).wait();
            join_all(tasks);
        }
    });
}

#[test]
fn a_deadline_is_exact_to_the_nanosecond() {
    with_clock(|clock| {
        for span in [2 * NS, MS, 67 * MS, Duration::from_secs(5), FOR_EVER] {
            let (mut timer, wakes) = (sleep(span), Count::default());
            assert_eq!(timer.deadline(), clock.now() + span);
            assert!(!is_over(&mut timer, &wakes.waker()));
            clock.advance(span - NS);
            assert!(wakes.get() == 0 && !is_over(&mut timer, &wakes.waker()));
            clock.advance(NS);
            assert!(wakes.get() == 1 && is_over(&mut timer, Waker::noop()));
            assert_eq!(time::now(), clock.now());
        }
    });
}

#[test]
fn timers_fire_by_deadline_and_equal_ones_in_the_order_that_they_began_to_wait() {
    with_clock(|clock| {
        let (tell, fired) = mpsc::channel();
        let mut planned: Vec<_> =
            (0..2000u32).map(|number| (MS / 7 * (number * 7919 % 601 + 1), number)).collect();
        let arm = |&(span, number)| {
            let (mut timer, tell) = (sleep(span), tell.clone());
            assert!(!is_over(&mut timer, &waker(move || tell.send((span, number)).unwrap())));
            timer
        };
        let _timers: Vec<_> = planned.iter().map(arm).collect();
        clock.advance(FOR_EVER);
        planned.sort();
        assert_eq!(fired.try_iter().collect::<Vec<_>>(), planned);
    });
}

#[test]
fn a_workers_timers_fire_in_order_on_the_systems_clock() {
    run_with(one_thread(), || {
        let (tell, fired) = mpsc::channel();
        let armed = spawn(async move {
            let start = Instant::now() + 50 * MS;
            let arm = |step: u32| {
                let (mut timer, tell) = (sleep_until(start + MS / 10 * step), tell.clone());
                (!is_over(&mut timer, &waker(move || tell.send(step).unwrap()))).then_some(timer)
            };
            let timers: Vec<_> = (0..100).filter_map(|number| arm(number * 37 % 100)).collect();
            (timers, Instant::now() < start)
        });
        let (timers, armed_in_time) = armed.wait().unwrap();
        let order: Vec<u32> = fired.iter().take(timers.len()).collect();
        assert!(order.is_sorted() || !armed_in_time, "{order:?}");
    });
}

#[test]
fn a_dropped_sleep_wakes_nobody_and_only_the_latest_waker_is_woken() {
    with_clock(|clock| {
        let (stale, latest) = (Count::default(), Count::default());
        let (mut dropped, mut kept) = (sleep(MS), sleep(MS));
        assert!(!is_over(&mut dropped, &stale.waker()) && !is_over(&mut kept, &stale.waker()));
        assert!(!is_over(&mut kept, &latest.waker()));
        drop(dropped);
        clock.advance(FOR_EVER);
        assert_eq!((stale.get(), latest.get()), (0, 1));
    });
}

#[test]
fn a_reset_forgets_an_expiry_that_was_not_seen() {
    with_clock(|clock| {
        let mut timer = sleep(MS);
        assert!(!is_over(&mut timer, Waker::noop()));
        clock.advance(MS);
        timer.reset(clock.now() + MS);
        assert!(!is_over(&mut timer, Waker::noop()));
        clock.advance(MS);
        assert!(is_over(&mut timer, Waker::noop()));
    });
}

#[test]
fn an_earlier_timer_cuts_short_the_sleep_of_an_idle_runtime() {
    for colour in COLOURS {
        run(1, move || {
            let (distant, mut outside) = (colour.park(sleep(FOR_EVER)), sleep(FOR_EVER));
            assert!(!is_over(&mut outside, Waker::noop()));
            for _ in 0..3 {
                sleep(10 * MS).wait().unwrap();
                colour.start(async { sleep(MS).await }).wait().unwrap().unwrap();
            }
            assert!(!distant.is_finished());
        });
    }
}

#[test]
fn extreme_deadlines_neither_overflow_nor_wrap() {
    run(1, || {
        let long_ago = Instant::now().checked_sub(Duration::from_secs(7200)).unwrap_or_else(Instant::now);
        assert_eq!(sleep_until(long_ago).wait(), Ok(()));
        for span in
            [Duration::MAX, Duration::from_secs(u64::MAX / 2), Duration::from_secs(500 * 365 * 86_400)]
        {
            assert!(sleep(span).deadline() > Instant::now() + FOR_EVER);
            for colour in COLOURS {
                assert!(colour.start(time::timeout(2 * MS, sleep(span))).wait().unwrap().is_err());
                assert_eq!(colour.start(time::timeout(span, sleep(MS))).wait().unwrap(), Ok(Ok(())));
            }
        }
    });
}

#[test]
fn a_flood_of_timers_all_fire() {
    run(2, || {
        let deadline = Instant::now() + 20 * MS;
        let slept = join_all((0..20_000).map(|_| spawn(sleep_until(deadline))));
        assert!(slept.iter().all(Result::is_ok));
    });
}

#[test]
fn our_sleep_works_under_a_foreign_executor() {
    run(1, || {
        assert_eq!(futures::executor::block_on(sleep(2 * MS)), Ok(()));
        // The timer is the worker's own, and the worker is stuck.
        let task = spawn(async { futures::executor::block_on(sleep(2 * MS)) });
        assert_eq!(task.wait().unwrap(), Ok(()));
    });
}
