//! Event loops: threads that are not workers, and run tasks of their own in a runtime.

use std::sync::{Arc, Weak};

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

#[derive(Default)]
pub(crate) struct Guests(Lock<Vec<Weak<dyn Guest>>>);

impl Guests {
    pub(crate) fn admit(&self, guest: Weak<dyn Guest>) {
        let mut guests = self.0.lock();
        guests.retain(|guest| guest.strong_count() > 0);
        guests.push(guest);
    }

    pub(crate) fn present(&self) -> Vec<Arc<dyn Guest>> {
        self.0.lock().iter().filter_map(Weak::upgrade).collect()
    }
}
