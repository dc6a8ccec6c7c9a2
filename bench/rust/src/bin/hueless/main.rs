//! hueless in async style, on the same source as tokio.

mod coordination;
mod group;
#[path = "../../tasks/mod.rs"]
mod tasks;

use yardstick::{count_arg, report_start_stop, workers, workload};

mod channel {
    pub use hueless::channel::{bounded as many_to_many, bounded as one_to_one};
}

mod rt {
    pub use futures_lite::io::{AsyncReadExt, AsyncWriteExt};
    pub use hueless::net::{TcpListener, TcpStream, UdpSocket};
    pub use hueless::sync::Mutex;
    pub use hueless::time::sleep;
    pub use hueless::{JoinHandle as Task, fs, spawn, spawn_blocking, yield_now};

    pub async fn join<T>(task: Task<T>) -> T {
        task.await.unwrap()
    }

    pub fn detach(_: Task<()>) {}

    pub fn guard<G>(locked: Result<G, impl std::fmt::Debug>) -> G {
        locked.unwrap()
    }

    pub async fn in_time(limit: std::time::Duration, op: impl Future) -> bool {
        hueless::time::timeout(limit, op).await.is_ok()
    }

    pub async fn copy_both_ways(one: TcpStream, other: TcpStream) -> std::io::Result<()> {
        futures_lite::future::try_zip(forward(&one, &other), forward(&other, &one)).await.map(drop)
    }

    async fn forward(from: &TcpStream, mut to: &TcpStream) -> std::io::Result<()> {
        hueless::io::copy(from, to).await?;
        to.close().await
    }
}

fn run(driver: impl Future<Output = ()> + Send + 'static) {
    let runtime = hueless::Runtime::builder().workers(workers()).build().unwrap();
    runtime.block_on(runtime.spawn(driver)).unwrap();
}

fn main() {
    match workload().as_str() {
        "start_stop" => report_start_stop(|| run(async {})),
        "dump" => yardstick::dump::dump(|| drop(hueless::spawn(hueless::cancel::cancelled()))),
        "rendezvous" => run(coordination::rendezvous()),
        "select" => run(coordination::select()),
        "semaphore" => run(coordination::semaphore()),
        "cancel_tree" => run(coordination::cancel_tree(count_arg())),
        _ => run(tasks::run()),
    }
}
