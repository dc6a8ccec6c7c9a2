//! The two ways for sync code to wait: by parking its [`fiber`], or by blocking its [`thread`].

pub(crate) mod blocked;
pub(crate) mod fiber;
pub(crate) mod thread;

use std::task::{Context, Poll};

pub(crate) type PollFn<'a> = &'a mut dyn FnMut(&mut Context<'_>) -> Poll<()>;
