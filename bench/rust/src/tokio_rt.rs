//! tokio under the names that the shared async workloads use.

pub use std::convert::identity as guard;
pub use tokio::fs;
pub use tokio::io::{AsyncReadExt, AsyncWriteExt};
pub use tokio::net::{TcpListener, TcpStream, UdpSocket};
pub use tokio::sync::Mutex;
pub use tokio::task::{JoinHandle as Task, spawn, spawn_blocking, yield_now};
pub use tokio::time::sleep;

pub async fn join<T>(task: Task<T>) -> T {
    task.await.unwrap()
}

pub async fn join_by_ref<T>(task: &mut Task<T>) -> T {
    task.await.unwrap()
}

pub fn abort<T>(task: Task<T>) {
    task.abort();
}

pub fn detach(_: Task<()>) {}

pub async fn in_time(limit: std::time::Duration, op: impl Future) -> bool {
    tokio::time::timeout(limit, op).await.is_ok()
}

pub async fn copy_both_ways(mut one: TcpStream, mut other: TcpStream) -> std::io::Result<()> {
    tokio::io::copy_bidirectional(&mut one, &mut other).await.map(drop)
}

/// Starts a runtime, runs `driver` as a task on it, and stops it.
pub fn run(driver: impl Future<Output = ()> + Send + 'static) {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    #[cfg(tokio_unstable)]
    builder.enable_eager_driver_handoff();
    let runtime = builder.worker_threads(crate::workers()).enable_all().build().unwrap();
    runtime.block_on(runtime.spawn(driver)).unwrap();
}
