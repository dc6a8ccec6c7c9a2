//! The sending end of a many-to-many channel.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::queue::Queue;
use super::{SendError, TrySendError};
use crate::park::{Op, Place};
use crate::report::WaitKind;

/// The sending end of a channel. The channel closes when the last clone is dropped.
pub struct Sender<T> {
    pub(super) queue: Arc<Queue<T>>,
}

impl<T> Sender<T> {
    /// Sends `value`, waiting for room. If that fails, the error holds the value.
    #[inline]
    #[track_caller]
    pub fn send(&self, value: T) -> SendFuture<'_, T> {
        SendFuture { queue: &self.queue, value: Some(value), place: Place::default(), op: Op::new() }
    }

    /// Sends `value` if that needs no wait. It works in a cancelled scope too.
    #[inline]
    pub fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        let mut value = Some(value);
        let polled = self.queue.send(&mut value, &mut Place::default(), None);
        match value {
            None => Ok(()),
            Some(value) if polled.is_ready() => Err(TrySendError::Closed(value)),
            Some(value) => Err(TrySendError::Full(value)),
        }
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        self.queue.add_sender();
        Self { queue: self.queue.clone() }
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.queue.remove_sender();
    }
}

impl<T> fmt::Debug for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").finish_non_exhaustive()
    }
}

/// The future of [`Sender::send`].
#[must_use = "nothing is sent until `.await` or `.wait()`"]
pub struct SendFuture<'a, T> {
    queue: &'a Queue<T>,
    value: Option<T>,
    place: Place,
    op: Op,
}

impl<T> Unpin for SendFuture<'_, T> {}

impl<T> Future for SendFuture<'_, T> {
    type Output = Result<(), SendError<T>>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { queue, value, place, op } = &mut *self;
        let attempt = |cx: &mut Context<'_>| queue.send(value, place, Some(cx.waker()));
        let result = ready!(op.poll(cx, WaitKind::Send, queue.address(), attempt));
        Poll::Ready(match (value.take(), result) {
            (None, _) => Ok(()),
            (Some(value), Ok(())) => Err(SendError::Closed(value)),
            (Some(value), Err(cancelled)) => {
                queue.stop_sending(place);
                Err(SendError::Cancelled(value, cancelled))
            }
        })
    }
}

impl<T> Drop for SendFuture<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.place.is_taken() {
            self.queue.stop_sending(&mut self.place);
        }
    }
}

impl<T> fmt::Debug for SendFuture<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SendFuture").finish_non_exhaustive()
    }
}
