//! The same calls from a thread and from a fiber give the same results.
//!
//! It is one test in a process of its own: it must know when a call has parked, and its forks copy every descriptor.
#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![allow(clippy::undocumented_unsafe_blocks, reason = "every block is a plain call of the C library")]

mod calls;
mod inet;
mod link;
mod random;
mod running;

use std::sync::{Arc, Mutex};

use running::Mode;

type Log = Vec<String>;

fn compare(name: &str, script: impl Fn(Mode) -> Log + Send + Sync + 'static) -> Log {
    let on_thread = script(Mode::Thread);
    let on_fiber = Arc::<Mutex<Log>>::default();
    let slot = on_fiber.clone();
    let outcome = hueless::testing::Test::new().check(move || {
        let log = script(Mode::Fiber);
        *slot.lock().unwrap() = log;
    });
    outcome.unwrap_or_else(|failure| panic!("{name}: {failure}\nOn a thread:\n{}", on_thread.join("\n")));
    let on_fiber = on_fiber.lock().unwrap();
    let same = on_thread.iter().zip(&*on_fiber).take_while(|(one, other)| one == other).count();
    assert_eq!(on_thread.get(same), on_fiber.get(same), "{name}, after:\n{}", on_thread[..same].join("\n"));
    on_thread
}

#[test]
fn a_fiber_gets_what_a_thread_gets() {
    hueless_std::install().unwrap();
    random::handle_signals();
    for (name, script) in inet::SCRIPTS {
        compare(name, *script);
    }
    let seeds = std::env::var("HUELESS_STD_SEEDS").map_or(200, |seeds| seeds.parse().unwrap());
    let logs =
        (0..seeds).flat_map(|seed| compare(&format!("seed {seed}"), move |mode| random::script(seed, mode)));
    let blocked = logs.filter(|line| line.starts_with("blocked")).count() as u64;
    assert!(blocked > seeds, "only {blocked} calls had to wait");
}
