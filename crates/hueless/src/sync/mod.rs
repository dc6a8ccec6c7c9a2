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

// The two ways to wait, on which the rest are built.
mod gate;
mod permits;

mod barrier;
mod condvar;
mod error;
mod event;
mod guard;
mod mapped;
mod mutex;
mod notify;
mod once_cell;
mod rw_lock;
mod semaphore;
mod wait_group;

pub use barrier::{Barrier, BarrierWaitResult};
pub use condvar::Condvar;
pub use error::{AcquireError, TryAcquireError};
pub use event::Event;
pub use mapped::MappedMutexGuard;
pub use mutex::{Mutex, MutexGuard, OwnedMutexGuard};
pub use notify::{Notified, Notify};
pub use once_cell::OnceCell;
pub use rw_lock::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use semaphore::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
pub use wait_group::{WaitGroup, WaitGroupGuard};

#[cfg(all(test, hueless_loom))]
use self::models::Lock;
#[cfg(not(all(test, hueless_loom)))]
use crate::sys::Lock;

#[cfg(all(test, hueless_loom))]
mod models;
#[cfg(all(test, not(hueless_loom)))]
mod tests;
