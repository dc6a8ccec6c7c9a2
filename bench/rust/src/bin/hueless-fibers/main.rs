//! hueless in blocking style: every task is a closure, and every wait is `.wait()`.

mod basic;
mod coordination;
mod files;
mod join;
mod programs;
mod scale;
mod servers;
mod stalls;

use hueless::prelude::*;
use yardstick::*;

fn run(driver: fn()) {
    let runtime = hueless::Runtime::builder().workers(workers()).build().unwrap();
    runtime.block_on(runtime.go(driver)).unwrap();
}

fn main() {
    match workload().as_str() {
        "start_stop" => report_start_stop(|| run(|| {})),
        "used_sleepers" => fiber_memory::used_sleepers(),
        "dump" => dump::dump(|| drop(hueless::go(|| hueless::cancel::cancelled().wait()))),
        _ => run(driver),
    }
}

fn driver() {
    let offend = offence();
    match workload().as_str() {
        "blocked_socket" | "hog_socket" => stalls::socket(offend),
        "blocked_channel" | "hog_channel" => stalls::channel(offend),
        "blocked_announced" | "hog_announced" => basic::stall(move || hueless::blocking(offend)),
        "blocked_again" | "hog_again" => stalls::again(offend),
        "empty_blocking" => empty_blocking::empty_blocking(),
        "rendezvous" => coordination::rendezvous(),
        "select" => coordination::select(),
        "semaphore" => coordination::semaphore(),
        "cancel_tree" => coordination::cancel_tree(count_arg()),
        "slow_server" => join::wait(join::spawn_n(count_arg(), |_| {
            || slow_server::client(hueless::net::TcpStream::connect(back_end_address()).wait().unwrap())
        })),
        "burst" => stalls::burst(),
        "monitor" => stalls::monitor(),
        "sleepers_mixed" => programs::sleepers_mixed(count_arg()),
        "many_tasks" => scale::tasks(count_arg()),
        "many_timers" => scale::timers(count_arg()),
        "pipeline" => programs::pipeline(),
        "forkjoin" => programs::forkjoin(),
        "fanout" => programs::fanout(),
        "outside_wakeups" => programs::outside_wakeups(),
        "blocking_server" | "idle_connections" | "latency" | "idle" => programs::serve(usize::MAX, || ()),
        "http_two_workers" | "new_connections" => basic::http(),
        "proxy" => servers::proxy(),
        "gateway" => servers::gateway(),
        "udp" => servers::udp(),
        "file_write" => files::write(),
        "file_read" => files::read(),
        _ => basic::run(),
    }
}
