//! A runtime's threads: how many there are, and what watches over them.

pub(crate) mod blocking;
pub(super) mod count;
pub(crate) mod event_loops;
pub(super) mod memory;
pub(crate) mod monitor;
mod pace;
pub(crate) mod pool;
mod shortage;
pub(crate) mod signal;
mod stalls;
pub(super) mod table;
mod watch;
