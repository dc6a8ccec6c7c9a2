//! Tasks that block or hog their threads, and what guarding against them costs.

use crate::basic::tick;
use crate::join::{results, spawn_n, wait};
use crate::programs::{feed_tickers, serve};
use hueless::prelude::*;
use hueless::time::sleep;
use hueless::yield_now;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;
use yardstick::*;

/// Every wave comes from this one spawn site.
fn wave(offend: fn()) {
    sleep(200 * MS).wait().unwrap();
    wait(spawn_n(8, |_| offend));
}

pub fn socket(offend: fn()) {
    serve(TICKERS, || {
        wave(offend);
        std::future::pending().wait()
    });
}

pub fn channel(offend: fn()) {
    report_stall(feed_tickers(Feeder::Planned, || wave(offend)));
}

pub fn again(offend: fn()) {
    static WAVE: AtomicUsize = AtomicUsize::new(0);
    let tickers = spawn_n(100, |_| {
        || {
            let mut worst = [0f64; 2];
            loop {
                let late = tick();
                // Read after the tick: one that a wave stalls may have begun before it.
                let wave = WAVE.load(Relaxed);
                worst[wave.min(1)] = worst[wave.min(1)].max(late);
                if wave == 2 {
                    return worst;
                }
            }
        }
    });
    for _ in 0..2 {
        wave(offend);
        sleep(100 * MS).wait().unwrap();
        WAVE.fetch_add(1, Relaxed);
    }
    report_waves(&results(tickers).collect::<Vec<_>>());
}

pub fn burst() {
    let start = Instant::now();
    wait(spawn_n(200, |_| || std::thread::sleep(1000 * MS)));
    report(millis(start), "ms", &[]);
}

pub fn monitor() {
    let share = MonitorShare::start();
    wait(spawn_n(200, |_| {
        || {
            for _ in 0..4000 {
                work(5);
                yield_now().wait();
            }
        }
    }));
    share.report();
}
