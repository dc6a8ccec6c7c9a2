//! What the scheduler calls without the feature `tokio`.

use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::wait::PollFn;
use super::{Config, Scheduler};
use crate::driver::Moment;

pub(crate) struct Tokio;

impl Tokio {
    pub(super) fn new(_: &Config) -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) fn attach(&self, _: &Scheduler) {}

    pub(super) fn detach(&self) {}

    pub(super) fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        body()
    }

    pub(super) fn enter_for_good(&self) {}

    pub(crate) fn tasks(&self) -> usize {
        0
    }

    pub(super) fn check_for_stalls(&self, _: &Scheduler, _: Moment) -> Moment {
        Moment::NEVER
    }
}

#[inline(always)]
pub(super) fn runtime_of_thread() -> Option<Arc<Scheduler>> {
    None
}

#[inline(always)]
pub(super) fn block_in_place<R>(body: impl FnOnce() -> R) -> R {
    body()
}

#[inline(always)]
pub(crate) fn is_budget_spent() -> bool {
    false
}

#[inline(always)]
pub(crate) fn poll_unbudgeted(poll: PollFn<'_>, cx: &mut Context<'_>) -> Poll<()> {
    poll(cx)
}
