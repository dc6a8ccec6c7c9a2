//! Applies a load in slices. The driver alternates them between the peers, so that all meet the same noise.

use std::time::{Duration, Instant};
use yardstick::cpu_seconds;

pub const WARM_UP: Duration = Duration::from_millis(150);

/// The sums over all slices.
#[derive(Default)]
pub struct Spent {
    pub seconds: f64,
    pub server_cpu: f64,
}

/// Each line of input gives a slice's length in milliseconds. An empty line of output asks for the next.
pub fn follow_driver(server_pid: i32, mut load: impl FnMut(Duration)) -> Spent {
    let mut spent = Spent::default();
    println!();
    for line in std::io::stdin().lines() {
        let length = Duration::from_millis(line.unwrap().parse().unwrap());
        let (start, before) = (Instant::now(), cpu_seconds(server_pid));
        load(length);
        spent.seconds += start.elapsed().as_secs_f64();
        spent.server_cpu += cpu_seconds(server_pid) - before;
        println!();
    }
    spent
}
