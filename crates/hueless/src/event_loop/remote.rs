//! Giving a loop work, and keeping it alive, from any thread.

use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::{error, fmt, io};

use super::mailbox::{Mailbox, Message};
use super::state::LoopShared;
use crate::task::JoinHandle;

/// Gives work to an [`EventLoop`](super::EventLoop) from any thread. It does not keep the loop alive.
///
/// ```
/// use hueless::event_loop::EventLoop;
///
/// let event_loop = EventLoop::new()?;
/// let (remote, alive) = (event_loop.remote(), event_loop.keep_alive());
/// let home = std::thread::current().id();
/// std::thread::spawn(move || {
///     remote.post(move || assert_eq!(std::thread::current().id(), home)).unwrap();
///     drop(alive);
/// });
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct RemoteHandle {
    pub(super) shared: Arc<LoopShared>,
}

impl UnwindSafe for RemoteHandle {}
impl RefUnwindSafe for RemoteHandle {}

impl RemoteHandle {
    /// Has `callback` run in the loop's next poll phase. Posts and spawns run in the order of their making.
    ///
    /// # Errors
    /// If the loop has been dropped. A callback that is still queued at that time is dropped too.
    #[track_caller]
    pub fn post(&self, callback: impl FnOnce() + Send + 'static) -> Result<(), Closed> {
        self.shared.mailbox.send(Message::Posted(Box::new(callback), Location::caller())).map_err(|_| Closed)
    }

    /// Calls `make` on the loop's thread, and runs the future that it returns there as a task.
    ///
    /// If the loop is dropped first, the task joins as cancelled.
    #[track_caller]
    pub fn spawn<F>(&self, make: impl FnOnce() -> F + Send + 'static) -> JoinHandle<F::Output>
    where
        F: IntoFuture<Output: Send> + 'static,
    {
        self.shared.spawn(make, Location::caller())
    }

    /// Keeps the loop alive until the guard is dropped. It does not restart a `run` that has returned.
    pub fn keep_alive(&self) -> KeepAlive {
        KeepAlive::new(&self.shared.mailbox)
    }
}

impl fmt::Debug for RemoteHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RemoteHandle").field(&self.shared.name).finish()
    }
}

/// Keeps a loop alive for work that it cannot see, such as an answer that another thread will post.
#[must_use = "it keeps the loop alive only until it is dropped"]
pub struct KeepAlive(Arc<Mailbox>);

impl KeepAlive {
    pub(super) fn new(mailbox: &Arc<Mailbox>) -> Self {
        mailbox.add_guard();
        Self(mailbox.clone())
    }
}

impl Clone for KeepAlive {
    fn clone(&self) -> Self {
        Self::new(&self.0)
    }
}

impl Drop for KeepAlive {
    fn drop(&mut self) {
        self.0.remove_guard();
    }
}

impl fmt::Debug for KeepAlive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeepAlive").finish_non_exhaustive()
    }
}

/// Work was posted to a loop, or another context, that has gone.
///
/// Make one with `Closed::default()`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Closed;

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the thread that the work was posted to takes no more")
    }
}

impl error::Error for Closed {}

impl From<Closed> for io::Error {
    fn from(closed: Closed) -> Self {
        Self::new(io::ErrorKind::BrokenPipe, closed)
    }
}
