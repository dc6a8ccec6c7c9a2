//! Samples scheduling delays, and records events for the flight recorder. It knows no scheduler.
//!
//! ```text
//!  a worker's `writer` --+
//!                        +--> `page`s of `record`s in a `buffer` --> `inspect::trace`
//!  any other thread -----+
//! ```

pub(crate) mod buffer;
pub(crate) mod delays;
#[cfg(all(test, hueless_loom))]
mod models;
mod outside;
pub(crate) mod page;
pub(crate) mod record;
mod recorder;
mod sampler;
mod worker;
mod writer;

pub(crate) use outside::Telemetry;
pub(crate) use record::Cause;
pub(crate) use worker::WorkerTelemetry;
pub(crate) use writer::WorkerStatus;
