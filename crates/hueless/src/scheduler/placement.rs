//! The last choice of thread for a task, made just before it runs. A fiber never gets another.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::local::Local;
use super::queue::Lane;
use super::roster::Side;
use super::worker::{Worker, attention};
use crate::driver::Moment;
use crate::task::{Progress, Runnable};

/// A parent and the child it has just started often talk, and that is far cheaper on one thread.
const SLACK_FOR_CHILDREN: usize = 2;
const SLACK_FOR_STRANGERS: usize = 1;
/// A busy worker is sent closures only when it has under half our fibers, less this many.
const SLACK_FOR_BUSY: usize = 16;
/// A worker that has only just got work is still one to share with: it may be the first of a batch.
const BUSY_AFTER: Duration = Duration::from_micros(500);
/// How many workers are compared. A few at random do nearly as well as all.
const CANDIDATES: usize = 4;

impl Local<'_> {
    /// Part of the upkeep.
    pub(super) fn review_placement(&self, now: Moment) {
        self.fiber_floor.set(0);
        if now - self.busy_since.get() >= BUSY_AFTER {
            self.worker.hints.busy.store(true, Relaxed);
        }
    }

    /// Returns the task if it should run here, and otherwise sends it where it should.
    #[inline(always)]
    pub(super) fn admit(&self, task: Runnable) -> Option<Runnable> {
        if self.shared.marks.any() || self.assignment.get().side == Side::Apart {
            return self.admit_among_marks(task);
        }
        self.place(task)
    }

    #[cold]
    fn admit_among_marks(&self, task: Runnable) -> Option<Runnable> {
        match (self.assignment.get().side, self.shared.marks.credit(&task)) {
            (Side::Main, false) => self.place(task),
            (Side::Apart, true) => Some(task),
            _ => {
                self.shared.inject(task);
                None
            }
        }
    }

    #[inline(always)]
    fn place(&self, task: Runnable) -> Option<Runnable> {
        let slack = match task.runner().progress.get() {
            Progress::Started | Progress::Placed => return Some(task),
            Progress::LocalClosure => SLACK_FOR_CHILDREN,
            Progress::OutsideClosure => SLACK_FOR_STRANGERS,
        };
        if self.shared.is_lasting(self.worker) && self.worker.fibers() < self.fiber_floor.get() + slack {
            return Some(task);
        }
        self.forward(task, slack)
    }

    #[inline(never)]
    fn forward(&self, task: Runnable, slack: usize) -> Option<Runnable> {
        let burden = |peer: &Worker| peer.fibers() + peer.queue.load().placed();
        let lasting = self.peers().filter(|peer| self.shared.is_lasting(peer)).take(CANDIDATES);
        let mine = self.worker.fibers();
        let Some((theirs, peer)) = lasting.map(|peer| (burden(peer), peer)).min_by_key(|(theirs, _)| *theirs)
        else {
            self.fiber_floor.set(mine + SLACK_FOR_BUSY);
            return Some(task);
        };
        // Fibers on a spare thread would talk slowly for as long as they live, so it keeps none it can send.
        if self.shared.is_lasting(self.worker) {
            let floor = if peer.hints.busy.load(Relaxed) { 2 * theirs + SLACK_FOR_BUSY } else { theirs };
            if mine < floor + slack {
                self.fiber_floor.set(floor);
                return Some(task);
            }
        }
        task.runner().progress.set(Progress::Placed);
        peer.queue.push(task, Lane::Placed).map(|()| peer.call(attention::PLACED)).err()
    }
}
