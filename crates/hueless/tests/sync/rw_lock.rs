use std::sync::Arc;

use hueless::prelude::*;
use hueless::sync::{OwnedRwLockWriteGuard, RwLock, RwLockWriteGuard};
use hueless::{spawn, yield_now};

use crate::support::run;
use crate::tools::{PARTIES, in_every_colour, outlast_patience, parked, spawn_parked};

#[test]
fn no_reader_sees_half_a_write() {
    const WRITES: usize = 200;
    static PAIR: RwLock<(usize, usize)> = RwLock::new((0, 0));
    in_every_colour(async || {
        for _ in 0..WRITES {
            for _ in 0..3 {
                let pair = PAIR.read().await.unwrap();
                let first = pair.0;
                yield_now().await;
                assert_eq!(first, pair.1);
            }
            let mut pair = PAIR.write().await.unwrap();
            pair.0 += 1;
            yield_now().await;
            pair.1 += 1;
        }
    });
    assert_eq!(*PAIR.try_write().unwrap(), (PARTIES * WRITES, PARTIES * WRITES));
}

#[test]
fn the_readers_behind_a_writer_are_woken_together() {
    let lock = RwLock::new(7);
    let writer = lock.try_write().unwrap();
    assert!(lock.try_read().is_none());
    let readers = [(); 3].map(|()| parked(lock.read()));
    drop(writer);
    assert!(readers.iter().all(|reader| reader.is_woken()));
    let guards = readers.map(|reader| reader.finish().unwrap());
    assert!(guards.iter().all(|guard| **guard == 7) && lock.try_write().is_none());
}

#[test]
fn a_writer_that_has_been_passed_over_keeps_new_readers_out_for_as_long_as_it_takes() {
    let lock = RwLock::new(0);
    let (first, second) = (lock.try_read().unwrap(), lock.try_read().unwrap());
    let writer = parked(lock.write());
    outlast_patience();
    drop(first);
    outlast_patience();
    assert!(lock.try_read().is_none());
    let mut late = parked(lock.read());
    drop(second);
    *writer.finish().unwrap() = 1;
    assert!(late.poll().map(|guard| *guard.unwrap()) == 1.into());
}

#[test]
fn a_writer_that_gives_up_lets_readers_in_again() {
    let lock = RwLock::new(());
    let (first, _second) = (lock.try_read(), lock.try_read());
    let writer = parked(lock.write());
    outlast_patience();
    drop(first);
    let reader = parked(lock.read());
    drop(writer);
    assert!(reader.finish().is_ok());
}

#[test]
fn overlapping_readers_do_not_starve_a_writer() {
    static WRITTEN: RwLock<bool> = RwLock::new(false);
    run(1, || {
        let readers = [(); 4].map(|()| {
            spawn_parked(async {
                while let written = WRITTEN.read().await.unwrap()
                    && !*written
                {
                    yield_now().await;
                }
            })
        });
        *WRITTEN.write().wait().unwrap() = true;
        readers.into_iter().for_each(|reader| reader.wait().unwrap());
    });
}

#[test]
fn a_writer_that_relocks_at_once_does_not_starve_a_reader() {
    static LOCK: RwLock<()> = RwLock::new(());
    run(1, || {
        let writer = spawn_parked(async {
            while let Ok(_held) = LOCK.write().await {
                yield_now().await;
            }
        });
        drop(spawn(LOCK.read()).wait().unwrap().unwrap());
        writer.cancel();
        writer.wait().unwrap();
    });
}

#[test]
fn a_downgrade_admits_readers_and_no_writer() {
    let lock = RwLock::new(0);
    let mut guard = lock.try_write().unwrap();
    let (reader, mut writer) = (parked(lock.read()), parked(lock.write()));
    *guard = 1;
    let guard = RwLockWriteGuard::downgrade(guard);
    assert_eq!(*reader.finish().unwrap(), 1);
    assert!(writer.poll().is_pending());
    drop(guard);
    assert!(writer.finish().is_ok());
}

#[test]
fn a_woken_reader_that_is_slow_to_run_stays_ahead_of_a_later_writer() {
    let lock = RwLock::new(());
    let guard = lock.try_write().unwrap();
    let (reader, writer) = (parked(lock.read()), parked(lock.write()));
    let guard = RwLockWriteGuard::downgrade(guard);
    outlast_patience();
    // Any release now finds that the writer has waited long enough to keep newcomers out.
    drop(lock.try_read());
    assert!(reader.finish().is_ok());
    drop(guard);
    assert!(writer.finish().is_ok());
}

#[test]
fn owned_guards_keep_the_lock_alive_and_then_let_it_go() {
    let lock = Arc::new(RwLock::<u32>::default());
    let mut writer = lock.clone().write_owned().wait().unwrap();
    *writer = 5;
    assert!(lock.clone().try_read_owned().is_none());
    let readers = [OwnedRwLockWriteGuard::downgrade(writer), lock.clone().read_owned().wait().unwrap()];
    assert!(lock.clone().try_write_owned().is_none());
    std::thread::spawn(move || assert_eq!(format!("{readers:?}"), "[5, 5]")).join().unwrap();
    assert!(lock.try_write().is_some());
    assert_eq!(Arc::into_inner(lock).unwrap().into_inner(), 5);
}
