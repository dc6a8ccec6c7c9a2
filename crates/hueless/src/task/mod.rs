//! The task cell: one allocation, one state word, and the context that its code runs in.

mod abort;
mod awaits;
mod cell;
pub(crate) mod claim;
pub(crate) mod context;
mod error;
mod header;
mod join;
mod join_waker;
#[cfg(all(test, hueless_loom))]
mod models;
mod note;
mod owner;
mod reference;
mod registry;
mod runnable;
mod running;
mod snapshot;
mod state;
mod waker;

pub use abort::AbortHandle;
pub(crate) use awaits::Awaits;
pub(crate) use cell::{Closure, allocate};
pub use error::JoinError;
pub(crate) use header::Header;
pub use join::JoinHandle;
pub(crate) use note::{NO_SITE, Noted};
pub(crate) use owner::{Owner, Phase};
pub(crate) use reference::TaskRef;
pub(crate) use runnable::{Ran, Runnable};
pub(crate) use running::Parking;
pub(crate) use snapshot::TaskSnapshot;
pub(crate) use state::LEVELS;
pub(crate) use waker::{Either, OwnOr, target, try_wake, wake, wake_by_ref, waker_key};
