//! Unchanged code on a test's clock and seed.

use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use hueless::testing::{FailureKind, Test};

use crate::{MS, join};

const HOUR: Duration = Duration::from_secs(3600);

fn test() -> Test {
    hueless_std::install().unwrap();
    Test::new().runtime(hueless::Runtime::builder().grace_period(MS))
}

#[hueless::test]
fn hours_of_sleeps_and_timeouts_take_no_time() {
    hueless_std::install().unwrap();
    let start = Instant::now();
    assert_eq!(start, hueless::time::now());
    thread::sleep(HOUR);
    let ((_sender, receiver), lock) = (mpsc::channel::<()>(), Mutex::new(()));
    assert!(receiver.recv_timeout(HOUR).is_err());
    assert!(Condvar::new().wait_timeout(lock.lock().unwrap(), HOUR).unwrap().1.timed_out());
    assert_eq!(start.elapsed(), 3 * HOUR);
    assert!(hueless::blocking(Instant::now) < start + HOUR, "a thread has the system's clock");
}

#[test]
fn a_seed_decides_who_gets_a_std_lock_and_replays() {
    let order = |seed| {
        let order = Arc::<Mutex<Vec<u32>>>::default();
        let shared = order.clone();
        let body = move || {
            let push = |id| {
                let order = shared.clone();
                hueless::go(move || {
                    order.lock().map(|mut order| (thread::sleep(HOUR), order.push(id))).is_ok()
                })
            };
            assert_eq!([0, 1, 2, 3].map(push).map(join), [true; 4]);
        };
        test().seed(seed).check(body).unwrap();
        order.lock().unwrap().clone()
    };
    let orders: Vec<_> = (0..20).map(order).collect();
    assert_eq!(orders, (0..20).map(order).collect::<Vec<_>>());
    assert!(orders.iter().any(|other| *other != orders[0]));
}

#[test]
fn a_deadlock_on_std_locks_fails_the_test() {
    let failure = test().patience(MS).seeds(100).check(|| {
        let locks = Arc::new([Mutex::new(()), Mutex::new(())]);
        let take = |first: usize| {
            let locks = locks.clone();
            hueless::go(move || drop((locks[first].lock(), thread::yield_now(), locks[1 - first].lock())))
        };
        [0, 1].map(take).into_iter().for_each(join);
    });
    let failure = failure.unwrap_err();
    assert!(
        failure.kind() == FailureKind::Deadlock && failure.to_string().contains("waiting for a mutex"),
        "{failure}"
    );
}

#[test]
fn the_limit_on_real_time_still_holds() {
    let stop = Arc::new(std::sync::atomic::AtomicBool::new(false));
    let stopped = stop.clone();
    let failure = test().timeout(50 * MS).check(move || {
        let start = Instant::now();
        while start.elapsed() < MS && !stopped.load(std::sync::atomic::Ordering::SeqCst) {
            thread::yield_now();
        }
    });
    stop.store(true, std::sync::atomic::Ordering::SeqCst);
    assert_eq!(failure.unwrap_err().kind(), FailureKind::Timeout);
}
