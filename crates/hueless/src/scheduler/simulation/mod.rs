//! A schedule that a seed decides.

use super::local::Local;

pub(crate) struct Simulation {}

impl Local<'_> {
    pub(super) fn simulate(&self) {}
}
