use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use hueless::prelude::*;
use hueless::sync::Barrier;

use crate::support::run;
use crate::tools::{PARTIES, in_every_colour, parked, with_deadline};

#[test]
fn nobody_gets_a_round_ahead_and_each_round_has_one_leader() {
    const ROUNDS: usize = 200;
    static BARRIER: Barrier = Barrier::new(PARTIES);
    static ARRIVALS: AtomicUsize = AtomicUsize::new(0);
    static LEADERS: AtomicUsize = AtomicUsize::new(0);
    in_every_colour(async || {
        for round in 0..ROUNDS {
            assert_eq!(ARRIVALS.fetch_add(1, SeqCst) / PARTIES, round);
            LEADERS.fetch_add(BARRIER.arrive().await.unwrap().is_leader().into(), SeqCst);
        }
    });
    assert_eq!(LEADERS.load(SeqCst), ROUNDS);
}

#[test]
fn a_cancelled_or_dropped_party_withdraws() {
    run(1, || {
        let barrier = Barrier::new(2);
        assert!(with_deadline(barrier.arrive()).is_err());
        drop(parked(barrier.arrive()));
        let first = parked(barrier.arrive());
        assert!(barrier.arrive().wait().unwrap().is_leader());
        assert!(!first.finish().unwrap().is_leader());
    });
}

#[test]
fn a_party_that_has_counted_takes_nothing_from_the_next_round() {
    let barrier = Barrier::new(2);
    let counted = parked(barrier.arrive());
    barrier.arrive().wait().unwrap();
    let mut next_round = parked(barrier.arrive());
    drop(counted);
    assert!(next_round.poll().is_pending());
    assert!(barrier.arrive().wait().unwrap().is_leader());
    assert!(next_round.finish().is_ok());
}

#[test]
fn a_cancel_comes_too_late_for_a_party_that_has_counted() {
    run(1, || {
        let barrier = Barrier::new(2);
        let counted = parked(barrier.arrive());
        barrier.arrive().wait().unwrap();
        with_deadline(async {
            assert!(barrier.arrive().await.is_err());
            assert!(counted.finish().is_ok());
        });
    });
}

#[test]
fn a_barrier_for_none_or_one_never_waits() {
    for parties in [0, 1] {
        assert!(Barrier::new(parties).arrive().wait().unwrap().is_leader());
    }
}
