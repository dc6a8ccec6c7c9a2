//! Finds out unasked why a program is stuck.
//!
//! None of it stops a worker or polls a task. It reads what tasks note as they park.

mod quiescence;
mod scan;
mod suspects;
mod wait_counts;

pub(crate) use quiescence::others_at_rest;
pub(crate) use scan::DeadlockScan;
pub(crate) use wait_counts::report_abandoned;
