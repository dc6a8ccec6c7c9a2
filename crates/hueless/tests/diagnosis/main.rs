//! Dumps, and the reports of deadlocks, leaks and a starved pool.

#[path = "../support/mod.rs"]
mod support;

mod catalogue;
mod deadlocks;
mod dumps;
mod formats;
mod frozen;
mod healthy;
mod innocent;
mod patterns;
mod scans;
mod stranded;
mod tools;
