//! A worker's ready tasks, in four lanes.

use std::collections::VecDeque;

use crate::sys::Lock;
use crate::sys::sync::atomic::AtomicU64;
use crate::sys::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lane {
    /// The task that was woken last. It runs next, while what it was sent is still in the cache.
    Next,
    /// Tasks that have run before, oldest first.
    Woken,
    /// Unstarted tasks: newest first for the owner, which keeps a tree of tasks shallow in memory, and
    /// oldest first for thieves, who get the largest subtrees.
    Fresh,
    /// Closures that another worker has sent here, to even out the fibers.
    Placed,
}

/// The lanes' lengths, as others see them without the lock. `woken` includes the next slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Load(u64);

impl Load {
    const BITS: u32 = 21;
    const MOST: usize = (1 << Self::BITS) - 1;

    #[inline]
    fn new(woken: usize, fresh: usize, placed: usize) -> Self {
        if woken | fresh | placed > Self::MOST {
            return Self::saturated(woken, fresh, placed);
        }
        Self(woken as u64 | (fresh as u64) << Self::BITS | (placed as u64) << (2 * Self::BITS))
    }

    #[cold]
    #[inline(never)]
    fn saturated(woken: usize, fresh: usize, placed: usize) -> Self {
        Self::new(woken.min(Self::MOST), fresh.min(Self::MOST), placed.min(Self::MOST))
    }

    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub(super) fn woken(self) -> usize {
        self.0 as usize & Self::MOST
    }

    #[inline]
    pub(super) fn fresh(self) -> usize {
        (self.0 >> Self::BITS) as usize & Self::MOST
    }

    #[inline]
    pub(super) fn placed(self) -> usize {
        (self.0 >> (2 * Self::BITS)) as usize
    }
}

/// It is open exactly while its worker has a seat in the main crew, and empty while it is closed. So a
/// task is never left in a queue that nobody looks at, whenever the seat is taken away.
pub(super) struct RunQueue<T> {
    lanes: Lock<Lanes<T>>,
    /// Written under the lock.
    load: AtomicU64,
}

struct Lanes<T> {
    open: bool,
    next: Option<T>,
    woken: VecDeque<T>,
    fresh: VecDeque<T>,
    placed: VecDeque<T>,
}

impl<T> Lanes<T> {
    #[inline(always)]
    fn push(&mut self, task: T, lane: Lane) {
        match lane {
            Lane::Next => {
                if let Some(displaced) = self.next.replace(task) {
                    self.woken.push_back(displaced);
                }
            }
            Lane::Woken => self.woken.push_back(task),
            Lane::Fresh => self.fresh.push_back(task),
            Lane::Placed => self.placed.push_back(task),
        }
    }

    #[inline(always)]
    fn pop(&mut self, fresh_first: bool) -> Option<T> {
        if self.next.is_some() {
            self.next.take()
        } else if !self.placed.is_empty() {
            self.placed.pop_front()
        } else if self.woken.is_empty() || (fresh_first && !self.fresh.is_empty()) {
            self.fresh.pop_back()
        } else {
            self.woken.pop_front()
        }
    }

    #[inline]
    fn load(&self) -> Load {
        Load::new(self.woken.len() + usize::from(self.next.is_some()), self.fresh.len(), self.placed.len())
    }
}

impl<T> RunQueue<T> {
    pub(super) fn new() -> Self {
        let [woken, fresh, placed] = Default::default();
        Self {
            lanes: Lock::new(Lanes { open: false, next: None, woken, fresh, placed }),
            load: AtomicU64::new(0),
        }
    }

    #[inline]
    pub(super) fn load(&self) -> Load {
        Load(self.load.load(Relaxed))
    }

    #[inline(always)]
    fn change<R>(&self, change: impl FnOnce(&mut Lanes<T>) -> R) -> R {
        let mut lanes = self.lanes.lock();
        let result = change(&mut lanes);
        self.load.store(lanes.load().0, Relaxed);
        result
    }

    /// Gives the task back if the queue is closed.
    #[inline(always)]
    pub(super) fn push(&self, task: T, lane: Lane) -> Result<(), T> {
        self.change(|lanes| {
            if !lanes.open {
                return Err(task);
            }
            lanes.push(task, lane);
            Ok(())
        })
    }

