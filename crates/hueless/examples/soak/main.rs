//! A soak test: seeded random mixes of every primitive, under cancels, panics and stalls.
//!
//!     cargo run --example soak -- [--seconds N] [--seed S] [--repeat]
//!
//! A *round* builds a runtime, runs several *scenarios* on it at once, shuts it down and looks for what
//! is lost. A scenario has *clients* share one primitive, and asserts what must hold under any fault.
//!
//! Rounds take the seeds S, S + 1 and so on. A seed fixes a round's plan but not its threads' timing, so
//! `--repeat` runs the same one again and again. A failure prints its seed and exits with code 1.

mod client;
mod harness;
mod leaks;
mod random;
mod round;
mod scenarios;

use std::hash::{BuildHasher, RandomState};
use std::process::exit;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use round::Plan;

static CURRENT_SEED: AtomicU64 = AtomicU64::new(0);

struct Options {
    length: Duration,
    seed: u64,
    repeat: bool,
}

impl Options {
    fn parse(mut words: impl Iterator<Item = String>) -> Option<Self> {
        let seed = RandomState::new().hash_one(()) >> 32;
        let mut options = Self { length: Duration::from_secs(10), seed, repeat: false };
        while let Some(word) = words.next() {
            match word.as_str() {
                "--seconds" => options.length = Duration::from_secs(words.next()?.parse().ok()?),
                "--seed" => options.seed = words.next()?.parse().ok()?,
                "--repeat" => options.repeat = true,
                _ => return None,
            }
        }
        Some(options)
    }
}

/// Makes a failed assertion on any thread end the run. Planned panics do not call the hook.
fn exit_on_panic() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print(panic);
        let seed = CURRENT_SEED.load(Relaxed);
        eprintln!("soak: failed in {:?}\n  To try it again: --seed {seed} --repeat", Plan::new(seed));
        exit(1);
    }));
}

fn main() {
    let Some(options) = Options::parse(std::env::args().skip(1)) else {
        eprintln!("usage: soak [--seconds N] [--seed S] [--repeat]");
        exit(2);
    };
    exit_on_panic();
    // `.ci/hooks` builds it so.
    #[cfg(hueless_std)]
    hueless_std::install().unwrap();
    println!("soak: from seed {}", options.seed);
    let (start, mut rounds, mut tasks) = (Instant::now(), 0, 0);
    while rounds == 0 || start.elapsed() < options.length {
        let seed = options.seed.wrapping_add(if options.repeat { 0 } else { rounds });
        CURRENT_SEED.store(seed, Relaxed);
        tasks += Plan::new(seed).run().tasks.spawned;
        rounds += 1;
    }
    println!("soak: passed {rounds} rounds, with {tasks} tasks, in {} s", start.elapsed().as_secs());
}
