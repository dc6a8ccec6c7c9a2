//! Channels, for tasks of either colour, plain threads and other executors.
//!
//! [`bounded`] and [`unbounded`] give each value to one of many receivers. [`oneshot`] carries a single
//! reply, [`broadcast`] gives each value to every receiver, and [`watch`] keeps only the latest.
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

mod attempt;
pub mod broadcast;
mod buffer;
mod closed;
mod ends;
mod error;
mod iter;
#[cfg(all(test, hueless_loom))]
pub(crate) mod models;
pub mod oneshot;
mod permit;
mod queue;
mod receiver;
mod rendezvous;
mod sender;
mod ticketed;
mod timed;
pub mod watch;

use std::sync::Arc;

pub use error::{RecvError, RecvTimeoutError, SendError, SendTimeoutError, TryRecvError, TrySendError};
pub use iter::{IntoIter, Iter, RecvStream, TryIter};
pub use permit::{Permit, Reserve};
pub(crate) use receiver::Receiving;
pub use receiver::{Receiver, RecvFuture};
pub(crate) use rendezvous::Claim;
pub(crate) use sender::Sending;
pub use sender::{SendFrom, SendFuture, Sender};
pub use timed::{RecvTimeout, SendTimeout};

/// Makes a many-to-many channel that holds up to `capacity` values. Memory is taken as it fills.
///
/// With a capacity of zero it is a rendezvous: [`send`](Sender::send) ends only when a receiver has the
/// value. [`try_send`](Sender::try_send) and an arm of [`select!`](crate::select!) also hand a value to a
/// receiver that is already waiting. That receiver gets it even if it is cancelled or times out at that
/// moment; if its future is dropped instead, the value stays in the channel for the next receive.
pub fn bounded<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let queue = Arc::new(queue::Queue::new(capacity));
    let [sending, receiving] = queue.ends.open(queue.address());
    (Sender { queue: queue.clone(), end: sending }, Receiver { queue, end: receiving })
}

/// Makes a many-to-many channel in which a send never waits for room.
pub fn unbounded<T>() -> (Sender<T>, Receiver<T>) {
    bounded(queue::UNBOUNDED)
}

/// Implements `Debug` without asking it of the values.
macro_rules! opaque_debug {
    ($($name:ident<$($lifetime:lifetime,)? T>),*) => {$(
        impl<T> std::fmt::Debug for $name<$($lifetime,)? T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}
use opaque_debug;
