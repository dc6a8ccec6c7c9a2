//! Timeouts, intervals and immediates.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use hueless::event_loop::Scheduled;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::fixtures::{Log, OnDrop, with_clock, with_loop};
use crate::support::MS;

#[test]
fn a_timeout_is_not_early() {
    with_loop(|event_loop| {
        let start = Instant::now();
        event_loop.set_timeout(5 * MS, move || assert!(start.elapsed() >= 5 * MS));
        event_loop.run().unwrap();
        assert!(start.elapsed() >= 5 * MS);
    });
}

#[test]
fn the_loops_time_stands_still_in_a_callback_until_it_is_updated() {
    with_clock(|event_loop, clock| {
        let log = Log::default();
        event_loop.enter(|| {
            event_loop.set_timeout(2 * MS, log.says("second"));
            clock.advance(10 * MS);
            event_loop.set_timeout(MS, log.says("first"));
            event_loop.update_time();
            event_loop.set_timeout(MS, log.says("updated"));
        });
        event_loop.step();
        assert_eq!(log.take(), "first second");
        clock.advance(MS);
        assert_eq!(event_loop.now(), clock.now());
        event_loop.step();
        assert_eq!(log.take(), "updated");
    });
}

#[test]
fn an_interval_counts_from_the_start_of_its_call_and_is_set_after_it() {
    with_clock(|event_loop, clock| {
        let log = Log::default();
        let (handle, inner, work) = (event_loop.handle(), log.clone(), clock.clone());
        event_loop.set_interval(10 * MS, move || {
            inner.add("interval");
            handle.set_timeout(10 * MS, inner.says("timeout"));
            work.advance(3 * MS);
        });
        let after = |millis| {
            clock.advance(millis * MS);
            event_loop.step();
            log.take()
        };
        assert_eq!([after(12), after(6), after(1)], ["interval", "", "timeout interval"]);
    });
}

#[test]
fn a_callback_can_cancel_or_refresh_one_that_is_due_with_it() {
    with_clock(|event_loop, clock| {
        let (log, later) = (Log::default(), Rc::new(OnceCell::<[Scheduled; 2]>::new()));
        let others = later.clone();
        event_loop.set_timeout(MS, move || {
            others.get().unwrap()[0].cancel();
            assert!(others.get().unwrap()[1].refresh());
        });
        later.set(["cancelled", "refreshed"].map(|name| event_loop.set_timeout(MS, log.says(name)))).unwrap();
        event_loop.set_immediate(log.says("cancelled")).cancel();
        clock.advance(MS);
        assert!(event_loop.step());
        assert_eq!(log.take(), "");
        clock.advance(MS);
        assert!(!event_loop.step());
        assert_eq!(log.take(), "refreshed");
    });
}

#[test]
fn an_interval_can_cancel_itself_and_its_destructor_can_use_the_loop() {
    with_loop(|event_loop| {
        let (log, own) = (Log::default(), Rc::new(OnceCell::<Scheduled>::new()));
        let (handle, inner, this, call) = (event_loop.handle(), log.clone(), own.clone(), log.says("call"));
        let held = OnDrop(move || _ = handle.set_immediate(inner.says("dropped")));
        let interval = event_loop.set_interval(Duration::ZERO, move || {
            let _held = &held;
            call();
            this.get().unwrap().cancel();
        });
        own.set(interval).unwrap();
        event_loop.run().unwrap();
        assert_eq!(log.take(), "call dropped");
    });
}

#[test]
fn the_handle_of_an_ended_timer_does_not_reach_its_successor() {
    with_loop(|event_loop| {
        let ended = event_loop.set_timeout(Duration::ZERO, || ());
        event_loop.run().unwrap();
        let successor = event_loop.set_timeout(Duration::MAX, || ());
        ended.set_referenced(false);
        ended.cancel();
        assert!(!ended.refresh() && !ended.is_pending());
        assert!(successor.is_referenced() && event_loop.is_alive());
    });
}

