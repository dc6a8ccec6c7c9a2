//! One waker for both halves of a split handle.

use std::sync::Arc;
use std::task::{Wake, Waker};

use crate::driver::Direction;
use crate::sys::Lock;

/// The reader and the writer may be different tasks that wait for one job, which keeps only one waker.
#[derive(Default)]
pub(super) struct Halves(Lock<[Option<Waker>; 2]>);

impl Halves {
    /// Notes who waits in `direction`, and gives a waker for everyone who waits.
    pub(super) fn join(self: &Arc<Self>, direction: Direction, waker: &Waker) -> Waker {
        let waker = waker.clone();
        let _dropped_unlocked = self.0.lock()[direction as usize].replace(waker);
        self.clone().into()
    }

    pub(super) fn wake_other(&self, direction: Direction) {
        let waker = self.0.lock()[1 - direction as usize].take();
        waker.into_iter().for_each(Waker::wake);
    }
}

impl Wake for Halves {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let wakers = std::mem::take(&mut *self.0.lock());
        wakers.into_iter().flatten().for_each(Waker::wake);
    }
}
