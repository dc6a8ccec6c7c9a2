//! Spawning and joining many tasks.

use crate::rt;

// A loop, since a closure or a function passed to `map` would lose the caller's location.
#[track_caller]
pub fn spawn_n<F>(n: u64, mut make: impl FnMut(u64) -> F) -> Vec<rt::Task<F::Output>>
where
    F: Future<Output: Send> + Send + 'static,
{
    let mut tasks = Vec::with_capacity(n as usize);
    for i in 0..n {
        tasks.push(rt::spawn(make(i)));
    }
    tasks
}

pub async fn wait<T>(tasks: Vec<rt::Task<T>>) {
    for task in tasks {
        rt::join(task).await;
    }
}

pub async fn sum(tasks: Vec<rt::Task<u64>>) -> u64 {
    let mut total = 0;
    for task in tasks {
        total += rt::join(task).await;
    }
    total
}
