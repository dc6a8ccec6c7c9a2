//! Common mistakes, and what the runtime says of each. Every one ends by itself, after its report.
//!
//!     cargo run --example pitfalls -- lock-cycle

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use hueless::report::Report;
use hueless::sync::{Barrier, Mutex};
use hueless::{Cancelled, Runtime, TaskBuilder, channel, prelude::*, time};

struct Pitfall {
    name: &'static str,
    mistake: fn(),
    /// The report to wait for before shutting down.
    awaited: Option<fn(&Report) -> bool>,
}

const PITFALLS: [Pitfall; 7] = [
    Pitfall {
        name: "blocked-worker",
        mistake: blocked_worker,
        awaited: Some(|r| matches!(r, Report::Stall { .. })),
    },
    Pitfall {
        name: "lock-cycle",
        mistake: lock_cycle,
        awaited: Some(|r| matches!(r, Report::Deadlock { .. })),
    },
    Pitfall { name: "leak", mistake: leak, awaited: None },
    Pitfall {
        name: "kept-sender",
        mistake: kept_sender,
        awaited: Some(|r| matches!(r, Report::Leak { .. })),
    },
    Pitfall {
        name: "unobserved-panic",
        mistake: unobserved_panic,
        awaited: Some(|r| matches!(r, Report::UnobservedPanic { .. })),
    },
    Pitfall {
        name: "starved-pool",
        mistake: starved_pool,
        awaited: Some(|r| matches!(r, Report::StarvedPool { .. })),
    },
    Pitfall { name: "all-asleep", mistake: all_asleep, awaited: None },
];

/// A handler calls std's sleep. The other tasks go on, and the report names the line that spawned it.
fn blocked_worker() {
    hueless::spawn(async { std::thread::sleep(Duration::from_millis(500)) });
}

/// Two transfers lock the same accounts in opposite orders, while a ticker keeps the program alive.
fn lock_cycle() {
    fn transfer(from: &Mutex<i64>, to: &Mutex<i64>, both_begun: &Barrier) -> Result<(), Cancelled> {
        let mut from = from.lock().wait()?;
        both_begun.arrive().wait()?;
        let mut to = to.lock().wait()?;
        (*from, *to) = (*from - 10, *to + 10);
        Ok(())
    }

    hueless::spawn(async { while time::sleep(Duration::from_millis(10)).await.is_ok() {} });
    let bank = Arc::new(([Mutex::new(100), Mutex::new(100)], Barrier::new(2)));
    for (name, from, to) in [("pay rent", 0, 1), ("refund deposit", 1, 0)] {
        let bank = bank.clone();
        TaskBuilder::new().name(name).go(move || transfer(&bank.0[from], &bank.0[to], &bank.1));
    }
}

/// A function returns early and strands its sender, which keeps the receiving end alive itself.
fn leak() {
    fn look_up(key: u32, is_cached: bool) -> Option<u32> {
        let reply = Arc::new(channel::bounded(0));
        let reply_there = reply.clone();
        hueless::go(move || reply_there.0.send(key * 2).wait());
        if is_cached {
            return Some(key);
        }
        reply.1.recv().wait().ok()
    }

    for key in 0..100 {
        look_up(key, true);
    }
    // The program goes on with other work for a while.
    let _ = time::sleep(Duration::from_secs(1)).wait();
}

/// A collector waits for its channel to close, and still has the sender that it cloned for the workers.
fn kept_sender() {
    TaskBuilder::new().name("add up").go(|| {
        let (results, collected) = channel::unbounded();
        for (number, results) in (1..=3).map(|number| (number, results.clone())) {
            hueless::go(move || results.send(number * number).wait());
        }
        collected.iter().sum::<Result<u32, Cancelled>>()
    });
}

/// A task panics, and its handle has been dropped.
fn unobserved_panic() {
    TaskBuilder::new().name("parse settings").go(|| "eighty".parse::<u16>().expect("a port"));
}

/// Every thread of the pool waits for a job that needs a thread of the pool.
fn starved_pool() {
    let all_begun = Arc::new(Barrier::new(POOL));
    for all_begun in vec![all_begun; POOL] {
        hueless::spawn_blocking(move || {
            all_begun.arrive().wait()?;
            hueless::cancel::cancellable(hueless::spawn_blocking(|| "thumbnail")).wait()
        });
    }
}

/// `main` waits for a message from a task that waits for one from `main`.
fn all_asleep() {
    let ((_ask, asked), (answer, answered)) = (channel::bounded::<()>(1), channel::bounded(1));
    hueless::go(move || answer.try_send(asked.recv().wait()));
    let _ = answered.recv().wait();
}

const POOL: usize = 4;

fn main() -> ExitCode {
    let name = std::env::args_os().nth(1).unwrap_or_default();
    let Some(pitfall) = PITFALLS.iter().find(|pitfall| name == pitfall.name) else {
        eprintln!("usage: pitfalls {}", PITFALLS.map(|pitfall| pitfall.name).join(" | "));
        return ExitCode::from(2);
    };
    // Without a hook the same text goes to standard error. This one also lets the example end.
    let (reported, came) = std::sync::mpsc::channel();
    let awaited = pitfall.awaited;
    let hook = move |report: &Report| {
        eprintln!("hueless: {report}");
        if matches!(report, Report::AllAsleep { .. }) {
            std::process::exit(0);
        }
        if awaited.is_some_and(|awaited| awaited(report)) {
            let _ = reported.send(());
        }
    };
    match Runtime::builder().max_blocking_threads(POOL).on_report(hook).build() {
        Ok(runtime) => runtime.run(|| {
            (pitfall.mistake)();
            awaited.and_then(|_| came.recv().ok());
            ExitCode::SUCCESS
        }),
        Err(error) => {
            eprintln!("hueless: {error}");
            ExitCode::FAILURE
        }
    }
}
