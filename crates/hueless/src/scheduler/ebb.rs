//! Gives memory back to the system after a burst of tasks.

use std::time::Duration;

use super::shared::Shared;
use crate::driver::Moment;
use crate::sys::memory;

/// About a megabyte of the smallest tasks.
const BURST: usize = 4096;
/// A trim holds the allocator's locks, so it waits until the runtime has had nothing to do for this long.
const REST: Duration = Duration::from_millis(100);

/// The monitor's view of the number of tasks and stacks.
#[derive(Default)]
pub(super) struct Ebb {
    /// The most since the last trim.
    peak: usize,
    trim_at: Option<Moment>,
}

impl Ebb {
    /// Returns when it must be called again, even if nothing runs.
    pub(super) fn follow(&mut self, shared: &Shared, now: Moment, at_rest: bool) -> Moment {
        // Idle stacks go a second or two after their tasks, and each has a block on the heap.
        let level = shared.live_tasks() + shared.stacks.taken();
        self.peak = self.peak.max(level);
        let has_ebbed = self.peak - level >= BURST.max(level) && shared.config.simulation.is_none();
        self.trim_at = (at_rest && has_ebbed).then(|| self.trim_at.unwrap_or(now + REST));
        if self.trim_at.take_if(|due| *due <= now).is_some() {
            self.peak = level;
            shared.aside(|shared| {
                shared.owner.registry.shrink();
                memory::trim_heap();
            });
        }
        self.trim_at.unwrap_or(Moment::NEVER)
    }
}
