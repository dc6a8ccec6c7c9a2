//! A worker: a thread that runs tasks.
//!
//! Other threads see its [`handle`]. Its private state is a [`core`], which the loop in [`run`] owns between
//! tasks, and which [`switch`] passes from one fiber to the next.

pub(crate) mod activity;
pub(crate) mod core;
pub(crate) mod handle;
pub(crate) mod in_place;
pub(super) mod overflow;
mod pacing;
mod polling;
pub(super) mod run;
mod search;
mod steal;
pub(super) mod switch;
pub(crate) mod upkeep;

pub use core::set_label;
