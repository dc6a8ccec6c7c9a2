//! Runs tasks on a pool of threads. `docs/architecture.md` gives the reasons.
//!
//! | Part | Job |
//! |---|---|
//! | [`queue`] | Where ready tasks wait, and which workers are idle |
//! | [`worker`] | A worker's state, its loop, and the switches between its fibers |
//! | [`threads`] | Which threads there are: the thread table, the monitor and the blocking pool |
//! | [`wait`] | The two ways for sync code to wait: as a fiber, and as a thread |
//! | [`tokio`] | The tokio runtime that libraries find, and how its threads take part |
//! | [`hooks`] | Where diagnostics and a test's schedule join in |
//!
//! [`Scheduler`] holds one of each shared part. A part owns its state, and does not know the `Scheduler`.

mod config;
mod fibers;
mod frozen;
pub(crate) mod hooks;
mod ignored_cancel;
mod late;
mod queue;
mod shared;
mod shutdown;
mod spawn;
mod start;
pub(crate) mod threads;
#[cfg_attr(feature = "tokio", path = "tokio/mod.rs")]
#[cfg_attr(not(feature = "tokio"), path = "tokio/absent.rs")]
pub(crate) mod tokio;
pub(crate) mod wait;
pub(crate) mod worker;

pub use config::WaitMode;
pub(crate) use config::{Config, MOST_THREADS};
pub(crate) use frozen::FrozenWatch;
pub(crate) use ignored_cancel::ParkWatch;
pub(crate) use shared::Scheduler;
pub(crate) use shutdown::shut_down;
pub(crate) use spawn::{NewTask, Start, allocate_child};
pub(crate) use start::start;
pub(crate) use threads::pool::on_blocking_thread;
pub use worker::set_label;
