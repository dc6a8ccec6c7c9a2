//! Rendezvous, select, semaphore and cancellation, in blocking style.

use crate::join::{results, spawn_n, wait};
use hueless::prelude::*;
use hueless::sync::Semaphore;
use hueless::time::sleep;
use hueless::{cancel, channel, go, scope, select_wait, yield_now};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use yardstick::*;

pub fn rendezvous() {
    let (ping_tx, ping_rx) = channel::bounded::<u64>(0);
    let (pong_tx, pong_rx) = channel::bounded::<u64>(0);
    let start = Instant::now();
    let echo = go(move || {
        for _ in 0..1_000_000 {
            let v = ping_rx.recv().wait().unwrap();
            pong_tx.send(v + 1).wait().unwrap();
        }
    });
    let mut v = 0;
    for _ in 0..1_000_000 {
        ping_tx.send(v).wait().unwrap();
        v = pong_rx.recv().wait().unwrap();
    }
    echo.wait().unwrap();
    assert_eq!(v, 1_000_000);
    report_per_op(start, 1_000_000);
}

pub fn select() {
    const EACH: u64 = 500_000;
    let [(a_tx, a), (b_tx, b), (c_tx, c), (d_tx, d)] = [128; 4].map(channel::bounded::<u64>);
    // These outlive the producers, so that no arm ever sees a closed channel.
    let senders = [a_tx, b_tx, c_tx, d_tx];
    let start = Instant::now();
    let producers = spawn_n(4, |p| {
        let tx = senders[p as usize].clone();
        move || {
            for i in p * EACH..(p + 1) * EACH {
                tx.send(i).wait().unwrap();
            }
        }
    });
    let mut total = 0;
    for _ in 0..4 * EACH {
        let received = select_wait! {
            v = a.recv() => v,
            v = b.recv() => v,
            v = c.recv() => v,
            v = d.recv() => v,
        };
        total += received.unwrap();
    }
    wait(producers);
    assert_eq!(total, 4 * EACH * (4 * EACH - 1) / 2);
    report_per_op(start, 4 * EACH);
}

pub fn semaphore() {
    static PERMITS: Semaphore = Semaphore::new(10);
    let start = Instant::now();
    let tasks = spawn_n(100, |_| {
        || {
            let mut done = 0;
            for _ in 0..10_000 {
                let _permit = PERMITS.acquire().wait().unwrap();
                yield_now().wait();
                done += 1;
            }
            done
        }
    });
    assert_eq!(results(tasks).sum::<u64>(), 1_000_000);
    report_per_op(start, 1_000_000);
}

static WAITING: AtomicU64 = AtomicU64::new(0);

/// Returns how many of the leaves below saw the cancel.
fn subtree(leaves: u64) -> u64 {
    if leaves == 1 {
        WAITING.fetch_add(1, Relaxed);
        cancel::cancelled().wait();
        return 1;
    }
    scope(|s| {
        [(); 10].map(|()| s.go(|| subtree(leaves / 10))).into_iter().map(|child| child.wait().unwrap()).sum()
    })
}

pub fn cancel_tree(leaves: u64) {
    assert_eq!(10u64.pow(leaves.ilog10()), leaves, "the size must be a power of ten");
    let root = go(move || subtree(leaves));
    while WAITING.load(Relaxed) < leaves {
        sleep(MS).wait().unwrap();
    }
    let start = Instant::now();
    root.cancel();
    assert_eq!(root.wait().unwrap(), leaves);
    report_per_op(start, leaves);
}
