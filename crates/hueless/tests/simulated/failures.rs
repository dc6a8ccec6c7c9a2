//! Each way that a test fails, and that none of them hangs.

use std::future::pending;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use hueless::report::WaitKind;
use hueless::testing::{self, FailureKind, Test};
use hueless::time::{interval, sleep};
use hueless::{Runtime, channel, prelude::*, sync};

use crate::support::MS;
use crate::{HOUR, Log, SECOND, expect, impatient};

#[test]
fn a_panic_and_an_error_stop_at_their_seed() {
    let panic =
        expect(FailureKind::Panic, Test::new().seeds(9).check(|| assert_ne!(testing::seed(), 4, "four")));
    assert!(panic.seed() == Some(4) && panic.to_string().contains("four"), "{panic}");
    let error = Test::new().seed(8).check_async(|| async { Err::<(), _>("no") });
    assert_eq!(expect(FailureKind::Error, error).seed(), Some(8));
}

#[test]
fn a_bad_setting_is_named() {
    let tiny_stacks = Test::new().runtime(Runtime::builder().stack_size(1));
    let bad = [
        (Test::new().seeds(0), "seeds"),
        (Test::new().timeout(Duration::ZERO), "timeout"),
        (tiny_stacks, "stack_size"),
    ];
    for (test, name) in bad {
        let failure = expect(FailureKind::Setup, test.check(|| ()));
        assert!(failure.seed().is_none() && failure.to_string().starts_with(name), "{failure}");
    }
}

#[test]
fn locks_taken_in_opposite_orders_are_found_to_deadlock() {
    let outcome = impatient().seeds(100).check(|| {
        let (a, b) = (sync::Mutex::new(()), sync::Mutex::new(()));
        hueless::scope(|scope| {
            scope.go(|| drop((a.lock().wait(), b.lock().wait())));
            scope.go(|| drop((b.lock().wait(), a.lock().wait())));
        });
    });
    let failure = expect(FailureKind::Deadlock, outcome);
    let at_a_mutex =
        failure.dump().unwrap().groups.iter().filter(|group| group.waits_for == Some(WaitKind::Mutex));
    assert!(failure.dump().unwrap().deadlocks.iter().any(|cycle| cycle.doubt.is_none()), "{failure}");
    assert_eq!(at_a_mutex.map(|group| group.count).sum::<usize>(), 2, "{failure}");
}

#[test]
fn a_stuck_async_body_is_dropped() {
    let held = Arc::new(());
    let outcome = impatient().check_async({
        let held = held.clone();
        move || {
            let held = held.clone();
            async move {
                pending::<()>().await;
                drop(held);
            }
        }
    });
    expect(FailureKind::Deadlock, outcome);
    assert_eq!(Arc::strong_count(&held), 1);
}

#[test]
fn a_sleep_for_ever_is_a_deadlock() {
    expect(FailureKind::Deadlock, impatient().check_async(|| sleep(Duration::MAX)));
}

#[test]
fn a_ticker_beside_a_stuck_body_does_not_spin_for_ever() {
    let outcome = impatient().max_jumps(500).check_async(|| async {
        hueless::spawn(async {
            let mut ticks = interval(SECOND);
            while ticks.tick().await.is_ok() {}
        });
        pending::<()>().await;
    });
    let failure = expect(FailureKind::Livelock, outcome);
    assert!(failure.to_string().contains("after 500s") && failure.dump().is_some(), "{failure}");
}

#[test]
fn a_task_left_waiting_or_asleep_is_a_leak() {
    const LINE: u32 = line!() + 3;
    let leaky = || {
        for _ in 0..3 {
            hueless::go(|| sleep(HOUR).wait());
        }
    };
    let failure = expect(FailureKind::Leak, Test::new().check(leaky));
    let group = &failure.dump().unwrap().groups[0];
    assert_eq!((group.count, group.spawned_at.as_ref().unwrap().line), (3, LINE), "{failure}");
    assert!(failure.to_string().contains("3 tasks are left"), "{failure}");
    Test::new().allow_leaks(true).check(leaky).unwrap();
}

#[test]
fn a_task_that_never_stops_yielding_is_a_leak() {
    let spinner = async {
        loop {
            hueless::yield_now().await;
        }
    };
    let spinner = Mutex::new(Some(spinner));
    expect(
        FailureKind::Leak,
        Test::new().check(move || _ = spinner.lock().unwrap().take().map(hueless::spawn)),
    );
}

#[test]
fn tasks_that_end_once_the_body_has_are_no_leak() {
    let ended = crate::events(&Test::new().seeds(10), |log| {
        let ((_sender, receiver), log, job) = (channel::bounded::<()>(1), log.clone(), Log::clone(log));
        hueless::go(move || log.add(receiver.recv().wait().unwrap_err()));
        hueless::spawn_blocking(move || job.add("job"));
        hueless::spawn(pending::<()>()).abort();
    });
    assert_eq!(ended.len(), 20);
}

#[test]
fn a_panic_that_nobody_joins_fails_the_test_even_after_the_body() {
    for waits in [false, true] {
        let outcome = Test::new().check_async(move || async move {
            hueless::go(|| panic!("in the background"));
            if waits {
                pending::<()>().await;
            }
        });
        let failure = expect(FailureKind::UnobservedPanic, outcome);
        assert!(failure.to_string().contains("in the background") && failure.dump().is_some(), "{failure}");
    }
}

#[hueless::test]
fn a_panic_that_is_joined_is_the_tests_own_business() {
    assert!(hueless::go(|| panic!("expected")).wait().unwrap_err().is_panic());
}

#[test]
fn the_bodys_panic_comes_with_the_one_that_caused_it() {
    let outcome = Test::new().check(|| {
        let _child = hueless::go(|| panic!("the cause"));
        testing::idle().wait();
        panic!("the effect");
    });
    let text = expect(FailureKind::Panic, outcome).to_string();
    assert!(text.contains("the effect") && text.contains("the cause"), "{text}");
}

#[test]
fn a_body_that_blocks_its_thread_for_ever_runs_out_of_time() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let test = Test::new().timeout(50 * MS).runtime(Runtime::builder().grace_period(MS));
    let failure = expect(FailureKind::Timeout, test.check(move || _ = released.lock().unwrap().recv()));
    assert!(failure.dump().is_some());
    drop(release);
}

#[cfg(target_os = "linux")]
#[test]
fn runs_that_pass_or_fail_leave_no_thread_behind() {
    use crate::support::{alone, eventually, process};
    alone(&[], || {
        // The feature `tokio` starts a thread for good.
        Test::new().check(|| ()).unwrap();
        let before = process::threads();
        for seed in 0..40 {
            let outcome = Test::new().seed(seed).allow_leaks(true).check(move || {
                hueless::go(|| hueless::without_switching(|| sleep(HOUR).wait()));
                hueless::spawn_blocking(|| sleep(HOUR).wait());
                sleep(SECOND).wait().unwrap();
                std::process::ExitCode::from((seed % 2) as u8)
            });
            assert_eq!(outcome.is_ok(), seed % 2 == 0);
        }
        eventually(|| process::threads() <= before);
    });
}
