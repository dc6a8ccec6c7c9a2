//! Starts and stops a runtime's inspector.

use super::config::BuildError;
use super::shared::Shared;

#[derive(Clone, Default)]
pub(crate) struct Settings {}

#[derive(Default)]
pub(super) struct Inspector {}

impl Inspector {
    pub(super) fn start(&self, _: &Shared, _: &Settings) -> Result<(), BuildError> {
        Ok(())
    }

    pub(super) fn stop(&self) {}

    /// How many threads it has. They wake no task.
    pub(super) fn threads(&self) -> usize {
        0
    }
}
