//! Event loops: threads that are not workers, and run tasks of their own in a runtime.

use std::sync::{Arc, Weak};

use super::on_blocking_thread;
use crate::inspect::Thread;
use crate::report::TaskInfo;
use crate::sys::WeakList;
use crate::task::Owner;

/// What dumps and the virtual clock need to know of an event loop. Any thread may ask, at any time.
pub(crate) trait Guest: Send + Sync {
    /// Its registry lists all of the loop's tasks.
    fn owner(&self) -> &Owner;
    fn describe(&self) -> Thread;
    fn running(&self) -> Option<TaskInfo>;
    /// While it sleeps with no wake-up on the way, how often it has slept. Call it after a `SeqCst` fence.
    fn rest(&self) -> Option<u64>;
}

#[derive(Default)]
pub(crate) struct Guests {
    all: WeakList<dyn Guest>,
    /// Those that live on a thread of the blocking pool, or a task's own.
    hosted: WeakList<dyn Guest>,
}

impl Guests {
    /// Call it on the loop's thread.
    pub(crate) fn admit(&self, guest: Weak<dyn Guest>) {
        self.all.push(guest.clone());
        if on_blocking_thread() {
            self.hosted.push(guest);
        }
    }

    pub(super) fn on_blocking_threads(&self) -> usize {
        self.hosted.alive().len()
    }

    pub(crate) fn present(&self) -> Vec<Arc<dyn Guest>> {
        self.all.alive()
    }
}
