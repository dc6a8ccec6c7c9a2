//! What the kernel says about a process.

use crate::{millis, report};
use std::fs::{read_dir, read_to_string};
use std::time::Instant;

/// A field of /proc/self/status, in bytes.
pub fn status(field: &str) -> f64 {
    status_of("self", field)
}

pub fn status_of(pid: &str, field: &str) -> f64 {
    let text = read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = text.lines().find(|l| l.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0
}

pub fn threads() -> f64 {
    read_dir("/proc/self/task").unwrap().count() as f64
}

/// The processor time of a process; 0 is this one.
pub fn cpu_seconds(pid: i32) -> f64 {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call writes only through a pointer to a live local.
    unsafe {
        assert_eq!(libc::clock_getcpuclockid(pid, &mut clock), 0);
        assert_eq!(libc::clock_gettime(clock, &mut time), 0);
    }
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// Measures the share of one core that hueless's monitor thread takes.
pub struct MonitorShare {
    start: Instant,
    before: f64,
}

impl MonitorShare {
    pub fn start() -> Self {
        // The thread may not have started or named itself yet, and then it has used nothing.
        Self { start: Instant::now(), before: monitor_millis().unwrap_or(0.0) }
    }

    pub fn report(self) {
        let used = monitor_millis().expect("no thread is named hueless-monitor") - self.before;
        report(100.0 * used / millis(self.start), "%", &[]);
    }
}

fn monitor_millis() -> Option<f64> {
    let mut threads = read_dir("/proc/self/task").unwrap().map(|entry| entry.unwrap().path());
    let monitor =
        threads.find(|t| read_to_string(t.join("comm")).is_ok_and(|name| name == "hueless-monitor\n"))?;
    let stat = read_to_string(monitor.join("schedstat")).unwrap();
    Some(stat.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1e6)
}
