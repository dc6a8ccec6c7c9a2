//! A count that one task can watch.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::{Poll, Waker};

use crate::sys::Lock;

pub(super) struct Gauge {
    count: AtomicUsize,
    /// The watcher waits for the count to be below this.
    mark: AtomicUsize,
    watcher: Lock<Option<Waker>>,
}

/// Counts one until it is dropped.
pub(super) struct Counted(Arc<Gauge>);

impl Gauge {
    pub(super) fn new(mark: usize) -> Arc<Self> {
        Arc::new(Self { count: AtomicUsize::new(0), mark: mark.into(), watcher: Lock::default() })
    }

    pub(super) fn count(self: &Arc<Self>) -> Counted {
        self.count.fetch_add(1, AcqRel);
        Counted(self.clone())
    }

    /// For the watcher, which must not rely on a wake-up from a change that comes at the same time.
    pub(super) fn set_mark(&self, mark: usize) {
        self.mark.store(mark, Relaxed);
    }

    pub(super) fn is_below_mark(&self) -> bool {
        self.count.load(Acquire) < self.mark.load(Relaxed)
    }

    pub(super) fn poll_below_mark(&self, waker: &Waker) -> Poll<()> {
        if self.is_below_mark() {
            return Poll::Ready(());
        }
        let waker = waker.clone();
        let _replaced = self.watcher.lock().replace(waker);
        // A decrement that found no waker has released the lock, and so is seen now.
        if self.is_below_mark() { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        if self.0.count.fetch_sub(1, AcqRel) == self.0.mark.load(Relaxed) {
            let watcher = self.0.watcher.lock().take();
            watcher.into_iter().for_each(crate::task::wake);
        }
    }
}
