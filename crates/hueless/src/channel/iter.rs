//! A receiver as an `Iterator` or a `Stream`.
//!
//! Their items are results, like those of `BufRead::lines`: a close just ends them, while a cancel is one
//! error and then the end.

use std::iter::FusedIterator;
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_core::{FusedStream, Stream};

use super::{Receiver, RecvError, opaque_debug};
use crate::cancel::Cancelled;
use crate::park::{Op, Place, SharedWaitList};
use crate::report::{Site, WaitKind};
use crate::runtime::wait_at;

impl<T> Receiver<T> {
    /// Waits for each value in turn, until the channel is closed and empty. A cancel gives one error, and
    /// then the end.
    ///
    /// ```
    /// let (sender, receiver) = hueless::channel::bounded(1);
    /// hueless::spawn(async move {
    ///     for number in 1..=3 {
    ///         sender.send(number).await.unwrap();
    ///     }
    /// });
    /// assert_eq!(receiver.iter().sum::<Result<u32, _>>(), Ok(6));
    /// ```
    #[track_caller]
    pub fn iter(&self) -> Iter<'_, T> {
        Iter { receiver: self, cursor: Cursor::new() }
    }

    /// Takes values for as long as that needs no wait.
    pub fn try_iter(&self) -> TryIter<'_, T> {
        TryIter(self)
    }

    /// As [`iter`](Self::iter), for async code.
    #[track_caller]
    pub fn into_stream(self) -> RecvStream<T> {
        RecvStream {
            receiver: self,
            list: None,
            place: Place::default(),
            is_counted: false,
            op: Op::new(),
            ended: false,
        }
    }
}

struct Cursor {
    site: Site,
    ended: bool,
}

impl Cursor {
    #[track_caller]
    fn new() -> Self {
        Self { site: Location::caller(), ended: false }
    }

    fn next<T>(&mut self, receiver: &Receiver<T>) -> Option<Result<T, Cancelled>> {
        if self.ended {
            return None;
        }
        let received = wait_at(receiver.recv_at(self.site), self.site);
        self.ended = received.is_err();
        match received {
            Ok(value) => Some(Ok(value)),
            Err(RecvError::Cancelled(cancelled)) => Some(Err(cancelled)),
            Err(RecvError::Closed) => None,
        }
    }
}

/// The iterator of [`Receiver::iter`].
#[must_use = "nothing is received until it is iterated"]
pub struct Iter<'a, T> {
    receiver: &'a Receiver<T>,
    cursor: Cursor,
}

impl<T> Iterator for Iter<'_, T> {
    type Item = Result<T, Cancelled>;

    fn next(&mut self) -> Option<Self::Item> {
        self.cursor.next(self.receiver)
    }
}

impl<T> FusedIterator for Iter<'_, T> {}

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = Result<T, Cancelled>;
    type IntoIter = Iter<'a, T>;

    #[track_caller]
    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

/// As [`Iter`], but it owns the receiver.
#[must_use = "nothing is received until it is iterated"]
pub struct IntoIter<T> {
    receiver: Receiver<T>,
    cursor: Cursor,
}

impl<T> Iterator for IntoIter<T> {
    type Item = Result<T, Cancelled>;

    fn next(&mut self) -> Option<Self::Item> {
        self.cursor.next(&self.receiver)
    }
}

impl<T> FusedIterator for IntoIter<T> {}

impl<T> IntoIterator for Receiver<T> {
    type Item = Result<T, Cancelled>;
    type IntoIter = IntoIter<T>;

    #[track_caller]
    fn into_iter(self) -> IntoIter<T> {
        IntoIter { receiver: self, cursor: Cursor::new() }
    }
}

/// The iterator of [`Receiver::try_iter`].
#[must_use = "nothing is received until it is iterated"]
pub struct TryIter<'a, T>(&'a Receiver<T>);

impl<T> Iterator for TryIter<'_, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.try_recv().ok()
    }
}

/// The stream of [`Receiver::into_stream`].
#[must_use = "nothing is received until it is polled"]
pub struct RecvStream<T> {
    receiver: Receiver<T>,
    /// Where it waits, once it has had to.
    list: Option<Arc<SharedWaitList>>,
    place: Place,
    /// A rendezvous counts it as a receiver that waits.
    is_counted: bool,
    op: Op,
    ended: bool,
}

impl<T> Stream for RecvStream<T> {
    type Item = Result<T, Cancelled>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { receiver: Receiver { queue, end }, list, place, is_counted, op, ended } = &mut *self;
        if *ended {
            return Poll::Ready(None);
        }
        end.note_use(&queue.ends);
        let mut receive = |stays| {
            if queue.is_rendezvous() {
                queue.meet_sender_as_stream(is_counted, stays)
            } else {
                queue.receive(&mut Place::default(), None)
            }
        };
        let attempt = |cx: &mut Context<'_>| {
            if !place.is_taken()
                && let Poll::Ready(received) = receive(false)
            {
                return Poll::Ready(received);
            }
            list.get_or_insert_with(|| queue.streams()).poll(place, cx.waker(), || receive(true))
        };
        let mut received = ready!(op.poll(cx, WaitKind::Receive, queue.address(), attempt));
        if let Some(list) = list.as_ref().filter(|_| place.is_taken()) {
            list.leave(place);
            if let Poll::Ready(last_try) = receive(false) {
                received = Ok(last_try);
            }
        }
        *ended = !matches!(received, Ok(Some(_)));
        Poll::Ready(received.transpose())
    }
}

impl<T> FusedStream for RecvStream<T> {
    fn is_terminated(&self) -> bool {
        self.ended
    }
}

impl<T> Drop for RecvStream<T> {
    fn drop(&mut self) {
        self.receiver.queue.forget_stream(&mut self.is_counted);
        self.list.iter().for_each(|list| list.leave(&mut self.place));
    }
}

opaque_debug!(Iter<'_, T>, IntoIter<T>, TryIter<'_, T>, RecvStream<T>);
