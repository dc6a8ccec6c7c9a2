//! A channel for one value, such as a reply.
//!
//! ```
//! use hueless::{channel::oneshot, prelude::*};
//!
//! let (reply, answer) = oneshot::channel();
//! hueless::go(move || reply.send(42));
//! assert_eq!(answer.wait(), Ok(42));
//! ```

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use super::attempt::address;
use super::{RecvError, SendError, TryRecvError, opaque_debug};
use crate::cancel::Cancelled;
use crate::park::Op;
use crate::report::WaitKind;
use crate::sys::Lock;
use crate::task;

/// Makes a channel for one value.
#[track_caller]
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let state = Arc::new(Lock::new(State { value: None, receiver: None, sender: None, closed: false }));
    (Sender(Some(state.clone())), Receiver { state, op: Op::new() })
}

struct State<T> {
    value: Option<T>,
    receiver: Option<Waker>,
    /// The waker of a sender that waits for the close.
    sender: Option<Waker>,
    /// No value can come from now on.
    closed: bool,
}

/// The sending end. Dropping it unused closes the channel.
pub struct Sender<T>(Option<Arc<Lock<State<T>>>>);

impl<T> Sender<T> {
    /// Sends `value` without waiting, or gives it back if the receiver has closed or gone.
    pub fn send(mut self, value: T) -> Result<(), SendError<T>> {
        SendError::if_unsent(self.finish(Some(value)), Ok(()))
    }

    /// Whether the receiver has closed or gone.
    pub fn is_closed(&self) -> bool {
        self.0.as_ref().is_none_or(|state| state.lock().closed)
    }

    /// Waits until the receiver has closed or gone, so that work whose result nobody wants can stop.
    ///
    /// ```
    /// use hueless::{channel::oneshot, prelude::*};
    ///
    /// let (mut reply, answer) = oneshot::channel::<u32>();
    /// let worker = hueless::spawn(async move { reply.closed().await });
    /// drop(answer);
    /// assert_eq!(worker.wait()?, Ok(()));
    /// # Ok::<(), hueless::JoinError>(())
    /// ```
    #[track_caller]
    pub fn closed(&mut self) -> impl Future<Output = Result<(), Cancelled>> + Unpin {
        let (state, mut op) = (self.0.as_deref().expect("only its end takes it"), Op::new());
        // Noted as an event wait, so that a long one is not reported.
        poll_fn(move |cx| {
            op.poll(cx, WaitKind::Event, address(state), |cx| {
                until_closed(state, |state| &mut state.sender, cx.waker(), |_| ())
            })
        })
    }

    /// Gives `value` back if the channel was closed already.
    fn finish(&mut self, value: Option<T>) -> Option<T> {
        let shared = self.0.take()?;
        task::context::note_sending::<T>();
        let mut state = shared.lock();
        if std::mem::replace(&mut state.closed, true) {
            return value;
        }
        state.value = value;
        let receiver = state.receiver.take();
        drop(state);
        receiver.into_iter().for_each(task::wake);
        None
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.finish(None);
    }
}

/// The receiving end, which is a future of the value. Wait on `&mut receiver` to keep it through a
/// cancel, a timeout or a select.
#[must_use = "nothing is received until `.await` or `.wait()`"]
pub struct Receiver<T> {
    state: Arc<Lock<State<T>>>,
    op: Op,
}

impl<T> Receiver<T> {
    /// Takes the value if it has come. It works in a cancelled scope too.
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        let mut state = self.state.lock();
        state.value.take().ok_or(if state.closed { TryRecvError::Closed } else { TryRecvError::Empty })
    }

    /// Makes a send fail from now on. A value that was sent before can still be received.
    pub fn close(&mut self) {
        let mut state = self.state.lock();
        state.closed = true;
        let sender = state.sender.take();
        drop(state);
        sender.into_iter().for_each(task::wake);
    }
}

/// Calls `then` under the lock if the channel is closed, and otherwise leaves `waker` in `slot`.
#[inline]
fn until_closed<T, R>(
    state: &Lock<State<T>>,
    slot: impl Fn(&mut State<T>) -> &mut Option<Waker>,
    waker: &Waker,
    then: impl FnOnce(&mut State<T>) -> R,
) -> Poll<R> {
    let mut spare_waker = None;
    loop {
        let mut state = state.lock();
        if state.closed {
            return Poll::Ready(then(&mut state));
        }
        if spare_waker.is_some() {
            std::mem::swap(slot(&mut state), &mut spare_waker);
            return Poll::Pending;
        }
        if slot(&mut state).as_ref().is_some_and(|known| known.will_wake(waker)) {
            return Poll::Pending;
        }
        drop(state);
        spare_waker = Some(waker.clone());
    }
}

impl<T> Future for Receiver<T> {
    type Output = Result<T, RecvError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { state, op } = &mut *self;
        let value = ready!(op.poll(cx, WaitKind::Receive, address(state), |cx| {
            until_closed(state, |state| &mut state.receiver, cx.waker(), |state| state.value.take())
        }))?;
        Poll::Ready(value.ok_or(RecvError::Closed))
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        let closed = State { value: None, receiver: None, sender: None, closed: true };
        let before = std::mem::replace(&mut *self.state.lock(), closed);
        before.sender.into_iter().for_each(task::wake);
    }
}

opaque_debug!(Sender<T>, Receiver<T>);
