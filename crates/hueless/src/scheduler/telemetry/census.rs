//! Reads the counts that threads keep for themselves.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::inspect::{Metrics, QueueDepths, StackCounts, TaskCounts, ThreadCounts};
use crate::scheduler::shared::Shared;
use crate::scheduler::worker::{Presence, Worker};

impl Shared {
    pub(crate) fn metrics(&self) -> Metrics {
        let common_timers = self.config.clock.as_ref().map_or(0, |clock| clock.timers().armed());
        Metrics {
            workers: self.config.workers,
            threads: self.count_threads(),
            queues: self.count_queued(),
            tasks: self.count_tasks(),
            steals: self.total(|worker| worker.counts.steals.get()),
            stolen_tasks: self.total(|worker| worker.counts.stolen.get()),
            handoffs: self.roster.handoffs(),
            stacks: StackCounts {
                fibers: self.total(Worker::fibers),
                allocated: self.stacks.taken(),
                size_bytes: self.stacks.size(),
            },
            timers: self.total(|worker| worker.timers.armed()) + self.timers.armed() + common_timers,
            scheduling_delay: self.telemetry.delays.histogram(),
        }
    }

    fn total<T: std::iter::Sum>(&self, count: impl Fn(&Worker) -> T) -> T {
        self.all_workers().map(count).sum()
    }

    fn count_threads(&self) -> ThreadCounts {
        let (pool, aside) = (self.blocking.load(), self.roster.aside());
        let mut counts = ThreadCounts {
            pool_busy: pool.busy,
            pool_idle: pool.idle,
            event_loops: self.guests.present().len(),
            ..ThreadCounts::default()
        };
        for worker in self.all_workers() {
            let is_stuck = || aside.contains(&worker.index) && worker.activity.tick().is_in_task();
            *match worker.presence() {
                Presence::Gone => continue,
                Presence::Waiting => &mut counts.waiting,
                Presence::Asleep => &mut counts.idle,
                Presence::Awake if worker.hints.idle.load(Relaxed) => &mut counts.idle,
                Presence::Awake if is_stuck() => &mut counts.stuck,
                Presence::Awake => &mut counts.running,
            } += 1;
        }
        counts
    }

    fn count_queued(&self) -> QueueDepths {
        QueueDepths {
            woken: self.total(|worker| worker.queue.load().woken()),
            unstarted: self.total(|worker| worker.queue.load().fresh() + worker.queue.load().placed()),
            fibers: self.total(|worker| worker.counts.ready_fibers.get() as usize + worker.posted()),
            injected: self.main.injector.len(),
            apart: self.apart.injector.len(),
            pool: self.blocking.load().queued,
        }
    }

    /// Ends are read before beginnings, so that no task is seen to end and not to begin.
    fn count_tasks(&self) -> TaskCounts {
        let finished = self.total(|worker| worker.counts.finished.get()) + self.outside.finished.load(SeqCst);
        let spawned = self.total(|worker| worker.counts.spawned.get()) + self.outside.spawned.load(SeqCst);
        let turns = self.total(|worker| worker.activity.tick().turns());
        TaskCounts { live: spawned - finished, spawned, finished, turns }
    }
}
