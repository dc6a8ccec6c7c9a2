//! Reads the counts that threads keep for themselves.

use std::sync::atomic::Ordering::Relaxed;

use super::{Bucket, Histogram, Metrics, QueueDepths, StackCounts, TaskCounts, ThreadCounts};
use crate::scheduler::Scheduler;
use crate::scheduler::worker::handle::{Presence, Worker};
use crate::telemetry::delays::{self, Totals};

pub(crate) fn metrics(scheduler: &Scheduler) -> Metrics {
    let on_manual_clock = scheduler.config.clock.as_ref().map_or(0, |clock| clock.timers().armed());
    let (spawned, finished) = scheduler.task_counts();
    Metrics {
        workers: scheduler.config.workers,
        threads: count_threads(scheduler),
        queues: QueueDepths {
            woken: total(scheduler, |worker| worker.queue.load().woken()),
            unstarted: total(scheduler, |worker| worker.queue.load().fresh()),
            injected: scheduler.queues.injector.len(),
            pool: scheduler.pool.load().queued,
        },
        tasks: TaskCounts {
            live: spawned - finished,
            spawned,
            finished,
            turns: total(scheduler, |worker| worker.activity.tick().turns()),
        },
        steals: total(scheduler, |worker| worker.counts.steals.get()),
        stolen_tasks: total(scheduler, |worker| worker.counts.stolen.get()),
        handoffs: scheduler.table.handoffs(),
        stacks: StackCounts {
            fibers: scheduler.live_fibers(),
            allocated: scheduler.fibers.stacks.taken(),
            size_bytes: scheduler.fibers.stacks.size(),
        },
        timers: total(scheduler, |worker| worker.timers.armed()) + scheduler.timers.armed() + on_manual_clock,
        scheduling_delay: histogram(scheduler.telemetry.delays.totals()),
    }
}

fn total<T: std::iter::Sum>(scheduler: &Scheduler, count: impl Fn(&Worker) -> T) -> T {
    scheduler.workers().map(count).sum()
}

fn count_threads(scheduler: &Scheduler) -> ThreadCounts {
    let (pool, stuck) = (scheduler.pool.load(), scheduler.table.stuck());
    let mut counts = ThreadCounts {
        pool_busy: pool.busy,
        pool_idle: pool.idle,
        event_loops: scheduler.event_loops.all().len(),
        ..ThreadCounts::default()
    };
    for worker in scheduler.workers() {
        let is_stuck = || stuck.contains(&worker.index) && worker.activity.tick().is_in_task();
        *match worker.presence() {
            Presence::Gone => continue,
            _ if worker.activity.is_in_blocking() => &mut counts.pool_busy,
            Presence::Waiting => &mut counts.waiting,
            Presence::Asleep => &mut counts.idle,
            Presence::Awake if worker.hints.idle.load(Relaxed) => &mut counts.idle,
            Presence::Awake if is_stuck() => &mut counts.stuck,
            Presence::Awake => &mut counts.running,
        } += 1;
    }
    counts
}

fn histogram(Totals { buckets, count, nanos, samples }: Totals) -> Histogram {
    let cumulative = |index| Bucket { up_to_ns: delays::bound(index), count: buckets[..=index].iter().sum() };
    Histogram {
        buckets: (0..buckets.len()).map(cumulative).collect(),
        count,
        sum_seconds: nanos as f64 / 1e9,
        samples,
    }
}
