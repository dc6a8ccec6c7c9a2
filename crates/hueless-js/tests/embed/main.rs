//! An engine inside a Rust program.

mod calls;
mod cancellation;
mod children;
mod grants;
mod limits;
mod workers;

use std::time::Duration;

use hueless::{cancel, prelude::*};
use hueless_js::{Engine, Error};
use serde::de::DeserializeOwned;

/// Only guards against a hang.
const PATIENCE: Duration = Duration::from_secs(120);

fn patiently<T>(future: impl IntoFuture<Output = T>) -> T {
    cancel::with_timeout(PATIENCE, || future.wait())
}

fn eval<T: DeserializeOwned>(engine: &Engine, source: &str) -> Result<T, Error> {
    patiently(engine.eval(source))
}

fn plain() -> Engine {
    Engine::new().unwrap()
}
