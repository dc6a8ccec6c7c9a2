//! A count that one task can watch.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::task::{Poll, Waker};

use crate::sys::Lock;

pub(super) struct Gauge {
    count: AtomicUsize,
    /// The watcher waits for the count to be below this.
    mark: usize,
    watcher: Lock<Option<Waker>>,
}

/// Counts one until it is dropped.
pub(super) struct Counted(Arc<Gauge>);

impl Gauge {
    pub(super) fn new(mark: usize) -> Arc<Self> {
        Arc::new(Self { count: AtomicUsize::new(0), mark, watcher: Lock::default() })
    }

    pub(super) fn count(self: &Arc<Self>) -> Counted {
        self.count.fetch_add(1, AcqRel);
        Counted(self.clone())
    }

    pub(super) fn poll_below_mark(&self, waker: &Waker) -> Poll<()> {
        let is_below = || self.count.load(Acquire) < self.mark;
        if is_below() {
            return Poll::Ready(());
        }
        let waker = waker.clone();
        let _replaced = self.watcher.lock().replace(waker);
        // A decrement that found no waker has released the lock, and so is seen now.
        if is_below() { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        if self.0.count.fetch_sub(1, AcqRel) == self.0.mark {
            let watcher = self.0.watcher.lock().take();
            watcher.into_iter().for_each(crate::task::wake);
        }
    }
}
