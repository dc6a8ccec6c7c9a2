//! The virtual clock, and the wait for all others to be idle.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use hueless::cancel::{self, Reason};
use hueless::report::WaitKind;
use hueless::sync::Mutex;
use hueless::testing::{self, FailureKind};
use hueless::time::{self, now, sleep, timeout};
use hueless::{channel, prelude::*};

use crate::support::MS;
use crate::{HOUR, SECOND, expect, impatient};

/// A task and a fiber that each retry for an hour, with the times of their attempts.
fn retry_for_an_hour(start: Instant) -> [Vec<Duration>; 2] {
    let task = hueless::spawn(async move {
        let mut attempts = Vec::new();
        while now() - start < HOUR {
            assert!(timeout(7 * SECOND, std::future::pending::<()>()).await.is_err());
            attempts.push(now() - start);
        }
        attempts
    });
    let fiber = hueless::go(move || {
        let (mut attempts, mut pause) = (Vec::new(), SECOND);
        while now() - start < HOUR {
            sleep(pause).wait().unwrap();
            attempts.push(now() - start);
            pause *= 2;
        }
        attempts
    });
    [task.wait().unwrap(), fiber.wait().unwrap()]
}

#[hueless::test(seeds = 3)]
fn an_hour_of_retries_has_exact_times() {
    let [task, fiber] = retry_for_an_hour(now());
    assert_eq!(task, (1..=515).map(|attempt| attempt * 7 * SECOND).collect::<Vec<_>>());
    assert_eq!(fiber, (1..=12).map(|attempt| ((1 << attempt) - 1) * SECOND).collect::<Vec<_>>());
}

#[test]
fn a_wait_for_ever_after_the_retries_fails_with_a_dump() {
    const LINE: u32 = line!() + 4;
    let outcome = impatient().check(|| {
        retry_for_an_hour(now());
        let (_sender, receiver) = channel::bounded::<()>(1);
        let _ = hueless::go(move || receiver.recv().wait()).wait();
    });
    let failure = expect(FailureKind::Deadlock, outcome);
    let groups = &failure.dump().unwrap().groups;
    let stuck = groups.iter().find(|group| group.waits_for == Some(WaitKind::Receive)).expect("it is listed");
    assert_eq!((stuck.count, stuck.waits_at.as_ref().unwrap().line), (1, LINE));
    let text = failure.to_string();
    assert!(text.contains("after 4095s") && text.contains(&format!("clock.rs:{LINE}")), "{text}");
}

#[hueless::test(seeds = 5)]
fn intervals_and_deadlines_follow_the_clock() {
    let start = now();
    let mut interval = time::interval_at(start + MS, MS);
    for tick in 1..=50 {
        interval.tick().wait().unwrap();
        assert_eq!(now() - start, tick * MS);
    }
    let cancelled = cancel::with_timeout(HOUR, || sleep(2 * HOUR).wait()).unwrap_err();
    assert_eq!((cancelled.reason(), now() - start), (Reason::Deadline, HOUR + 50 * MS));
}

#[hueless::test(seeds = 5)]
async fn the_clock_stands_while_any_task_is_ready() {
    let start = now();
    let sleeper = hueless::spawn(sleep(Duration::from_nanos(1)));
    for _ in 0..300 {
        hueless::yield_now().await;
    }
    assert_eq!((now(), sleeper.is_finished()), (start, false));
    sleeper.await.unwrap().unwrap();
}

#[hueless::test(seeds = 20)]
async fn idle_waits_for_all_others_and_leaves_the_clock() {
    let (start, steps) = (now(), Arc::new(AtomicU32::new(0)));
    let (first, mut receiver) = channel::bounded(0);
    let mut links = Vec::new();
    for _ in 0..5 {
        let (next, next_receiver) = channel::bounded(1);
        let (previous, steps) = (std::mem::replace(&mut receiver, next_receiver), steps.clone());
        links.push(hueless::go(move || {
            previous.recv().wait().unwrap();
            next.send(()).wait().unwrap();
            hueless::blocking(|| steps.fetch_add(1, SeqCst));
            sleep(SECOND).wait().unwrap();
            steps.fetch_add(100, SeqCst);
        }));
    }
    testing::idle().await;
    assert_eq!(steps.load(SeqCst), 0);
    first.send(()).await.unwrap();
    testing::idle().await;
    assert_eq!((steps.load(SeqCst), now()), (5, start));
    sleep(SECOND).await.unwrap();
    testing::idle().await;
    assert_eq!(steps.load(SeqCst), 505);
    assert!(links.iter().all(|link| link.is_finished()));
}

#[hueless::test(seeds = 10)]
fn several_waits_for_idleness_end_one_at_a_time() {
    let busy = AtomicU32::new(0);
    assert!(futures::FutureExt::now_or_never(testing::idle()).is_none());
    hueless::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(async {
                testing::idle().await;
                assert_eq!(busy.fetch_add(1, SeqCst), 0);
                hueless::yield_now().await;
                busy.fetch_sub(1, SeqCst);
            });
        }
    });
}

#[test]
#[should_panic(expected = "`testing::idle` works only in")]
fn idle_outside_a_test_says_so() {
    drop(testing::idle());
}

#[hueless::test(seeds = 10, preempt = false)]
async fn a_swallowed_wake_up_of_a_lock_is_passed_on_before_the_clock_jumps() {
    let (start, mutex) = (now(), Arc::new(Mutex::new(())));
    let guard = mutex.lock().await.unwrap();
    let mut forgotten = mutex.lock();
    assert!(futures::FutureExt::now_or_never(&mut forgotten).is_none());
    let behind = hueless::spawn(timeout(MS, mutex.clone().lock_owned()));
    testing::idle().await;
    drop(guard);
    assert!(behind.await.unwrap().is_ok());
    assert_eq!(now(), start);
}

#[hueless::test(seeds = 10)]
fn a_lock_that_is_never_left_free_still_reaches_its_waiter() {
    let stop = Mutex::new(false);
    hueless::scope(|scope| {
        scope.go(|| {
            while let Some(_guard) = stop.lock().wait().ok().filter(|stop| !**stop) {
                hueless::yield_now().wait();
            }
        });
        *stop.lock().wait().unwrap() = true;
    });
    assert!(stop.into_inner());
}
