//! Workloads shaped like real programs.

use super::join::{spawn_n, wait};
use crate::channel;
use crate::group::Group;
use crate::rt::{self, AsyncReadExt, AsyncWriteExt};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use yardstick::*;

pub async fn concat(mut tasks: Group<Vec<f64>>) -> Vec<f64> {
    let mut all = Vec::new();
    while let Some(part) = tasks.next().await {
        all.extend(part);
    }
    all
}

pub async fn sleepers_mixed(n: u64) {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    static WOKEN: AtomicU64 = AtomicU64::new(0);
    let (base_rss, base_pte) = (status("VmRSS"), status("VmPTE"));
    let start = Instant::now();
    let tasks = spawn_n(n, |_| {
        rt::detach(rt::spawn(async {
            use_stack();
            STARTED.fetch_add(1, Relaxed);
        }));
        async {
            STARTED.fetch_add(1, Relaxed);
            _ = rt::sleep(3000 * MS).await;
            WOKEN.fetch_add(1, Relaxed);
        }
    });
    while STARTED.load(Relaxed) < 2 * n {
        _ = rt::sleep(MS).await;
    }
    _ = rt::sleep((2500 * MS).saturating_sub(start.elapsed())).await;
    let (settled, pte, asleep) = (status("VmRSS"), status("VmPTE") - base_pte, n - WOKEN.load(Relaxed));
    wait(tasks).await;
    assert_eq!(WOKEN.load(Relaxed), n);
    report_mixed_sleepers(n, base_rss, settled, pte, asleep);
}

pub async fn forkjoin() {
    let start = Instant::now();
    let mut rounds = Vec::new();
    for round in 0..FORKJOIN_ROUNDS {
        let forked = Instant::now();
        let (mut jobs, mut done) = (Group::new(), 0);
        for job in 0..FORKJOIN_JOBS {
            jobs.spawn(async move {
                work(job_micros(round, job));
                1
            });
        }
        while let Some(one) = jobs.next().await {
            done += one;
        }
        assert_eq!(done, FORKJOIN_JOBS);
        rounds.push(millis(forked));
    }
    report_forkjoin(start, rounds);
}

pub async fn fanout() {
    let start = Instant::now();
    let mut callers = Group::new();
    for caller in 0..FANOUT_CALLERS {
        callers.spawn(async move {
            let mut times = Vec::new();
            for request in 0..FANOUT_REQUESTS {
                let (begun, straggler) = (Instant::now(), has_straggler(caller, request));
                let in_time = call_ten(straggler).await;
                if straggler {
                    assert!(!in_time);
                } else {
                    times.push(millis(begun));
                }
            }
            times
        });
    }
    report_fanout(start, concat(callers).await);
}

/// Returns whether all ten answered before the deadline.
async fn call_ten(straggler: bool) -> bool {
    let mut calls = Group::new();
    for call in 0..10 {
        calls.spawn(async move {
            _ = rt::sleep(call_time(straggler, call)).await;
            work(5);
        });
    }
    let in_time = rt::in_time(FANOUT_DEADLINE, async { while calls.next().await.is_some() {} }).await;
    if !in_time {
        calls.cancel();
    }
    in_time
}

/// Each ticker returns how late its messages were, in milliseconds.
#[allow(unused_mut)] // Only some peers' receivers need `mut`.
pub fn fed_tickers(feeder: Feeder) -> Group<Vec<f64>> {
    let (mut senders, mut tickers) = (Vec::new(), Group::new());
    for _ in 0..TICKERS {
        let (tx, mut rx) = channel::one_to_one::<Instant>(FEED_CAPACITY);
        senders.push(tx);
        tickers.spawn(async move {
            let mut late = Vec::with_capacity(Feeder::EACH);
            for _ in 0..Feeder::EACH {
                late.push(millis(rx.recv().await.unwrap()));
            }
            late
        });
    }
    feeder.start(move |ticker, stamp| senders[ticker].try_send(stamp).unwrap());
    tickers
}

pub async fn outside_wakeups() {
    report_wakeups(concat(fed_tickers(Feeder::Paced)).await);
}

/// Gives each connection a task, and returns once it has accepted `connections`.
pub async fn serve(connections: usize) -> Group<()> {
    let mut tasks = Group::new();
    let listener = rt::TcpListener::bind("127.0.0.1:0").await.unwrap();
    report(listener.local_addr().unwrap().port().into(), "port", &[]);
    for _ in 0..connections {
        let (conn, _) = listener.accept().await.unwrap();
        conn.set_nodelay(true).unwrap();
        tasks.detach(answer(conn));
    }
    tasks
}

async fn answer(mut conn: rt::TcpStream) {
    let mut buf = [0; 64];
    while let Ok(n @ 1..) = conn.read(&mut buf).await {
        buf[..n].iter().copied().for_each(request::handle);
        if conn.write_all(&buf[..n]).await.is_err() {
            break;
        }
    }
}
