//! Each count follows what the program does.

use std::time::Duration;

use hueless::inspect::Metrics;
use hueless::time::{ManualClock, sleep};
use hueless::{Handle, Runtime, WaitMode, go, prelude::*, spawn, spawn_blocking, yield_now};

use crate::support::tasks::{COLOURS, Colour, Flag, Gate, join_all};
use crate::support::{FOR_EVER, eventually, one_thread, run, run_with, switching};
use crate::wedge::Wedge;

pub fn metrics() -> Metrics {
    Handle::current().metrics()
}

#[test]
fn a_new_runtime_is_idle_and_has_done_nothing() {
    run(3, || {
        eventually(|| metrics().threads.idle == 3);
        let metrics = metrics();
        assert_eq!((metrics.workers, metrics.threads.running), (3, 0));
        assert_eq!((metrics.tasks, metrics.queues), Default::default());
        assert_eq!((metrics.steals, metrics.handoffs, metrics.timers), (0, 0, 0));
        assert_eq!(metrics.scheduling_delay.quantile(0.5), None);
    });
}

#[test]
fn tasks_and_their_stacks_are_counted_while_they_live() {
    run_with(switching(2).stack_size(256 << 10), || {
        let gate = Gate::new();
        let colours = [[Colour::Async; 5].as_slice(), &[Colour::Plain; 7]].concat();
        let tasks: Vec<_> = colours.iter().map(|colour| colour.start(gate.opened())).collect();
        eventually(|| metrics().stacks.fibers == 7 && metrics().tasks.turns == 12);
        let Metrics { tasks: counts, stacks, .. } = metrics();
        assert_eq!((counts.live, counts.spawned, counts.finished), (12, 12, 0));
        assert!(stacks.allocated >= 7 && stacks.size_bytes == 256 << 10, "{stacks:?}");

        gate.open();
        join_all(tasks);
        eventually(|| metrics().tasks.finished == 12);
        assert_eq!((metrics().tasks.live, metrics().stacks.fibers), (0, 0));
    });
}

#[test]
fn timers_are_counted_until_they_fire_or_are_cancelled() {
    for colour in COLOURS {
        run(2, move || {
            let sleepers: Vec<_> = (0..4).map(|_| colour.park(sleep(FOR_EVER))).collect();
            assert_eq!(metrics().timers, 4);
            sleepers.iter().for_each(|sleeper| sleeper.cancel());
            join_all(sleepers);
            assert_eq!(metrics().timers, 0);
        });
    }
    let clock = ManualClock::new();
    run_with(Runtime::builder().clock(clock.clone()), move || {
        let mut sleeps = [1, 2].map(|hours| Box::pin(sleep(Duration::from_secs(3600 * hours))));
        for sleep in &mut sleeps {
            assert!(async { futures::poll!(sleep) }.wait().is_pending());
        }
        clock.advance(Duration::from_secs(3600));
        assert_eq!(metrics().timers, 1, "one has fired, though its future is alive");
        drop(sleeps);
        assert_eq!(metrics().timers, 0);
    });
}

#[test]
fn a_workers_queue_is_counted_by_kind() {
    run_with(one_thread(), || {
        let gate = Gate::new();
        let parked: Vec<_> = (0..3).map(|_| Colour::Async.start(gate.opened())).collect();
        eventually(|| metrics().tasks.turns == 3 && metrics().threads.idle == 1);
        let probe = spawn(async move {
            gate.open();
            (0..5).for_each(|_| drop(spawn(async {})));
            metrics()
        });
        let Metrics { queues, handoffs, threads, .. } = probe.wait().unwrap();
        // On a crowded machine the monitor may take any turn for a stall, and move the queue.
        if handoffs == 0 {
            assert_eq!((queues.woken, queues.unstarted, threads.running), (3, 5, 1));
        }
        join_all(parked);
    });
}

#[test]
fn ready_fibers_are_counted() {
    run_with(one_thread(), || {
        let done = Flag::default();
        let spin = |done: Flag| {
            go(move || {
                while !done.is_set() {
                    yield_now().wait();
                }
            })
        };
        let fibers: Vec<_> = (0..6).map(|_| spin(done.clone())).collect();
        eventually(|| metrics().stacks.fibers == 6 && metrics().queues.woken == 5);
        done.set();
        join_all(fibers);
        eventually(|| metrics().queues.woken == 0);
    });
}

#[test]
fn a_wedged_worker_is_stuck_and_the_work_behind_it_is_counted() {
    run_with(one_thread(), || {
        let gate = Gate::new();
        let fibers = [(); 2].map(|()| Colour::Plain.park(gate.opened()));
        let wedge = Wedge::new("wedged");
        eventually(|| metrics().threads.stuck == 1);
        gate.open();
        let late = [(); 4].map(|()| spawn(async {}));

        let Metrics { queues, handoffs, threads, .. } = metrics();
        assert_eq!((queues.injected, threads.running), (6, 0));
        assert!(handoffs >= 1);
        drop(wedge);
        join_all(fibers.into_iter().chain(late));
        assert_eq!(metrics().threads.stuck, 0);
    });
}

#[test]
fn waiting_workers_and_the_pool_are_counted() {
    run_with(Runtime::builder().workers(1).wait_mode(WaitMode::Block).max_blocking_threads(2), || {
        let gate = Gate::new();
        let waiters = [(); 3].map(|()| Colour::Plain.start(gate.opened()));
        let jobs = [(); 5].map(|()| gate.clone()).map(|gate| spawn_blocking(move || gate.block_until_open()));
        eventually(|| (metrics().threads.waiting, metrics().threads.pool_busy) == (3, 2));
        assert_eq!(metrics().queues.pool, 3);
        gate.open();
        join_all(waiters.into_iter().chain(jobs));
        eventually(|| metrics().threads.pool_idle == 2);
        assert_eq!(metrics().threads.waiting, 0);
    });
}

/// Leaves a child in a busy worker's queue, and returns when another thread has run it.
pub fn offer_a_theft() {
    let parent = spawn(async {
        let taken = Flag::default();
        let theirs = taken.clone();
        drop(spawn(async move { theirs.set() }));
        taken.spin_until_set();
    });
    parent.wait().unwrap();
}

#[test]
fn steals_are_counted() {
    // A handoff may come before the thief, and then the spawn site runs apart for good.
    eventually(|| {
        let metrics = run(2, || {
            offer_a_theft();
            metrics()
        });
        assert_eq!(metrics.steals, metrics.stolen_tasks, "there was only ever one task to take");
        metrics.steals > 0
    });
}

#[test]
fn metrics_survive_json_and_the_runtime() {
    let handle = run(1, || {
        spawn(yield_now()).wait().unwrap();
        Handle::current()
    });
    let metrics = handle.metrics();
    assert_eq!(metrics.tasks.finished, 1);
    let mut read: Metrics = serde_json::from_str(&serde_json::to_string(&metrics).unwrap()).unwrap();
    let sum = std::mem::replace(&mut read.scheduling_delay.sum_seconds, metrics.scheduling_delay.sum_seconds);
    assert!((sum - metrics.scheduling_delay.sum_seconds).abs() < 1e-9);
    assert_eq!(read, metrics);
}
