//! Metrics, and the flight recorder.
#![cfg(feature = "inspect")]

#[path = "../support/mod.rs"]
mod support;

mod counts;
mod delays;
mod events;
mod prometheus;
mod reading;
mod recording;
mod wedge;
