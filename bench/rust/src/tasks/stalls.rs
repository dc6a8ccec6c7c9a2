//! Tasks that block or hog their threads, and what guarding against them costs.

use super::basic::{stall, tick};
use super::join::{spawn_n, wait};
use super::programs::{concat, fed_tickers, serve};
use crate::rt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;
use yardstick::*;

/// Every wave comes from this one spawn site.
async fn wave(offend: fn()) {
    _ = rt::sleep(200 * MS).await;
    wait(spawn_n(8, |_| async move { offend() })).await;
}

pub async fn socket(offend: fn()) {
    let _tickers = serve(TICKERS).await;
    wave(offend).await;
    std::future::pending().await
}

pub async fn channel(offend: fn()) {
    let tickers = fed_tickers(Feeder::Planned);
    wave(offend).await;
    report_stall(concat(tickers).await);
}

pub async fn announced(offend: fn()) {
    stall(|| async move { rt::join(rt::spawn_blocking(offend)).await }).await;
}

pub async fn again(offend: fn()) {
    static WAVE: AtomicUsize = AtomicUsize::new(0);
    let tickers = spawn_n(100, |_| async {
        let mut worst = [0f64; 2];
        loop {
            let late = tick().await;
            // Read after the tick: one that a wave stalls may have begun before it.
            let wave = WAVE.load(Relaxed);
            worst[wave.min(1)] = worst[wave.min(1)].max(late);
            if wave == 2 {
                return worst;
            }
        }
    });
    for _ in 0..2 {
        wave(offend).await;
        _ = rt::sleep(100 * MS).await;
        WAVE.fetch_add(1, Relaxed);
    }
    let mut worst = Vec::new();
    for ticker in tickers {
        worst.push(rt::join(ticker).await);
    }
    report_waves(&worst);
}

pub async fn burst() {
    let start = Instant::now();
    wait(spawn_n(200, |_| async { std::thread::sleep(1000 * MS) })).await;
    report(millis(start), "ms", &[]);
}

pub async fn monitor() {
    let share = MonitorShare::start();
    let tasks = spawn_n(200, |_| async {
        for _ in 0..4000 {
            work(5);
            rt::yield_now().await;
        }
    });
    wait(tasks).await;
    share.report();
}
