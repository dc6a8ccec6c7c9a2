use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use futures::FutureExt;
use hueless::prelude::*;
use hueless::sync::{Condvar, Mutex};

use crate::support::run;
use crate::tools::{PARTIES, in_every_colour, parked, with_deadline};

#[test]
fn parties_of_every_colour_take_turns() {
    const ROUNDS: usize = 100;
    static TURN: Mutex<usize> = Mutex::new(0);
    static MOVED: Condvar = Condvar::new();
    static SEATS: AtomicUsize = AtomicUsize::new(0);
    in_every_colour(async || {
        let seat = SEATS.fetch_add(1, SeqCst);
        for _ in 0..ROUNDS {
            *MOVED.until(TURN.lock().await.unwrap(), |turn| *turn % PARTIES == seat).await.unwrap() += 1;
            MOVED.notify_all();
        }
    });
    assert_eq!(*TURN.try_lock().unwrap(), PARTIES * ROUNDS);
}

#[test]
fn notify_one_wakes_the_longest_waiter_and_is_not_kept() {
    let (mutex, condvar) = (Mutex::new(()), Condvar::new());
    condvar.notify_one();
    let [first, mut second] = [(); 2].map(|()| parked(condvar.notified(mutex.try_lock().unwrap())));
    condvar.notify_one();
    let guard = first.finish().unwrap();
    assert!(mutex.try_lock().is_none());
    drop(guard);
    assert!(!second.is_woken() && second.poll().is_pending());
}

#[test]
fn a_waiter_that_is_dropped_passes_its_notification_on() {
    for while_relocking in [false, true] {
        let (mutex, condvar) = (Mutex::new(()), Condvar::new());
        let [mut first, second] = [(); 2].map(|()| parked(condvar.notified(mutex.try_lock().unwrap())));
        condvar.notify_one();
        if while_relocking {
            let _held = mutex.try_lock();
            assert!(first.poll().is_pending());
        }
        drop(first);
        assert!(second.finish().is_ok());
    }
}

#[test]
fn a_cancelled_wait_leaves_the_mutex_unlocked_and_passes_its_notification_on() {
    run(1, || {
        let (mutex, condvar) = (Mutex::new(()), Condvar::new());
        let [first, second] = [(); 2].map(|()| parked(condvar.notified(mutex.try_lock().unwrap())));
        with_deadline(async {
            assert!(condvar.notified(mutex.try_lock().unwrap()).await.is_err());
            condvar.notify_one();
            assert!(first.finish().is_err());
        });
        assert!(mutex.try_lock().is_some() && second.finish().is_ok());
    });
}

#[test]
fn a_wait_that_runs_out_of_budget_does_not_unlock_before_it_listens() {
    run(1, || {
        let task = hueless::spawn(async {
            let (mutex, condvar) = (Mutex::new(()), Condvar::new());
            let mut ran_out = false;
            for extra in (0..3).cycle().take(1_000) {
                // So that the budget does not always end at the same step.
                (0..extra).for_each(|_| drop(mutex.lock().now_or_never()));
                let mut waiter = parked(condvar.notified(mutex.try_lock().unwrap()));
                while mutex.try_lock().is_none() {
                    ran_out = true;
                    assert!(waiter.poll().is_pending());
                }
                condvar.notify_one();
                assert!((0..2).any(|_| waiter.poll().is_ready()));
            }
            ran_out
        });
        assert!(task.wait().unwrap());
    });
}
