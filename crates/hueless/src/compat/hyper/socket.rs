//! The stream as hyper sees it. All that passes is noted, so that the connection knows when it waits for its peer.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use hyper::Method;
use hyper::body::Body;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::rt::{Read, ReadBufCursor, Sleep, Timer, Write};

use super::Request;
use super::gauge::Counted;
use super::http1::Http1;
use super::http2::{Http2, Side};
use super::server::Timeouts;
use super::transport::Transport;
use crate::driver::Moment;
use crate::park;
use crate::sys::sync::unpoisoned;

const HTTP2_PREFACE: &[u8; 24] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
/// The system says that there is room only once a third of its buffer is free, which may be megabytes. So it is asked
/// this often in each timeout whether the peer has taken anything.
const PROBES: u32 = 8;

/// What to do about a peer that has kept us waiting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    GoOn,
    /// Have hyper shut the connection down.
    AskToClose,
    /// Stop hyper, and see that what it has written arrives.
    Close,
    Drop,
}

pub(super) struct Socket {
    pub(super) transport: Transport,
    pub(super) http1: Http1,
    pub(super) http2: Option<Box<Http2>>,
    /// What has yet to come for this to be HTTP/2, while it still may be.
    preface: Option<&'static [u8]>,
    blocked: Option<Blocked>,
    pub(super) is_shut_down: bool,
    /// Kept here too, so that a connection still counts towards the limit after an upgrade.
    _counted: Arc<Counted>,
}

/// A write that waits for room.
struct Blocked {
    since: Moment,
    probed_at: Moment,
    queued: Option<usize>,
}

impl Socket {
    pub(super) fn begin_request(&mut self, request: &Request) {
        self.http1.begin_request(!request.body().is_end_stream());
        if let Some(http2) = &mut self.http2 {
            let is_grpc = |kind: &HeaderValue| kind.as_bytes().starts_with(b"application/grpc");
            http2.is_conversational |= request.method() == Method::CONNECT
                || request.headers().get(CONTENT_TYPE).is_some_and(is_grpc);
        }
    }

    pub(super) fn deadline(&self, timeouts: Timeouts) -> Moment {
        let probe = self.blocked.as_ref().map(|blocked| blocked.probed_at + timeouts.progress / PROBES);
        match &self.http2 {
            Some(http2) => http2.deadline(timeouts, probe.is_some()).min(probe.unwrap_or(Moment::NEVER)),
            None => probe.unwrap_or_else(|| self.http1.deadline(timeouts)),
        }
    }

    /// Call it at the deadline or before. After `GoOn` the deadline lies ahead.
    pub(super) fn judge(&mut self, timeouts: Timeouts, now: Moment) -> Verdict {
        if let Some(blocked) = &mut self.blocked {
            let queued = Some(self.transport.queued());
            if std::mem::replace(&mut blocked.queued, queued) != queued {
                blocked.since = now;
            }
            blocked.probed_at = now;
            if now >= blocked.since + timeouts.progress {
                return Verdict::Drop;
            }
        }
        match &mut self.http2 {
            Some(http2) => http2.judge(timeouts, self.blocked.is_some(), self.transport.queued(), now),
            None if self.blocked.is_none() && now >= self.http1.deadline(timeouts) => Verdict::Drop,
            None => Verdict::GoOn,
        }
    }

