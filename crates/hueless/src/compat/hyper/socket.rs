//! An accepted stream. Unlike [`Io`](super::Io), it reads straight into hyper's buffer and gathers writes.
#![allow(unsafe_code)]

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::{Context, Poll, ready};

use futures_io::AsyncWrite;
use hyper::rt::{Read, ReadBufCursor, Write};

use super::gauge::Counted;
use crate::net::TcpStream;

/// What a socket and its connection tell each other.
#[derive(Default)]
pub(super) struct Traffic {
    /// Raised by each write.
    pub(super) has_sent: AtomicBool,
    /// Stays zero on HTTP/1.
    pub(super) streams_begun: AtomicU64,
}

pub(super) struct Socket {
    stream: TcpStream,
    pub(super) traffic: Arc<Traffic>,
    /// Kept here, so that a connection still counts towards the limit after an upgrade.
    _counted: Counted,
}

impl Socket {
    pub(super) fn new(stream: TcpStream, counted: Counted) -> Self {
        Self { stream, traffic: Arc::default(), _counted: counted }
    }

    fn note(&self, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        written.map_ok(|count| {
            self.traffic.has_sent.store(true, Relaxed);
            count
        })
    }
}

impl Read for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut buf: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        // SAFETY: the system call writes only initialised bytes, `count` of them from the start.
        unsafe {
            let count = ready!(self.stream.0.poll_recv_uninit(cx, buf.as_mut()))?;
            buf.advance(count);
        }
        Poll::Ready(Ok(()))
    }
}

impl Write for Socket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(cx, buf);
        self.note(written)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(cx, bufs);
        self.note(written)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_close(cx))?;
        // An HTTP/2 peer writes while it reads. A closed socket would answer with a reset, which destroys
        // what is still to be delivered, so the peer closes first.
        if self.traffic.streams_begun.load(Relaxed) > 0 {
            let mut discarded = [MaybeUninit::uninit(); 4096];
            while ready!(self.stream.0.poll_recv_uninit(cx, &mut discarded))? > 0 {}
        }
        Poll::Ready(Ok(()))
    }
}
