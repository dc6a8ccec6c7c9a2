//! The receiving end of a many-to-many channel.

use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use super::ends::End;
use super::queue::Queue;
use super::rendezvous::Ticket;
use super::{Claim, RecvError, RecvTimeout, TryRecvError, opaque_debug};
use crate::park::{Op, Place};
use crate::report::{Site, WaitKind};

/// The receiving end of a channel. Each value goes to one clone. When the last is dropped the channel
/// closes, and the values in it are dropped.
pub struct Receiver<T> {
    pub(super) queue: Arc<Queue<T>>,
    pub(super) end: End,
}

impl<T> Receiver<T> {
    /// Waits for a value. Dropping the future loses none.
    #[inline]
    #[track_caller]
    pub fn recv(&self) -> RecvFuture<'_, T> {
        self.recv_at(Location::caller())
    }

    #[inline]
    pub(super) fn recv_at(&self, site: Site) -> RecvFuture<'_, T> {
        self.end.note_use(&self.queue.ends);
        let receiving = Receiving { queue: &self.queue, place: Place::default(), ticket: None };
        RecvFuture { receiving, op: Op::at(site) }
    }

    /// As [`recv`](Self::recv), but waits only until `limit` has passed, counted from this call.
    #[track_caller]
    pub fn recv_timeout(&self, limit: Duration) -> RecvTimeout<'_, T> {
        RecvTimeout::new(self.recv(), limit)
    }

    /// Takes a value if that needs no wait. It works in a cancelled scope too.
    #[inline]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.end.note_use(&self.queue.ends);
        match self.queue.receive(&mut Place::default(), None) {
            Poll::Ready(value) => value.ok_or(TryRecvError::Closed),
            Poll::Pending => Err(TryRecvError::Empty),
        }
    }

    /// Closes the channel for every sender, and returns whether it was open. What it holds can still be
    /// received, and waiting senders get their values back.
    pub fn close(&self) -> bool {
        self.queue.close()
    }

    /// Whether sends fail. There may still be values to receive.
    pub fn is_closed(&self) -> bool {
        self.queue.is_closed()
    }

    /// How many values have been sent and not yet received.
    pub fn len(&self) -> usize {
        self.queue.len()
    }

    /// Whether every value sent has been received.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many values the channel can hold; `None` if it is unbounded.
    pub fn capacity(&self) -> Option<usize> {
        self.queue.limit()
    }
}

impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        Self { end: self.queue.ends.duplicate(&self.end), queue: self.queue.clone() }
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.queue.remove_receiver(&self.end);
    }
}

/// One receive, apart from its cancellation.
pub(crate) struct Receiving<'a, T> {
    queue: &'a Queue<T>,
    place: Place,
    ticket: Option<Ticket>,
}

impl<T> Receiving<'_, T> {
    #[inline]
    pub(crate) fn is_rendezvous(&self) -> bool {
        self.queue.is_rendezvous()
    }

    /// Without a waker it stops waiting.
    #[inline(always)]
    pub(crate) fn attempt(&mut self, waker: Option<&Waker>) -> Poll<Result<T, RecvError>> {
        self.queue.receive(&mut self.place, waker).map(|value| value.ok_or(RecvError::Closed))
    }

    /// Waits at a rendezvous on a select's behalf. Returns false if the select should try again instead.
    pub(crate) fn enlist(&mut self, waker: &Waker, claim: &Claim) -> bool {
        self.ticket = self.queue.request(&mut self.place, waker, claim);
        self.ticket.is_some()
    }

    /// Undoes [`enlist`](Self::enlist), and gives what a sender has handed over meanwhile.
    pub(crate) fn withdraw(&mut self) -> Option<T> {
        self.queue.withdraw_request(&mut self.place, self.ticket.take()?)
    }

    /// Stops waiting, after a last check for a value that a sender handed over to this receiver.
    #[cold]
    fn give_up(&mut self) -> Poll<Result<T, RecvError>> {
        if self.place.is_taken() { self.attempt(None) } else { Poll::Pending }
    }

    #[inline(never)]
    fn abandon(&mut self) {
        match self.ticket {
            Some(ticket) => self.queue.abandon_request(&mut self.place, ticket),
            None => self.queue.stop_receiving(&mut self.place),
        }
    }
}

impl<T> Drop for Receiving<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.place.is_taken() {
            self.abandon();
        }
    }
}

/// The future of [`Receiver::recv`].
#[must_use = "nothing is received until `.await` or `.wait()`"]
pub struct RecvFuture<'a, T> {
    pub(crate) receiving: Receiving<'a, T>,
    op: Op,
}

impl<T> Future for RecvFuture<'_, T> {
    type Output = Result<T, RecvError>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { receiving, op } = &mut *self;
        let address = receiving.queue.address();
        let waited = ready!(op.poll(
            cx,
            WaitKind::Receive,
            address,
            #[inline(always)]
            |cx| receiving.attempt(Some(cx.waker()))
        ));
        Poll::Ready(waited.unwrap_or_else(|cancelled| match receiving.give_up() {
            Poll::Ready(result) => result,
            Poll::Pending => Err(RecvError::Cancelled(cancelled)),
        }))
    }
}

opaque_debug!(Receiver<T>, RecvFuture<'_, T>);
