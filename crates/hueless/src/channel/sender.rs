//! The sending end of a many-to-many channel.

use std::borrow::BorrowMut;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use super::ends::End;
use super::queue::Queue;
use super::rendezvous::Ticket;
use super::{Claim, SendError, SendTimeout, TrySendError, opaque_debug};
use crate::cancel::Cancelled;
use crate::park::{Op, Place};
use crate::report::WaitKind;
use crate::task::context;

/// The sending end of a channel. The channel closes when the last clone is dropped.
pub struct Sender<T> {
    pub(super) queue: Arc<Queue<T>>,
    pub(super) end: End,
}

impl<T> Sender<T> {
    /// Sends `value`, waiting for room. If that fails, the error holds the value.
    ///
    /// Dropping the future drops the value, unless the receiver of a rendezvous has already taken it.
    /// [`send_from`](Self::send_from) keeps the value, and tells the two cases apart.
    #[inline]
    #[track_caller]
    pub fn send(&self, value: T) -> SendFuture<'_, T> {
        SendFuture { sending: Sending::new(self, Some(value)), op: Op::new() }
    }

    /// Sends the value in `slot`, waiting for room. However the future ends, even by being dropped, the
    /// slot is afterwards empty if the value was sent, and holds it if not.
    ///
    /// ```
    /// use hueless::{channel, prelude::*, time};
    /// use std::time::Duration;
    ///
    /// let (sender, _receiver) = channel::bounded(0);
    /// let mut letter = Some(String::from("hello"));
    /// assert!(time::timeout(Duration::from_millis(1), sender.send_from(&mut letter)).wait().is_err());
    /// assert_eq!(letter.unwrap(), "hello");
    /// ```
    ///
    /// # Panics
    /// If `slot` is empty.
    #[inline]
    #[track_caller]
    pub fn send_from<'a>(&'a self, slot: &'a mut Option<T>) -> SendFrom<'a, T> {
        assert!(slot.is_some(), "`send_from` was given an empty slot");
        SendFrom { sending: Sending::new(self, slot), op: Op::new() }
    }

    /// As [`send`](Self::send), but waits only until `limit` has passed, counted from this call.
    #[track_caller]
    pub fn send_timeout(&self, value: T, limit: Duration) -> SendTimeout<'_, T> {
        SendTimeout::new(self.send(value), limit)
    }

    /// Sends `value` if there is room, or in a rendezvous if a receiver is waiting. It works in a
    /// cancelled scope too.
    #[inline]
    pub fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        let mut sending = Sending::new(self, Some(value));
        let polled = sending.attempt(None);
        match sending.slot.take() {
            None => Ok(()),
            Some(value) if polled.is_ready() => Err(TrySendError::Closed(value)),
            Some(value) => Err(TrySendError::Full(value)),
        }
    }

    /// Closes the channel for every sender, and returns whether it was open. What it holds can still be
    /// received, and waiting senders get their values back.
    pub fn close(&self) -> bool {
        self.queue.close()
    }

    /// Whether sends fail.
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

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self { end: self.queue.ends.duplicate(&self.end), queue: self.queue.clone() }
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.queue.remove_sender(&self.end);
    }
}

/// One send, apart from its cancellation. The value is in `slot` unless it is sent or on offer.
pub(crate) struct Sending<'a, T, S: BorrowMut<Option<T>>> {
    queue: &'a Queue<T>,
    pub(crate) slot: S,
    place: Place,
    ticket: Option<Ticket>,
}

impl<'a, T, S: BorrowMut<Option<T>>> Sending<'a, T, S> {
    #[inline]
    fn new(sender: &'a Sender<T>, slot: S) -> Self {
        context::note_sending::<T>();
        sender.end.note_use(&sender.queue.ends);
        Self { queue: &sender.queue, slot, place: Place::default(), ticket: None }
    }

    #[inline]
    pub(crate) fn is_rendezvous(&self) -> bool {
        self.queue.is_rendezvous()
    }

    /// Ready once the value is sent or the channel is closed. Without a waker it stops waiting.
    #[inline(always)]
    pub(crate) fn attempt(&mut self, waker: Option<&Waker>) -> Poll<()> {
        if self.is_rendezvous() {
            self.queue.meet_receiver(self.slot.borrow_mut(), &mut self.ticket, waker)
        } else {
            self.queue.push(self.slot.borrow_mut(), &mut self.place, waker)
        }
    }

    /// Waits at a rendezvous on a select's behalf. Returns false if the select should try again instead.
    pub(crate) fn enlist(&mut self, waker: &Waker, claim: &Claim) -> bool {
        self.ticket = self.queue.offer(self.slot.borrow_mut(), waker, Some(claim));
        self.ticket.is_some()
    }

    /// Takes back an offer, and returns true if a receiver has been there first.
    pub(crate) fn withdraw(&mut self) -> bool {
        self.ticket.is_some() && self.attempt(None).is_ready() && self.slot.borrow().is_none()
    }

    /// An `Ok` says only that the wait is over: the slot tells sent from closed.
    #[inline(always)]
    fn poll(&mut self, op: &mut Op, cx: &mut Context<'_>) -> Poll<Result<(), Cancelled>> {
        let result = ready!(op.poll(
            cx,
            WaitKind::Send,
            self.queue.address(),
            #[inline(always)]
            |cx| self.attempt(Some(cx.waker()))
        ));
        if result.is_err() {
            self.stop();
        }
        Poll::Ready(result)
    }

    #[inline(never)]
    fn stop(&mut self) {
        self.withdraw();
        if self.place.is_taken() {
            self.queue.stop_sending(&mut self.place);
        }
    }
}

impl<T, S: BorrowMut<Option<T>>> Drop for Sending<'_, T, S> {
    #[inline]
    fn drop(&mut self) {
        if self.place.is_taken() || self.ticket.is_some() {
            self.stop();
        }
    }
}

/// The value is never pinned.
impl<T, S: BorrowMut<Option<T>>> Unpin for Sending<'_, T, S> {}

/// The future of [`Sender::send`].
#[must_use = "nothing is sent until `.await` or `.wait()`"]
pub struct SendFuture<'a, T> {
    pub(crate) sending: Sending<'a, T, Option<T>>,
    op: Op,
}

impl<T> Future for SendFuture<'_, T> {
    type Output = Result<(), SendError<T>>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { sending, op } = &mut *self;
        sending.poll(op, cx).map(|waited| SendError::if_unsent(sending.slot.take(), waited))
    }
}

/// The future of [`Sender::send_from`].
#[must_use = "nothing is sent until `.await` or `.wait()`"]
pub struct SendFrom<'a, T> {
    pub(crate) sending: Sending<'a, T, &'a mut Option<T>>,
    op: Op,
}

impl<T> Future for SendFrom<'_, T> {
    type Output = Result<(), SendError<()>>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { sending, op } = &mut *self;
        sending.poll(op, cx).map(|waited| SendError::if_unsent(sending.slot.as_ref().map(drop), waited))
    }
}

opaque_debug!(Sender<T>, SendFuture<'_, T>, SendFrom<'_, T>);
