//! Starting a task on the current runtime.
//!
//! A task started here belongs to the runtime, not to its parent: it has a cancel scope of its own.

use std::panic::Location;

use super::current;
use crate::scheduler::Start;
use crate::task::JoinHandle;

/// Runs a future as a task. Outside any runtime it starts the default one.
///
/// ```
/// use hueless::prelude::*;
///
/// let task = hueless::spawn(async { hueless::go(|| 42).await });
/// assert_eq!(task.wait()??, 42);
/// # Ok::<(), hueless::JoinError>(())
/// ```
#[inline]
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: IntoFuture<IntoFuture: Send + 'static, Output: Send + 'static>,
{
    let site = Location::caller();
    current::with(|runtime| runtime.future(future.into_future(), site).start(Start::Queued))
}

/// Runs a closure as a task, in which [`.wait()`](crate::Wait::wait) takes the place of `.await`.
///
/// It takes a stack at its first wait, and with it thread-locals of its own, which follow it from worker to
/// worker. If it never waits it costs what an async task does.
#[inline]
#[track_caller]
pub fn go<T: Send + 'static>(closure: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    start(closure, Start::Queued)
}

/// As [`spawn`], but runs the future here and now, up to its first wait, as C# and JavaScript do.
///
/// It has a stack of its own, so a `.wait()` in it does not hold up the caller, unless that wait blocks its thread.
/// It is queued like any other task where the caller cannot switch stacks (outside a task, for one), or
/// under 32 such starts. A stall in that first stretch counts as the caller's.
#[track_caller]
pub fn spawn_now<F>(future: F) -> JoinHandle<F::Output>
where
    F: IntoFuture<IntoFuture: Send + 'static, Output: Send + 'static>,
{
    let site = Location::caller();
    current::with(|runtime| runtime.future(future.into_future(), site).start(Start::Now))
}

/// As [`go`], with the eager start of [`spawn_now`].
///
/// ```
/// use hueless::prelude::*;
///
/// let cached = hueless::go(|| hueless::go_now(|| "hit").wait());
/// assert_eq!(cached.wait()??, "hit");
/// # Ok::<(), hueless::JoinError>(())
/// ```
#[track_caller]
pub fn go_now<T: Send + 'static>(closure: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    start(closure, Start::Now)
}

/// Runs a closure that blocks, on a pool of threads that grows and shrinks with demand.
///
/// The handle's `cancel` reaches our operations inside it, as in any task.
#[track_caller]
pub fn spawn_blocking<T: Send + 'static>(closure: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    start(closure, Start::Pool)
}

/// As [`spawn_blocking`], on a new thread that counts towards no cap. It is for work that runs long.
#[track_caller]
pub fn spawn_thread<T: Send + 'static>(closure: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    start(closure, Start::OwnThread)
}

#[inline]
#[track_caller]
fn start<T: Send + 'static>(closure: impl FnOnce() -> T + Send + 'static, start: Start) -> JoinHandle<T> {
    let site = Location::caller();
    current::with(|runtime| runtime.closure(closure, site).start(start))
}
