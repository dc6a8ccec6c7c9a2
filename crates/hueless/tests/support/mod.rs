//! What the test programs share.
#![allow(dead_code, reason = "each test program uses a part")]

pub mod process;
pub mod tasks;

use std::panic::resume_unwind;
use std::process::{Command, Output};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use hueless::report::Report;
use hueless::{Builder, Runtime, WaitMode};

/// Only a hang takes this long.
pub const HANG: Duration = Duration::from_secs(120);
pub const FOR_EVER: Duration = Duration::from_secs(1_000_000);
pub const MS: Duration = Duration::from_millis(1);

/// Runs `test` on a thread of its own, and fails if it hangs.
pub fn guarded<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    let (running, ended) = mpsc::channel::<()>();
    let thread = std::thread::spawn(move || {
        let _running = running;
        test()
    });
    assert_eq!(ended.recv_timeout(HANG), Err(RecvTimeoutError::Disconnected), "the test hangs");
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

/// Runs `test` as the main of a runtime with so many workers, and fails if it hangs.
pub fn run<T: Send + 'static>(workers: usize, test: impl FnOnce() -> T + Send + 'static) -> T {
    run_with(Runtime::builder().workers(workers), test)
}

pub fn run_with<T: Send + 'static>(builder: Builder, test: impl FnOnce() -> T + Send + 'static) -> T {
    guarded(move || builder.build().unwrap().run(test))
}

/// A runtime whose waits make fibers, whatever the environment says.
pub fn switching(workers: usize) -> Builder {
    Runtime::builder().workers(workers).wait_mode(WaitMode::Switch)
}

/// A runtime in which all tasks are neighbours: no thread can be added, even after a stall.
pub fn one_thread() -> Builder {
    switching(1).max_threads(1)
}

/// Blocks the thread until `holds` is true, for a change that signals nobody.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < HANG / 2, "it never came true");
        std::thread::sleep(MS);
    }
}

/// Whether the suite is being run with waits that block threads, where scale tests do not apply.
pub fn waits_block() -> bool {
    std::env::var("HUELESS_WAIT_MODE").is_ok_and(|mode| mode == "block")
}

/// Collects a runtime's reports.
#[derive(Clone, Default)]
pub struct Reports(Arc<(Mutex<Vec<Report>>, Condvar)>);

impl Reports {
    pub fn attach(&self, builder: Builder) -> Builder {
        let shared = self.0.clone();
        builder.on_report(move |report| {
            shared.0.lock().unwrap().push(report.clone());
            shared.1.notify_all();
        })
    }

    pub fn all(&self) -> Vec<Report> {
        self.0.0.lock().unwrap().clone()
    }

    /// Blocks the thread until there is a report that `wanted` picks.
    pub fn wait_for(&self, wanted: impl Fn(&Report) -> bool) -> Report {
        let (reports, added) = &*self.0;
        let none_yet = |reports: &mut Vec<Report>| !reports.iter().any(&wanted);
        let reports = added.wait_timeout_while(reports.lock().unwrap(), HANG, none_yet).unwrap().0.clone();
        reports.iter().find(|report| wanted(report)).unwrap_or_else(|| panic!("not in {reports:?}")).clone()
    }
}

/// Runs the calling test again in a child process, where this runs `body` and exits.
pub fn in_child(variables: &[(&str, &str)], body: impl FnOnce() + Send + 'static) -> Output {
    const IS_CHILD: &str = "HUELESS_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        guarded(body);
        std::process::exit(0);
    }
    let test = std::thread::current().name().expect("the harness names a test's thread").to_owned();
    let (runner, this) = (std::env::var_os("HUELESS_TEST_RUNNER"), std::env::current_exe().unwrap());
    let mut child = Command::new(runner.as_deref().unwrap_or(this.as_os_str()));
    child.args(runner.is_some().then_some(&this));
    child.args([&test, "--exact", "--nocapture"]).env(IS_CHILD, "1").envs(variables.iter().copied());
    child.output().unwrap()
}

/// As [`in_child`], for a test that needs the process to itself. Returns the child's standard error.
#[track_caller]
pub fn alone(variables: &[(&str, &str)], body: impl FnOnce() + Send + 'static) -> String {
    let output = in_child(variables, body);
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{} with {variables:?}:\n{errors}", output.status);
    assert!(String::from_utf8_lossy(&output.stdout).contains("running 1 test"), "the child ran no test");
    errors
}
