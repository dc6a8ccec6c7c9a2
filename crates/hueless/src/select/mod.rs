//! Waiting for the first of several operations.

mod arm;
mod channel_arms;
mod macros;
#[cfg(all(test, hueless_loom))]
mod models;
mod pick;
mod selection;
mod set;

pub use set::Select;

/// What the macros expand to. It is not part of the public interface.
#[doc(hidden)]
pub mod support {
    pub use super::arm::{Arm, Case};
    pub use super::pick::{MarkNothing, Pick, PickAny};
    pub use super::selection::Selection;
}
