//! The histogram of scheduling delay. These programs are small enough for every delay to be measured.

use std::time::Duration;

use hueless::net::UdpSocket;
use hueless::time::sleep;
use hueless::{prelude::*, spawn, spawn_blocking, yield_now};

use crate::counts::metrics;
use crate::support::tasks::{COLOURS, Colour, Gate, join_all};
use crate::support::{FOR_EVER, MS, eventually, one_thread, run_with, switching};
use crate::wedge::Wedge;

/// Lets the workers settle, so that a task which was pending has parked.
pub fn settle() {
    eventually(|| metrics().threads.running + metrics().threads.stuck == 0);
}

/// Checks that each turn in `program` has had exactly one delay.
#[track_caller]
fn every_turn_is_timed(least_turns: u64, program: fn(Colour)) {
    for (colour, workers) in COLOURS.into_iter().flat_map(|colour| [(colour, 1), (colour, 2)]) {
        let metrics = run_with(switching(workers), move || {
            program(colour);
            metrics()
        });
        let (delay, turns) = (metrics.scheduling_delay, metrics.tasks.turns);
        assert!(turns >= least_turns, "{turns} turns of {colour:?}");
        assert_eq!((delay.count, delay.samples), (turns, turns), "{colour:?} on {workers}");
    }
}

#[test]
fn spawns_from_inside_and_outside_are_timed() {
    every_turn_is_timed(2, |colour| {
        let (sender, child) = std::sync::mpsc::channel();
        colour.start(async move { sender.send(colour.start(async {})) }).wait().unwrap().unwrap();
        child.recv().unwrap().wait().unwrap();
    });
}

#[test]
fn yields_are_timed() {
    every_turn_is_timed(3, |colour| {
        let twice = async {
            yield_now().await;
            yield_now().await;
        };
        colour.start(twice).wait().unwrap();
    });
}

#[test]
fn wakes_by_a_task_a_thread_and_a_cancel_are_timed() {
    every_turn_is_timed(7, |colour| {
        let gates = [Gate::new(), Gate::new()];
        let tasks = gates.each_ref().map(|gate| colour.park(gate.opened()));
        let sleeper = colour.park(sleep(FOR_EVER));
        settle();
        let [by_thread, by_task] = gates;
        by_thread.open();
        spawn(async move { by_task.open() }).wait().unwrap();
        sleeper.cancel();
        join_all(tasks);
        assert!(sleeper.wait().unwrap().is_err());
    });
}

#[test]
fn wakes_by_timers_and_the_poller_are_timed() {
    every_turn_is_timed(3, |colour| {
        let socket = UdpSocket::bind("127.0.0.1:0").wait().unwrap();
        let address = socket.local_addr().unwrap();
        let task = colour.park(async move {
            socket.recv_from(&mut [0]).await.unwrap();
            // A turn that is held up may outlast its own timer.
            let before = metrics().tasks.turns;
            while metrics().tasks.turns == before {
                sleep(5 * MS).await.unwrap();
            }
        });
        settle();
        std::net::UdpSocket::bind("127.0.0.1:0").unwrap().send_to(&[1], address).unwrap();
        task.wait().unwrap();
    });
}

#[test]
fn a_job_for_the_pool_is_not_timed() {
    every_turn_is_timed(0, |_| spawn_blocking(|| ()).wait().unwrap());
}

#[test]
fn the_wait_behind_a_wedged_worker_is_measured_in_full() {
    for colour in COLOURS {
        run_with(one_thread(), move || {
            let gate = Gate::new();
            let tasks = [(); 20].map(|()| colour.park(gate.opened()));
            let wedge = Wedge::after("wedged", move || gate.open());
            std::thread::sleep(6 * MS);
            drop(wedge);
            join_all(tasks);

            let delay = metrics().scheduling_delay;
            let short = delay.buckets.iter().find(|bucket| bucket.up_to_ns == 5_000_000).unwrap();
            assert!(delay.count - short.count >= 20 && delay.sum_seconds >= 0.12, "{delay:?}");
            assert!(delay.quantile(0.9).unwrap() > Duration::from_millis(5));
            assert!(delay.quantile(0.0) <= delay.quantile(1.0) && delay.quantile(1.5).is_none());
        });
    }
}
