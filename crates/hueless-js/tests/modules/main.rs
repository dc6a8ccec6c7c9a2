//! Node's modules, as scripts see them.

mod fetch;
mod grants;
mod like_node;
mod refusals;
mod wire;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hueless::prelude::*;
use hueless::time::timeout;
use hueless_js::{Builder, Engine};

/// Only guards against a hang.
const DEADLINE: Duration = Duration::from_secs(120);

/// Starts an engine, lets `start` give it work, and returns all that it printed when it has none left.
fn output_of(builder: Builder, start: impl FnOnce(&Engine)) -> String {
    let output = Arc::new(Mutex::new(String::new()));
    let sink = output.clone();
    let engine = builder.on_output(move |_, text: &str| sink.lock().unwrap().push_str(text)).build().unwrap();
    start(&engine);
    let ending = timeout(DEADLINE, engine.finish()).wait();
    let output = output.lock().unwrap().clone();
    assert!(matches!(ending, Ok(Ok(0))), "{ending:?}, after printing:\n{output}");
    output
}
