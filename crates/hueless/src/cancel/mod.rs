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
//!
//! | To | Use |
//! |---|---|
//! | Give a piece of work a deadline | [`with_timeout`], [`with_deadline`] |
//! | Ask how long it has | [`deadline`] |
//! | Cancel it from elsewhere | [`Source`], [`Token`], [`with_token`] |
//! | Clean up after a cancel | [`shield`] |
//! | Notice a cancel | [`check`], [`cancelled`], [`cause()`], [`Token::on_cancel`] |
//! | Make a foreign future notice one | [`cancellable`] |
//!
//! Each function that takes a closure has a twin for futures, whose name ends in `_async`.

mod aftermath;
mod cause;
mod error;
#[cfg(all(test, hueless_loom))]
mod models;
mod node;

pub(crate) use aftermath::Aftermath;
pub use cause::Cause;
pub use error::{Cancelled, Reason};
pub(crate) use node::{Link, Member, NO_DEADLINE, Node, SOME_DEADLINE};

// These need timers and the scheduler, so they are built higher up. Nothing in this directory uses them.
pub use crate::cancel_scope::*;
