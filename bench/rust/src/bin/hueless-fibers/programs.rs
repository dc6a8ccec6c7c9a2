//! Workloads shaped like real programs.

use crate::join::{spawn_n, wait};
use hueless::net::{TcpListener, TcpStream};
use hueless::prelude::*;
use hueless::time::sleep;
use hueless::{cancel, channel, go, scope};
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
    scope(|s| {
        let (source, mut output) = channel::bounded::<u64>(PIPELINE_CAPACITY);
        s.go(move || {
            for item in 0..PIPELINE_ITEMS {
                source.send(item).wait().unwrap();
            }
        });
        for _ in 0..4 {
            let (tx, rx) = channel::bounded::<u64>(PIPELINE_CAPACITY);
            let input = std::mem::replace(&mut output, rx);
            s.go(move || {
                for _ in 0..PIPELINE_ITEMS {
                    let item = input.recv().wait().unwrap();
                    work(5);
                    tx.send(item + 1).wait().unwrap();
                }
            });
        }
        for item in 0..PIPELINE_ITEMS {
            assert_eq!(output.recv().wait().unwrap(), item + 4);
        }
    });
    report_per_op(start, PIPELINE_ITEMS);
}

pub fn forkjoin() {
    let start = Instant::now();
    let mut rounds = Vec::new();
    for round in 0..FORKJOIN_ROUNDS {
        let (forked, mut done) = (Instant::now(), [0; FORKJOIN_JOBS as usize]);
        scope(|s| {
            for (job, done) in (0..).zip(&mut done) {
                s.go(move || {
                    work(job_micros(round, job));
                    *done = 1;
                });
            }
        });
        assert_eq!(done.iter().sum::<u64>(), FORKJOIN_JOBS);
        rounds.push(millis(forked));
    }
    report_forkjoin(start, rounds);
}

pub fn fanout() {
    let start = Instant::now();
    let mut times = vec![Vec::new(); FANOUT_CALLERS as usize];
    scope(|s| {
        for (caller, times) in (0..).zip(&mut times) {
            s.go(move || {
                for request in 0..FANOUT_REQUESTS {
                    let (begun, straggler) = (Instant::now(), has_straggler(caller, request));
                    let in_time = call_ten(straggler);
                    if straggler {
                        assert!(!in_time);
                    } else {
                        times.push(millis(begun));
                    }
                }
            });
        }
    });
    report_fanout(start, times.concat());
}

/// Returns whether all ten answered before the deadline.
fn call_ten(straggler: bool) -> bool {
    let mut answered = [false; 10];
    cancel::with_timeout(FANOUT_DEADLINE, || {
        scope(|s| {
            for (call, answered) in (0..).zip(&mut answered) {
                s.go(move || *answered = sleep(call_time(straggler, call)).wait().map(|()| work(5)).is_ok());
            }
        });
    });
    !answered.contains(&false)
}

/// Returns how late each message to the tickers was, in milliseconds.
pub fn feed_tickers(feeder: Feeder, meanwhile: impl FnOnce()) -> Vec<f64> {
    let mut late: Vec<_> = (0..TICKERS).map(|_| Vec::with_capacity(Feeder::EACH)).collect();
    scope(|s| {
        let mut senders = Vec::new();
        for late in &mut late {
            let (tx, rx) = channel::bounded::<Instant>(FEED_CAPACITY);
            senders.push(tx);
            s.go(move || late.extend((0..Feeder::EACH).map(|_| millis(rx.recv().wait().unwrap()))));
        }
        feeder.start(move |ticker, stamp| senders[ticker].try_send(stamp).unwrap());
        meanwhile();
    });
    late.concat()
}

pub fn outside_wakeups() {
    report_wakeups(feed_tickers(Feeder::Paced, || ()));
}

/// Gives each connection a fiber, and runs `then` once it has accepted `connections`.
pub fn serve(connections: usize, then: impl FnOnce()) {
    let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
    report(listener.local_addr().unwrap().port().into(), "port", &[]);
    scope(|s| {
        for _ in 0..connections {
            let (conn, _) = listener.accept().wait().unwrap();
            conn.set_nodelay(true).unwrap();
            s.go(move || answer(conn));
        }
        then();
    });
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
