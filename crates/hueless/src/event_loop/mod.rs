//! Tasks and callbacks that stay on one thread, as in Node, asyncio or a GUI.
//!
//! An [`EventLoop`] runs each to completion, so they can share `Rc` and `RefCell`. Its tasks use the same
//! timers, channels, locks and sockets as any other, and [`spawn`](crate::spawn) still goes to the pool.
//!
//! ```
//! use hueless::event_loop::{EventLoop, on_pool};
//! use std::{cell::RefCell, rc::Rc};
//!
//! let event_loop = EventLoop::new()?;
//! let lines = Rc::new(RefCell::new(Vec::new()));
//!
//! let log = lines.clone();
//! event_loop.spawn(async move {
//!     let sum = on_pool(async { (1..=100).sum::<u32>() }).await.unwrap();
//!     log.borrow_mut().push(format!("back on the loop with {sum}"));
//! });
//! let log = lines.clone();
//! event_loop.next_tick(move || log.borrow_mut().push("first".to_owned()));
//!
//! event_loop.run()?;
//! assert_eq!(*lines.borrow(), ["first", "back on the loop with 5050"]);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Drive the loop, or embed it in another | [`EventLoop`] |
//! | Give it work from its own thread | [`LocalHandle`] |
//! | Give it work from any thread | [`RemoteHandle`], [`SynchronizationContext`] |
//! | Keep it running for work that is elsewhere | [`KeepAlive`] |
//! | Host a scripting engine | [`JobQueue`] |
//!
//! On a loop's thread, a [`.wait()`](crate::Wait::wait) that cannot return at once panics.

mod builder;
mod checkpoint;
mod context;
mod drive;
mod local;
mod mailbox;
mod registration;
mod remote;
mod slow_callbacks;
mod state;
mod status;
mod tasks;
mod timer_queue;
mod turn;

pub use builder::Builder;
pub use checkpoint::JobQueue;
pub use context::{SynchronizationContext, on_pool};
pub use drive::EventLoop;
pub use local::{LocalHandle, Scheduled};
pub use remote::{Closed, KeepAlive, RemoteHandle};
