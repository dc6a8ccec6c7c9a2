//! Event loops: threads that are not workers, and run tasks of their own in a runtime.

use std::sync::{Arc, Weak};

use super::on_blocking_thread;
use crate::inspect::Thread;
use crate::report::TaskInfo;
use crate::sys::Lock;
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

/// Each with whether it lives on a thread of the blocking pool, or a task's own.
#[derive(Default)]
pub(crate) struct Guests(Lock<Vec<(Weak<dyn Guest>, bool)>>);

impl Guests {
    /// Call it on the loop's thread.
    pub(crate) fn admit(&self, guest: Weak<dyn Guest>) {
        let mut guests = self.0.lock();
        guests.retain(|(guest, _)| guest.strong_count() > 0);
        guests.push((guest, on_blocking_thread()));
    }

    pub(super) fn on_blocking_threads(&self) -> usize {
        self.0.lock().iter().filter(|(guest, is_hosted)| *is_hosted && guest.strong_count() > 0).count()
    }

    pub(crate) fn present(&self) -> Vec<Arc<dyn Guest>> {
        self.0.lock().iter().filter_map(|(guest, _)| guest.upgrade()).collect()
    }
}
