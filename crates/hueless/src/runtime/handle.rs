//! A way to reach one runtime from anywhere.

use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::{error, fmt};

use super::{current, wait_at};
use crate::inspect::{self, Dump};
use crate::scheduler::{Scheduler, Start};
use crate::task::JoinHandle;

/// Starts tasks on a runtime. After that has shut down, they are dropped and join as cancelled.
#[derive(Clone)]
pub struct Handle {
    pub(crate) scheduler: Arc<Scheduler>,
}

impl UnwindSafe for Handle {}
impl RefUnwindSafe for Handle {}

impl Handle {
    /// The runtime that the caller is in, or else the default one, which starts at first use.
    pub fn current() -> Self {
        Self { scheduler: current::with(Scheduler::to_arc) }
    }

    /// The runtime that the caller is in. Unlike [`current`](Self::current) it never starts one.
    pub fn try_current() -> Result<Self, TryCurrentError> {
        let scheduler = Scheduler::with_current(|scheduler| scheduler.map(Scheduler::to_arc));
        Ok(Self { scheduler: scheduler.ok_or(TryCurrentError)? })
    }

    /// Runs `main` on the calling thread, with this as the runtime of all that it starts.
    pub fn run<T>(&self, main: impl FnOnce() -> T) -> T {
        self.scheduler.enter_with_tokio(main)
    }

    /// Runs a future to its end on the calling thread, with this as the runtime of all that it starts.
    #[track_caller]
    pub fn block_on<F: IntoFuture>(&self, future: F) -> F::Output {
        let site = Location::caller();
        self.run(|| wait_at(future.into_future(), site))
    }

    /// As [`spawn`](crate::spawn), on this runtime.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: IntoFuture<IntoFuture: Send + 'static, Output: Send + 'static>,
    {
        self.scheduler.future(future.into_future(), Location::caller()).start(Start::Queued)
    }

    /// As [`go`](crate::go), on this runtime.
    #[track_caller]
    pub fn go<T: Send + 'static>(&self, closure: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        self.scheduler.closure(closure, Location::caller()).start(Start::Queued)
    }

    /// As [`spawn_blocking`](crate::spawn_blocking), on this runtime.
    #[track_caller]
    pub fn spawn_blocking<T: Send + 'static>(
        &self,
        closure: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        self.scheduler.closure(closure, Location::caller()).start(Start::Pool)
    }

    /// Describes every task, without stopping or polling any. It works while workers are stuck.
    ///
    /// It blocks the calling thread: for up to 30 ms if a waiting thread does not give its backtrace, and
    /// while the program's symbols are loaded for the first backtrace.
    ///
    /// ```
    /// let runtime = hueless::Runtime::new()?;
    /// eprintln!("{}", runtime.dump());
    /// # Ok::<(), hueless::BuildError>(())
    /// ```
    pub fn dump(&self) -> Dump {
        inspect::dump(&self.scheduler)
    }

    /// How many threads run tasks at once.
    pub fn workers(&self) -> usize {
        self.scheduler.config.workers
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("workers", &self.workers()).finish_non_exhaustive()
    }
}

/// The caller is in no runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TryCurrentError;

impl fmt::Display for TryCurrentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("this code is not in a hueless runtime")
    }
}

impl error::Error for TryCurrentError {}
