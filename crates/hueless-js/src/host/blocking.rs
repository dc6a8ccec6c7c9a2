//! Blocking the engine's thread in a way that a stop or the time limit ends.

use std::sync::mpsc::{self, TryRecvError};
use std::thread::{self, Thread};
use std::time::Instant;

use rquickjs::{Ctx, Exception, Result};

use super::current;

/// Parks until `look` finds something, which gives `None` at the deadline. Whoever makes that so unparks the thread.
pub(crate) fn block_until<T>(
    ctx: &Ctx<'_>,
    deadline: Option<Instant>,
    mut look: impl FnMut() -> Option<T>,
) -> Result<Option<T>> {
    let host = current();
    loop {
        if host.must_stop() {
            return Err(stopped(ctx));
        }
        let found = look();
        if found.is_some() || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Ok(found);
        }
        match deadline.into_iter().chain(host.end_of_time_limit()).min() {
            Some(soonest) => thread::park_timeout(soonest.saturating_duration_since(Instant::now())),
            None => thread::park(),
        }
    }
}

/// Runs `work` on the pool, since this thread's loop stands still meanwhile. A stop drops it.
#[track_caller]
pub(crate) fn block_on<T: Send + 'static>(
    ctx: &Ctx<'_>,
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::sync_channel(1);
    // A tuple drops in order, so the thread wakes to an answer even if the task never runs.
    let reply = (sender, UnparkOnDrop(thread::current()));
    let task = hueless::spawn(async move {
        let reply = reply;
        drop(reply.0.send(work.await));
    });
    let answer = block_until(ctx, None, || match receiver.try_recv() {
        Err(TryRecvError::Empty) => None,
        answer => Some(answer.ok()),
    });
    task.abort();
    answer?.flatten().ok_or_else(|| Exception::throw_message(ctx, "The runtime has shut down"))
}

/// Unwinds a script whose engine has stopped.
pub(crate) fn stopped(ctx: &Ctx<'_>) -> rquickjs::Error {
    super::interrupts::ask_at_next_step();
    Exception::throw_internal(ctx, "the engine has stopped")
}

struct UnparkOnDrop(Thread);

impl Drop for UnparkOnDrop {
    fn drop(&mut self) {
        self.0.unpark();
    }
}
