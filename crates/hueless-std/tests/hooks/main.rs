//! What the docs promise. Most tests run on one kernel thread, so a call that did not park would hang them.
#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![allow(clippy::undocumented_unsafe_blocks, reason = "every block is a plain call of the C library")]

mod cancel;
mod descriptors;
mod diagnosis;
mod locks;
mod outside;
mod simulated;
mod waits;

use std::sync::mpsc;
use std::time::{Duration, Instant};

use hueless::inspect::Dump;
use hueless::prelude::*;
use hueless::{Builder, JoinHandle, Runtime};

/// Only a guard against a hang.
const HANG: Duration = Duration::from_secs(120);
const MS: Duration = Duration::from_millis(1);

fn one_thread() -> Builder {
    Runtime::builder().workers(1).max_threads(1).on_report(|_| {})
}

fn run_on<T: Send + 'static>(builder: Builder, body: impl FnOnce() -> T + Send + 'static) -> T {
    hueless_std::install().unwrap();
    let (runtime, (done, outcome)) = (builder.build().unwrap(), mpsc::channel());
    let task = runtime.go(body);
    runtime.spawn(async move { done.send(task.await).ok() });
    outcome.recv_timeout(HANG).expect("the test has hung").unwrap()
}

fn run<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> T {
    run_on(one_thread(), body)
}

/// Starts a task, and returns once it has had to wait.
#[track_caller]
fn parked<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let task = hueless::go_now(body);
    assert!(!task.is_finished(), "it has not waited");
    // Its call may have begun with a yield.
    hueless::yield_now().wait();
    task
}

fn join<T>(task: JoinHandle<T>) -> T {
    task.wait().unwrap()
}

fn until(mut is_true: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_true() {
        assert!(start.elapsed() < HANG);
        std::thread::sleep(MS);
    }
}

fn dump() -> Dump {
    hueless::Handle::current().dump()
}
