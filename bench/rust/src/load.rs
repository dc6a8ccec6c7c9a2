//! The work that tasks do, and the plans that say how much. The Go peer mirrors this file.

use crate::{MS, workload};
use std::hint::black_box;
use std::sync::LazyLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

pub const PIPELINE_ITEMS: u64 = 100_000;
pub const PIPELINE_CAPACITY: usize = 16;
pub const FORKJOIN_ROUNDS: u64 = 1000;
pub const FORKJOIN_JOBS: u64 = 64;
pub const FANOUT_CALLERS: u64 = 64;
pub const FANOUT_REQUESTS: u64 = 300;
pub const FANOUT_DEADLINE: Duration = Duration::from_millis(50);
pub const TICKERS: usize = 100;
/// More than a feeder sends to one ticker, so that it never has to wait.
pub const FEED_CAPACITY: usize = 256;

/// The one-byte requests of the socket workloads. The reply is the same byte.
pub mod request {
    pub const ECHO: u8 = b'e';
    pub const WORK: u8 = b'w';
    pub const BLOCK: u8 = b'b';
    pub const WORK_MICROS: u64 = 400;

    pub fn handle(request: u8) {
        match request {
            ECHO => {}
            WORK => super::work(WORK_MICROS),
            BLOCK => super::sleep(50 * super::MS),
            other => panic!("unknown request {other}"),
        }
    }
}

/// Each round needs the last one's result, so no compiler can shorten the chain.
#[inline(never)]
pub fn churn(rounds: u64) {
    let mut x = black_box(1u64);
    for _ in 0..rounds {
        x = (x ^ (x >> 29)).wrapping_mul(0x5851_f42d_4c95_7f2d);
    }
    black_box(x);
}

/// Computes for about `micros`. It counts rounds, since a clock would count time off the core as work.
pub fn work(micros: u64) {
    static ROUNDS_PER_MICRO: LazyLock<u64> =
        LazyLock::new(|| std::env::var("YARDSTICK_ROUNDS_PER_US").map_or(500, |n| n.parse().unwrap()));
    churn(micros * *ROUNDS_PER_MICRO);
}

/// A fixed pseudo-random function (splitmix64), so that every peer gets the same plan.
pub fn scramble(n: u64) -> u64 {
    let x = n.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

pub fn job_micros(round: u64, job: u64) -> u64 {
    match scramble(round * FORKJOIN_JOBS + job) % 64 {
        0 => 1000,
        1..=8 => 100,
        _ => 10,
    }
}

/// Whether one of this request's ten calls outlasts the deadline.
pub fn has_straggler(caller: u64, request: u64) -> bool {
    (caller + request).is_multiple_of(100)
}

pub fn call_time(straggler: bool, call: u64) -> Duration {
    if straggler && call == 9 { 10_000 * MS } else { MS }
}

pub fn block_thread() {
    sleep(500 * MS);
}

pub fn hog_thread() {
    let start = Instant::now();
    while start.elapsed() < 500 * MS {}
}

/// The misbehaviour that the workload's name starts with.
pub fn offence() -> fn() {
    if workload().starts_with("hog") { hog_thread } else { block_thread }
}

#[inline(never)]
pub fn use_stack() {
    black_box(&mut [1u8; 40 << 10]);
}

/// A thread outside the runtime that sends instants to the tickers in turn.
#[derive(Clone, Copy)]
pub enum Feeder {
    /// Ten a millisecond for 2 s. It sends the planned time, so that its own delay counts.
    Planned,
    /// One after each pause of 100 us. It sends the time of sending.
    Paced,
}

impl Feeder {
    pub const EACH: usize = 200;

    pub fn start(self, send: impl Fn(usize, Instant) + Send + 'static) {
        std::thread::spawn(move || {
            let start = Instant::now();
            for i in 0..TICKERS * Self::EACH {
                let stamp = match self {
                    Self::Planned => {
                        let planned = start + (1 + i as u32 / 10) * MS;
                        sleep(planned.saturating_duration_since(Instant::now()));
                        planned
                    }
                    Self::Paced => {
                        sleep(MS / 10);
                        Instant::now()
                    }
                };
                send(i % TICKERS, stamp);
            }
        });
    }
}
