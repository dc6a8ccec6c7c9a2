//! A channel in which every receiver gets every value.
//!
//! A send never waits. A receiver that falls more than the capacity behind misses the oldest values, and
//! is told how many.
//!
//! ```
//! use hueless::{channel::broadcast, prelude::*};
//!
//! let (news, mut first) = broadcast::channel(16);
//! let mut second = news.subscribe();
//! news.send("hello")?;
//! assert_eq!(first.recv().wait()?, "hello");
//! assert_eq!(second.recv().wait()?, "hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::attempt::{address, attempt, leave};
use super::error::{Cause, errors};
use super::{SendError, opaque_debug};
use crate::cancel::Cancelled;
use crate::park::{Op, Place, WaitList, Wakes};
use crate::report::WaitKind;
use crate::sys::{Lock, ReleaseSpare};

/// Makes a channel that keeps up to `capacity` values for its slowest receiver.
///
/// # Panics
/// If `capacity` is zero.
#[track_caller]
pub fn channel<T: Clone>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    assert!(capacity > 0, "a broadcast channel's capacity must be more than zero");
    let state = State {
        kept: VecDeque::new(),
        oldest: 0,
        capacity,
        waiting: WaitList::new(),
        senders: 1,
        receivers: 0,
    };
    let sender = Sender { state: Arc::new(Lock::new(state)) };
    let receiver = sender.subscribe();
    (sender, receiver)
}

struct State<T> {
    /// Receivers read in order, so `unread` never falls from front to back. It is never zero.
    kept: VecDeque<Slot<T>>,
    /// The number of the value at the front.
    oldest: u64,
    capacity: usize,
    waiting: WaitList,
    senders: usize,
    receivers: usize,
}

struct Slot<T> {
    /// Shared, so that it can be cloned with no lock held.
    value: Arc<T>,
    unread: usize,
}

impl<T> State<T> {
    /// Gives `None` if the receiver has to wait.
    fn read(&mut self, next: &mut u64) -> Option<Result<Arc<T>, RecvError>> {
        if *next < self.oldest {
            let missed = self.oldest - std::mem::replace(next, self.oldest);
            return Some(Err(RecvError::Lagged(missed)));
        }
        let Some(kept) = self.kept.get_mut((*next - self.oldest) as usize) else {
            return (self.senders == 0).then_some(Err(RecvError::Closed));
        };
        *next += 1;
        kept.unread -= 1;
        if kept.unread == 0 { self.pop().map(Ok) } else { Some(Ok(kept.value.clone())) }
    }

    fn pop(&mut self) -> Option<Arc<T>> {
        let kept = self.kept.pop_front()?;
        self.kept.release_spare();
        self.oldest += 1;
        Some(kept.value)
    }

    fn backlog(&mut self, next: u64) -> impl Iterator<Item = &mut Slot<T>> {
        self.kept.range_mut(next.saturating_sub(self.oldest) as usize..)
    }
}

/// The sending end. The channel closes when the last clone is dropped.
pub struct Sender<T> {
    state: Arc<Lock<State<T>>>,
}

impl<T: Clone> Sender<T> {
    /// Sends `value` to the present receivers and says how many they are, or gives it back if there are none.
    pub fn send(&self, value: T) -> Result<usize, SendError<T>> {
        crate::task::context::note_sending::<T>();
        let value = Arc::new(value);
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        let unread = state.receivers;
        if unread == 0 {
            drop(state);
            return Err(SendError::Closed(Arc::unwrap_or_clone(value)));
        }
        let overtaken = if state.kept.len() == state.capacity { state.pop() } else { None };
        state.kept.push_back(Slot { value, unread });
        state.waiting.wake_all(&mut wakes);
        drop(state);
        drop((wakes, overtaken));
        Ok(unread)
    }

    /// Makes a receiver of the values that are sent from now on.
    pub fn subscribe(&self) -> Receiver<T> {
        let mut state = self.state.lock();
        state.receivers += 1;
        Receiver { state: self.state.clone(), next: state.oldest + state.kept.len() as u64 }
    }

