//! The event loop: its order, its life, its tasks, and how it meets other threads.

#[path = "../support/mod.rs"]
mod support;

mod affinity;
mod contexts;
mod dumps;
mod embedding;
mod fixtures;
mod liveness;
mod order;
mod primitives;
mod reports;
mod test_clock;
mod timers;
mod waits;
