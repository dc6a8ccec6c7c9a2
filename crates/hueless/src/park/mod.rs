//! The one interface that every waiting operation is built on.
//!
//! An operation takes effect only inside its own poll. A wake-up is a hint to try again, and never
//! hands over a value or a lock, so an operation that is cancelled or dropped has done nothing.

mod op;
mod shared_list;
mod wait_list;
mod waiter;
pub(crate) mod watchdog;

pub(crate) use op::{Op, fail};
pub(crate) use shared_list::SharedWaitList;
pub(crate) use wait_list::{Place, WaitList};
pub(crate) use waiter::{Waiter, Wakes};

pub(crate) use crate::runtime::current::{arm, arm_in_real_time, now, poller, with_schedule};
