//! Closes a connection in stages (RFC 9112, section 9.6).
//!
//! A socket that is closed answers whatever comes with a reset, which destroys what it has yet to deliver. A client
//! may still be uploading, and an HTTP/2 client writes while it reads. So we close our side and wait for theirs.

use std::future::poll_fn;
use std::task::{Context, Poll};
use std::time::Duration;

use super::server::Server;
use super::socket::Socket;
use super::transport::Transport;
use crate::park;
use crate::time::Countdown;

/// Between looks at what is left to deliver. In a hurry, a client that has been silent for this long has finished.
const PERIOD: Duration = Duration::from_millis(500);
/// The longest wait for a client that has all of its response, if the header timeout is longer.
const LONGEST: Duration = Duration::from_secs(30);
/// An HTTP/2 client that sends less than this is acknowledging what it reads, and so makes progress.
const MOST_ACKNOWLEDGEMENTS: usize = 16 * 1024;

/// It does not wait for an HTTP/1 client that has sent whole requests and nothing more.
pub(super) async fn linger(socket: Socket, server: &Server) {
    let (is_http2, mut transport) = (socket.http2.is_some(), socket.transport);
    let (mut may_be_sending, mut heard) = (is_http2 || socket.http1.may_be_sending, 0);
    let (mut undelivered, mut moved_at, mut heard_at) = (None, park::now(), park::now());
    let (mut is_shut_down, mut look) = (socket.is_shut_down, Countdown::new(moved_at + PERIOD));
    poll_fn(|cx| {
        is_shut_down = is_shut_down || transport.writer().poll_close(cx).is_ready();
        let note = |count: usize| {
            (may_be_sending, heard, heard_at) = (true, count.saturating_add(heard), park::now())
        };
        if discard(&mut transport, cx, note).is_ready() {
            return Poll::Ready(());
        }
        if is_http2 && heard < MOST_ACKNOWLEDGEMENTS {
            moved_at = moved_at.max(heard_at);
        }
        while may_be_sending && look.poll(cx.waker()).is_ready() {
            let (now, left, timeouts) = (park::now(), transport.undelivered(), server.timeouts());
            if undelivered.replace(left).is_some_and(|before| before != left) {
                moved_at = now;
            }
            let is_hurried = (server.is_draining() || server.has_shortage()) && now >= heard_at + PERIOD;
            let limit = if left > 0 { timeouts.progress } else { timeouts.header.min(LONGEST) };
            if now >= moved_at + limit || (left == 0 && is_hurried) {
                return Poll::Ready(());
            }
            look = Countdown::new(now + PERIOD);
        }
        if may_be_sending { Poll::Pending } else { Poll::Ready(()) }
    })
    .await;
}

/// Ready at the end of the stream, or at an error.
fn discard(transport: &mut Transport, cx: &mut Context<'_>, mut on_bytes: impl FnMut(usize)) -> Poll<()> {
    /// Another library's stream may never have its caller yield.
    const MOST_READS: usize = 64;
    let mut discarded = [0; 16 * 1024];
    for _ in 0..MOST_READS {
        let Ok(count @ 1..) = std::task::ready!(transport.poll_read_slice(cx, &mut discarded)) else {
            return Poll::Ready(());
        };
        on_bytes(count);
    }
    cx.waker().wake_by_ref();
    Poll::Pending
}
