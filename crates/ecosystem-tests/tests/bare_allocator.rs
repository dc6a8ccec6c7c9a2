//! An allocator with a heap for each thread, used without the wrapper.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::{Arc, mpsc};
use std::time::Duration;

use hueless::report::Report;
use hueless::sync::Barrier;
use hueless::{Runtime, WaitMode, prelude::*};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[test]
fn the_report_names_the_allocator_and_the_wrapper_within_two_hundred_fibers() {
    let (reported, reports) = mpsc::channel();
    let builder = Runtime::builder().wait_mode(WaitMode::Switch).on_report(move |report| {
        if matches!(report, Report::UnwrappedAllocator { .. }) {
            reported.send(report.to_string()).unwrap();
        }
    });
    let (runtime, all_alive) = (builder.build().unwrap(), Arc::new(Barrier::new(200)));
    for all_alive in std::iter::repeat_n(all_alive, 200) {
        runtime.go(move || all_alive.arrive().wait());
    }
    let text = reports.recv_timeout(Duration::from_secs(60)).unwrap();
    assert!(text.contains("mimalloc") && text.contains("PerWorker"), "{text}");
}

#[test]
fn the_hooks_stay_off_and_name_the_wrapper() {
    let why = hueless_std::install().unwrap_err();
    assert!(why.to_string().contains("PerWorker"), "{why}");
}
