//! `testing::idle`: a wait for all other tasks to be idle.

use std::task::{Poll, Waker};

use crate::sys::Lock;
use crate::task;

/// One wait for all others to be idle.
#[derive(Default)]
pub(crate) struct Idler(Lock<Idling>);

#[derive(Default)]
struct Idling {
    is_over: bool,
    waker: Option<Waker>,
}

impl Idler {
    pub(crate) fn poll(&self, waker: &Waker) -> Poll<()> {
        let mut waker = Some(waker.clone());
        let mut idling = self.0.lock();
        if idling.is_over {
            return Poll::Ready(());
        }
        std::mem::swap(&mut idling.waker, &mut waker);
        Poll::Pending
    }

    pub(super) fn finish(&self) {
        let before = std::mem::replace(&mut *self.0.lock(), Idling { is_over: true, waker: None });
        before.waker.into_iter().for_each(task::wake);
    }
}
