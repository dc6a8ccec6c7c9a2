//! Spawning and joining many closures.

use hueless::prelude::*;
use hueless::{JoinHandle, go};

// A loop, since a closure or a function passed to `map` would lose the caller's location.
#[track_caller]
pub fn spawn_n<T, F>(n: u64, mut make: impl FnMut(u64) -> F) -> Vec<JoinHandle<T>>
where
    T: Send + 'static,
    F: FnOnce() -> T + Send + 'static,
{
    let mut tasks = Vec::with_capacity(n as usize);
    for i in 0..n {
        tasks.push(go(make(i)));
    }
    tasks
}

pub fn results<T>(tasks: Vec<JoinHandle<T>>) -> impl Iterator<Item = T> {
    tasks.into_iter().map(|task| task.wait().unwrap())
}

pub fn wait<T>(tasks: Vec<JoinHandle<T>>) {
    results(tasks).for_each(drop);
}
