//! Planted bugs that the seeds find, and correct code that they leave alone.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use futures::FutureExt;
use hueless::sync::{Mutex, RwLock};
use hueless::testing::{self, FailureKind, Test};
use hueless::{WaitMode, channel, prelude::*, select, select_wait};

use crate::{events, expect, in_mode};

#[path = "../diagnosis/patterns.rs"]
mod patterns;

/// Checks the balance and takes from it under two holds of the lock. No operation here ever has to wait.
pub fn overdraw() {
    let balance = Mutex::new(100);
    let withdraw = || {
        if *balance.lock().wait().unwrap() >= 100 {
            *balance.lock().wait().unwrap() -= 100;
        }
    };
    hueless::scope(|scope| drop((scope.go(withdraw), scope.go(withdraw))));
    assert!(balance.into_inner() >= 0, "overdrawn");
}

fn lose_an_update() {
    let count = Mutex::new(0);
    let add = || async {
        let seen = *count.lock().await.unwrap();
        *count.lock().await.unwrap() = seen + 1;
    };
    hueless::scope(|scope| drop((scope.spawn(add()), scope.spawn(add()))));
    assert_eq!(count.into_inner(), 2);
}

#[test]
fn a_check_then_act_bug_is_found_and_its_seed_replays_it() {
    for mode in [WaitMode::Switch, WaitMode::Block] {
        for bug in [overdraw, lose_an_update] {
            let seed = expect(FailureKind::Panic, in_mode(mode).seeds(50).check(bug)).seed().unwrap();
            for _ in 0..5 {
                assert_eq!(
                    expect(FailureKind::Panic, in_mode(mode).seed(seed).check(bug)).seed(),
                    Some(seed)
                );
            }
            assert!(
                (0..50).any(|seed| in_mode(mode).seed(seed).check(bug).is_ok()),
                "it depends on the order"
            );
            in_mode(mode).seeds(20).preempt(false).check(bug).unwrap();
        }
    }
}

#[test]
fn a_bug_is_found_that_needs_one_task_to_fall_far_behind() {
    let outcome = Test::new().seeds(200).check(|| {
        let initialised = AtomicBool::new(false);
        hueless::scope(|scope| {
            scope.go(|| initialised.store(true, SeqCst));
            (0..30).for_each(|_| hueless::yield_now().wait());
            assert!(initialised.load(SeqCst));
        });
    });
    expect(FailureKind::Panic, outcome);
}

/// Whether `program` is left waiting under this seed. It has no timers, so that is for ever.
fn is_stuck(program: fn(&patterns::Steps) -> patterns::Done, seed: u64) -> bool {
    let is_stuck = Arc::new(AtomicBool::new(false));
    let seen = is_stuck.clone();
    let body = move || {
        let task = hueless::go(move || program(&patterns::Steps::default()));
        testing::idle().wait();
        is_stuck.store(!task.is_finished(), SeqCst);
    };
    Test::new().seed(seed).allow_leaks(true).check(body).unwrap();
    seen.load(SeqCst)
}

#[test]
fn every_known_deadlock_is_found_and_its_seed_replays_it() {
    for pattern in patterns::PATTERNS {
        let seed = (0..200).find(|&seed| is_stuck(pattern.program, seed));
        let seed = seed.unwrap_or_else(|| panic!("no seed finds {}", pattern.name));
        assert!(is_stuck(pattern.program, seed), "{} with seed {seed}", pattern.name);
        println!("{:45} {:3} seeds", pattern.name, seed + 1);
    }
}

#[hueless::test(seeds = 60)]
fn readers_and_writers_that_take_one_guard_at_a_time_always_finish() {
    let count = RwLock::new(0);
    let work = || {
        for _ in 0..3 {
            drop(count.read().wait().unwrap());
            *count.write().wait().unwrap() += 1;
        }
    };
    hueless::scope(|scope| drop([work; 3].map(|work| scope.go(work))));
    assert_eq!(count.into_inner(), 9);
}

#[hueless::test(seeds = 12)]
fn two_tasks_that_spin_do_not_starve_a_third() {
    let is_done = AtomicBool::new(false);
    let spin = || {
        while !is_done.load(SeqCst) {
            hueless::yield_now().wait();
        }
    };
    hueless::scope(|scope| drop((scope.go(spin), scope.go(spin), scope.go(|| is_done.store(true, SeqCst)))));
    assert!(is_done.into_inner());
}

#[test]
fn seeds_reach_every_order_of_three_tasks() {
    let log = events(&Test::new().seeds(100), |log| {
        hueless::scope(|scope| {
            scope.go(|| log.add('a'));
            scope.spawn(async { log.add('b') });
            scope.go(|| log.add('c'));
        });
    });
    assert_eq!(log.chunks(3).collect::<BTreeSet<_>>().len(), 6);
}

#[test]
fn seeds_reach_each_ready_arm_of_a_select() {
    let log = events(&Test::new().seeds(20), |log| {
        select_wait! {
            () = async {} => log.add("first"),
            () = async {} => log.add("second"),
        }
    });
    assert_eq!(log.iter().collect::<BTreeSet<_>>().len(), 2);
}

#[hueless::test(seeds = 20)]
async fn a_switch_never_makes_a_select_pass_over_a_ready_arm() {
    let mutex = Mutex::new(());
    for _ in 0..20 {
        select! {
            biased;
            guard = mutex.lock() => drop(guard.unwrap()),
            () = async {} => panic!("the first arm was ready"),
            default => panic!("both arms were ready"),
        }
    }
}

#[hueless::test(seeds = 20)]
fn an_eager_start_still_runs_until_it_has_to_wait() {
    let (sender, receiver) = channel::unbounded();
    let child = hueless::go_now(move || (0..5).for_each(|number| sender.send(number).wait().unwrap()));
    // Where waits block, there is no eager start.
    assert!(receiver.len() == 5 || crate::support::waits_block());
    child.wait().unwrap();
}

#[hueless::test(seeds = 20, preempt = false)]
async fn without_preemption_a_ready_operation_is_ready_at_its_first_poll() {
    assert!(Mutex::new(()).lock().now_or_never().is_some());
}

#[hueless::test(seeds = 10, preempt = false)]
fn a_loop_that_is_always_ready_lets_others_run() {
    let done = Mutex::new(false);
    hueless::scope(|scope| {
        scope.go(|| *done.lock().wait().unwrap() = true);
        while !*done.lock().wait().unwrap() {}
    });
    assert!(done.into_inner());
}

#[hueless::test(seeds = 12)]
async fn a_future_that_begins_each_poll_anew_ends_under_every_kind_of_schedule() {
    let lock = hueless::sync::Mutex::new(());
    let take = |cx: &mut std::task::Context<'_>| std::pin::pin!(lock.lock()).poll(cx).is_ready();
    let mut polls = 0;
    std::future::poll_fn(|cx| {
        polls += 1;
        assert!(polls < 10_000, "it never gets to its third operation");
        if take(cx) && take(cx) && take(cx) { std::task::Poll::Ready(()) } else { std::task::Poll::Pending }
    })
    .await;
}
