//! Room in a channel, taken before the value is made.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::queue::Queue;
use super::{SendError, Sender, TrySendError, opaque_debug};
use crate::park::{Op, Place};
use crate::report::WaitKind;
use crate::task::context;

impl<T> Sender<T> {
    /// Waits for room, and sets it aside. Dropping the future or the permit loses nothing, which suits a select.
    ///
    /// ```
    /// use hueless::{channel, prelude::*};
    ///
    /// let (sender, receiver) = channel::bounded(1);
    /// let permit = sender.reserve().wait()?;
    /// assert!(sender.try_send("no room").is_err());
    /// permit.send("costly to make")?;
    /// assert_eq!(receiver.recv().wait()?, "costly to make");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Panics
    /// On a rendezvous, which has no room.
    #[track_caller]
    pub fn reserve(&self) -> Reserve<'_, T> {
        assert!(
            !self.queue.is_rendezvous(),
            "a channel of capacity zero has no room to reserve; use `send_from`"
        );
        self.end.note_use(&self.queue.ends);
        Reserve { sender: self, place: Place::default(), op: Op::new() }
    }

    /// Sets room aside if there is any. It works in a cancelled scope too.
    pub fn try_reserve(&self) -> Result<Permit<T>, TrySendError<()>> {
        self.end.note_use(&self.queue.ends);
        match self.queue.reserve(&mut Place::default(), None) {
            Poll::Ready(true) => Ok(Permit(Some(self.clone()))),
            Poll::Ready(false) => Err(TrySendError::Closed(())),
            Poll::Pending => Err(TrySendError::Full(())),
        }
    }
}

/// Room for one value. It counts as a sender, and can be moved to another task.
#[must_use = "the room is free again as soon as the permit is dropped"]
pub struct Permit<T>(Option<Sender<T>>);

impl<T> Permit<T> {
    /// Sends `value` at once, or gives it back if the channel has been closed meanwhile.
    pub fn send(mut self, value: T) -> Result<(), SendError<T>> {
        context::note_sending::<T>();
        let mut value = Some(value);
        self.end(&mut value);
        SendError::if_unsent(value, Ok(()))
    }

    fn end(&mut self, value: &mut Option<T>) {
        self.0.take().inspect(|sender| sender.queue.end_reservation(value));
    }
}

impl<T> Drop for Permit<T> {
    fn drop(&mut self) {
        self.end(&mut None);
    }
}

/// The future of [`Sender::reserve`].
#[must_use = "nothing is reserved until `.await` or `.wait()`"]
pub struct Reserve<'a, T> {
    sender: &'a Sender<T>,
    place: Place,
    op: Op,
}

impl<T> Reserve<'_, T> {
    fn leave(&mut self) {
        if self.place.is_taken() {
            self.sender.queue.stop_sending(&mut self.place);
        }
    }
}

impl<T> Future for Reserve<'_, T> {
    type Output = Result<Permit<T>, SendError<()>>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { sender, place, op } = &mut *self;
        let queue: &Queue<T> = &sender.queue;
        let reserve = |cx: &mut Context<'_>| queue.reserve(place, Some(cx.waker()));
        let outcome = ready!(op.poll(cx, WaitKind::Send, queue.address(), reserve));
        self.leave();
        Poll::Ready(match outcome {
            Ok(true) => Ok(Permit(Some(self.sender.clone()))),
            Ok(false) => Err(SendError::Closed(())),
            Err(cancelled) => Err(SendError::Cancelled((), cancelled)),
        })
    }
}

impl<T> Drop for Reserve<'_, T> {
    fn drop(&mut self) {
        self.leave();
    }
}

opaque_debug!(Permit<T>, Reserve<'_, T>);
