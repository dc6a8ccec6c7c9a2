//! A concurrency runtime in which functions have no colour.
//!
//! Async tasks and plain blocking-style code run on one scheduler, share every primitive and call each
//! other freely. Each waiting operation is a future: async code says `.await`, and all other code says
//! [`.wait()`](Wait::wait).
//!
//! ```
//! use hueless::{prelude::*, time::sleep};
//! use std::time::Duration;
//!
//! fn look_up(id: u32) -> Result<u32, hueless::Cancelled> {
//!     sleep(Duration::from_millis(10)).wait()?;
//!     Ok(id * 2)
//! }
//!
//! hueless::run(|| {
//!     let from_a_closure = hueless::go(|| look_up(1));
//!     let from_async_code = hueless::spawn(async { look_up(2) });
//!     assert_eq!(from_a_closure.wait().unwrap(), Ok(2));
//!     assert_eq!(from_async_code.wait().unwrap(), Ok(4));
//! });
//! ```
//!
//! A task that waits becomes a *fiber*. To Rust and to C it is a thread of its own, with its own thread-locals
//! and thread id, but it needs no kernel thread while it waits.
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | Start a program | [`run`], [`Runtime`] |
//! | Start a task | [`go`] for a closure, [`spawn`] for a future, [`TaskBuilder`] to name it |
//! | Keep a `.wait()` from holding up other branches | [`subtask()`] |
//! | Call what blocks or computes | [`blocking`], [`spawn_blocking`], [`spawn_thread`] |
//! | Run several things and wait for them | [`scope()`], [`try_scope`], [`TaskGroup`], [`combine`] |
//! | Wait for the first of several | [`select!`], [`select_wait!`], [`Select`] |
//! | Pass messages, or share state | [`channel`], [`sync`], [`task_local!`] |
//! | Sleep, set a deadline, or stop work | [`time`], [`cancel`] |
//! | Reach the system | [`net`], [`fs`], [`io`], [`process`], [`signal`] |
//! | Run what is not `Send` | [`event_loop`] |
//! | Find out what is wrong | [`report`], [`inspect`], [`testing`] |
//! | Use mimalloc or jemalloc | [`alloc`] |
//! | Serve HTTP, or use tokio's libraries | [`compat`] |
//!
//! # Features
//!
//! | Feature | Default | Gives |
//! |---|---|---|
//! | `macros` | On | `#[hueless::main]` and `#[hueless::test]` |
//! | `inspect` | On | `Builder::inspect`, serde's traits, and dumps, traces and profiles as files |
//! | `tracing` | On | Spans on any number of fibers, and reports as events |
//! | `hyper` | Off | `compat::hyper`: an HTTP server for tower services, and adapters for hyper |
//! | `axum` | Off | `compat::axum`: plain functions as handlers, and bodies as `Read` and `Write` |
//! | `rustls` | Off | HTTPS in that server |
//! | `tokio` | Off | A tokio runtime for crates that need one, and tokio's I/O traits on our streams |
#![deny(unsafe_code)]

// Each group uses only the groups above it.
#[cfg_attr(not(target_env = "gnu"), allow(dead_code, reason = "no stack is ever made there"))]
mod sys;

#[cfg_attr(not(target_env = "gnu"), allow(dead_code, reason = "no stack is ever made there"))]
mod fiber;

pub mod cancel;
pub mod report;
mod task;

mod driver;
mod interop;
mod telemetry;

mod scheduler;

pub mod inspect;

mod runtime;

mod park;

pub mod channel;
pub mod sync;
pub mod time;

mod cancel_scope;
mod scope;
mod task_local;

pub mod combine;
mod select;

pub mod io;

pub mod fs;
pub mod net;
pub mod process;
pub mod signal;

pub mod event_loop;

#[doc(hidden)]
#[path = "std_calls.rs"]
pub mod __std_calls;
pub mod compat;
pub mod testing;

#[cfg(doctest)]
mod misuse;

pub use cancel::Cancelled;
pub use fiber::alloc;
#[cfg(feature = "macros")]
pub use hueless_macros::{main, test};
pub use runtime::{
    BuildError, Builder, Handle, Runtime, TaskBuilder, TryCurrentError, Wait, YieldNow, blocking, go, go_now,
    run, spawn, spawn_blocking, spawn_now, spawn_thread, yield_now,
};
pub use scheduler::{WaitMode, set_label};
pub use scope::{
    JoinNext, Scope, ScopedJoinHandle, SharedHandle, Subtask, TaskGroup, TryScope, scope, subtask, try_scope,
    try_scope_all,
};
pub use select::Select;
#[doc(hidden)]
pub use select::support as __select_support;
pub use task::context::without_switching;
pub use task::{AbortHandle, JoinError, JoinHandle};
pub use task_local::{AccessError, LocalKey, TaskLocalFuture};

/// What nearly every file needs: [`.wait()`](Wait::wait).
///
/// ```
/// use hueless::prelude::*;
///
/// assert_eq!(async { 42 }.wait(), 42);
/// ```
pub mod prelude {
    pub use crate::Wait;
}
