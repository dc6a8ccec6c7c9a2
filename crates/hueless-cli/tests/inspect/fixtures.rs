//! A program to look at, and ways to run the command.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, Output};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hueless::sync::{Event, Mutex};
use hueless::time::sleep;
use hueless::{Runtime, TaskBuilder, WaitMode, prelude::*};

pub const HUELESS: &str = env!("CARGO_BIN_EXE_hueless");
/// Clears the screen in two ways, sets the title, forges a line and turns the text around.
pub const HOSTILE: &str = "任务\x1b[2J\u{9b}2J\x1b]0;owned\x07\r\nforged\u{202e}\x7f";
pub const FOR_EVER: Duration = Duration::from_secs(1_000_000);
/// Only a hang takes this long.
const HANG: Duration = Duration::from_secs(60);

#[inline(never)]
fn lock_twice(lock: &Mutex<()>) {
    let _first = lock.lock().wait();
    std::hint::black_box(lock.lock().wait().is_ok());
}

/// 1,200 sleepers, two tasks with a hostile name, and a fiber in a deadlock.
pub fn program(address: &str) -> Runtime {
    let builder = Runtime::builder().workers(1).wait_mode(WaitMode::Switch).on_report(|_| {});
    let runtime = builder.inspect(address).build().unwrap();
    runtime.run(|| {
        for _ in 0..1200 {
            TaskBuilder::new().label("sleeper").spawn(sleep(FOR_EVER));
        }
        for event in std::iter::repeat_n(Arc::new(Event::new()), 2) {
            TaskBuilder::new().name(HOSTILE).spawn(async move { event.until_set().await });
        }
        TaskBuilder::new().name("greedy").go(|| lock_twice(&Mutex::new(())));
    });
    eventually(|| {
        let dump = runtime.dump();
        let is_settled =
            dump.groups.iter().map(|group| group.waits_for.map(|_| group.count)).eq([1200, 2, 1].map(Some));
        if is_settled && dump.deadlocks.len() == 1 { Ok(()) } else { Err(dump.to_string()) }
    });
    runtime
}

/// The error says what was seen instead.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(seen) => assert!(start.elapsed() < HANG, "it never came true:\n{seen}"),
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A server that gives one client `answer`. Returns its address.
pub fn impostor(answer: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        BufReader::new(&client).lines().find(|line| line.as_ref().unwrap().is_empty());
        client.write_all(answer.as_bytes()).unwrap();
    });
    address
}

fn run(arguments: &[&str]) -> (Output, String) {
    let output = Command::new(HUELESS).args(arguments).output().unwrap();
    let errors = String::from_utf8(output.stderr.clone()).unwrap();
    (output, errors)
}

/// Returns the standard output.
#[track_caller]
pub fn succeeds(arguments: &[&str]) -> String {
    let (output, errors) = run(arguments);
    assert!(output.status.success(), "{arguments:?}: {errors}");
    only_text(String::from_utf8(output.stdout).unwrap())
}

#[track_caller]
pub fn fails(arguments: &[&str], words: &str) {
    let (output, errors) = run(arguments);
    assert!(
        matches!(output.status.code(), Some(1 | 2)) && output.stdout.is_empty(),
        "{arguments:?}: {output:?}"
    );
    assert!(errors.contains(words), "{arguments:?}: {errors}");
    only_text(errors);
}

#[track_caller]
pub fn only_text(text: String) -> String {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{text:?}");
    assert!(!text.contains("\nforged"), "{text}");
    text
}
