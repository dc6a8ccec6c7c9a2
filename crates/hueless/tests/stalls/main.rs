//! What happens when a task keeps its thread.
//!
//! An offender holds its thread until the work behind it has been done, so these check progress, not time.

#[path = "../support/mod.rs"]
mod support;

mod offender;
mod pool;
mod reports;
mod rescue;
#[cfg(target_os = "linux")]
mod size;
mod stress;
mod thread_waits;
