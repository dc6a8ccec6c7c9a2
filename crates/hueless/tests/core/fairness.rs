//! No ready task starves, and the budget makes busy ones share.

use std::time::Duration;

use futures::channel::mpsc;
use futures::{SinkExt, StreamExt};
use hueless::time::sleep;
use hueless::{go, prelude::*, spawn, yield_now};

use crate::support::tasks::{COLOURS, Colour, Count, Flag, Gate, join_all};
use crate::support::{MS, one_thread, run_with};

/// Two tasks that wake each other until `stop`. Returns once they are under way.
fn rally(colours: [Colour; 2], stop: &Flag) -> [hueless::JoinHandle<()>; 2] {
    let ((mut serve, mut served), (mut reply, mut replied)) = (mpsc::channel(1), mpsc::channel(1));
    let (stop, under_way) = (stop.clone(), Gate::new());
    let began = under_way.opened();
    let server = colours[0].start(async move {
        while !stop.is_set() {
            serve.send(()).await.unwrap();
            replied.next().await.unwrap();
            under_way.open();
        }
    });
    let receiver = colours[1].start(async move {
        while let Some(()) = served.next().await {
            reply.send(()).await.unwrap();
        }
    });
    began.wait();
    [server, receiver]
}

#[test]
fn two_tasks_that_wake_each_other_do_not_starve_a_third() {
    for (a, b, c) in COLOURS.into_iter().flat_map(|a| COLOURS.map(|b| COLOURS.map(|c| (a, b, c)))).flatten() {
        run_with(one_thread(), move || {
            let (stop, woken) = (Flag::default(), Gate::new());
            let parked = c.park(woken.opened());
            let pair = rally([a, b], &stop);
            c.start(async {}).wait().unwrap();
            c.start(sleep(MS)).wait().unwrap().unwrap();
            // Woken from the worker itself, which queues it differently.
            spawn(async move { woken.open() });
            parked.wait().unwrap();
            stop.set();
            join_all(pair);
        });
    }
}

#[test]
fn the_oldest_unstarted_task_runs_while_newer_ones_keep_coming() {
    fn breed(stop: Flag) {
        if !stop.is_set() {
            go(|| breed(stop));
        }
    }
    run_with(one_thread(), || {
        let parent = go(|| {
            let stop = Flag::default();
            let stopper = stop.clone();
            let oldest = go(move || stopper.set());
            breed(stop);
            oldest
        });
        parent.wait().unwrap().wait().unwrap();
    });
}

#[test]
fn a_yield_lets_a_task_of_either_colour_run() {
    for (yielder, other) in COLOURS.into_iter().flat_map(|a| COLOURS.map(|b| (a, b))) {
        run_with(one_thread(), move || {
            let parent = yielder.start(async move {
                let child = other.start(yield_now());
                while !child.is_finished() {
                    yield_now().await;
                }
            });
            parent.wait().unwrap();
        });
    }
}

#[test]
fn an_always_ready_loop_yields() {
    for colour in COLOURS {
        run_with(one_thread(), move || {
            let busy = colour.start(async {
                // A closure shares its thread only once it is a fiber.
                yield_now().await;
                let other = spawn(async {});
                while !other.is_finished() {
                    sleep(Duration::ZERO).await.unwrap();
                }
            });
            busy.wait().unwrap();
        });
    }
}

#[test]
fn cancelled_operations_spend_the_budget() {
    run_with(one_thread(), || {
        let cancelled = Gate::new();
        let proceed = cancelled.opened();
        let busy = spawn(async {
            proceed.await;
            let other = spawn(async {});
            while !other.is_finished() {
                sleep(MS).await.unwrap_err();
            }
        });
        busy.cancel();
        cancelled.open();
        busy.wait().unwrap();
    });
}

#[test]
fn a_closure_that_never_has_to_wait_still_lets_others_run() {
    run_with(one_thread(), || {
        let busy = go(|| {
            let neighbour = spawn(async {});
            while !neighbour.is_finished() {
                sleep(Duration::ZERO).wait().unwrap();
            }
        });
        busy.wait().unwrap();
    });
}

#[test]
fn a_foreign_block_on_gets_past_the_budget() {
    for colour in COLOURS {
        run_with(one_thread(), move || {
            let done = Count::default();
            let count = done.clone();
            let drain = async move {
                for _ in 0..10_000 {
                    sleep(Duration::ZERO).await.unwrap();
                    count.add();
                }
            };
            colour.start(async { futures::executor::block_on(drain) }).wait().unwrap();
            assert_eq!(done.get(), 10_000);
        });
    }
}
