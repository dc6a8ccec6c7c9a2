//! The workloads that every peer has.

use crate::join::{results, spawn_n, wait};
use hueless::net::TcpListener;
use hueless::prelude::*;
use hueless::sync::Mutex;
use hueless::time::{sleep, timeout};
use hueless::{channel, go, yield_now};
use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use yardstick::*;

pub fn run() {
    match workload().as_str() {
        "spawn" => spawn(),
        "yield" => yields(),
        "pingpong" => pingpong(),
        "mpmc" => mpmc(),
        "mutex" => mutex(),
        "skynet" => report_skynet(Instant::now(), skynet(0, 1_000_000)),
        "timeouts" => timeouts(),
        "sleepers" => sleepers(count_arg()),
        "sleep_precision" => report_precision((0..500).map(|_| tick()).collect()),
        "blocked" => stall(block_thread),
        "hog" => stall(hog_thread),
        "http" => http(),
        other => panic!("unknown workload {other}"),
    }
}

fn spawn() {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let start = Instant::now();
    for _ in 0..100 {
        wait(spawn_n(10_000, |_| || _ = COUNT.fetch_add(1, Relaxed)));
    }
    assert_eq!(COUNT.load(Relaxed), 1_000_000);
    report_per_op(start, 1_000_000);
}

fn yields() {
    let start = Instant::now();
    let tasks = spawn_n(200, |_| {
        || {
            let mut done = 0;
            for _ in 0..10_000 {
                yield_now().wait();
                done += 1;
            }
            done
        }
    });
    assert_eq!(results(tasks).sum::<u64>(), 2_000_000);
    report_per_op(start, 2_000_000);
}

fn pingpong() {
    let (ping_tx, ping_rx) = channel::bounded::<u64>(1);
    let (pong_tx, pong_rx) = channel::bounded::<u64>(1);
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

fn mpmc() {
    const EACH: u64 = 1_000_000;
    let (tx, rx) = channel::bounded::<u64>(128);
    let start = Instant::now();
    let producers = spawn_n(4, |p| {
        let tx = tx.clone();
        move || {
            for i in p * EACH..(p + 1) * EACH {
                tx.send(i).wait().unwrap();
            }
        }
    });
    drop(tx);
    let consumers = spawn_n(4, |_| {
        let rx = rx.clone();
        move || {
            let mut total = 0;
            while let Ok(v) = rx.recv().wait() {
                total += v;
            }
            total
        }
    });
    wait(producers);
    assert_eq!(results(consumers).sum::<u64>(), 4 * EACH * (4 * EACH - 1) / 2);
    report_per_op(start, 4 * EACH);
}

fn mutex() {
    let count = Arc::new(Mutex::new(0u64));
    let start = Instant::now();
    wait(spawn_n(100, |_| {
        let count = count.clone();
        move || (0..10_000).for_each(|_| *count.lock().wait().unwrap() += 1)
    }));
    assert_eq!(*count.lock().wait().unwrap(), 1_000_000);
    report_per_op(start, 1_000_000);
}

fn skynet(first: u64, size: u64) -> u64 {
    if size == 1 {
        return first;
    }
    let step = size / 10;
    results(spawn_n(10, |i| move || skynet(first + i * step, step))).sum()
}

fn timeouts() {
    let start = Instant::now();
    let tasks =
        spawn_n(100, |_| || (0..10_000).filter(|_| timeout(1000 * MS, yield_now()).wait().is_ok()).count());
    assert_eq!(results(tasks).sum::<usize>(), 1_000_000);
    report_per_op(start, 1_000_000);
}

fn sleepers(n: u64) {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    static WOKEN: AtomicU64 = AtomicU64::new(0);
    let (base_rss, base_pte) = (status("VmRSS"), status("VmPTE"));
    let start = Instant::now();
    let tasks = spawn_n(n, |_| {
        || {
            STARTED.fetch_add(1, Relaxed);
            sleep(3000 * MS).wait().unwrap();
            WOKEN.fetch_add(1, Relaxed);
        }
    });
    while STARTED.load(Relaxed) < n {
        sleep(MS).wait().unwrap();
    }
    let (asleep, pte, threads) = (n - WOKEN.load(Relaxed), status("VmPTE") - base_pte, threads());
    wait(tasks);
    assert_eq!(WOKEN.load(Relaxed), n);
    report_sleepers(start, n, base_rss, pte, asleep, threads);
}

/// Sleeps 1 ms and returns the lateness in milliseconds.
pub fn tick() -> f64 {
    let start = Instant::now();
    sleep(MS).wait().unwrap();
    millis(start) - 1.0
}

pub fn stall(offend: impl FnOnce() + Copy + Send + 'static) {
    let start = Instant::now();
    let tickers = spawn_n(100, |_| {
        move || {
            let mut late = Vec::with_capacity(2000);
            while start.elapsed() < 2000 * MS {
                late.push(tick());
            }
            late
        }
    });
    sleep(200 * MS).wait().unwrap();
    wait(spawn_n(8, |_| offend));
    report_stall(results(tickers).inspect(|ticks| assert!(!ticks.is_empty())).flatten().collect());
}

pub fn http() {
    let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
    report(listener.local_addr().unwrap().port().into(), "port", &[]);
    hueless::scope(|s| {
        loop {
            let (mut conn, _) = listener.accept().wait().unwrap();
            conn.set_nodelay(true).unwrap();
            s.go(move || {
                let (mut buf, mut len) = ([0; 1024], 0);
                while let Ok(n @ 1..) = conn.read(&mut buf[len..]) {
                    len += n;
                    if buf[..len].ends_with(BLANK_LINE) {
                        len = 0;
                        if conn.write_all(REPLY).is_err() {
                            break;
                        }
                    }
                }
            });
        }
    })
}
