//! No task is left waiting while a worker with a permit sleeps.
//!
//! A worker here takes one task and never comes back, as if that task blocked. So each task needs a
//! worker of its own, and one that is left waiting shows as a deadlock.

use std::rc::Rc;

use loom::thread::JoinHandle;

use crate::scheduler::queue::{Lane, Member, QueueSet, RunQueue};
use crate::sys::Parker;
use crate::sys::models::{check, fork};
use crate::sys::sync::atomic::AtomicBool;
use crate::sys::sync::atomic::Ordering::Relaxed;

struct Worker {
    queue: RunQueue<u32>,
    parker: Parker,
    is_revoked: AtomicBool,
}

impl Member for Worker {
    type Task = u32;

    fn queue(&self) -> &RunQueue<u32> {
        &self.queue
    }

    fn has_work_to_share(&self, _: bool) -> bool {
        !self.queue.load().is_empty()
    }

    fn is_polling(&self) -> bool {
        false
    }

    fn unpark(&self) {
        self.parker.unpark();
    }

    fn has_started(_task: &u32) -> bool {
        true
    }
}

struct Pool {
    queues: QueueSet<Worker>,
}

impl Pool {
    /// Worker `i` has permit `i`, and one more is a spare.
    fn new(permits: usize) -> Rc<Self> {
        let worker = |_| Worker {
            queue: RunQueue::new(),
            parker: Parker::default(),
            is_revoked: AtomicBool::new(false),
        };
        let pool = Self { queues: QueueSet::new(permits, permits) };
        (0..=permits).map(worker).for_each(|worker| pool.queues.add(worker));
        (0..permits).for_each(|permit| pool.grant(permit, permit));
        Rc::new(pool)
    }

    fn grant(&self, permit: usize, worker: usize) {
        self.queues.grant(permit, worker as u32);
    }

    /// Takes a worker's own permit away, in the thread table's order.
    fn revoke(&self, worker: usize) {
        self.queues.worker(worker as u32).is_revoked.store(true, Relaxed);
        self.queues.worker(worker as u32).unpark();
        self.queues.revoke(worker);
    }

    fn inject(&self, task: u32) {
        self.queues.inject(task).unwrap();
    }

    /// As a worker does from inside a task, without knowing whether it still has its permit.
    fn push(&self, worker: usize, task: u32) {
        self.queues
            .worker(worker as u32)
            .queue
            .push(task, Lane::Next)
            .unwrap_or_else(|task| self.inject(task));
    }

    /// Returns a task, or `None` if the worker loses its permit first.
    fn serve(&self, me: usize) -> Option<u32> {
        let worker = self.queues.worker(me as u32);
        let search = |_| {
            if worker.is_revoked.load(Relaxed) {
                return Some(None);
            }
            let mut taken = Vec::new();
            if self.queues.injector.len() > 0 {
                self.queues.injector.take(1, 1, &mut taken);
            }
            if taken.is_empty() {
                let victim = self.queues.holders().find(|peer| peer.has_work_to_share(true))?;
                victim.queue.steal(Lane::Woken, &mut taken);
            }
            taken.pop().map(Some)
        };
        let mut searches = 0;
        let search_in_turn = |(): &mut (), searchers| {
            // A worker that sees work which another is moving goes round again, and must let it finish.
            searches += 1;
            if searches > 2 {
                loom::thread::yield_now();
            }
            search(searchers)
        };
        self.queues.find(me as u32, &mut (), search_in_turn, |()| _ = worker.parker.park(None))
    }
}

fn start(pool: &Rc<Pool>, worker: usize) -> JoinHandle<Option<u32>> {
    fork(pool, move |pool| pool.serve(worker))
}

#[test]
fn a_task_reaches_a_worker_that_is_falling_asleep() {
    check(4, || {
        let pool = Pool::new(1);
        let worker = start(&pool, 0);
        pool.inject(1);
        assert_eq!(worker.join().unwrap(), Some(1));
        assert!(!pool.queues.has_sleepers());
    });
}

#[test]
fn the_last_searcher_to_find_work_wakes_another() {
    check(2, || {
        let pool = Pool::new(2);
        let workers = [0, 1].map(|worker| start(&pool, worker));
        (1..=2).for_each(|task| pool.inject(task));
        let mut served = workers.map(|worker| worker.join().unwrap());
        served.sort_unstable();
        assert_eq!(served, [Some(1), Some(2)]);
        assert!(!pool.queues.has_sleepers());
    });
}

#[test]
fn a_task_pushed_as_its_permit_is_revoked_reaches_a_neighbour() {
    check(2, || {
        let pool = Pool::new(2);
        let neighbour = start(&pool, 1);
        fork(&pool, |pool| pool.push(0, 1));
        pool.revoke(0);
        assert_eq!(neighbour.join().unwrap(), Some(1));
    });
}

#[test]
fn a_task_pushed_as_its_permit_is_handed_on_reaches_the_successor() {
    check(3, || {
        let pool = Pool::new(1);
        fork(&pool, |pool| pool.push(0, 1));
        pool.revoke(0);
        pool.grant(0, 1);
        assert_eq!(pool.serve(1), Some(1));
    });
}

#[test]
fn a_worker_that_loses_its_permit_passes_on_a_wake_up() {
    check(2, || {
        let pool = Pool::new(2);
        let [loser, neighbour] = [0, 1].map(|worker| start(&pool, worker));
        pool.revoke(0);
        pool.inject(1);
        // It may have taken the task before it heard.
        let task = loser.join().unwrap();
        task.inspect(|&task| pool.inject(task));
        assert_eq!(neighbour.join().unwrap(), Some(1));
    });
}

#[test]
fn a_successor_is_woken_while_the_old_holder_still_searches_or_sleeps() {
    check(2, || {
        let pool = Pool::new(1);
        let old = start(&pool, 0);
        pool.revoke(0);
        pool.grant(0, 1);
        let successor = start(&pool, 1);
        pool.inject(1);
        let task = old.join().unwrap();
        task.inspect(|&task| pool.inject(task));
        assert_eq!(successor.join().unwrap(), Some(1));
    });
}
