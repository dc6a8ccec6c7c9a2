//! A channel that keeps only its latest value, such as a setting or a status.
//!
//! Readers get an `Arc` of the value and not a lock guard, so they may keep it across a wait and never
//! hold up a sender.
//!
//! ```
//! use hueless::{channel::watch, prelude::*};
//!
//! let (status, mut seen) = watch::channel("starting");
//! status.send("loading");
//! status.send("ready");
//! assert_eq!(*seen.changed().wait()?, "ready");
//! # Ok::<(), hueless::channel::RecvError>(())
//! ```

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::attempt::{address, attempt, leave};
use super::{RecvError, opaque_debug};
use crate::park::{Op, Place, WaitList, Wakes};
use crate::report::WaitKind;
use crate::sys::Lock;

/// Makes a channel that holds `initial`, which counts as seen.
pub fn channel<T>(initial: T) -> (Sender<T>, Receiver<T>) {
    let state =
        State { value: Arc::new(initial), version: 0, waiting: WaitList::new(), senders: 1, receivers: 0 };
    let sender = Sender { state: Arc::new(Lock::new(state)) };
    let receiver = sender.subscribe();
    (sender, receiver)
}

struct State<T> {
    value: Arc<T>,
    version: u64,
    waiting: WaitList,
    senders: usize,
    receivers: usize,
}

/// The sending end. The channel closes when the last clone is dropped.
pub struct Sender<T> {
    state: Arc<Lock<State<T>>>,
}

impl<T> Sender<T> {
    /// Replaces the value and tells the receivers. With none, the value is kept for later ones.
    pub fn send(&self, value: T) {
        crate::task::context::note_sending::<T>();
        let mut value = Arc::new(value);
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        std::mem::swap(&mut state.value, &mut value);
        state.version += 1;
        state.waiting.wake_all(&mut wakes);
    }

    /// The latest value.
    pub fn get(&self) -> Arc<T> {
        self.state.lock().value.clone()
    }

    /// Makes a receiver, for which the present value counts as seen.
    pub fn subscribe(&self) -> Receiver<T> {
        let mut state = self.state.lock();
        state.receivers += 1;
        Receiver { state: self.state.clone(), seen: state.version }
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

/// The receiving end. A clone has seen what the original has.
pub struct Receiver<T> {
    state: Arc<Lock<State<T>>>,
    seen: u64,
}

impl<T> Receiver<T> {
    /// The latest value. This does not count as seeing it.
    pub fn get(&self) -> Arc<T> {
        self.state.lock().value.clone()
    }

    /// Whether there is a value that this receiver has not seen.
    pub fn has_changed(&self) -> bool {
        self.state.lock().version != self.seen
    }

    /// Waits for a value that this receiver has not seen. The last one is given even after a close, and
    /// dropping the future misses none.
    #[track_caller]
    pub fn changed(&mut self) -> Changed<'_, T> {
        Changed { receiver: self, place: Place::default(), op: Op::new() }
    }
}

impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        self.state.lock().receivers += 1;
        Self { state: self.state.clone(), seen: self.seen }
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.state.lock().receivers -= 1;
    }
}

/// The future of [`Receiver::changed`].
#[must_use = "a change is not waited for until `.await` or `.wait()`"]
pub struct Changed<'a, T> {
    receiver: &'a mut Receiver<T>,
    place: Place,
    op: Op,
}

impl<T> Future for Changed<'_, T> {
    type Output = Result<Arc<T>, RecvError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { receiver: Receiver { state, seen }, place, op } = &mut *self;
        let act = |state: &mut State<T>, _: &mut Wakes| {
            if std::mem::replace(seen, state.version) != state.version {
                return Some(Ok(state.value.clone()));
            }
            (state.senders == 0).then_some(Err(RecvError::Closed))
        };
        let waited = ready!(op.poll(cx, WaitKind::Receive, address(state), |cx| {
            attempt(state.lock(), |state| &mut state.waiting, place, Some(cx.waker()), act)
        }));
        leave(state, |state| &mut state.waiting, place);
        Poll::Ready(waited?)
    }
}

impl<T> Drop for Changed<'_, T> {
    fn drop(&mut self) {
        leave(&self.receiver.state, |state| &mut state.waiting, &mut self.place);
    }
}

opaque_debug!(Sender<T>, Receiver<T>, Changed<'_, T>);
