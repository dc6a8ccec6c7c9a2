//! Sends and receives with a time limit. Each ends with a last try, so a timeout means that nothing moved.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::{RecvFuture, RecvTimeoutError, SendFuture, SendTimeoutError, opaque_debug};
use crate::park;
use crate::time::Countdown;

/// The future of [`Sender::send_timeout`](super::Sender::send_timeout).
#[must_use = "nothing is sent until `.await` or `.wait()`"]
pub struct SendTimeout<'a, T> {
    send: SendFuture<'a, T>,
    countdown: Countdown,
}

impl<'a, T> SendTimeout<'a, T> {
    pub(super) fn new(send: SendFuture<'a, T>, limit: Duration) -> Self {
        Self { send, countdown: Countdown::new(park::now() + limit) }
    }
}

impl<T> Future for SendTimeout<'_, T> {
    type Output = Result<(), SendTimeoutError<T>>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if let Poll::Ready(result) = Pin::new(&mut self.send).poll(cx) {
            self.countdown.disarm();
            return Poll::Ready(result.map_err(Into::into));
        }
        ready!(self.countdown.poll(cx.waker()));
        let last_try = self.send.sending.attempt(None);
        Poll::Ready(match self.send.sending.slot.take() {
            None => Ok(()),
            Some(value) if last_try.is_ready() => Err(SendTimeoutError::Closed(value)),
            Some(value) => Err(SendTimeoutError::TimedOut(value)),
        })
    }
}

/// The future of [`Receiver::recv_timeout`](super::Receiver::recv_timeout).
#[must_use = "nothing is received until `.await` or `.wait()`"]
pub struct RecvTimeout<'a, T> {
    recv: RecvFuture<'a, T>,
    countdown: Countdown,
}

impl<'a, T> RecvTimeout<'a, T> {
    pub(super) fn new(recv: RecvFuture<'a, T>, limit: Duration) -> Self {
        Self { recv, countdown: Countdown::new(park::now() + limit) }
    }
}

impl<T> Future for RecvTimeout<'_, T> {
    type Output = Result<T, RecvTimeoutError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if let Poll::Ready(result) = Pin::new(&mut self.recv).poll(cx) {
            self.countdown.disarm();
            return Poll::Ready(result.map_err(Into::into));
        }
        ready!(self.countdown.poll(cx.waker()));
        Poll::Ready(match self.recv.receiving.attempt(None) {
            Poll::Ready(result) => result.map_err(Into::into),
            Poll::Pending => Err(RecvTimeoutError::TimedOut),
        })
    }
}

opaque_debug!(SendTimeout<'_, T>, RecvTimeout<'_, T>);
