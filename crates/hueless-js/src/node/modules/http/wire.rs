//! The socket as hyper sees it, which tells the link what passes.

use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};
use hueless::net::TcpStream;
use socket2::SockRef;

use super::link::Link;

pub(super) struct Wire {
    pub(super) stream: Rc<TcpStream>,
    pub(super) link: Rc<Link>,
}

impl AsyncRead for Wire {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        if self.link.is_destroyed() {
            return Poll::Pending;
        }
        let count = ready!(Pin::new(&mut &*self.stream).poll_read(cx, buf))?;
        if count > 0 {
            self.link.has_read.set(true);
        } else if self.link.has_read.get() || self.link.has_written.get() {
            // hyper gives up at the end of the input. A peer that has only closed its own half should first
            // get the answer that is ready.
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(Ok(count))
    }
}

impl AsyncWrite for Wire {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        if self.link.is_parting() {
            // The loop is gone, so nothing can wait. What the system takes at once is all that is sent.
            return Poll::Ready(SockRef::from(&*self.stream).send_with_flags(buf, libc::MSG_NOSIGNAL));
        }
        let count = ready!(Pin::new(&mut &*self.stream).poll_write(cx, buf))?;
        self.link.has_written.set(true);
        Poll::Ready(Ok(count))
    }

    /// hyper calls this only when its own buffer is empty.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.link.mark_flushed();
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut &*self.stream).poll_close(cx)
    }
}
