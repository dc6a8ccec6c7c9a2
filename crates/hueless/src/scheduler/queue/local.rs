//! A worker's ready tasks, in three lanes.

use std::collections::VecDeque;

use crate::sys::Lock;
use crate::sys::sync::atomic::AtomicU64;
use crate::sys::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    /// The task that was woken last. It runs next, while what it was sent is still in the cache.
    Next,
    /// Tasks that have run before, oldest first.
    Woken,
    /// Unstarted tasks: newest first for the owner, which keeps a tree of tasks shallow in memory, and
    /// oldest first for thieves, who get the largest subtrees.
    Fresh,
}

/// The lanes' lengths, as others see them without the lock. `woken` includes the next slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Load(u64);

impl Load {
    /// No lane reaches 2^32 tasks, which would take half a terabyte.
    #[inline]
    fn new(woken: usize, fresh: usize) -> Self {
        Self(woken as u64 | (fresh as u64) << 32)
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub(crate) fn woken(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline]
    pub(crate) fn fresh(self) -> usize {
        (self.0 >> 32) as usize
    }
}

/// It is open exactly while its worker has a permit, and empty while it is closed. So a
/// task is never left in a queue that nobody looks at, whenever the permit is taken away.
pub(crate) struct RunQueue<T> {
    lanes: Lock<Lanes<T>>,
    /// Written under the lock.
    load: AtomicU64,
}

struct Lanes<T> {
    open: bool,
    /// A task from another lane than the next slot has had a turn since the last rotation.
    has_moved: bool,
    next: Option<T>,
    woken: VecDeque<T>,
    fresh: VecDeque<T>,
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
        }
    }

    #[inline(always)]
    fn pop(&mut self, fresh_first: bool) -> Option<T> {
        if self.next.is_some() {
            return self.next.take();
        }
        self.has_moved = true;
        if self.woken.is_empty() || (fresh_first && !self.fresh.is_empty()) {
            self.fresh.pop_back()
        } else {
            self.woken.pop_front()
        }
    }

    #[inline]
    fn load(&self) -> Load {
        Load::new(self.woken.len() + usize::from(self.next.is_some()), self.fresh.len())
    }
}

impl<T> RunQueue<T> {
    pub(crate) fn new() -> Self {
        let [woken, fresh] = Default::default();
        Self {
            lanes: Lock::new(Lanes { open: false, has_moved: false, next: None, woken, fresh }),
            load: AtomicU64::new(0),
        }
    }

    #[inline]
    pub(crate) fn load(&self) -> Load {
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
    pub(crate) fn push(&self, task: T, lane: Lane) -> Result<(), T> {
        self.change(|lanes| {
            if !lanes.open {
                return Err(task);
            }
            lanes.push(task, lane);
            Ok(())
        })
    }

    /// Leaves `tasks` as they are if the queue is closed.
    pub(crate) fn push_all(&self, tasks: &mut Vec<T>, lane: Lane) {
        self.change(|lanes| {
            if lanes.open {
                tasks.drain(..).for_each(|task| lanes.push(task, lane));
            }
        });
    }

    #[inline(always)]
    pub(crate) fn pop(&self, fresh_first: bool) -> Option<T> {
        if self.load().is_empty() {
            return None;
        }
        self.change(|lanes| lanes.pop(fresh_first))
    }

    /// A push to `Woken` and then a pop. Gives the task back if the queue is closed.
    #[inline(always)]
    pub(crate) fn exchange(&self, task: T, fresh_first: bool) -> Result<Option<T>, T> {
        self.change(|lanes| {
            if !lanes.open {
                return Err(task);
            }
            lanes.push(task, Lane::Woken);
            Ok(lanes.pop(fresh_first))
        })
    }

    /// Sends the next slot's task to the back if that slot has had every turn since the last call. So two tasks that
    /// wake each other let others run, and a short exchange, such as a connection's with its handler, is not torn apart.
    /// With `oldest_fresh`, the unstarted task that has waited longest takes its place.
    pub(crate) fn rotate(&self, oldest_fresh: bool) {
        if !self.load().is_empty() {
            self.change(|lanes| {
                if !std::mem::take(&mut lanes.has_moved) {
                    lanes.woken.extend(lanes.next.take());
                }
                if let Some(oldest) = lanes.fresh.pop_front_if(|_| oldest_fresh) {
                    lanes.push(oldest, Lane::Next);
                }
            });
        }
    }

    /// Takes the older half of a lane, rounded up. The next slot counts as the last of `Woken`.
    pub(crate) fn steal(&self, lane: Lane, batch: &mut Vec<T>) {
        /// Bounds how long the owner is locked out.
        const MOST: usize = 512;
        self.change(|lanes| {
            let tasks = match lane {
                Lane::Next | Lane::Woken if lanes.woken.is_empty() => return batch.extend(lanes.next.take()),
                Lane::Next | Lane::Woken => &mut lanes.woken,
                Lane::Fresh => &mut lanes.fresh,
            };
            batch.extend(tasks.drain(..tasks.len().div_ceil(2).min(MOST)));
        });
    }

    /// What `pick` makes of the tasks that may be unstarted. Some that move meanwhile are missed.
    pub(crate) fn sample<R>(&self, pick: impl Fn(&T) -> Option<R>) -> Vec<R> {
        in_batches(|batch, picked| {
            let lanes = self.lanes.lock();
            let tasks = lanes.fresh.iter().chain(&lanes.next).chain(&lanes.woken);
            batch.visit(tasks, &pick, picked)
        })
    }

    pub(crate) fn open(&self) {
        self.lanes.lock().open = true;
    }

    /// Closes the queue and returns what it held.
    pub(crate) fn close(&self) -> impl Iterator<Item = T> + use<T> {
        self.change(|lanes| {
            lanes.open = false;
            let [woken, fresh] = [&mut lanes.woken, &mut lanes.fresh].map(std::mem::take);
            lanes.next.take().into_iter().chain(woken).chain(fresh)
        })
    }

    /// Gives back the memory that a burst has left.
    pub(crate) fn shrink(&self) {
        self.change(|lanes| [&mut lanes.woken, &mut lanes.fresh].map(shrink));
    }
}

pub(crate) fn shrink<T>(lane: &mut VecDeque<T>) {
    const KEPT: usize = 16 * 1024;
    if lane.is_empty() && lane.capacity() > KEPT {
        *lane = VecDeque::new();
    }
}

/// A stretch of a queue, short enough to be read under its lock.
#[derive(Clone, Copy)]
pub(crate) struct Batch(usize);

impl Batch {
    const LEN: usize = 256;

    /// Returns whether the queue may go on beyond it.
    pub(crate) fn visit<'a, T: 'a, R>(
        self,
        queue: impl Iterator<Item = &'a T>,
        pick: impl Fn(&T) -> Option<R>,
        picked: &mut Vec<R>,
    ) -> bool {
        queue.skip(self.0).take(Self::LEN).map(|task| picked.extend(pick(task))).count() == Self::LEN
    }
}

pub(crate) fn in_batches<R>(mut visit: impl FnMut(Batch, &mut Vec<R>) -> bool) -> Vec<R> {
    let (mut batch, mut picked) = (Batch(0), Vec::with_capacity(Batch::LEN));
    while visit(batch, &mut picked) {
        batch.0 += Batch::LEN;
        picked.reserve(Batch::LEN);
    }
    picked
}
