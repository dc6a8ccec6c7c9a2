use std::io;
use std::panic::catch_unwind;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use hueless::prelude::*;
use hueless::sync::{AcquireError, Semaphore, TryAcquireError};
use hueless::{Cancelled, spawn, yield_now};

use crate::support::run;
use crate::tools::{in_every_colour, outlast_patience, parked, spawn_parked, with_deadline};

#[test]
fn no_more_permits_are_out_than_there_are() {
    static LIMIT: Semaphore = Semaphore::new(4);
    static OUT: AtomicUsize = AtomicUsize::new(0);
    in_every_colour(async || {
        for count in (1..=4).cycle().take(500) {
            let _permits = LIMIT.acquire_many(count).await.unwrap();
            assert!(OUT.fetch_add(count, SeqCst) + count <= 4);
            yield_now().await;
            OUT.fetch_sub(count, SeqCst);
        }
    });
    assert_eq!(LIMIT.try_acquire_many(4).unwrap().count(), 4);
}

#[test]
fn small_requests_do_not_starve_a_large_one() {
    static LIMIT: Semaphore = Semaphore::new(3);
    run(1, || {
        let small = [(); 6].map(|()| {
            spawn_parked(async {
                while let Ok(_permit) = LIMIT.acquire().await {
                    yield_now().await;
                }
            })
        });
        let all = spawn(LIMIT.acquire_many(3)).wait().unwrap().unwrap();
        LIMIT.close();
        small.into_iter().for_each(|task| task.wait().unwrap());
        drop(all);
        assert_eq!(LIMIT.available(), 3);
    });
}

#[test]
fn a_request_takes_nothing_until_it_can_have_everything() {
    let semaphore = Semaphore::new(1);
    let large = parked(semaphore.acquire_many(3));
    semaphore.add_permits(1);
    assert!(!large.is_woken() && semaphore.available() == 2);
    semaphore.add_permits(1);
    large.finish().unwrap().forget();
    assert_eq!(semaphore.available(), 0);
}

#[test]
fn permits_that_are_being_saved_up_are_refused_but_a_request_for_none_is_not() {
    let semaphore = Semaphore::new(1);
    let _large = parked(semaphore.acquire_many(3));
    outlast_patience();
    semaphore.add_permits(1);
    assert_eq!(semaphore.try_acquire().unwrap_err(), TryAcquireError::NoPermits);
    assert_eq!(semaphore.acquire_many(0).wait().unwrap().count(), 0);
}

#[test]
fn closing_fails_waiting_and_later_requests() {
    let semaphore = Arc::new(Semaphore::new(1));
    let held = semaphore.clone().acquire_owned().wait().unwrap();
    let waiters = [1, 2].map(|count| parked(semaphore.acquire_many(count)));
    semaphore.close();
    assert_eq!(waiters.map(|waiter| waiter.finish().unwrap_err()), [AcquireError::Closed; 2]);
    drop(held);
    assert!(semaphore.is_closed() && semaphore.available() == 1);
    assert_eq!(semaphore.acquire().wait().unwrap_err(), AcquireError::Closed);
    assert_eq!(semaphore.try_acquire_owned().unwrap_err(), TryAcquireError::Closed);
}

#[test]
fn errors_tell_closed_from_cancelled_as_io_errors_too() {
    run(1, || {
        let cancelled = io::Error::from(with_deadline(Semaphore::new(0).acquire()).unwrap_err());
        assert!(Cancelled::from_io(&cancelled).is_some());
    });
    assert_eq!(io::Error::from(AcquireError::Closed).kind(), io::ErrorKind::BrokenPipe);
    assert_eq!(io::Error::from(TryAcquireError::NoPermits).kind(), io::ErrorKind::WouldBlock);
}

#[test]
fn counts_beyond_the_maximum_are_refused() {
    const MAX: usize = Semaphore::MAX_PERMITS;
    assert!(catch_unwind(|| Semaphore::new(MAX + 1)).is_err());
    assert!(catch_unwind(|| Semaphore::new(1).add_permits(MAX)).is_err());
    assert!(catch_unwind(|| drop(Semaphore::new(1).acquire_many(usize::MAX))).is_err());
    let full = Semaphore::new(MAX);
    assert_eq!(full.try_acquire_many(usize::MAX).unwrap_err(), TryAcquireError::NoPermits);
    assert_eq!(full.acquire_many(MAX).wait().unwrap().count(), MAX);
}
