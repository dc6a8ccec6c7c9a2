//! What a worker is running, published so that others can read it without touching the task.
#![allow(unsafe_code)]

use std::num::NonZeroU64;
use std::panic::Location;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64, fence};

use crate::report::{Tags, TaskId, TaskInfo};
use crate::sys::Lock;
use crate::task::Header;

/// Differs for each turn that a worker gives a task, and for each gap between turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tick(u64);

impl Tick {
    pub(crate) fn is_in_task(self) -> bool {
        self.0 % 2 == 1
    }

    /// How many turns have begun.
    pub(crate) fn turns(self) -> u64 {
        self.0.div_ceil(2)
    }

    /// How often a turn has begun or ended.
    pub(crate) fn edges(self) -> u64 {
        self.0
    }
}

/// A sequence lock with one writer: the other fields change only while the tick is even.
#[derive(Default)]
pub(crate) struct Activity {
    tick: AtomicU64,
    id: AtomicU64,
    parent: AtomicU64,
    site: AtomicPtr<Location<'static>>,
    /// The tags of the last task that had any.
    tags: Lock<Option<(TaskId, Tags)>>,
    /// Counts entries to and exits from `blocking`, so it is odd inside. It is not part of the sequence lock.
    blocking_edges: AtomicU64,
}

impl Activity {
    #[inline]
    pub(super) fn begin(&self, task: &Header) {
        // Pairs with the fence in `task`: a reader of the new fields sees the old turn ended.
        fence(Release);
        self.id.store(task.id.0.get(), Relaxed);
        self.parent.store(task.parent.map_or(0, |parent| parent.0.get()), Relaxed);
        self.site.store(ptr::from_ref(task.site).cast_mut(), Relaxed);
        if task.is_tagged() {
            self.publish_tags(task);
        }
        self.tick.store(self.tick.load(Relaxed) | 1, Release);
    }

    pub(super) fn publish_tags(&self, task: &Header) {
        let tags = task.tags();
        *self.tags.lock() = Some((task.id, tags));
    }

    #[inline]
    pub(super) fn end(&self) {
        self.tick.store((self.tick.load(Relaxed) + 1) & !1, Relaxed);
    }

    #[inline]
    pub(crate) fn tick(&self) -> Tick {
        Tick(self.tick.load(Acquire))
    }

    #[inline]
    pub(super) fn count_blocking_edge(&self) {
        self.blocking_edges.store(self.blocking_edges() + 1, Relaxed);
    }

    #[inline]
    pub(crate) fn blocking_edges(&self) -> u64 {
        self.blocking_edges.load(Relaxed)
    }

    pub(crate) fn is_in_blocking(&self) -> bool {
        self.blocking_edges() % 2 == 1
    }

    pub(crate) fn current_task(&self) -> Option<TaskInfo> {
        self.task(self.tick())
    }

    /// The task whose turn is `tick`, if that turn still lasts.
    pub(crate) fn task(&self, tick: Tick) -> Option<TaskInfo> {
        let task_id = |id: &AtomicU64| NonZeroU64::new(id.load(Relaxed)).map(TaskId);
        let (id, parent) = (task_id(&self.id)?, task_id(&self.parent));
        // SAFETY: only `&'static Location`s are stored.
        let site = unsafe { self.site.load(Relaxed).as_ref() }?;
        let tags = self.tags.lock().clone().filter(|(owner, _)| *owner == id).map(|(_, tags)| tags);
        fence(Acquire);
        (tick.is_in_task() && self.tick() == tick)
            .then(|| TaskInfo::new(id, site, parent, tags.unwrap_or_default()))
    }
}
