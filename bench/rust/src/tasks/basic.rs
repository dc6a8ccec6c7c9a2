//! The workloads that every async peer has.

use super::join::{spawn_n, sum, wait};
use crate::group::Group;
use crate::rt::{self, AsyncReadExt, AsyncWriteExt};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use yardstick::*;

pub async fn run() {
    match workload().as_str() {
        "spawn" => spawn().await,
        "yield" => yields().await,
        "mutex" => mutex().await,
        "skynet" => report_skynet(Instant::now(), skynet(0, 1_000_000).await),
        "timeouts" => timeouts().await,
        "sleepers" => sleepers(count_arg()).await,
        "sleep_precision" => sleep_precision().await,
        "blocked" => stall(|| async { block_thread() }).await,
        "hog" => stall(|| async { hog_thread() }).await,
        "http" => http().await,
        _ => super::channels::run().await,
    }
}

async fn spawn() {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let start = Instant::now();
    for _ in 0..100 {
        wait(spawn_n(10_000, |_| async { _ = COUNT.fetch_add(1, Relaxed) })).await;
    }
    assert_eq!(COUNT.load(Relaxed), 1_000_000);
    report_per_op(start, 1_000_000);
}

async fn yields() {
    let start = Instant::now();
    let tasks = spawn_n(200, |_| async {
        let mut done = 0;
        for _ in 0..10_000 {
            rt::yield_now().await;
            done += 1;
        }
        done
    });
    assert_eq!(sum(tasks).await, 2_000_000);
    report_per_op(start, 2_000_000);
}

async fn mutex() {
    let count = Arc::new(rt::Mutex::new(0u64));
    let start = Instant::now();
    let tasks = spawn_n(100, |_| {
        let count = count.clone();
        async move {
            for _ in 0..10_000 {
                *rt::guard(count.lock().await) += 1;
            }
        }
    });
    wait(tasks).await;
    assert_eq!(*rt::guard(count.lock().await), 1_000_000);
    report_per_op(start, 1_000_000);
}

#[expect(clippy::manual_async_fn, reason = "the recursion needs the `Send` bound spelled out")]
fn skynet(first: u64, size: u64) -> impl Future<Output = u64> + Send {
    async move {
        if size == 1 {
            return first;
        }
        let step = size / 10;
        sum(spawn_n(10, |i| skynet(first + i * step, step))).await
    }
}

async fn timeouts() {
    let start = Instant::now();
    let tasks = spawn_n(100, |_| async {
        let mut in_time = 0;
        for _ in 0..10_000 {
            in_time += rt::in_time(1000 * MS, rt::yield_now()).await as u64;
        }
        in_time
    });
    assert_eq!(sum(tasks).await, 1_000_000);
    report_per_op(start, 1_000_000);
}

async fn sleepers(n: u64) {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    static WOKEN: AtomicU64 = AtomicU64::new(0);
    let (base_rss, base_pte) = (status("VmRSS"), status("VmPTE"));
    let start = Instant::now();
    let tasks = spawn_n(n, |_| async {
        STARTED.fetch_add(1, Relaxed);
        _ = rt::sleep(3000 * MS).await;
        WOKEN.fetch_add(1, Relaxed);
    });
    while STARTED.load(Relaxed) < n {
        _ = rt::sleep(MS).await;
    }
    let (asleep, pte, threads) = (n - WOKEN.load(Relaxed), status("VmPTE") - base_pte, threads());
    wait(tasks).await;
    assert_eq!(WOKEN.load(Relaxed), n);
    report_sleepers(start, n, base_rss, pte, asleep, threads);
}

/// Sleeps 1 ms and returns the lateness in milliseconds.
pub async fn tick() -> f64 {
    let start = Instant::now();
    _ = rt::sleep(MS).await;
    millis(start) - 1.0
}

async fn sleep_precision() {
    let mut late = Vec::new();
    for _ in 0..500 {
        late.push(tick().await);
    }
    report_precision(late);
}

/// `offender` makes the future of one of the eight tasks that misbehave.
pub async fn stall<F: Future<Output = ()> + Send + 'static>(offender: impl Fn() -> F) {
    let start = Instant::now();
    let tickers = spawn_n(100, |_| async move {
        let mut late = Vec::with_capacity(2000);
        while start.elapsed() < 2000 * MS {
            late.push(tick().await);
        }
        late
    });
    _ = rt::sleep(200 * MS).await;
    let offenders = spawn_n(8, |_| offender());
    wait(offenders).await;
    let mut late = Vec::new();
    for ticker in tickers {
        let ticks = rt::join(ticker).await;
        assert!(!ticks.is_empty());
        late.extend(ticks);
    }
    report_stall(late);
}

pub async fn http() {
    let listener = rt::TcpListener::bind("127.0.0.1:0").await.unwrap();
    report(listener.local_addr().unwrap().port().into(), "port", &[]);
    let mut connections = Group::new();
    loop {
        let (mut conn, _) = listener.accept().await.unwrap();
        conn.set_nodelay(true).unwrap();
        connections.detach(async move {
            let (mut buf, mut len) = ([0; 1024], 0);
            while let Ok(n @ 1..) = conn.read(&mut buf[len..]).await {
                len += n;
                if buf[..len].ends_with(BLANK_LINE) {
                    len = 0;
                    if conn.write_all(REPLY).await.is_err() {
                        break;
                    }
                }
            }
        });
    }
}
