//! Workloads that are written only against std. The peers differ in how they start a closure.

use crate::*;
use std::fs::{self, File};
use std::io::Write;
use std::net::TcpStream;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

pub fn run(spawn: impl Fn(fn())) {
    match workload().as_str() {
        "sleepers" => sleepers(count_arg(), spawn),
        "slow_server" => {
            let client = || slow_server::client(TcpStream::connect(back_end_address()).unwrap());
            (0..count_arg()).for_each(|_| spawn(client));
            loop {
                thread::park();
            }
        }
        "file_write" => file_write(),
        "file_read" => file_read(),
        other => panic!("unknown workload {other}"),
    }
}

fn file_write() {
    let mut file = File::create(file_path()).unwrap();
    let mut laps = Laps::start();
    while laps.running() {
        file.write_all(RECORD).unwrap();
        laps.lap();
    }
    check_records(laps.report());
}

fn file_read() {
    let path = page_file();
    let mut laps = Laps::start();
    while laps.running() {
        assert_eq!(fs::read(&path).unwrap(), PAGE);
        laps.lap();
    }
    laps.report();
}

fn sleepers(n: u64, spawn: impl Fn(fn())) {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    static WOKEN: AtomicU64 = AtomicU64::new(0);
    let until_all = |count: &AtomicU64| {
        while count.load(Relaxed) < n {
            thread::sleep(MS);
        }
    };
    let (base_rss, base_pte, start) = (status("VmRSS"), status("VmPTE"), Instant::now());
    for _ in 0..n {
        spawn(|| {
            STARTED.fetch_add(1, Relaxed);
            thread::sleep(3000 * MS);
            WOKEN.fetch_add(1, Relaxed);
        });
    }
    until_all(&STARTED);
    let (asleep, pte) = (n - WOKEN.load(Relaxed), status("VmPTE") - base_pte);
    let threads = threads();
    until_all(&WOKEN);
    report_sleepers(start, n, base_rss, pte, asleep, threads);
}
