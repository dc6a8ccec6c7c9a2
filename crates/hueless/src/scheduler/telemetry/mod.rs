//! Gathers metrics and records events.
//!
//! The scheduler calls `hooks` when a task becomes ready and when it gets its turn. Those feed the
//! sample of delays, and the flight recorder:
//!
//! ```text
//!  a worker's `journal` --+
//!                         +--> `page`s of `record`s on the `tape` --> `replay` --> `origins` --> a trace
//!  any other thread ------+
//! ```

mod census;
mod delays;
mod hooks;
mod journal;
#[cfg(all(test, hueless_loom))]
mod models;
mod origins;
mod page;
mod record;
mod recorder;
mod replay;
mod sampler;
mod tape;

pub(super) use hooks::Notes;

use super::config::{BuildError, Setting, parse_size};
pub(super) use crate::inspect::timeline::Cause;
use delays::Delays;
use recorder::Recorder;

/// Four pages, so that dropping one leaves most of the recording.
const LEAST_RECORDING: usize = 64 << 10;
/// Seconds of a busy server, in a file that Perfetto still opens quickly.
const USUAL_RECORDING: usize = 8 << 20;
const MOST_RECORDING: usize = 1 << 30;

#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) record: Option<usize>,
}

pub(crate) struct Telemetry {
    delays: Delays,
    recorder: Recorder,
}

impl Telemetry {
    pub(super) fn new(settings: &Settings) -> Result<Self, BuildError> {
        let rule = "a size from 64 KiB to 1 GiB, such as 32M, or 0 for none (the variable also takes `on` and `off`)";
        let valid = |size: &usize| *size == 0 || (LEAST_RECORDING..=MOST_RECORDING).contains(size);
        let size = Setting("record", "HUELESS_RECORD", rule.to_owned())
            .resolve(settings.record, parse_recording, valid)?
            .filter(|&size| size > 0);
        let recorder = Recorder::new(size.unwrap_or(USUAL_RECORDING), size.is_some());
        Ok(Self { delays: Delays::default(), recorder })
    }
}

fn parse_recording(text: &str) -> Option<usize> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "on" | "true" | "yes" => Some(USUAL_RECORDING),
        "off" | "false" | "no" => Some(0),
        size => parse_size(size),
    }
}
