//! Runs users' scripts, each with a deadline, a memory limit and one Rust function.
//!
//!     cargo run -p hueless-js --example deadline [FILE]
//!
//! A script exports `main`. Without a file, some samples run.

use std::time::Duration;
use std::{env, fs};

use hueless::prelude::*;
use hueless::{Cancelled, cancel, time::sleep};
use hueless_js::{Engine, Error};
use serde_json::Value;

const DEADLINE: Duration = Duration::from_millis(500);

const SAMPLES: [(&str, &str); 5] = [
    ("honest.ts", "export const main = async (): Promise<number> => 2 * (await price('tea'))"),
    ("spins.js", "export function main() { for (;;); }"),
    ("waits.js", "export const main = () => new Promise((resolve) => setTimeout(resolve, 60_000))"),
    ("hoards.js", "export function main() { for (const all = []; ; ) all.push(new ArrayBuffer(1e6)); }"),
    ("pries.js", "import fs from 'node:fs'; export const main = () => fs.readFileSync('Cargo.toml', 'utf8')"),
];

fn price((item,): (String,)) -> Result<usize, Cancelled> {
    sleep(Duration::from_millis(20)).wait()?;
    Ok(item.len())
}

/// The deadline ends the wait, and dropping the engine then ends the script.
fn run_script(name: &str, source: &str) -> Result<Value, Error> {
    let engine = Engine::builder().memory_limit(16 << 20).function("price", price).build()?;
    cancel::with_timeout(DEADLINE, || {
        engine.run(name, source).wait()?;
        engine.call("main", ()).wait()
    })
}

fn show(name: &str, source: &str) {
    match run_script(name, source) {
        Ok(value) => println!("{name}: {value}"),
        // Quoted, since the script chooses the message.
        Err(error) => println!("{name}: {:?}: {:?}", error.kind(), error.to_string()),
    }
}

fn main() -> std::io::Result<()> {
    hueless::run(|| {
        match env::args().nth(1) {
            Some(file) => show(&file, &fs::read_to_string(&file)?),
            None => SAMPLES.iter().for_each(|(name, source)| show(name, source)),
        }
        Ok(())
    })
}
