//! What an HTTP/1 connection waits for from its peer.
//!
//! hyper is told to allow a half-close. It then reads only for a head or a body, and looking out for a client that
//! leaves is up to us.

use std::io;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::rt::ReadBufCursor;

use super::server::Timeouts;
use super::transport::Transport;
use crate::driver::Moment;
use crate::park;

/// A client such as `nc` closes its side after the request, and still wants an answer. It looks like one that has left,
/// and gets this long without progress.
const HALF_CLOSE_GRACE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Http1 {
    /// Since when hyper waits for a head.
    head_since: Option<Moment>,
    /// Since when it waits for more of a body.
    body_since: Option<Moment>,
    /// It has waited to read, since the last `poll_peer`.
    is_reading: bool,
    /// What `poll_peer` has read.
    byte_ahead: Option<u8>,
    /// The end of the client's stream, or any progress after that.
    hung_up_at: Option<Moment>,
    /// The client may be in the middle of a request.
    pub(super) may_be_sending: bool,
}

impl Http1 {
    pub(super) fn new(accepted_at: Moment) -> Self {
        Self { head_since: Some(accepted_at), ..Self::default() }
    }

    pub(super) fn begin_head(&mut self) {
        self.head_since.get_or_insert_with(park::now);
        (self.body_since, self.may_be_sending) = (None, false);
    }

    pub(super) fn begin_request(&mut self, has_body: bool) {
        (self.head_since, self.may_be_sending) = (None, has_body);
    }

    /// Returns whether there was one.
    pub(super) fn give_byte_ahead(&mut self, buf: &mut ReadBufCursor<'_>) -> bool {
        self.byte_ahead.take_if(|_| buf.remaining() > 0).map(|byte| buf.put_slice(&[byte])).is_some()
    }

    pub(super) fn note_read(&mut self, is_ready: bool) {
        self.is_reading = !is_ready;
        if is_ready {
            (self.body_since, self.may_be_sending) = (None, true);
            self.note_progress();
        } else if self.head_since.is_none() {
            self.body_since.get_or_insert_with(park::now);
        }
    }

    pub(super) fn note_progress(&mut self) {
        for since in [&mut self.body_since, &mut self.hung_up_at].into_iter().flatten() {
            *since = park::now();
        }
    }

    /// The time for the next head counts from when the last response has been sent.
    pub(super) fn note_unblocked(&mut self) {
        self.head_since = self.head_since.map(|_| park::now());
        self.note_progress();
    }

    /// Call it after each poll of hyper. While a response is being made, it looks out for the client's leaving.
    pub(super) fn poll_peer(
        &mut self,
        cx: &mut Context<'_>,
        transport: &mut Transport,
        is_responding: bool,
    ) -> io::Result<()> {
        if std::mem::take(&mut self.is_reading) {
            return Ok(());
        }
        self.body_since = None;
        if !is_responding {
            self.hung_up_at = None;
        } else if self.hung_up_at.is_none() && self.poll_end(cx, transport)?.is_ready() {
            self.hung_up_at = Some(park::now());
        }
        Ok(())
    }

    fn poll_end(&mut self, cx: &mut Context<'_>, transport: &mut Transport) -> Poll<io::Result<()>> {
        if self.byte_ahead.is_none() {
            let mut byte = [0];
            if std::task::ready!(transport.poll_read_slice(cx, &mut byte))? == 0 {
                return Poll::Ready(Ok(()));
            }
            (self.byte_ahead, self.may_be_sending) = (Some(byte[0]), true);
        }
        transport.poll_hang_up(cx)
    }

    pub(super) fn deadline(&self, timeouts: Timeouts) -> Moment {
        let after = |since: Option<Moment>, span| since.map_or(Moment::NEVER, |since| since + span);
        after(self.head_since, timeouts.header)
            .min(after(self.body_since, timeouts.progress))
            .min(after(self.hung_up_at, HALF_CLOSE_GRACE))
    }
}
