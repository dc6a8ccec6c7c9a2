//! Tasks, waits, cancellation, time and the life of a runtime.

#[path = "../support/mod.rs"]
mod support;

mod cancel;
mod current;
mod default_runtime;
mod eager;
mod fairness;
mod ignored_cancel;
mod intervals;
mod join;
mod panics;
mod settings;
mod shutdown;
mod surface;
mod timeouts;
mod timers;
mod waits;
