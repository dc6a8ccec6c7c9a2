//! A schedule that a seed decides.

use std::sync::Arc;

use super::local::Local;
use super::shared::Shared;
use crate::sys::Parker;
use crate::task::Runnable;

pub(crate) struct Simulation {}

impl Local<'_> {
    pub(super) fn simulate(&self) {}

    pub(super) fn block_in_turn(&self, _: &mut dyn FnMut() -> bool, _: &Arc<Parker>) -> bool {
        false
    }
}

impl Shared {
    pub(super) fn hold_for_schedule(&self, closure: Runnable) -> Option<Runnable> {
        Some(closure)
    }
}

pub(super) fn switches_threads() -> bool {
    false
}
