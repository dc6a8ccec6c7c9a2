//! Carries a response from its handler's task to hyper.

use std::any::Any;
use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};

use hyper::Response;
use hyper::body::{Body, Buf, Frame, SizeHint};
use hyper::http::response::Parts;

use super::BoxError;
use super::handler::{Handlers, Permit};
use crate::cancel::Reason;
use crate::sys::sync::unpoisoned;
use crate::task::{self, JoinHandle};

/// The handler runs ahead of hyper until either is reached, so that the two do not take turns at every frame.
const MOST_BYTES: usize = 64 * 1024;
const MOST_FRAMES: usize = 64;

pub(super) fn channel<D>(permit: Permit) -> (Sender<D>, Receiver<D>) {
    permit.handlers().responses.fetch_add(1, Relaxed);
    let state =
        State { head: None, frames: VecDeque::new(), bytes: 0, end: None, receiver: None, sender: None };
    let shared = Arc::new(Shared { state: Mutex::new(state), permit });
    (
        Sender { shared: shared.clone(), has_ended: false },
        Receiver { shared, task: None, has_ended: false, is_failing: false },
    )
}

struct Shared<D> {
    state: Mutex<State<D>>,
    permit: Permit,
}

impl<D> Shared<D> {
    fn lock(&self) -> MutexGuard<'_, State<D>> {
        unpoisoned(self.state.lock())
    }
}

struct State<D> {
    head: Option<(Parts, SizeHint)>,
    /// Each with its size.
    frames: VecDeque<(Frame<D>, usize)>,
    bytes: usize,
    /// What follows the frames. The receiver leaves `Ok` in place of an error.
    end: Option<Result<(), BoxError>>,
    receiver: Option<Waker>,
    sender: Option<Waker>,
}

impl<D> State<D> {
    fn has_room(&self) -> bool {
        self.bytes < MOST_BYTES && self.frames.len() < MOST_FRAMES
    }

    fn is_at_end(&self) -> bool {
        self.frames.is_empty() && matches!(self.end, Some(Ok(())))
    }

    fn take_error(&mut self) -> Option<BoxError> {
        std::mem::replace(self.end.as_mut()?, Ok(())).err()
    }
}

/// The handler's end. Dropped early, by a panic or an abort, it fails the response.
pub(super) struct Sender<D> {
    shared: Arc<Shared<D>>,
    has_ended: bool,
}

impl<D: Send + 'static> Sender<D> {
    /// What keeps the handler's permit.
    pub(super) fn keep(&self) -> Arc<dyn Any + Send + Sync> {
        self.shared.clone()
    }
}

impl<D> Sender<D> {
    pub(super) fn handlers(&self) -> &Handlers {
        self.shared.permit.handlers()
    }

    pub(super) fn send_head(&mut self, head: Parts, size: SizeHint, is_last: bool) {
        self.send(is_last.then_some(Ok(())), |state| state.head = Some((head, size)));
    }

    /// Returns whether there is room for more.
    pub(super) fn send_frame(&mut self, frame: Frame<D>, is_last: bool) -> bool
    where
        D: Buf,
    {
        let size = frame.data_ref().map_or(0, Buf::remaining);
        self.send(is_last.then_some(Ok(())), |state| {
            state.frames.push_back((frame, size));
            state.bytes += size;
            state.has_room()
        })
    }

    pub(super) fn poll_room(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut state = self.shared.lock();
        if state.has_room() {
            return Poll::Ready(());
        }
        state.sender = Some(cx.waker().clone());
        Poll::Pending
    }

    pub(super) fn end(&mut self, outcome: Result<(), BoxError>) {
        self.send(Some(outcome), |_| ());
    }

    fn send<R>(&mut self, end: Option<Result<(), BoxError>>, add: impl FnOnce(&mut State<D>) -> R) -> R {
        self.has_ended = end.is_some();
        let mut state = self.shared.lock();
        state.end = end;
        let (result, receiver) = (add(&mut state), state.receiver.take());
        drop(state);
        receiver.into_iter().for_each(task::wake);
        result
    }
}

impl<D> Drop for Sender<D> {
    fn drop(&mut self) {
        if !self.has_ended {
            self.end(Err("the handler did not finish its response".into()));
        }
    }
}

/// hyper's end. Dropping it aborts the handler, unless that has finished its response.
pub(super) struct Receiver<D> {
    shared: Arc<Shared<D>>,
    task: Option<JoinHandle<()>>,
    /// It has taken all that there will be.
    has_ended: bool,
    is_failing: bool,
}

impl<D> Receiver<D> {
    pub(super) fn attach(&mut self, task: JoinHandle<()>) {
        self.task = Some(task);
    }

    pub(super) fn poll_head(&mut self, cx: &mut Context<'_>) -> Poll<Result<(Parts, SizeHint), BoxError>> {
        let mut state = self.shared.lock();
        if let Some(head) = state.head.take() {
            self.has_ended = state.is_at_end();
            return Poll::Ready(Ok(head));
        }
        if let Some(error) = state.take_error() {
            return Poll::Ready(Err(error));
        }
        state.receiver = Some(cx.waker().clone());
        Poll::Pending
    }

    pub(super) fn into_response(self, (head, size): (Parts, SizeHint)) -> Response<RelayedBody<D>> {
        Response::from_parts(head, RelayedBody { receiver: Some(self), size })
    }

    fn poll_frame(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<D>, BoxError>>> {
        let mut state = self.shared.lock();
        let Some((frame, size)) = state.frames.pop_front() else {
            // At an error hyper drops what it has buffered, so it gets a chance to send that.
            if matches!(state.end, Some(Err(_))) && !std::mem::replace(&mut self.is_failing, true) {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            if state.end.is_some() {
                return Poll::Ready(state.take_error().map(Err));
            }
            state.receiver = Some(cx.waker().clone());
            return Poll::Pending;
        };
        state.bytes -= size;
        self.has_ended = state.is_at_end();
        let sender = state.frames.is_empty().then(|| state.sender.take()).flatten();
        drop(state);
        sender.into_iter().for_each(task::wake);
        Poll::Ready(Some(Ok(frame)))
    }

    pub(super) fn abort(&self, reason: Reason) {
        if !self.has_ended && self.shared.lock().end.is_none() {
            self.task.iter().for_each(|task| task.task().abort(reason));
        }
    }
}

impl<D> Drop for Receiver<D> {
    fn drop(&mut self) {
        self.shared.permit.handlers().responses.fetch_sub(1, Relaxed);
        self.abort(task::context::with(task::context::Context::cancel_reason).unwrap_or(Reason::Requested));
    }
}

pub(super) struct RelayedBody<D> {
    receiver: Option<Receiver<D>>,
    /// As at the start, which is the only time that hyper asks.
    size: SizeHint,
}

impl<D> RelayedBody<D> {
    pub(super) fn empty() -> Self {
        Self { receiver: None, size: SizeHint::with_exact(0) }
    }
}

impl<D: Buf> Body for RelayedBody<D> {
    type Data = D;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<D>, BoxError>>> {
        self.receiver.as_mut().map_or(Poll::Ready(None), |receiver| receiver.poll_frame(cx))
    }

    fn is_end_stream(&self) -> bool {
        self.receiver.as_ref().is_none_or(|receiver| receiver.has_ended)
    }

    #[allow(clippy::clone_on_copy, reason = "it is not `Copy` in http-body 1.0")]
    fn size_hint(&self) -> SizeHint {
        self.size.clone()
    }
}
