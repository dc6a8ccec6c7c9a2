//! Seeing inside a running program: dumps, metrics and traces.
//!
//! All three come from a [`Handle`](crate::Handle), or from outside through the inspector, and work while
//! the workers are stuck.
//!
//! ```
//! use hueless::{Runtime, inspect::TaskState};
//!
//! let runtime = Runtime::new()?;
//! runtime.spawn(hueless::cancel::cancelled());
//! let dump = runtime.dump();
//! for group in dump.groups.iter().filter(|group| group.state == TaskState::Waiting) {
//!     println!("{} wait for {:?} at {:?}", group.count, group.waits_for, group.waits_at);
//! }
//! assert_eq!(runtime.metrics().tasks.live, 1);
//! # Ok::<(), hueless::BuildError>(())
//! ```

pub(crate) mod deadlock;
mod dump;
pub(crate) mod holders;
mod metrics;
#[cfg(feature = "inspect")]
mod profile;
#[cfg(feature = "inspect")]
pub(crate) mod server;
mod trace;
mod traced;

pub(crate) use dump::gather::dump;
pub use dump::{
    Await, Deadlock, DeadlockKind, Dump, Frame, Group, Link, Place, Task, TaskKind, TaskState, Thread,
    ThreadState,
};
pub(crate) use metrics::gather::metrics;
pub use metrics::{Bucket, Histogram, Metrics, QueueDepths, StackCounts, TaskCounts, ThreadCounts};
pub use trace::Trace;
pub(crate) use trace::gather::{start_recording, stop_recording, trace};
pub use traced::{Traced, TracedFuture};
