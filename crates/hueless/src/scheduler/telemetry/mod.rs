//! Gathers metrics and records events.

use super::config::BuildError;

#[derive(Clone, Default)]
pub(crate) struct Settings {}

pub(crate) struct Telemetry {}

impl Telemetry {
    pub(super) fn new(_: &Settings) -> Result<Self, BuildError> {
        Ok(Self {})
    }
}
