//! What the Rust peers share. The README defines the workloads.

mod crowd;
#[cfg(feature = "hueless")]
pub mod dump;
#[cfg(feature = "hueless")]
pub mod empty_blocking;
#[cfg(feature = "hueless")]
pub mod fiber_memory;
mod files;
mod load;
mod procfs;
mod report;
pub mod slow_server;
pub mod tokio_rt;
pub mod unchanged;
#[cfg(feature = "web")]
pub mod web;

pub use crowd::*;
pub use files::*;
pub use load::*;
pub use procfs::*;
pub use report::*;

use std::net::SocketAddr;
use std::time::{Duration, Instant};

pub const MS: Duration = Duration::from_millis(1);
pub const REPLY: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 13\r\n\r\nHello, world!";
pub const BLANK_LINE: &[u8] = b"\r\n\r\n";

pub fn workload() -> String {
    std::env::args().nth(1).expect("usage: PEER WORKLOAD [N]")
}

pub fn count_arg() -> u64 {
    std::env::args().nth(2).map_or(100_000, |n| n.parse().unwrap())
}

/// The driver gives the back end's port as the last argument.
pub fn back_end_address() -> SocketAddr {
    ([127, 0, 0, 1], std::env::args().next_back().unwrap().parse().unwrap()).into()
}

pub fn workers() -> usize {
    std::env::var("YARDSTICK_WORKERS").map_or(2, |count| count.parse().unwrap())
}

pub fn millis(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}
