//! An accepted stream. Unlike [`Io`](super::Io), it reads straight into hyper's buffer and gathers writes.
#![allow(unsafe_code)]

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use futures_io::AsyncWrite;
use hyper::rt::{Read, ReadBufCursor, Write};

use super::gauge::Counted;
use crate::net::TcpStream;

/// What a socket and its connection tell each other.
#[derive(Default)]
pub(super) struct Flags {
    /// Raised by each write.
    pub(super) has_sent: AtomicBool,
    /// Makes a shutdown discard input until the peer closes too. An HTTP/2 peer writes while it reads,
    /// and a closed socket would answer with a reset, which destroys what is still to be delivered.
    pub(super) lingers: AtomicBool,
}

pub(super) struct Socket {
    stream: TcpStream,
    pub(super) flags: Arc<Flags>,
    /// Kept here, so that a connection still counts towards the limit after an upgrade.
    _counted: Counted,
}

impl Socket {
    pub(super) fn new(stream: TcpStream, counted: Counted) -> Self {
        Self { stream, flags: Arc::default(), _counted: counted }
    }

    fn note(&self, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        written.map_ok(|count| {
            self.flags.has_sent.store(true, Relaxed);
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
        if self.flags.lingers.load(Relaxed) {
            let mut discarded = [MaybeUninit::uninit(); 4096];
            while ready!(self.stream.0.poll_recv_uninit(cx, &mut discarded))? > 0 {}
        }
        Poll::Ready(Ok(()))
    }
}
