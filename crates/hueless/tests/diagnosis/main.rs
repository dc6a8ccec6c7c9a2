//! Dumps, and the reports of deadlocks, leaks and a starved pool.

#[path = "../support/mod.rs"]
mod support;

mod deadlocks;
mod dumps;
mod formats;
mod frozen;
mod innocent;
mod scans;
mod tools;
