//! An accepted stream of any type, with or without TLS, and what more we can do if our own socket is under it.
#![allow(unsafe_code)]

use std::any::Any;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};
use hyper::rt::{Read, ReadBuf, ReadBufCursor};

use super::Io;
use crate::io::Stream;
use crate::net::{TcpStream, UnixStream};

pub(super) trait Duplex: AsyncRead + AsyncWrite + Any + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Any + Send + Unpin> Duplex for T {}

pub(super) struct Transport {
    stream: Box<dyn Duplex>,
    /// Finds our socket in `stream`.
    socket: fn(&dyn Any) -> Option<&Stream>,
    has_tls: bool,
}

fn as_socket(stream: &dyn Any) -> Option<&Stream> {
    let unix = || stream.downcast_ref().map(|UnixStream(socket)| socket);
    stream.downcast_ref().map(|TcpStream(socket)| socket).or_else(unix)
}

impl Transport {
    pub(super) fn plain(stream: impl Duplex) -> Self {
        Self { stream: Box::new(stream), socket: as_socket, has_tls: false }
    }

    #[cfg(feature = "rustls")]
    pub(super) fn tls<T: Duplex>(stream: futures_rustls::server::TlsStream<T>) -> Self {
        fn under_tls<T: Duplex>(stream: &dyn Any) -> Option<&Stream> {
            as_socket(stream.downcast_ref::<futures_rustls::server::TlsStream<T>>()?.get_ref().0)
        }
        Self { stream: Box::new(stream), socket: under_tls::<T>, has_tls: true }
    }

    fn socket(&self) -> Option<&Stream> {
        (self.socket)(&*self.stream)
    }

    pub(super) fn writer(&mut self) -> Pin<&mut dyn Duplex> {
        Pin::new(&mut *self.stream)
    }

    /// `futures-io` does not tell.
    pub(super) fn is_write_vectored(&self) -> bool {
        self.has_tls || self.socket().is_some()
    }

    /// Reads, and shows `keep` what has come. That goes into `buf` if it returns true.
    pub(super) fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        buf: &mut ReadBufCursor<'_>,
        keep: impl FnOnce(&[u8]) -> bool,
    ) -> Poll<io::Result<()>> {
        // SAFETY: only initialised bytes are written, by the system or through `ReadBuf`.
        let mut room = ReadBuf::uninit(unsafe { buf.as_mut() });
        match self.socket().filter(|_| !self.has_tls) {
            // SAFETY: the same, and the call has written `count` bytes from the start.
            Some(socket) => unsafe {
                let count = ready!(socket.poll_recv_uninit(cx, room.unfilled().as_mut()))?;
                room.unfilled().advance(count);
            },
            None => ready!(Pin::new(&mut Io::new(&mut self.stream)).poll_read(cx, room.unfilled()))?,
        }
        let count = room.filled().len();
        if keep(room.filled()) {
            // SAFETY: those bytes are the first of `buf`.
            unsafe { buf.advance(count) };
        }
        Poll::Ready(Ok(()))
    }

    pub(super) fn poll_read_slice(
        &mut self,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_read(cx, buf)
    }

    /// Ready once the peer has closed its side, if that can be known without reading.
    pub(super) fn poll_hang_up(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket().map_or(Poll::Pending, |socket| socket.poll_hang_up(cx))
    }

    /// How much the system holds that the peer has yet to take, or zero if it does not tell.
    pub(super) fn queued(&self) -> usize {
        #[cfg(target_os = "linux")]
        if let Some(crate::io::Backend::System(socket)) = self.socket().map(Stream::get_ref) {
            use std::os::fd::{AsFd, AsRawFd};
            let mut count: libc::c_int = 0;
            // SAFETY: the descriptor is open, and the request writes one `int`.
            unsafe { libc::ioctl(socket.as_fd().as_raw_fd(), libc::TIOCOUTQ, &raw mut count) };
            return count as usize;
        }
        0
    }

    /// The part of that which a reset would destroy. A Unix socket's is with the peer already.
    pub(super) fn undelivered(&self) -> usize {
        if self.socket().is_some_and(Stream::is_tcp) { self.queued() } else { 0 }
    }
}
