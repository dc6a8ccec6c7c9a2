//! Cancellation.
//!
//! Every task runs in a *cancel scope*. Once the scope is cancelled, each of our waiting operations
//! returns [`Cancelled`], now and from then on. Nothing unwinds, so cleanup is ordinary code.
//!
//! ```
//! use hueless::{cancel::Reason, prelude::*, time::sleep};
//! use std::time::Duration;
//!
//! let task = hueless::go(|| sleep(Duration::from_secs(3600)).wait());
//! task.cancel();
//! assert_eq!(task.wait()?.unwrap_err().reason(), Reason::Requested);
//! # Ok::<(), hueless::JoinError>(())
//! ```

mod error;
mod node;

pub use error::{Cancelled, Reason};
pub(crate) use node::{Link, Member, Node};
