//! Channels, for tasks of either colour, plain threads and other executors.
//!
//! ```
//! use hueless::{channel, prelude::*};
//!
//! let (jobs, inbox) = channel::bounded(8);
//! let worker = hueless::spawn(async move {
//!     let mut total = 0;
//!     while let Ok(job) = inbox.recv().await {
//!         total += job;
//!     }
//!     total
//! });
//! for job in 1..=100 {
//!     jobs.send(job).wait()?;
//! }
//! drop(jobs);
//! assert_eq!(worker.wait()?, 5050);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod queue;
mod receiver;
mod sender;

use std::sync::Arc;

pub use error::{RecvError, SendError, TryRecvError, TrySendError};
pub use receiver::{Receiver, RecvFuture};
pub use sender::{SendFuture, Sender};

/// Makes a many-to-many channel that holds up to `capacity` values.
///
/// # Panics
/// If `capacity` is zero.
#[track_caller]
pub fn bounded<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    assert!(capacity > 0, "a channel's capacity must be more than zero");
    let queue = Arc::new(queue::Queue::new(capacity));
    (Sender { queue: queue.clone() }, Receiver { queue })
}

/// Makes a many-to-many channel in which a send never waits for room.
pub fn unbounded<T>() -> (Sender<T>, Receiver<T>) {
    bounded(usize::MAX)
}
