//! Between `futures-io`'s traits and hyper's.

use std::cell::Cell;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};
use hyper::rt::{Read, ReadBuf, ReadBufCursor, Write};
use pin_project_lite::pin_project;

use crate::fiber;

pin_project! {
    /// Gives a `futures-io` stream hyper's I/O traits, or one of hyper's, such as an upgraded connection,
    /// the traits of `futures-io`.
    #[derive(Debug)]
    pub struct Io<T> {
        #[pin]
        stream: T,
    }
}

impl<T> Io<T> {
    /// Wraps `stream`.
    pub fn new(stream: T) -> Self {
        Self { stream }
    }

    /// The stream.
    pub fn get_ref(&self) -> &T {
        &self.stream
    }

    /// The stream.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.stream
    }

    /// Gives the stream back.
    pub fn into_inner(self) -> T {
        self.stream
    }
}

/// Lends a buffer of at most `limit` bytes.
///
/// `futures-io` reads only into initialised memory. Copying what has arrived costs less than zeroing
/// hyper's spare room, which reaches 400 KiB, at every poll.
fn with_scratch<R>(limit: usize, read: impl FnOnce(&mut [u8]) -> R) -> R {
    const SIZE: usize = 64 * 1024;
    thread_local!(static SCRATCH: Cell<Option<Box<[u8]>>> = const { Cell::new(None) });

    // It is the worker's, or every fiber would come to have one. It is taken, not borrowed, since the read may wait.
    let spare = fiber::as_carrier(|| SCRATCH.try_with(Cell::take).ok().flatten());
    let mut scratch = spare.unwrap_or_else(|| vec![0; SIZE].into());
    let result = read(&mut scratch[..limit.min(SIZE)]);
    let _ = fiber::as_carrier(|| SCRATCH.try_with(|slot| slot.set(Some(scratch))));
    result
}

impl<T: AsyncRead> Read for Io<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut buf: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        with_scratch(buf.remaining(), |scratch| {
            self.project().stream.poll_read(cx, scratch).map_ok(|count| buf.put_slice(&scratch[..count]))
        })
    }
}

impl<T: AsyncWrite> Write for Io<T> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.project().stream.poll_write(cx, buf)
    }

    // `is_write_vectored` stays false, since `futures-io` does not tell.
    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.project().stream.poll_write_vectored(cx, bufs)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.project().stream.poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.project().stream.poll_close(cx)
    }
}

impl<T: Read> AsyncRead for Io<T> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        let mut buf = ReadBuf::new(buf);
        self.project().stream.poll_read(cx, buf.unfilled()).map_ok(|()| buf.filled().len())
    }
}

impl<T: Write> AsyncWrite for Io<T> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.project().stream.poll_write(cx, buf)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.project().stream.poll_write_vectored(cx, bufs)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.project().stream.poll_flush(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.project().stream.poll_shutdown(cx)
    }
}