    /// Leaves `tasks` as they are if the queue is closed.
    pub(super) fn push_all(&self, tasks: &mut Vec<T>, lane: Lane) {
        self.change(|lanes| {
            if lanes.open {
                tasks.drain(..).for_each(|task| lanes.push(task, lane));
            }
        });
    }

    #[inline(always)]
    pub(super) fn pop(&self, fresh_first: bool) -> Option<T> {
        if self.load().is_empty() {
            return None;
        }
        self.change(|lanes| lanes.pop(fresh_first))
    }

    /// A push to `Woken` and then a pop. Gives the task back if the queue is closed.
    #[inline(always)]
    pub(super) fn exchange(&self, task: T, fresh_first: bool) -> Result<Option<T>, T> {
        self.change(|lanes| {
            if !lanes.open {
                return Err(task);
            }
            lanes.push(task, Lane::Woken);
            Ok(lanes.pop(fresh_first))
        })
    }

    /// Sends the next slot's task to the back, so that two tasks which wake each other let others run.
    /// With `oldest_fresh`, the unstarted task that has waited longest takes its place.
    pub(super) fn rotate(&self, oldest_fresh: bool) {
        if !self.load().is_empty() {
            self.change(|lanes| {
                lanes.woken.extend(lanes.next.take());
                if oldest_fresh {
                    lanes.next = lanes.fresh.pop_front();
                }
            });
        }
    }

    /// Takes the older half of a lane, rounded up. The next slot counts as the last of `Woken`.
    pub(super) fn steal(&self, lane: Lane, loot: &mut Vec<T>) {
        /// Bounds how long the owner is locked out.
        const MOST: usize = 512;
        self.change(|lanes| {
            let tasks = match lane {
                Lane::Next | Lane::Woken if lanes.woken.is_empty() => return loot.extend(lanes.next.take()),
                Lane::Next | Lane::Woken => &mut lanes.woken,
                Lane::Fresh => &mut lanes.fresh,
                Lane::Placed => &mut lanes.placed,
            };
            loot.extend(tasks.drain(..tasks.len().div_ceil(2).min(MOST)));
        });
    }

    /// What `pick` makes of the tasks that may be unstarted. Some that move meanwhile are missed.
    pub(super) fn sample<R>(&self, pick: impl Fn(&T) -> Option<R>) -> Vec<R> {
        in_batches(|batch, picked| {
            let lanes = self.lanes.lock();
            let tasks = lanes.fresh.iter().chain(&lanes.placed).chain(&lanes.next).chain(&lanes.woken);
            batch.visit(tasks, &pick, picked)
        })
    }

    pub(super) fn open(&self) {
        self.lanes.lock().open = true;
    }

    /// Closes the queue and returns what it held.
    pub(super) fn close(&self) -> impl Iterator<Item = T> + use<T> {
        self.change(|lanes| {
            lanes.open = false;
            let [woken, placed, fresh] =
                [&mut lanes.woken, &mut lanes.placed, &mut lanes.fresh].map(std::mem::take);
            lanes.next.take().into_iter().chain(woken).chain(placed).chain(fresh)
        })
    }

    /// Gives back the memory that a burst has left.
    pub(super) fn shrink(&self) {
        self.change(|lanes| [&mut lanes.woken, &mut lanes.fresh, &mut lanes.placed].map(shrink));
    }
}

pub(super) fn shrink<T>(lane: &mut VecDeque<T>) {
    const KEPT: usize = 16 * 1024;
    if lane.is_empty() && lane.capacity() > KEPT {
        *lane = VecDeque::new();
    }
}

/// A stretch of a queue, short enough to be read under its lock.
#[derive(Clone, Copy)]
pub(super) struct Batch(usize);

impl Batch {
    const LEN: usize = 256;

    /// Returns whether the queue may go on beyond it.
    pub(super) fn visit<'a, T: 'a, R>(
        self,
        queue: impl Iterator<Item = &'a T>,
        pick: impl Fn(&T) -> Option<R>,
        picked: &mut Vec<R>,
    ) -> bool {
        queue.skip(self.0).take(Self::LEN).map(|task| picked.extend(pick(task))).count() == Self::LEN
    }
}

pub(super) fn in_batches<R>(mut visit: impl FnMut(Batch, &mut Vec<R>) -> bool) -> Vec<R> {
    let (mut batch, mut picked) = (Batch(0), Vec::with_capacity(Batch::LEN));
    while visit(batch, &mut picked) {
        batch.0 += Batch::LEN;
        picked.reserve(Batch::LEN);
    }
    picked
}
