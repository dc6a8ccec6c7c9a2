//! One seed gives one order of events, whatever the machine is doing.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use hueless::sync::{Mutex, RwLock, Semaphore};
use hueless::time::{now, sleep, timeout};
use hueless::{WaitMode, cancel, channel, prelude::*, select, select_wait};

use crate::support::MS;
use crate::{Log, events, in_mode};

/// Stops the thread now and then, as a loaded machine would, for longer than any slice of the scheduler.
fn stumble(origin: Instant) {
    if (origin.elapsed().as_nanos() / 100).is_multiple_of(61) {
        std::thread::sleep(3 * MS / 2);
    }
}

/// Tasks and fibers that meet at channels, selects, locks, scopes, timers and the pool.
fn bazaar(log: &Log) {
    let (start, origin) = (now(), Instant::now());
    let note = |who: usize, what: &dyn std::fmt::Debug| {
        stumble(origin);
        log.add(format!("{:?} {who} {what:?}", now() - start));
    };
    let (mutex, shelf, permits) = (Mutex::new(0), RwLock::new(0), Semaphore::new(3));
    let ((buffered, from_buffered), (direct, from_direct)) = (channel::bounded(2), channel::bounded(0));
    let (note, mutex, shelf, permits) = (&note, &mutex, &shelf, &permits);
    let (buffered, from_buffered, direct, from_direct) = (&buffered, &from_buffered, &direct, &from_direct);
    hueless::scope(|scope| {
        for who in 0..3 {
            scope.spawn(async move {
                for round in 0..6 {
                    let mut count = mutex.lock().await.unwrap();
                    *count += 1;
                    hueless::yield_now().await;
                    note(who, &*count);
                    drop(count);
                    select! {
                        _ = buffered.send((who, round)) => note(who, &"buffered"),
                        _ = direct.send((who, round)) => note(who, &"direct"),
                        _ = sleep(2 * MS) => note(who, &"gave up"),
                    }
                    note(who, &timeout(MS, shelf.read()).await.map(|value| *value.unwrap()));
                }
            });
            scope.go(move || {
                let who = who + 10;
                for round in 0..4 {
                    let _permit = permits.acquire_many(1 + round % 3).wait().unwrap();
                    select_wait! {
                        got = from_buffered.recv() => note(who, &got),
                        got = from_direct.recv() => note(who, &got),
                        _ = sleep(MS) => note(who, &"nothing"),
                    }
                    note(who, &hueless::blocking(|| mutex.try_lock().map(|count| *count)));
                    hueless::scope(|inner| {
                        inner.go(|| note(who, &cancel::with_timeout(MS, || shelf.write().wait().is_ok())));
                        inner.spawn(async { note(who, &sleep(MS).await) });
                        let mut value = shelf.write().wait().unwrap();
                        *value += 1;
                        sleep(MS * round as u32).wait().unwrap();
                        inner.cancel();
                    });
                }
            });
        }
        scope.go(move || {
            for _ in 0..3 {
                hueless::without_switching(|| sleep(MS).wait()).unwrap();
                note(20, &"after a wait that blocked the thread");
            }
        });
    });
}

/// Hot enough that waiters are passed over and get the reservation.
fn scrum(log: &Log) {
    let (mutex, origin) = (&Mutex::new(()), Instant::now());
    hueless::scope(|scope| {
        for who in 0..4 {
            scope.spawn(async move {
                for _ in 0..60 {
                    let _guard = mutex.lock().await.unwrap();
                    stumble(origin);
                    log.add(who);
                    hueless::yield_now().await;
                }
            });
        }
    });
}

fn assert_replays(mode: WaitMode, body: fn(&Log)) {
    const SEEDS: u64 = 6;
    let run = |seed| events(&in_mode(mode).seed(seed), body);
    let first: Vec<_> = (0..SEEDS).map(run).collect();
    assert_eq!(first.iter().collect::<BTreeSet<_>>().len(), first.len(), "each seed has its own order");
    let done = AtomicBool::new(false);
    let again: Vec<Vec<_>> = std::thread::scope(|threads| {
        threads.spawn(|| {
            while !done.load(Relaxed) {
                std::hint::spin_loop()
            }
        });
        let rivals = [(); 3].map(|()| threads.spawn(|| (0..SEEDS).map(run).collect()));
        let again = rivals.map(|rival| rival.join());
        done.store(true, Relaxed);
        again.into_iter().map(Result::unwrap).collect()
    });
    again.iter().for_each(|again| assert_eq!(again, &first));
}

#[test]
fn a_seed_fixes_the_order_of_all_events() {
    assert_replays(WaitMode::Switch, bazaar);
}

#[test]
fn a_seed_fixes_the_order_where_waits_block() {
    assert_replays(WaitMode::Block, bazaar);
}

#[test]
fn a_seed_fixes_who_gets_a_contended_lock() {
    assert_replays(WaitMode::Switch, scrum);
}
