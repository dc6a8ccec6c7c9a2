//! The return of memory after a burst of tasks.

use std::time::Duration;

use hueless::{JoinHandle, prelude::*, spawn};

use crate::support::process::memory;
use crate::support::tasks::{Count, Gate, join_all};
use crate::support::{MS, alone, eventually, run_with, switching};

#[test]
fn a_burst_leaves_little_resident_though_some_of_its_tasks_stay() {
    burst(Duration::ZERO);
}

#[test]
fn a_burst_leaves_little_resident_though_its_tasks_are_joined_late() {
    burst(500 * MS);
}

fn burst(before_joining: Duration) {
    const TASKS: usize = 50_000;
    const ONE_STAYS_IN: usize = 1000;
    alone(&[], move || {
        run_with(switching(2), move || {
            let (gates, parked, before) = ([Gate::new(), Gate::new()], Count::default(), memory());
            let mut tasks = [Vec::new(), Vec::new()];
            for number in 1..=TASKS {
                let stays = usize::from(number % ONE_STAYS_IN == 0);
                let (released, parked) = (gates[stays].opened(), parked.clone());
                tasks[stays].push(spawn(async move {
                    parked.add();
                    released.await;
                }));
            }
            eventually(|| parked.get() == TASKS);
            let ([leaving, staying], burst) = (tasks, memory() - before);

            gates[0].open();
            eventually(|| leaving.iter().all(JoinHandle::is_finished));
            std::thread::sleep(before_joining);
            join_all(leaving);
            // On the blocking pool, so that the workers rest.
            hueless::spawn_blocking(move || eventually(|| memory() < before + burst / 2)).wait().unwrap();
            gates[1].open();
            join_all(staying);
        });
    });
}
