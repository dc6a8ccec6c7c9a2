//! A message on its way out: JavaScript fills it, hyper empties it, and the connection reports on it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use hyper::body::{Body, Frame, SizeHint};
use hyper::ext::ReasonPhrase;
use hyper::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use hyper::{HeaderMap, StatusCode};

use super::super::charge::Charge;
use super::exchange::Exchange;

/// hyper copies each frame into its buffer, so a large write is handed over in pieces.
const LARGEST_FRAME: usize = 64 * 1024;

#[derive(Default)]
pub(super) struct Head {
    pub(super) status: StatusCode,
    pub(super) reason: Option<ReasonPhrase>,
    pub(super) headers: HeaderMap,
    /// The body comes in one write, so its length can be announced.
    pub(super) is_whole: bool,
    pub(super) omits_date: bool,
}

/// The counts are of the body's bytes, and `flushed <= taken <= written`.
#[derive(Default)]
pub(super) struct Outbound {
    pub(super) head: RefCell<Head>,
    /// Outlives the head, which hyper holds until it is sent.
    pub(super) head_charge: Cell<Charge>,
    /// JavaScript wants to hear of its progress.
    pub(super) is_watched: Cell<bool>,
    /// The script's own Content-Length.
    pub(super) declared: Cell<Option<u64>>,
    chunks: RefCell<VecDeque<(Bytes, Charge)>>,
    written: Cell<u64>,
    taken: Cell<u64>,
    flushed: Cell<u64>,
    reported: Cell<u64>,
    has_begun: Cell<bool>,
    has_ended: Cell<bool>,
    /// hyper wants no more: it has all that was announced, or the message can have no body.
    is_released: Cell<bool>,
    is_finished: Cell<bool>,
    waker: Cell<Option<Waker>>,
}

impl Outbound {
    /// Whether the body still agrees with its Content-Length after a write of that size.
    pub(super) fn fits(&self, size: usize, is_last: bool) -> bool {
        let length = self.written.get() + size as u64;
        self.declared
            .get()
            .is_none_or(|declared| if is_last { length == declared } else { length <= declared })
    }

    /// Gives the length of the body so far.
    pub(super) fn write(&self, chunk: Option<(Vec<u8>, Charge)>, is_last: bool) -> u64 {
        if let Some((bytes, charge)) = chunk.filter(|chunk| !chunk.0.is_empty()) {
            self.written.update(|count| count + bytes.len() as u64);
            match self.is_released.get() {
                true => self.taken.set(self.written.get()),
                false => self.chunks.borrow_mut().push_back((bytes.into(), charge)),
            }
        }
        self.has_begun.set(true);
        self.has_ended.set(is_last);
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
        self.written.get()
    }

    pub(super) fn wake_at_next_write(&self, waker: &Waker) {
        self.waker.set(Some(waker.clone()));
    }

    /// The head is sent with the first write.
    pub(super) fn has_begun(&self) -> bool {
        self.has_begun.get()
    }

    /// Notes that the system has all that hyper has taken.
    pub(super) fn mark_flushed(&self) {
        self.flushed.set(self.taken.get());
        self.is_finished.set(self.is_released.get() && self.has_ended.get());
        if self.is_finished() {
            self.head_charge.take();
        }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.is_finished.get()
    }

    /// The bytes flushed, if JavaScript should be told.
    pub(super) fn take_news(&self) -> Option<u64> {
        let flushed = self.flushed.get();
        let is_news =
            self.is_watched.get() && (self.reported.replace(flushed) != flushed || self.is_finished());
        is_news.then_some(flushed)
    }
}

/// An exchange's outbound body, as hyper reads it.
pub(super) struct Outflow {
    exchange: Rc<Exchange>,
    /// hyper is to announce the length.
    is_measured: bool,
    /// hyper has chosen the framing, so the end may be told early.
    is_flowing: bool,
}

impl Outflow {
    pub(super) fn take(exchange: Rc<Exchange>) -> (Head, Self) {
        let head = exchange.outbound.head.take();
        let is_framed =
            head.headers.contains_key(CONTENT_LENGTH) || head.headers.contains_key(TRANSFER_ENCODING);
        let is_measured = head.is_whole && !is_framed && exchange.outbound.has_ended.get();
        (head, Self { exchange, is_measured, is_flowing: false })
    }

    pub(super) fn is_measured(&self) -> bool {
        self.is_measured
    }
}

impl Body for Outflow {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.is_flowing = true;
        let outbound = &self.exchange.outbound;
        let mut chunks = outbound.chunks.borrow_mut();
        let piece = match chunks.front_mut() {
            Some((bytes, _)) if bytes.len() > LARGEST_FRAME => Some(bytes.split_to(LARGEST_FRAME)),
            _ => chunks.pop_front().map(|chunk| chunk.0),
        };
        match piece {
            Some(piece) => {
                outbound.taken.update(|count| count + piece.len() as u64);
                Poll::Ready(Some(Ok(Frame::data(piece))))
            }
            None if outbound.has_ended.get() => Poll::Ready(None),
            None => {
                outbound.wake_at_next_write(cx.waker());
                Poll::Pending
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        let outbound = &self.exchange.outbound;
        (self.is_measured || self.is_flowing)
            && outbound.has_ended.get()
            && outbound.taken == outbound.written
    }

    fn size_hint(&self) -> SizeHint {
        let outbound = &self.exchange.outbound;
        match self.is_measured {
            true => SizeHint::with_exact(outbound.written.get() - outbound.taken.get()),
            false => SizeHint::default(),
        }
    }
}

impl Drop for Outflow {
    fn drop(&mut self) {
        let outbound = &self.exchange.outbound;
        outbound.is_released.set(true);
        outbound.chunks.borrow_mut().clear();
        outbound.taken.set(outbound.written.get());
    }
}