    fn poll_read(&mut self, cx: &mut Context<'_>, mut buf: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        if is_partial(self.preface) {
            return self.poll_rest_of_preface(cx, buf);
        }
        let Self { transport, http1, http2, preface, .. } = self;
        if let Some(resets) = http2.as_mut().and_then(|http2| http2.resets(Side::Client)) {
            buf.put_slice(resets.drain(..resets.len().min(buf.remaining())).as_slice());
            return Poll::Ready(Ok(()));
        }
        let has_byte = http1.give_byte_ahead(&mut buf);
        if buf.remaining() == 0 {
            return Poll::Ready(Ok(()));
        }
        let polled = transport.poll_read(cx, &mut buf, |mut bytes| {
            if let Some(wanted) = preface.take() {
                let (start, rest) = bytes.split_at(bytes.len().min(wanted.len()));
                (*preface, bytes) = (wanted.strip_prefix(start), rest);
                *http2 = preface.take_if(|left| left.is_empty()).map(|_| Box::new(Http2::new(park::now())));
            }
            http2.iter_mut().for_each(|http2| http2.note(Side::Client, bytes, park::now()));
            !is_partial(*preface)
        });
        if is_partial(*preface) {
            return self.poll_rest_of_preface(cx, buf);
        }
        http1.note_read(has_byte || polled.is_ready());
        if has_byte { Poll::Ready(Ok(())) } else { polled }
    }

    /// hyper would answer a part of the preface as a bad HTTP/1 request. So it gets none until it can tell.
    #[cold]
    fn poll_rest_of_preface(
        &mut self,
        cx: &mut Context<'_>,
        mut buf: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        let (mut start, mut filled) = (*HTTP2_PREFACE, 0);
        while let Some(wanted) = self.preface {
            let withheld = start.len() - wanted.len();
            let polled = self.transport.poll_read_slice(cx, &mut start[withheld..]);
            self.http1.note_read(polled.is_ready());
            filled = withheld + ready!(polled)?;
            let left = wanted.strip_prefix(&start[withheld..filled]);
            self.preface = left.filter(|left| !left.is_empty() && filled > withheld);
        }
        self.http2 = (start[..filled] == *HTTP2_PREFACE).then(|| Box::new(Http2::new(park::now())));
        buf.put_slice(&start[..filled]);
        Poll::Ready(Ok(()))
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, bufs: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        ready!(self.poll_send_resets(cx))?;
        let polled = self.transport.writer().poll_write_vectored(cx, bufs);
        let count = ready!(self.note_blocked(polled))?;
        self.http1.note_progress();
        if let Some(http2) = &mut self.http2 {
            let (mut left, now) = (count, park::now());
            for buf in bufs {
                let written = &buf[..buf.len().min(left)];
                http2.note(Side::Server, written, now);
                left -= written.len();
            }
        }
        Poll::Ready(Ok(count))
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_send_resets(cx))?;
        let polled = self.transport.writer().poll_flush(cx);
        self.note_blocked(polled)
    }

    fn poll_shutdown(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let polled = self.transport.writer().poll_close(cx);
        self.is_shut_down = matches!(polled, Poll::Ready(Ok(())));
        self.note_blocked(polled)
    }

    fn poll_send_resets(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while let Some(resets) = self.http2.as_mut().and_then(|http2| http2.resets(Side::Server)) {
            let polled =
                self.transport.writer().poll_write(cx, resets).map_ok(|count| resets.drain(..count).len());
            if ready!(self.note_blocked(polled))? == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
        }
        Poll::Ready(Ok(()))
    }

    fn note_blocked<T>(&mut self, polled: Poll<T>) -> Poll<T> {
        if polled.is_pending() && self.blocked.is_none() {
            let now = park::now();
            self.blocked = Some(Blocked { since: now, probed_at: now, queued: None });
        } else if polled.is_ready() && self.blocked.take().is_some() {
            self.http1.note_unblocked();
        }
        polled
    }
}

/// Whether some of the preface has come, and `left` has yet to.
fn is_partial(left: Option<&[u8]>) -> bool {
    left.is_some_and(|left| left.len() < HTTP2_PREFACE.len())
}

/// Only the connection's task locks it, and after an upgrade only whoever has taken that.
#[derive(Clone)]
pub(super) struct SharedSocket(Arc<Mutex<Socket>>);

impl SharedSocket {
    pub(super) fn new(transport: Transport, counted: Arc<Counted>, accepted_at: Moment) -> Self {
        Self(Arc::new(Mutex::new(Socket {
            transport,
            http1: Http1::new(accepted_at),
            http2: None,
            preface: Some(HTTP2_PREFACE),
            blocked: None,
            is_shut_down: false,
            _counted: counted,
        })))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Socket> {
        unpoisoned(self.0.lock())
    }

    /// `None` if the connection has been upgraded.
    pub(super) fn into_inner(self) -> Option<Socket> {
        Arc::into_inner(self.0).map(|socket| unpoisoned(socket.into_inner()))
    }
}

impl Read for SharedSocket {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        self.lock().poll_read(cx, buf)
    }
}

impl Write for SharedSocket {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.lock().poll_write(cx, &[IoSlice::new(buf)])
    }

    fn is_write_vectored(&self) -> bool {
        self.lock().transport.is_write_vectored()
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.lock().poll_write(cx, bufs)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.lock().poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.lock().poll_shutdown(cx)
    }
}

/// hyper sets its header timer when it begins to wait for an HTTP/1 head, and tells of that in no other way. The timer
/// never fires, since hyper would not wait for a response that is still being sent.
impl Timer for SharedSocket {
    fn sleep(&self, _: Duration) -> Pin<Box<dyn Sleep>> {
        Box::pin(Never)
    }

    fn sleep_until(&self, _: Instant) -> Pin<Box<dyn Sleep>> {
        self.lock().http1.begin_head();
        Box::pin(Never)
    }

    fn now(&self) -> Instant {
        Moment::default().into()
    }
}

struct Never;

impl Sleep for Never {}

impl Future for Never {
    type Output = ();

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        Poll::Pending
    }
}
