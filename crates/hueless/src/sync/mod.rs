//! Locks, and other ways for tasks and threads to take turns.
//!
//! Each needs only a `Waker`, so one value serves async tasks, fibers, plain threads and other
//! executors at once. Every wait is a cancellation point, and one that is cancelled or dropped has had
//! no effect. Nothing is poisoned by a panic.
//!
//! ```
//! use hueless::{prelude::*, sync::Mutex};
//!
//! static VISITS: Mutex<u32> = Mutex::new(0);
//!
//! let task = hueless::spawn(async { VISITS.lock().await.map(|mut visits| *visits += 1) });
//! *VISITS.lock().wait()? += 1;
//! task.wait()??;
//! assert_eq!(*VISITS.lock().wait()?, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod guard;
mod mutex;
mod permits;

pub use error::{AcquireError, TryAcquireError};
pub use mutex::{Mutex, MutexGuard, OwnedMutexGuard};
