//! Waiting for a many-to-many channel to close.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::Sender;
use super::attempt::{attempt, leave};
use super::queue::{Queue, State};
use crate::cancel::Cancelled;
use crate::park::{Op, Place, Wakes};
use crate::report::WaitKind;

impl<T> Sender<T> {
    /// Waits until the channel is closed, so that work whose results nobody wants can stop.
    ///
    /// ```
    /// use hueless::{channel, prelude::*};
    ///
    /// let (results, inbox) = channel::bounded::<u32>(8);
    /// let worker = hueless::spawn(async move { results.closed().await });
    /// drop(inbox);
    /// assert_eq!(worker.wait()?, Ok(()));
    /// # Ok::<(), hueless::JoinError>(())
    /// ```
    #[track_caller]
    pub fn closed(&self) -> impl Future<Output = Result<(), Cancelled>> + Unpin {
        Closed { queue: &self.queue, place: Place::default(), op: Op::new() }
    }
}

struct Closed<'a, T> {
    queue: &'a Queue<T>,
    place: Place,
    op: Op,
}

impl<T> Future for Closed<'_, T> {
    type Output = Result<(), Cancelled>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { queue, place, op } = &mut *self;
        let act = |state: &mut State<T>, _: &mut Wakes| state.closed.then_some(());
        // Noted as an event wait, so that a long one is not reported.
        let waited = ready!(op.poll(cx, WaitKind::Event, queue.address(), |cx| {
            attempt(queue.state.lock(), |state| &mut state.closing, place, Some(cx.waker()), act)
        }));
        leave(&queue.state, |state| &mut state.closing, place);
        Poll::Ready(waited)
    }
}

impl<T> Drop for Closed<'_, T> {
    fn drop(&mut self) {
        leave(&self.queue.state, |state| &mut state.closing, &mut self.place);
    }
}
