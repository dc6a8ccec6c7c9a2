#[path = "../tasks/group.rs"]
mod group;
#[path = "../tasks"]
mod tasks {
    pub mod basic;
    mod channels;
    mod join;
}

mod channel {
    pub use smol::channel::{bounded as many_to_many, bounded as one_to_one};
}

mod rt {
    pub use smol::Task;
    pub use smol::future::yield_now;
    pub use smol::io::{AsyncReadExt, AsyncWriteExt};
    pub use smol::lock::Mutex;
    pub use smol::net::TcpListener;
    pub use std::convert::identity as guard;
    use std::time::Duration;

    pub static EXECUTOR: smol::Executor = smol::Executor::new();

    pub fn spawn<F: Future<Output: Send> + Send + 'static>(future: F) -> Task<F::Output> {
        EXECUTOR.spawn(future)
    }

    pub fn join<T>(task: Task<T>) -> Task<T> {
        task
    }

    pub fn join_by_ref<T>(task: &mut Task<T>) -> &mut Task<T> {
        task
    }

    pub fn abort<T>(_: Task<T>) {}

    pub fn detach(task: Task<()>) {
        task.detach();
    }

    pub fn sleep(time: Duration) -> smol::Timer {
        smol::Timer::after(time)
    }

    pub async fn in_time(limit: Duration, op: impl Future) -> bool {
        let finished = async {
            op.await;
            true
        };
        let expired = async {
            sleep(limit).await;
            false
        };
        smol::future::or(finished, expired).await
    }
}

fn main() {
    for _ in 0..yardstick::workers() {
        std::thread::spawn(|| smol::block_on(rt::EXECUTOR.run(std::future::pending::<()>())));
    }
    // This `block_on` only parks; `smol::block_on` would be a third thread driving the reactor.
    smol::future::block_on(rt::spawn(tasks::basic::run()));
}
