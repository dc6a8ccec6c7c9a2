//! The public face of the scheduler: runtimes, and the ways to start a task.

mod blocking;
mod builder;
pub(crate) mod current;
mod deadline;
mod failure;
mod handle;
mod inspector;
mod inspector_address;
mod settings;
mod spawn;
mod start;
mod task_builder;
mod telemetry;
mod wait;
mod yield_now;

use std::fmt;
use std::ops::Deref;

pub use blocking::blocking;
pub use builder::Builder;
pub(crate) use deadline::{Alarm, ChildScope, Trigger, cancel_at, cancel_at_movable};
pub use handle::{Handle, TryCurrentError};
pub use settings::BuildError;
pub(crate) use settings::wait_mode_of_environment;
pub use spawn::{go, go_now, spawn, spawn_blocking, spawn_now, spawn_thread};
pub use task_builder::TaskBuilder;
pub use wait::Wait;
pub(crate) use wait::wait_at;
pub use yield_now::{YieldNow, yield_now};

/// Runs a program's main on the calling thread, in a runtime of its own, and then shuts that down.
///
/// Tasks that are left are cancelled, and reported if they do not end within the grace period.
///
/// ```
/// use hueless::prelude::*;
///
/// let sum = hueless::run(|| {
///     let (a, b) = (hueless::go(|| 1), hueless::spawn(async { 2 }));
///     a.wait().unwrap() + b.wait().unwrap()
/// });
/// assert_eq!(sum, 3);
/// ```
///
/// # Panics
/// If the runtime cannot be built, for instance with `HUELESS_WORKERS=abc`. [`Runtime::new`] returns
/// that as an error.
#[track_caller]
pub fn run<T>(main: impl FnOnce() -> T) -> T {
    match Runtime::new() {
        Ok(runtime) => runtime.run(main),
        Err(error) => panic!("hueless: {error}"),
    }
}

/// A scheduler and its threads. Its methods are those of [`Handle`].
///
/// Dropping it cancels every task and waits for them, until the grace period ends. Then it reports
/// those that are left, drops the async ones and leaks the others. Dropped from one of its own tasks,
/// it does all that in the background. It has one owner: `runtime.clone()` gives only a [`Handle`], which
/// does not keep it running.
///
/// ```
/// let runtime = hueless::Runtime::builder().workers(2).build()?;
/// assert_eq!(runtime.block_on(async { hueless::go(|| 42).await }).unwrap(), 42);
/// # Ok::<(), hueless::BuildError>(())
/// ```
#[must_use = "a runtime shuts down as soon as it is dropped"]
pub struct Runtime {
    handle: Handle,
}

impl Runtime {
    /// A runtime with the settings of the environment, and otherwise the defaults.
    pub fn new() -> Result<Self, BuildError> {
        Self::builder().build()
    }

    /// Begins the settings of a runtime.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A handle, which can be cloned and sent, and does not keep the runtime running.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Deref for Runtime {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        let scheduler = &self.handle.scheduler;
        if scheduler.threads.includes_caller() {
            let scheduler = scheduler.clone();
            let background = std::thread::Builder::new().name("hueless-shutdown".into());
            if background.spawn(move || start::shut_down(&scheduler)).is_ok() {
                return;
            }
        }
        start::shut_down(scheduler);
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Runtime").field(&self.handle).finish()
    }
}
