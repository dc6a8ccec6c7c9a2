#[path = "../tasks/coordination.rs"]
mod coordination;
#[path = "../tasks/group.rs"]
mod group;
#[path = "../tasks/mod.rs"]
mod tasks;

use yardstick::{count_arg, report_start_stop, tokio_rt as rt, workload};

mod channel {
    pub use async_channel::bounded as many_to_many;
    pub use tokio::sync::mpsc::channel as one_to_one;
}

fn main() {
    match workload().as_str() {
        "start_stop" => report_start_stop(|| rt::run(async {})),
        "rendezvous" => rt::run(coordination::rendezvous()),
        "select" => rt::run(coordination::select()),
        "semaphore" => rt::run(coordination::semaphore()),
        "cancel_tree" => rt::run(coordination::cancel_tree(count_arg())),
        _ => rt::run(tasks::run()),
    }
}
