//! The receiving end of a many-to-many channel.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::queue::Queue;
use super::{RecvError, TryRecvError};
use crate::park::{Op, Place};
use crate::report::WaitKind;

/// The receiving end of a channel. Each value goes to one clone, and the channel closes when the last
/// is dropped.
pub struct Receiver<T> {
    pub(super) queue: Arc<Queue<T>>,
}

impl<T> Receiver<T> {
    /// Waits for a value. Dropping the future loses none.
    #[inline]
    #[track_caller]
    pub fn recv(&self) -> RecvFuture<'_, T> {
        RecvFuture { queue: &self.queue, place: Place::default(), op: Op::new() }
    }

    /// Takes a value if that needs no wait. It works in a cancelled scope too.
    #[inline]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        match self.queue.receive(&mut Place::default(), None) {
            Poll::Ready(value) => value.ok_or(TryRecvError::Closed),
            Poll::Pending => Err(TryRecvError::Empty),
        }
    }
}

impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        self.queue.add_receiver();
        Self { queue: self.queue.clone() }
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.queue.remove_receiver();
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").finish_non_exhaustive()
    }
}

/// The future of [`Receiver::recv`].
#[must_use = "nothing is received until `.await` or `.wait()`"]
pub struct RecvFuture<'a, T> {
    queue: &'a Queue<T>,
    place: Place,
    op: Op,
}

impl<T> Future for RecvFuture<'_, T> {
    type Output = Result<T, RecvError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { queue, place, op } = &mut *self;
        let attempt = |cx: &mut Context<'_>| queue.receive(place, Some(cx.waker()));
        Poll::Ready(match ready!(op.poll(cx, WaitKind::Receive, queue.address(), attempt)) {
            Ok(value) => value.ok_or(RecvError::Closed),
            Err(cancelled) => {
                queue.stop_receiving(place);
                Err(RecvError::Cancelled(cancelled))
            }
        })
    }
}

impl<T> Drop for RecvFuture<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.place.is_taken() {
            self.queue.stop_receiving(&mut self.place);
        }
    }
}

impl<T> fmt::Debug for RecvFuture<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecvFuture").finish_non_exhaustive()
    }
}
