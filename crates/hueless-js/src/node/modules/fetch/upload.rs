//! A request's body: JavaScript hands over one chunk at a time, and hyper takes it in pieces.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use hyper::body::{Body, Frame};

use super::super::charge::Charge;
use super::super::failure::Failure;

/// hyper copies each frame into its buffer, so a large chunk is handed over in pieces.
const LARGEST_FRAME: usize = 64 * 1024;

#[derive(Default)]
pub(super) struct Upload {
    chunk: RefCell<Option<(Bytes, Charge)>>,
    has_ended: Cell<bool>,
    is_cancelled: Cell<bool>,
    /// hyper wants no more.
    is_released: Cell<bool>,
    taker: Cell<Option<Waker>>,
    giver: Cell<Option<Waker>>,
}

fn wake(slot: &Cell<Option<Waker>>) {
    if let Some(waker) = slot.take() {
        waker.wake();
    }
}

impl Upload {
    /// The chunk before must have been taken.
    pub(super) fn give(&self, chunk: Option<(Vec<u8>, Charge)>, is_last: bool) {
        let chunk = chunk.filter(|chunk| !chunk.0.is_empty() && !self.is_released.get());
        self.chunk.replace(chunk.map(|(bytes, charge)| (bytes.into(), charge)));
        self.has_ended.set(is_last);
        wake(&self.taker);
    }

    /// Waits until the chunk has been taken, and tells whether more is wanted.
    pub(super) async fn taken(&self) -> bool {
        poll_fn(|cx| {
            if self.chunk.borrow().is_some() {
                self.giver.set(Some(cx.waker().clone()));
                return Poll::Pending;
            }
            Poll::Ready(!self.is_released.get())
        })
        .await
    }

    /// The length of the whole body, if all of it is here.
    pub(super) fn length(&self) -> Option<u64> {
        self.has_ended.get().then(|| self.chunk.borrow().as_ref().map_or(0, |chunk| chunk.0.len() as u64))
    }

    /// Breaks the connection if the body is still being sent, so that the server cannot take a part for the whole.
    pub(super) fn cancel(&self) {
        self.is_cancelled.set(true);
        self.release();
        wake(&self.taker);
    }

    fn release(&self) {
        self.is_released.set(true);
        self.chunk.take();
        wake(&self.giver);
    }
}

/// The body is not as long as its request said.
#[derive(Debug)]
pub(super) struct WrongLength;

impl fmt::Display for WrongLength {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("The length of the request's body is not that in its Content-Length header")
    }
}

impl std::error::Error for WrongLength {}

impl From<&WrongLength> for Failure {
    fn from(error: &WrongLength) -> Self {
        Self::new("UND_ERR_REQ_CONTENT_LENGTH_MISMATCH", error.to_string())
    }
}

/// An upload, as hyper reads it.
pub(super) struct Outflow {
    pub(super) upload: Rc<Upload>,
    /// The bytes that the Content-Length still promises.
    pub(super) owed: Option<u64>,
}

impl Body for Outflow {
    type Data = Bytes;
    type Error = Box<dyn std::error::Error + Send + Sync>;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let Self { upload, owed } = self.get_mut();
        if upload.is_cancelled.get() {
            return Poll::Ready(Some(Err("the request was cancelled".into())));
        }
        let mut chunk = upload.chunk.borrow_mut();
        let piece = match &mut *chunk {
            Some((bytes, _)) if owed.is_some_and(|owed| bytes.len() as u64 > owed) => {
                return Poll::Ready(Some(Err(WrongLength.into())));
            }
            Some((bytes, _)) => bytes.split_to(bytes.len().min(LARGEST_FRAME)),
            None if upload.has_ended.get() => {
                return Poll::Ready(owed.filter(|&owed| owed > 0).map(|_| Err(WrongLength.into())));
            }
            None => {
                upload.taker.set(Some(cx.waker().clone()));
                return Poll::Pending;
            }
        };
        if chunk.take_if(|chunk| chunk.0.is_empty()).is_some() {
            wake(&upload.giver);
        }
        *owed = owed.map(|owed| owed - piece.len() as u64);
        Poll::Ready(Some(Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        !self.upload.is_cancelled.get() && self.owed.unwrap_or(0) == 0 && self.upload.length() == Some(0)
    }
}

impl Drop for Outflow {
    fn drop(&mut self) {
        self.upload.release();
    }
}
