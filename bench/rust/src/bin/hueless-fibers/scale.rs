//! Crowds of fibers and of timers, to compare what each costs at two sizes.

use crate::join::{spawn_n, wait};
use hueless::prelude::*;
use hueless::sync::Mutex;
use hueless::time::sleep;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use yardstick::*;

pub fn tasks(n: u64) {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    let crowd = Crowd::begin(n);
    let gate = Arc::new(Mutex::new(0));
    let closed = gate.lock().wait().unwrap();
    let tasks = spawn_n(n, |_| {
        let gate = gate.clone();
        move || {
            STARTED.fetch_add(1, Relaxed);
            *gate.lock().wait().unwrap() += 1;
        }
    });
    while STARTED.load(Relaxed) < n {
        sleep(MS).wait().unwrap();
    }
    drop(closed);
    wait(tasks);
    assert_eq!(*gate.lock().wait().unwrap(), n);
    drop(gate);
    let crowd = crowd.end();
    sleep(Crowd::REST).wait().unwrap();
    let leftover = crowd.watch_memory();
    while leftover.may_yet_fall() {
        sleep(Leftover::BETWEEN_LOOKS).wait().unwrap();
    }
    leftover.report();
}

pub fn timers(n: u64) {
    let crowd = Crowd::begin(n);
    wait(spawn_n(n, |task| move || sleep(crowd_sleep(task, n)).wait().unwrap()));
    crowd.end().report_cost();
}