#[test]
fn ten_thousand_timers_run_by_deadline_and_then_by_creation() {
    with_loop(|event_loop| {
        let order = Rc::new(RefCell::new(Vec::new()));
        event_loop.enter(|| {
            for index in 0..10_000u32 {
                let (order, delay) = (order.clone(), index * 7 % 20);
                event_loop.set_timeout(delay * MS, move || order.borrow_mut().push((delay, index)));
            }
        });
        event_loop.run().unwrap();
        assert_eq!(order.borrow().len(), 10_000);
        assert!(order.borrow().is_sorted());
    });
}

#[test]
fn another_thread_wakes_the_loop_by_advancing_a_manual_clock() {
    with_clock(|event_loop, clock| {
        let (log, hour) = (Log::default(), Duration::from_secs(3600));
        event_loop.set_timeout(hour, log.says("timeout"));
        event_loop.set_immediate(move || _ = std::thread::spawn(move || clock.advance(hour)));
        event_loop.run().unwrap();
        assert_eq!(log.take(), "timeout");
    });
}

#[derive(Clone, Debug)]
enum Step {
    Set { delay: u32, repeats: bool },
    Cancel(usize),
    Refresh(usize),
    Reference(usize, bool),
    Advance(u32),
}

/// A timer as a sorted list would keep it. `due` is the deadline, and the order of arming.
struct Expected {
    due: Option<(u32, usize)>,
    delay: u32,
    repeats: bool,
    referenced: bool,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        3 => (1..200u32, any::<bool>()).prop_map(|(delay, repeats)| Step::Set { delay, repeats }),
        1 => (0..8usize).prop_map(Step::Cancel),
        1 => (0..8usize).prop_map(Step::Refresh),
        2 => (0..8usize, any::<bool>()).prop_map(|(index, referenced)| Step::Reference(index, referenced)),
        3 => (0..100u32).prop_map(Step::Advance),
    ];
    prop::collection::vec(step, 0..60)
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn timers_and_liveness_match_a_sorted_list(steps in steps()) {
        with_clock(|event_loop, clock| {
            let (log, mut now, mut armings) = (Log::default(), 0, 0..);
            let mut timers: Vec<(Scheduled, Expected)> = Vec::new();
            for step in steps {
                match step {
                    Step::Set { delay, repeats } => {
                        let say = log.says(timers.len());
                        let timer = if repeats {
                            event_loop.set_interval(delay * MS, say)
                        } else {
                            event_loop.set_timeout(delay * MS, say)
                        };
                        let due = Some((now + delay, armings.next().unwrap()));
                        timers.push((timer, Expected { due, delay, repeats, referenced: true }));
                    }
                    Step::Cancel(index) | Step::Refresh(index) | Step::Reference(index, _) if index >= timers.len() => {}
                    Step::Cancel(index) => {
                        timers[index].0.cancel();
                        timers[index].1.due = None;
                    }
                    Step::Refresh(index) => {
                        let (timer, expected) = &mut timers[index];
                        expected.due = expected.due.map(|_| (now + expected.delay, armings.next().unwrap()));
                        assert_eq!(timer.refresh(), expected.due.is_some());
                    }
                    Step::Reference(index, referenced) => {
                        timers[index].0.set_referenced(referenced);
                        timers[index].1.referenced = referenced;
                    }
                    Step::Advance(millis) => {
                        now += millis;
                        clock.advance(millis * MS);
                        event_loop.step();
                        let mut due: Vec<_> = (0..timers.len())
                            .filter(|&index| timers[index].1.due.is_some_and(|(deadline, _)| deadline <= now))
                            .collect();
                        due.sort_by_key(|&index| timers[index].1.due);
                        assert_eq!(log.take(), due.iter().map(usize::to_string).collect::<Vec<_>>().join(" "));
                        for index in due {
                            let expected = &mut timers[index].1;
                            expected.due = expected.repeats.then(|| (now + expected.delay, armings.next().unwrap()));
                        }
                    }
                }
                let alive = timers.iter().any(|(_, expected)| expected.referenced && expected.due.is_some());
                assert_eq!(event_loop.is_alive(), alive);
            }
        });
    }
}
