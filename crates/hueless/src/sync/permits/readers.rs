//! Who holds a read lock, for the deadlock scan.
//!
//! It takes no atomic operation, so two readers that come at once may write to one slot, and one is then not
//! known. Each clears the slot that it wrote, so a reader that has gone is never named.

use std::num::NonZeroU64;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::report::TaskId;

/// Every read-write lock pays a word for each. Further readers are not known.
pub(super) const SLOTS: usize = 4;

/// The slots of a read-write lock.
pub(in crate::sync) type Readers = [AtomicU64; SLOTS];
/// Those of anything else.
pub(in crate::sync) type NoReaders = [AtomicU64; 0];

/// Where a reader's id is.
#[derive(Clone, Copy)]
pub(in crate::sync) struct Slot(usize);

impl Slot {
    pub(super) const NONE: Self = Self(usize::MAX);

    #[inline]
    pub(super) fn take(slots: &[AtomicU64], reader: TaskId) -> Self {
        let Some(free) = slots.iter().position(|slot| slot.load(Relaxed) == 0) else { return Self::NONE };
        slots[free].store(reader.into(), Relaxed);
        Self(free)
    }

    #[inline]
    pub(super) fn clear(self, slots: &[AtomicU64]) {
        slots.get(self.0).inspect(|slot| slot.store(0, Relaxed));
    }
}

#[inline]
pub(super) fn reader_in(slot: &AtomicU64) -> Option<TaskId> {
    NonZeroU64::new(slot.load(Relaxed)).map(TaskId)
}
