//! The JSON line that each run prints.

use crate::{millis, status, workload};
use std::time::Instant;

pub fn report(value: f64, unit: &str, extra: &[(&str, f64)]) {
    let extra: String = extra.iter().map(|(k, v)| format!(r#","{k}":{v}"#)).collect();
    println!(r#"{{"workload":"{}","value":{value},"unit":"{unit}"{extra}}}"#, workload());
}

pub fn report_per_op(start: Instant, ops: u64) {
    report(start.elapsed().as_nanos() as f64 / ops as f64, "ns", &[]);
}

pub fn report_skynet(start: Instant, sum: u64) {
    let ms = millis(start);
    assert_eq!(sum, 499_999_500_000);
    report(ms, "ms", &[("rss_mib", status("VmHWM") / 1_048_576.0)]);
}

pub fn report_sleepers(start: Instant, n: u64, base_rss: f64, pte: f64, asleep: u64, threads: f64) {
    let n = n as f64;
    let extra = [
        ("pte", pte / n),
        ("wall_ms", millis(start)),
        ("asleep_pct", 100.0 * asleep as f64 / n),
        ("threads", threads),
    ];
    report((status("VmHWM") - base_rss) / n, "B", &extra);
}

/// `settled` is the resident size shortly before the first sleeper woke.
pub fn report_mixed_sleepers(n: u64, base_rss: f64, settled: f64, pte: f64, asleep: u64) {
    let n = n as f64;
    let extra =
        [("settled", (settled - base_rss) / n), ("pte", pte / n), ("asleep_pct", 100.0 * asleep as f64 / n)];
    report((status("VmHWM") - base_rss) / n, "B", &extra);
}

/// `late` is in milliseconds.
pub fn report_precision(mut late: Vec<f64>) {
    assert_eq!(late.len(), 500);
    late.sort_by(f64::total_cmp);
    report(late[250] * 1e3, "us", &[("p99", late[495] * 1e3)]);
}

/// `late` is in milliseconds.
pub fn report_stall(mut late: Vec<f64>) {
    late.sort_by(f64::total_cmp);
    let n = late.len();
    report(late[n - 1], "ms", &[("p99", late[n * 99 / 100]), ("ticks", n as f64)]);
}

/// `worst` holds each ticker's greatest lateness in the two waves, in milliseconds.
pub fn report_waves(worst: &[[f64; 2]]) {
    let max = |wave: usize| worst.iter().map(|late| late[wave]).fold(0.0, f64::max);
    report(max(1), "ms", &[("first", max(0))]);
}

/// `late` is in milliseconds.
pub fn report_wakeups(mut late: Vec<f64>) {
    report(percentile(&mut late, 50) * 1e3, "us", &[("p99", percentile(&mut late, 99) * 1e3)]);
}

/// `rounds` is in milliseconds.
pub fn report_forkjoin(start: Instant, mut rounds: Vec<f64>) {
    report(millis(start), "ms", &[("p99", percentile(&mut rounds, 99))]);
}

/// `times` holds the milliseconds that each request without a straggler took.
pub fn report_fanout(start: Instant, mut times: Vec<f64>) {
    let each = millis(start) * 1e3 / (crate::FANOUT_CALLERS * crate::FANOUT_REQUESTS) as f64;
    let missed = times.iter().filter(|&&ms| ms >= crate::FANOUT_DEADLINE.as_secs_f64() * 1e3).count();
    report(each, "us", &[("p99", percentile(&mut times, 99)), ("missed", missed as f64)]);
}

/// Times `cycle`, which starts a runtime, runs one task on it and stops it.
pub fn report_start_stop(cycle: impl Fn()) {
    let timed = |_| {
        let start = Instant::now();
        cycle();
        millis(start) * 1e3
    };
    let mut times: Vec<f64> = (0..200).map(timed).collect();
    report(percentile(&mut times, 50), "us", &[("p99", percentile(&mut times, 99))]);
}

pub fn percentile(samples: &mut [f64], percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent / 100).min(samples.len() - 1)]
}
