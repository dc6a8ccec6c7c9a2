//! What the workloads that use files share. The Go peer mirrors this file.

use crate::{MS, cpu_seconds, percentile, report};
use std::fs::{self, File};
use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};
use std::time::Instant;

pub const RECORD: &[u8] = &[b'r'; 100];
pub const PAGE: &[u8] = &[b'p'; 4096];

/// The run's one file, in a folder that the driver makes and removes.
pub fn file_path() -> PathBuf {
    std::env::var_os("YARDSTICK_FILE").expect("YARDSTICK_FILE must name a file to write").into()
}

pub fn page_file() -> PathBuf {
    fs::write(file_path(), PAGE).unwrap();
    file_path()
}

pub fn check_records(count: usize) {
    let written = fs::read(file_path()).unwrap();
    assert_eq!(written.len(), count * RECORD.len());
    assert!(written.chunks(RECORD.len()).all(|record| record == RECORD));
}

/// One write under a lock, on the caller's thread, as Rust's usual loggers and Go's make it.
pub fn log_request(client: SocketAddr) {
    static LOG: LazyLock<Mutex<File>> = LazyLock::new(|| Mutex::new(File::create(file_path()).unwrap()));
    let line = format!("{client} GET / 200\n");
    LOG.lock().unwrap().write_all(line.as_bytes()).unwrap();
}

/// Times each turn of a loop. It runs for a fixed time, since the peers differ tenfold.
pub struct Laps {
    start: Instant,
    last: Instant,
    cpu_before: f64,
    micros: Vec<f64>,
}

impl Laps {
    pub fn start() -> Self {
        let (micros, cpu_before, start) = (Vec::with_capacity(1 << 20), cpu_seconds(0), Instant::now());
        Self { start, last: start, cpu_before, micros }
    }

    pub fn running(&self) -> bool {
        self.last - self.start < 250 * MS
    }

    pub fn lap(&mut self) {
        let now = Instant::now();
        self.micros.push((now - self.last).as_secs_f64() * 1e6);
        self.last = now;
    }

    /// Returns the number of turns.
    pub fn report(mut self) -> usize {
        let (seconds, cpu) = (self.start.elapsed().as_secs_f64(), cpu_seconds(0) - self.cpu_before);
        let count = self.micros.len() as f64;
        let extra = [("p99", percentile(&mut self.micros, 99)), ("cpu_us", cpu * 1e6 / count)];
        report(seconds * 1e6 / count, "us", &extra);
        self.micros.len()
    }
}
