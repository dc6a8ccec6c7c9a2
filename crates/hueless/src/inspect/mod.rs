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

mod dump;
mod metrics;
#[cfg(feature = "inspect")]
mod profile;
#[cfg(feature = "inspect")]
pub(crate) mod server;
mod trace;
mod traced;

pub use dump::*;
pub use metrics::*;
pub use trace::*;
pub use traced::{Traced, TracedFuture};
