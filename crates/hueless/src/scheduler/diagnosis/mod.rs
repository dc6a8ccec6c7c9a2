//! Finding out why a program is stuck: on request with a dump, and unasked on the monitor's patrols.
//!
//! None of it stops a worker or polls a task. It reads what tasks note as they park.

mod backtraces;
mod census;
mod dump;
mod patrol;
mod rest;
pub(super) mod sleepers;
mod tally;

pub(super) use backtraces::Requests;
pub(super) use patrol::Patrol;
