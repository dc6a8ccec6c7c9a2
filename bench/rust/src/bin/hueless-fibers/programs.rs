//! Workloads shaped like real programs.

use crate::join::{results, spawn_n, wait};
use hueless::net::{TcpListener, TcpStream};
use hueless::prelude::*;
use hueless::time::{sleep, timeout};
use hueless::{JoinHandle, channel, go};
use std::io::{Read, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use yardstick::*;

pub fn sleepers_mixed(n: u64) {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    static WOKEN: AtomicU64 = AtomicU64::new(0);
    let (base_rss, base_pte) = (status("VmRSS"), status("VmPTE"));
    let start = Instant::now();
    let tasks = spawn_n(n, |_| {
        go(|| {
            use_stack();
            STARTED.fetch_add(1, Relaxed);
        });
        || {
            STARTED.fetch_add(1, Relaxed);
            sleep(3000 * MS).wait().unwrap();
            WOKEN.fetch_add(1, Relaxed);
        }
    });
    while STARTED.load(Relaxed) < 2 * n {
        sleep(MS).wait().unwrap();
    }
    sleep((2500 * MS).saturating_sub(start.elapsed())).wait().unwrap();
    let (settled, pte, asleep) = (status("VmRSS"), status("VmPTE") - base_pte, n - WOKEN.load(Relaxed));
    wait(tasks);
    assert_eq!(WOKEN.load(Relaxed), n);
    report_mixed_sleepers(n, base_rss, settled, pte, asleep);
}

pub fn pipeline() {
    let start = Instant::now();
    let (source, mut output) = channel::bounded::<u64>(PIPELINE_CAPACITY);
    let mut tasks = vec![go(move || {
        for item in 0..PIPELINE_ITEMS {
            source.send(item).wait().unwrap();
        }
    })];
    for _ in 0..4 {
        let (tx, rx) = channel::bounded::<u64>(PIPELINE_CAPACITY);
        let input = std::mem::replace(&mut output, rx);
        tasks.push(go(move || {
            for _ in 0..PIPELINE_ITEMS {
                let item = input.recv().wait().unwrap();
                work(5);
                tx.send(item + 1).wait().unwrap();
            }
        }));
    }
    for item in 0..PIPELINE_ITEMS {
        assert_eq!(output.recv().wait().unwrap(), item + 4);
    }
    wait(tasks);
    report_per_op(start, PIPELINE_ITEMS);
}

pub fn forkjoin() {
    let start = Instant::now();
    let mut rounds = Vec::new();
    for round in 0..FORKJOIN_ROUNDS {
        let forked = Instant::now();
        let jobs = spawn_n(FORKJOIN_JOBS, |job| {
            move || {
                work(job_micros(round, job));
                1
            }
        });
        assert_eq!(results(jobs).sum::<u64>(), FORKJOIN_JOBS);
        rounds.push(millis(forked));
    }
    report_forkjoin(start, rounds);
}

pub fn fanout() {
    let start = Instant::now();
    let callers = spawn_n(FANOUT_CALLERS, |caller| {
        move || {
            let mut times = Vec::new();
            for request in 0..FANOUT_REQUESTS {
                let (begun, straggler) = (Instant::now(), has_straggler(caller, request));
                let in_time = call_ten(straggler);
                if straggler {
                    assert!(!in_time);
                } else {
                    times.push(millis(begun));
                }
            }
            times
        }
    });
    report_fanout(start, results(callers).flatten().collect());
}

/// Returns whether all ten answered before the deadline.
fn call_ten(straggler: bool) -> bool {
    let mut calls = spawn_n(10, |call| {
        move || {
            if sleep(call_time(straggler, call)).wait().is_ok() {
                work(5);
            }
        }
    });
    // A join is not a cancellation point, so the deadline needs a future that it can drop.
    let all = async {
        for call in &mut calls {
            call.await.unwrap();
        }
    };
    let in_time = timeout(FANOUT_DEADLINE, all).wait().is_ok();
    if !in_time {
        for call in &calls {
            call.cancel();
        }
    }
    in_time
}

/// Each ticker returns how late its messages were, in milliseconds.
pub fn fed_tickers(feeder: Feeder) -> Vec<JoinHandle<Vec<f64>>> {
    let mut senders = Vec::new();
    let tickers = spawn_n(TICKERS as u64, |_| {
        let (tx, rx) = channel::bounded::<Instant>(FEED_CAPACITY);
        senders.push(tx);
        move || (0..Feeder::EACH).map(|_| millis(rx.recv().wait().unwrap())).collect()
    });
    feeder.start(move |ticker, stamp| senders[ticker].try_send(stamp).unwrap());
    tickers
}

pub fn outside_wakeups() {
    report_wakeups(results(fed_tickers(Feeder::Paced)).flatten().collect());
}

/// Gives each connection a fiber, and returns once it has accepted `connections`.
pub fn serve(connections: usize) {
    let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
    report(listener.local_addr().unwrap().port().into(), "port", &[]);
    for _ in 0..connections {
        let (conn, _) = listener.accept().wait().unwrap();
        conn.set_nodelay(true).unwrap();
        go(move || answer(conn));
    }
}

fn answer(mut conn: TcpStream) {
    let mut buf = [0; 64];
    while let Ok(n @ 1..) = conn.read(&mut buf) {
        buf[..n].iter().copied().for_each(request::handle);
        if conn.write_all(&buf[..n]).is_err() {
            break;
        }
    }
}
