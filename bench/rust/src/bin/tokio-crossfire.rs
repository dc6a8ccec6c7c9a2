#[path = "../tasks/group.rs"]
mod group;
#[path = "../tasks"]
mod tasks {
    pub mod channels;
    mod join;
}

use yardstick::tokio_rt as rt;

mod channel {
    pub use crossfire::mpmc::bounded_async as many_to_many;
    pub use crossfire::spsc::bounded_async as one_to_one;
}

fn main() {
    crossfire::detect_backoff_cfg();
    rt::run(tasks::channels::run());
}
