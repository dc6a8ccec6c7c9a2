//! The client of the socket workloads: one program, in a process of its own, for every peer.
//!
//! Usage: `client WORKLOAD [ARGUMENT] PORT SERVER_PID`, `client calibrate`, or `client BACK_END` for a server
//! that the peer calls.

mod back_end;
mod callers;
mod closed_loop;
mod pool;
mod slices;

use callers::{Datagram, Download, Http};
use closed_loop::measure;
use pool::{Pool, Sample};
use slices::{Spent, WARM_UP, follow_driver};
use std::net::SocketAddr;
use std::time::{Duration, Instant};
use yardstick::request::{BLOCK, ECHO, WORK, WORK_MICROS};
use yardstick::*;

const SECOND: Duration = Duration::from_secs(1);

fn main() {
    let args: Vec<String> = std::env::args().collect();
    match workload().as_str() {
        "calibrate" => return calibrate(),
        "slow_echo" => return back_end::serve(50 * MS),
        "echo" => return back_end::serve(Duration::ZERO),
        "bulk" => return back_end::serve_bulk(),
        _ => {}
    }
    let [.., port, pid] = &args[..] else { panic!("usage: client WORKLOAD [ARGUMENT] PORT SERVER_PID") };
    let (port, pid) = (port.parse().unwrap(), pid.parse().unwrap());
    let address = SocketAddr::from(([127, 0, 0, 1], port));
    // SAFETY: this option takes only an integer. The default slack would send requests 50 us late.
    unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1 as libc::c_ulong) };
    match workload().as_str() {
        "blocked_socket" | "hog_socket" => stall(port),
        "blocking_server" => blocking_server(port),
        "idle_connections" => idle_connections(port, pid, count_arg() as usize),
        "latency" => latency(port, pid, count_arg()),
        "http" | "http_two_workers" | "axum" | "axum_unchanged" => {
            _ = measure(pid, 256, || Http::keep_alive(address))
        }
        "axum_waiting" | "axum_blocking" => _ = measure(pid, 2000, || Http::keep_alive(address)),
        "new_connections" => _ = measure(pid, 64, || Http::reconnecting(address)),
        "proxy" => _ = measure(pid, 8, || Download::new(address)),
        "udp" => _ = measure(pid, 64, || Datagram::new(address)),
        "gateway" => check_log(measure(pid, 64, || Http::keep_alive(address))),
        other => panic!("unknown workload {other}"),
    }
}

fn check_log(requests: usize) {
    let log = std::fs::read_to_string(file_path()).unwrap();
    assert_eq!(log.lines().count(), requests);
    assert!(log.lines().all(|line| line.starts_with("127.0.0.1:") && line.ends_with(" GET / 200")));
}

/// Trials are short, so that most of them run uninterrupted.
fn calibrate() {
    const ROUNDS: u64 = 100_000;
    let trial = |_| {
        let start = Instant::now();
        churn(ROUNDS);
        ROUNDS as f64 / (millis(start) * 1e3)
    };
    let mut rates: Vec<f64> = (0..2000).map(trial).collect();
    report(percentile(&mut rates, 50).round(), "rounds/us", &[]);
}

/// Poisson arrivals, the same in every run. `kind` maps a request's number to the request.
fn plan(per_second: u64, length: Duration, kind: fn(u64) -> u8) -> Vec<(Duration, u8)> {
    let mut at = Duration::ZERO;
    let next = |i| {
        let uniform = ((scramble(i) >> 11) + 1) as f64 / (1u64 << 53) as f64;
        at += Duration::from_secs_f64(-uniform.ln() / per_second as f64);
        (at < length).then_some((at, kind(i)))
    };
    (0..).map_while(next).collect()
}

fn times_of(request: u8, samples: &[Sample]) -> Vec<f64> {
    samples.iter().filter(|s| s.request == request).map(|s| s.millis).collect()
}

fn stall(port: u16) {
    let plan = plan(5000, 2 * SECOND, |_| ECHO);
    report_stall(times_of(ECHO, &Pool::connect(port, TICKERS, 0).run(&plan)));
}

fn blocking_server(port: u16) {
    let plan = plan(2000, 3 * SECOND, |i| if i % 100 == 99 { BLOCK } else { ECHO });
    let [mut first, mut later] = [(); 2].map(|()| times_of(ECHO, &Pool::connect(port, 100, 0).run(&plan)));
    let extra = [
        ("p50", percentile(&mut first, 50)),
        ("later_p99", percentile(&mut later, 99)),
        ("later_p50", percentile(&mut later, 50)),
    ];
    report(percentile(&mut first, 99), "ms", &extra);
}

fn idle_connections(port: u16, pid: i32, connections: usize) {
    const HOT: usize = 16;
    let resident = || status_of(&pid.to_string(), "VmRSS");
    let base_rss = resident();
    let mut pool = Pool::connect(port, connections - HOT, HOT);
    let rss = (resident() - base_rss) / connections as f64;
    pool.run(&plan(1000, WARM_UP, |_| ECHO));
    let mut samples = Vec::new();
    let Spent { seconds, server_cpu: cpu } =
        follow_driver(pid, |length| samples.extend(pool.run(&plan(1000, length, |_| ECHO))));
    let p99 =
        |hot| percentile(&mut Vec::from_iter(samples.iter().filter(|s| s.hot == hot).map(|s| s.millis)), 99);
    let count = samples.len() as f64;
    let extra = [("p99", p99(true)), ("idle_p99", p99(false)), ("cpu_us", cpu * 1e6 / count), ("rss", rss)];
    report(count / seconds, "req/s", &extra);
}

fn latency(port: u16, pid: i32, load_percent: u64) {
    let rate = load_percent * workers() as u64 * 10_000 / WORK_MICROS;
    let mut pool = Pool::connect(port, 64, 0);
    pool.run(&plan(rate, WARM_UP, |_| WORK));
    let before = cpu_seconds(pid);
    let mut times = times_of(WORK, &pool.run(&plan(rate, SECOND, |_| WORK)));
    let extra = [("p50", percentile(&mut times, 50)), ("cpu_s", cpu_seconds(pid) - before)];
    report(percentile(&mut times, 99), "ms", &extra);
}
