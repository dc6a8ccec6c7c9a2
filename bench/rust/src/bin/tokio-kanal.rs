#[path = "../tasks/group.rs"]
mod group;
#[path = "../tasks"]
mod tasks {
    pub mod channels;
    mod join;
}

use yardstick::tokio_rt as rt;

mod channel {
    pub use kanal::{bounded_async as many_to_many, bounded_async as one_to_one};
}

fn main() {
    rt::run(tasks::channels::run());
}
