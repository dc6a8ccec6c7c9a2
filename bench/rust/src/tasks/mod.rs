//! The workloads in async style, one source for all async peers.
//!
//! The including binary supplies `crate::rt` and `crate::channel`. A peer that has only some of the
//! workloads includes only those files.

mod basic;
mod channels;
mod files;
pub mod join;
mod programs;
mod scale;
mod servers;
mod stalls;

use yardstick::*;

pub async fn run() {
    let offend = offence();
    match workload().as_str() {
        "blocked_socket" | "hog_socket" => stalls::socket(offend).await,
        "blocked_channel" | "hog_channel" => stalls::channel(offend).await,
        "blocked_announced" | "hog_announced" => stalls::announced(offend).await,
        "blocked_again" | "hog_again" => stalls::again(offend).await,
        "burst" => stalls::burst().await,
        "monitor" => stalls::monitor().await,
        "sleepers_mixed" => programs::sleepers_mixed(count_arg()).await,
        "many_tasks" => scale::tasks(count_arg()).await,
        "many_timers" => scale::timers(count_arg()).await,
        "forkjoin" => programs::forkjoin().await,
        "fanout" => programs::fanout().await,
        "outside_wakeups" => programs::outside_wakeups().await,
        "blocking_server" | "idle_connections" | "latency" | "idle" => {
            drop(programs::serve(usize::MAX).await)
        }
        "http_two_workers" | "new_connections" => basic::http().await,
        "proxy" => servers::proxy().await,
        "gateway" => servers::gateway().await,
        "udp" => servers::udp().await,
        "file_write" => files::write().await,
        "file_read" => files::read().await,
        _ => basic::run().await,
    }
}