    /// How many receivers there are.
    pub fn receiver_count(&self) -> usize {
        self.state.lock().receivers
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        self.state.lock().senders += 1;
        Self { state: self.state.clone() }
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        state.senders -= 1;
        if state.senders == 0 {
            state.waiting.wake_all(&mut wakes);
        }
    }
}

/// The receiving end. A clone goes on from the same value as the original.
pub struct Receiver<T> {
    state: Arc<Lock<State<T>>>,
    next: u64,
}

impl<T: Clone> Receiver<T> {
    /// Waits for the next value. Dropping the future loses none.
    #[track_caller]
    pub fn recv(&mut self) -> RecvFuture<'_, T> {
        RecvFuture { receiver: self, place: Place::default(), op: Op::new() }
    }

    /// Takes the next value if that needs no wait. It works in a cancelled scope too.
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        let read = self.state.lock().read(&mut self.next);
        match read {
            Some(Ok(value)) => Ok(Arc::unwrap_or_clone(value)),
            Some(Err(RecvError::Lagged(missed))) => Err(TryRecvError::Lagged(missed)),
            Some(Err(_)) => Err(TryRecvError::Closed),
            None => Err(TryRecvError::Empty),
        }
    }
}

impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        let mut state = self.state.lock();
        state.receivers += 1;
        state.backlog(self.next).for_each(|kept| kept.unread += 1);
        Self { state: self.state.clone(), next: self.next }
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        let mut unwanted = Vec::new();
        let mut state = self.state.lock();
        state.receivers -= 1;
        state.backlog(self.next).for_each(|kept| kept.unread -= 1);
        while state.kept.front().is_some_and(|kept| kept.unread == 0) {
            unwanted.extend(state.pop());
        }
    }
}

/// The future of [`Receiver::recv`].
#[must_use = "nothing is received until `.await` or `.wait()`"]
pub struct RecvFuture<'a, T> {
    receiver: &'a mut Receiver<T>,
    place: Place,
    op: Op,
}

impl<T: Clone> Future for RecvFuture<'_, T> {
    type Output = Result<T, RecvError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { receiver: Receiver { state, next }, place, op } = &mut *self;
        let waited = ready!(op.poll(cx, WaitKind::Receive, address(state), |cx| {
            attempt(
                state.lock(),
                |state| &mut state.waiting,
                place,
                Some(cx.waker()),
                |state, _| state.read(next),
            )
        }));
        leave(state, |state| &mut state.waiting, place);
        Poll::Ready(waited.map_err(RecvError::Cancelled)?.map(Arc::unwrap_or_clone))
    }
}

impl<T> Drop for RecvFuture<'_, T> {
    fn drop(&mut self) {
        leave(&self.receiver.state, |state| &mut state.waiting, &mut self.place);
    }
}

/// Why nothing was received.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecvError {
    /// The senders have gone, and everything has been received.
    Closed,
    /// The receiver's scope is cancelled.
    Cancelled(Cancelled),
    /// The receiver missed so many values. The next receive gives the oldest that is left.
    Lagged(u64),
}

/// Why nothing could be received at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TryRecvError {
    /// There is nothing yet.
    Empty,
    /// The senders have gone, and everything has been received.
    Closed,
    /// The receiver missed so many values. The next receive gives the oldest that is left.
    Lagged(u64),
}

errors! {
    RecvError {
        Self::Closed => Cause::Closed,
        Self::Cancelled(cancelled) => Cause::Cancelled(cancelled),
        Self::Lagged(missed) => Cause::Lagged(missed),
    }
    TryRecvError {
        Self::Empty => Cause::Empty,
        Self::Closed => Cause::Closed,
        Self::Lagged(missed) => Cause::Lagged(missed),
    }
}

impl From<Cancelled> for RecvError {
    fn from(cancelled: Cancelled) -> Self {
        Self::Cancelled(cancelled)
    }
}

opaque_debug!(Sender<T>, Receiver<T>, RecvFuture<'_, T>);
