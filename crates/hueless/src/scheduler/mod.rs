//! Runs tasks and fibers on a pool of threads. `docs/architecture.md` gives the reasons.

mod activity;
mod blocking;
mod config;
mod crew;
pub(crate) mod current;
mod deadline;
mod diagnosis;
mod ebb;
mod guests;
mod injector;
mod inspector;
mod label;
mod local;
#[cfg(all(test, hueless_loom))]
mod models;
mod monitor;
mod pacing;
mod placement;
mod queue;
mod roster;
mod schedule;
mod search;
mod serve;
mod shared;
mod shutdown;
pub(crate) mod simulation;
mod sites;
mod spawn;
mod strand;
mod strand_pool;
pub(crate) mod telemetry;
mod thread_wait;
mod threads;
mod verdict;
mod wait;
mod worker;

pub(crate) use blocking::on_blocking_thread;
pub(crate) use config::Settings;
pub use config::{BuildError, WaitMode};
pub(crate) use deadline::{Alarm, ChildScope, cancel_at};
pub(crate) use guests::Guest;
#[cfg(feature = "hyper")]
pub(crate) use label::is_misplaced;
pub use label::set_label;
pub(crate) use shared::Shared;
pub(crate) use spawn::{NewTask, Start, allocate_heir};
pub(crate) use thread_wait::thread_depth;
pub(crate) use threads::on_worker;
pub use wait::Wait;
pub(crate) use wait::wait_at;
