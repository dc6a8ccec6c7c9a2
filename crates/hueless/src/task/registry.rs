//! The tasks that have ever had to wait. One that ends in its first poll never pays for this.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use super::TaskRef;
use super::context::{self, Context, Running};
use super::header::Header;
use crate::report::TaskInfo;
use crate::sys::Lock;

/// A listed task is incomplete: it leaves, under the lock, before it completes.
struct Listed(NonNull<Header>);

// SAFETY: it is used only to reach the header's atomic fields.
unsafe impl Send for Listed {}

pub(crate) struct Registry {
    shards: Box<[CachePadded<Lock<Vec<Listed>>>]>,
}

impl Registry {
    pub(super) fn new(threads: usize) -> Self {
        // Twice as many as threads, so that two seldom share one.
        let shards = (threads * 2).next_power_of_two().clamp(8, 128);
        Self { shards: (0..shards).map(|_| CachePadded::default()).collect() }
    }

    pub(super) fn insert(&self, task: Running<'_>) {
        let index = context::with(Context::thread_number) & (self.shards.len() - 1);
        task.runner().shard.set(index as u8 + 1);
        let mut shard = self.shards[index].lock();
        task.slot.store(shard.len() as u32, Relaxed);
        shard.push(Listed(task.raw()));
    }

    #[inline]
    pub(super) fn remove(&self, task: Running<'_>) {
        if let Some(index) = task.runner().shard.get().checked_sub(1) {
            self.remove_from(index.into(), &task);
        }
    }

    fn remove_from(&self, index: usize, task: &Header) {
        /// Below this an empty shard keeps its memory.
        const KEPT: usize = 4096;
        let mut shard = self.shards[index].lock();
        let slot = task.slot.load(Relaxed);
        shard.swap_remove(slot as usize);
        if let Some(moved) = shard.get(slot as usize) {
            // SAFETY: a listed task is alive.
            unsafe { moved.0.as_ref() }.slot.store(slot, Relaxed);
        } else if shard.is_empty() && shard.capacity() > KEPT {
            let _freed_unlocked = std::mem::take(&mut *shard);
            drop(shard);
        }
    }

    /// Gives back the memory that a burst has left in shards that have not emptied.
    pub(crate) fn shrink(&self) {
        self.shards.iter().for_each(|shard| shard.lock().shrink_to_fit());
    }

    /// Visits, with no lock held, every task that is listed throughout. It may visit one twice.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(&TaskRef)) {
        /// Keeps each hold of a lock to a few microseconds.
        const BATCH: usize = 128;
        let mut batch = Vec::with_capacity(BATCH);
        for shard in &self.shards {
            // From the end, since a removal only ever moves a task towards the start.
            let mut end = usize::MAX;
            while end > 0 {
                let listed = shard.lock();
                end = end.min(listed.len());
                let start = end.saturating_sub(BATCH);
                // SAFETY: a listed task is alive.
                batch.extend(listed[start..end].iter().map(|task| unsafe { TaskRef::retain(task.0) }));
                drop(listed);
                batch.drain(..).for_each(|task| visit(&task));
                end = start;
            }
        }
    }

    /// Describes the tasks that `wanted` picks, in order of id.
    pub(crate) fn describe(&self, wanted: impl Fn(&Header) -> bool) -> Vec<TaskInfo> {
        let mut tasks = Vec::new();
        self.for_each(|task| tasks.extend(wanted(task).then(|| task.info())));
        tasks.sort_unstable_by_key(|task| task.id);
        tasks.dedup_by_key(|task| task.id);
        tasks
    }
}
