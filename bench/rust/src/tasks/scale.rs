//! Crowds of tasks and of timers, to compare what each costs at two sizes.

use super::join::{spawn_n, wait};
use crate::rt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use yardstick::*;

pub async fn tasks(n: u64) {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    let crowd = Crowd::begin(n);
    let gate = Arc::new(rt::Mutex::new(0));
    let closed = rt::guard(gate.lock().await);
    let tasks = spawn_n(n, |_| {
        let gate = gate.clone();
        async move {
            STARTED.fetch_add(1, Relaxed);
            *rt::guard(gate.lock().await) += 1;
        }
    });
    while STARTED.load(Relaxed) < n {
        _ = rt::sleep(MS).await;
    }
    drop(closed);
    wait(tasks).await;
    assert_eq!(*rt::guard(gate.lock().await), n);
    drop(gate);
    let crowd = crowd.end();
    _ = rt::sleep(Crowd::REST).await;
    let leftover = crowd.watch_memory();
    while leftover.may_yet_fall() {
        _ = rt::sleep(Leftover::BETWEEN_LOOKS).await;
    }
    leftover.report();
}

pub async fn timers(n: u64) {
    let crowd = Crowd::begin(n);
    wait(spawn_n(n, |task| async move { _ = rt::sleep(crowd_sleep(task, n)).await })).await;
    crowd.end().report_cost();
}
