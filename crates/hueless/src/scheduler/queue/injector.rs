//! The queue for tasks that come from other threads, or from a worker that has lost its permit.

use std::collections::VecDeque;

use super::local::{in_batches, shrink};
use crate::sys::Lock;
use crate::sys::sync::atomic::AtomicUsize;
use crate::sys::sync::atomic::Ordering::Relaxed;

/// Tasks that have run before go first. Those that stalled a thread often have unstarted siblings,
/// and the tasks rescued from that thread should not wait for each of them to stall in turn.
pub(crate) struct Injector<T> {
    lanes: Lock<Lanes<T>>,
    /// Written under the lock.
    len: AtomicUsize,
}

struct Lanes<T> {
    closed: bool,
    started: VecDeque<T>,
    unstarted: VecDeque<T>,
    /// Counts takes, so that a stream of started tasks cannot starve the others.
    takes: usize,
}

impl<T> Injector<T> {
    pub(crate) fn new() -> Self {
        let lanes = Lanes { closed: false, started: VecDeque::new(), unstarted: VecDeque::new(), takes: 0 };
        Self { lanes: Lock::new(lanes), len: AtomicUsize::new(0) }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// Whether it holds a task that has run before.
    pub(crate) fn has_started(&self) -> bool {
        !self.lanes.lock().started.is_empty()
    }

    fn change<R>(&self, change: impl FnOnce(&mut Lanes<T>) -> R) -> R {
        let mut lanes = self.lanes.lock();
        let result = change(&mut lanes);
        self.len.store(lanes.started.len() + lanes.unstarted.len(), Relaxed);
        result
    }

    /// Gives the task back once the injector is closed.
    pub(crate) fn push(&self, task: T, started: bool) -> Result<(), T> {
        self.change(|lanes| {
            if lanes.closed {
                return Err(task);
            }
            if started { &mut lanes.started } else { &mut lanes.unstarted }.push_back(task);
            Ok(())
        })
    }

    /// Takes one of `shares` shares of a lane, and at most `most`.
    pub(crate) fn take(&self, shares: usize, most: usize, taken: &mut Vec<T>) {
        const TAKES_PER_UNSTARTED: usize = 8;
        self.change(|lanes| {
            lanes.takes += 1;
            let their_turn = lanes.takes.is_multiple_of(TAKES_PER_UNSTARTED) && !lanes.unstarted.is_empty();
            let lane = if their_turn || lanes.started.is_empty() {
                &mut lanes.unstarted
            } else {
                &mut lanes.started
            };
            taken.extend(lane.drain(..lane.len().div_ceil(shares).min(most)));
            shrink(lane);
        });
    }

    /// What `pick` makes of the unstarted tasks. Some that move meanwhile are missed.
    pub(crate) fn sample<R>(&self, pick: impl Fn(&T) -> Option<R>) -> Vec<R> {
        in_batches(|batch, picked| batch.visit(self.lanes.lock().unstarted.iter(), &pick, picked))
    }

    /// Takes everything, and with `close` refuses all that comes later.
    pub(crate) fn drain(&self, close: bool) -> impl Iterator<Item = T> + use<T> {
        self.change(|lanes| {
            lanes.closed |= close;
            std::mem::take(&mut lanes.started).into_iter().chain(std::mem::take(&mut lanes.unstarted))
        })
    }
}
