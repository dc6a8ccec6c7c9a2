//! One waker for both halves of a split handle.

use std::sync::Arc;
use std::task::{Wake, Waker};

use crate::driver::Direction;
use crate::sys::Lock;
use crate::task;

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
        waker.into_iter().for_each(task::wake);
    }
}

impl Wake for Halves {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let wakers = std::mem::take(&mut *self.0.lock());
        wakers.into_iter().flatten().for_each(task::wake);
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use super::*;
    use crate::sys::Parker;

    struct Panics;

    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            panic!("in a waker");
        }
    }

    #[test]
    fn a_panic_in_the_readers_waker_does_not_cost_the_writer_its_wake_up() {
        let (halves, writer) = (Arc::new(Halves::default()), Arc::new(Parker::default()));
        drop(halves.join(Direction::Read, &Arc::new(Panics).into()));
        task::wake(halves.join(Direction::Write, &writer.clone().into()));
        assert!(writer.take_call());
    }
}
