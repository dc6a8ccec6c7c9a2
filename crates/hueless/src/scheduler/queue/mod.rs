//! Where ready tasks wait: a queue for each worker, and one injector.

mod idle;
mod injector;
mod local;
#[cfg(all(test, hueless_loom))]
mod models;
mod set;

pub(super) use local::{Lane, Load, RunQueue};
pub(super) use set::{Member, QueueSet};
