//! Moving work between a particular thread and the pool.

use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::sync::Arc;

use super::{Closed, RemoteHandle};
use crate::Handle;
use crate::cancel::Cancelled;
use crate::channel::{RecvError, oneshot};
use crate::runtime::current;
use crate::scheduler::Start;
use crate::task::{JoinHandle, Phase, context};

/// A place where work can be sent to run, as in C#: an event loop, the pool, or a GUI's own thread.
///
/// ```
/// use hueless::event_loop::{Closed, SynchronizationContext};
/// use hueless::prelude::*;
/// use std::sync::mpsc;
///
/// struct Gui(mpsc::Sender<Box<dyn FnOnce() + Send>>);
///
/// impl SynchronizationContext for Gui {
///     fn post(&self, work: Box<dyn FnOnce() + Send>) -> Result<(), Closed> {
///         self.0.send(work).map_err(|_| Closed::default())
///     }
/// }
///
/// let (sender, queue) = mpsc::channel();
/// let gui = Gui(sender);
/// let thread = std::thread::spawn(move || queue.into_iter().for_each(|work| work()));
/// assert_eq!(gui.call(|| std::thread::current().id()).wait(), Ok(thread.thread().id()));
/// ```
pub trait SynchronizationContext: Send + Sync {
    /// Queues `work`, and returns without running it.
    ///
    /// # Errors
    /// If the context will run nothing more.
    #[track_caller]
    fn post(&self, work: Box<dyn FnOnce() + Send>) -> Result<(), Closed>;

    /// Posts `work` now, and returns a future of its result. Its panic goes to whoever waits for that.
    ///
    /// The future fails with [`RecvError::Closed`] if the work is dropped unrun. Cancelling or dropping
    /// the future does not take the work back.
    #[track_caller]
    fn call<T, F>(&self, work: F) -> impl Future<Output = Result<T, RecvError>> + Send + use<Self, T, F>
    where
        Self: Sized,
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        // Work that is refused takes `reply` with it, which tells the receiver.
        let _ = self.post(Box::new(move || _ = reply.send(catch_unwind(AssertUnwindSafe(work)))));
        async move { Ok(answer.await?.unwrap_or_else(|panic| resume_unwind(panic))) }
    }
}

impl SynchronizationContext for RemoteHandle {
    fn post(&self, work: Box<dyn FnOnce() + Send>) -> Result<(), Closed> {
        Self::post(self, work)
    }
}

/// Runs each piece of work as a task of its own, so in no particular order.
impl SynchronizationContext for Handle {
    fn post(&self, work: Box<dyn FnOnce() + Send>) -> Result<(), Closed> {
        if self.scheduler.owner.phase() >= Phase::Aborting {
            return Err(Closed);
        }
        self.go(work);
        Ok(())
    }
}

impl<C: SynchronizationContext + ?Sized> SynchronizationContext for Arc<C> {
    fn post(&self, work: Box<dyn FnOnce() + Send>) -> Result<(), Closed> {
        C::post(self, work)
    }
}

/// Runs `future` on the pool, and resumes the caller where it was. There it may compute, and `.wait()`.
///
/// Unlike a task from [`spawn`](crate::spawn) it stays part of its caller: it starts at the first poll,
/// shares the caller's cancel scope, is aborted if this is dropped, and its panic is the caller's.
///
/// # Errors
/// If the runtime has shut down before it could end.
#[track_caller]
pub fn on_pool<F>(future: F) -> impl Future<Output = Result<F::Output, Cancelled>> + Send
where
    F: IntoFuture<IntoFuture: Send + 'static, Output: Send + 'static>,
{
    let (future, site) = (future.into_future(), Location::caller());
    async move {
        let (_membership, mut hop) = current::with(|runtime| {
            let new = runtime.future(future, site);
            let membership = context::with(|context| context.scope()?.adopt(new.task()));
            (membership, AbortOnDrop(new.start(Start::Queued)))
        });
        (&mut hop.0).await.map_err(|error| match error.try_into_panic() {
            Ok(panic) => resume_unwind(panic),
            Err(error) => error.cancelled().expect("a task that has not panicked was cancelled"),
        })
    }
}

struct AbortOnDrop<T>(JoinHandle<T>);

impl<T> Drop for AbortOnDrop<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
