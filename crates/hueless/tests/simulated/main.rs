//! `#[hueless::test]` and `hueless::testing`.
#![cfg(feature = "macros")]

#[path = "../support/mod.rs"]
mod support;

mod attribute;
mod background;
mod clock;
mod event_loops;
mod failures;
mod hosts;
#[cfg(target_os = "linux")]
mod like_loopback;
mod network;
mod network_faults;
mod outside;
mod replay;
mod seeds;
mod thread_waits;
mod unseeded;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hueless::testing::{Failure, FailureKind, Test};
use hueless::{Runtime, WaitMode};

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);

/// For a test that is meant to be stuck. The other tests' threads might wake it, for all it knows.
fn impatient() -> Test {
    Test::new().patience(10 * support::MS)
}

fn networked() -> Test {
    impatient().simulate_network(true)
}

fn in_mode(mode: WaitMode) -> Test {
    Test::new().runtime(Runtime::builder().wait_mode(mode))
}

#[track_caller]
fn expect(kind: FailureKind, outcome: Result<(), Failure>) -> Failure {
    let failure = outcome.expect_err("the test fails");
    assert_eq!(failure.kind(), kind, "{failure}");
    failure
}

/// Events in the order that they happened. Adding one never switches tasks.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn add(&self, event: impl ToString) {
        self.0.lock().unwrap().push(event.to_string());
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// The events of `body` under `test`, which passes.
#[track_caller]
fn events(test: &Test, body: fn(&Log)) -> Vec<String> {
    let log = Log::default();
    let kept = log.clone();
    test.check(move || body(&log)).unwrap();
    kept.take()
}
