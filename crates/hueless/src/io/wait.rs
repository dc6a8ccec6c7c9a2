//! What one operation leaves with a device while it waits.

use std::io;
use std::os::fd::AsFd;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use rustix::io::Errno;

use super::device::{Attempt, Device};
use crate::driver::{Direction, Slot, Ticket};
use crate::park::{self, Place};
use crate::task::context;
use crate::time::Countdown;

/// An event wakes this many waiters. Any more share one place, and are woken in turn.
const WOKEN_TOGETHER: u32 = 2;

/// It must be withdrawn from its device before it is dropped.
#[derive(Default)]
pub(super) struct Wait {
    ticket: Ticket,
    /// In the device's shared list, in place of a ticket.
    place: Place,
    limit: Option<Countdown>,
}

impl Wait {
    #[inline]
    pub(super) fn poll<T: AsFd, R>(
        &mut self,
        device: &Device<T>,
        direction: Direction,
        cx: &mut Context<'_>,
        attempt: &mut impl FnMut(&T) -> Attempt<R>,
    ) -> Poll<io::Result<R>> {
        if !self.place.is_taken() {
            let slot = Slot::Ticket(&mut self.ticket);
            if let Poll::Ready(result) =
                device.source.poll_io(cx, direction, slot, park::poller, &mut *attempt)
            {
                return Poll::Ready(result);
            }
        }
        if (self.place.is_taken() || self.ticket.rank() >= WOKEN_TOGETHER)
            && let Poll::Ready(result) = self.poll_among_many(device, direction, cx.waker(), attempt)
        {
            return Poll::Ready(result);
        }
        // The poller may be behind, so a timeout gets one more attempt. So does a write that a cancel is about to end.
        let has_expired =
            device.timeout(direction).is_some_and(|timeout| self.has_expired(timeout, cx.waker()));
        if has_expired
            || (direction == Direction::Write && context::with(context::Context::cancel_reason).is_some())
        {
            return last_attempt(attempt(device.get_ref()), has_expired);
        }
        Poll::Pending
    }

    #[inline(never)]
    fn poll_among_many<T: AsFd, R>(
        &mut self,
        device: &Device<T>,
        direction: Direction,
        waker: &Waker,
        attempt: &mut impl FnMut(&T) -> Attempt<R>,
    ) -> Poll<io::Result<R>> {
        device.source.leave(direction, &mut self.ticket);
        let list = device.shared_list(direction);
        let wakes_one = Waker::from(list.clone());
        let cx = &mut Context::from_waker(&wakes_one);
        list.poll(&mut self.place, waker, || {
            device.source.poll_io(cx, direction, Slot::Shared, park::poller, attempt)
        })
    }

    #[inline(never)]
    fn has_expired(&mut self, timeout: Duration, waker: &Waker) -> bool {
        self.limit.get_or_insert_with(|| Countdown::new(park::now() + timeout)).poll(waker).is_ready()
    }

    #[inline]
    pub(super) fn withdraw<T: AsFd>(&mut self, device: &Device<T>, direction: Direction) {
        device.source.leave(direction, &mut self.ticket);
        if self.place.is_taken() {
            device.shared_list(direction).leave(&mut self.place);
        }
        self.limit = None;
    }
}

/// `WouldBlock` is also how std's sockets time out.
fn last_attempt<R>(attempt: Attempt<R>, has_expired: bool) -> Poll<io::Result<R>> {
    match attempt {
        Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
            if has_expired {
                Poll::Ready(Err(Errno::AGAIN.into()))
            } else {
                Poll::Pending
            }
        }
        other => Poll::Ready(other.map(|(result, _)| result)),
    }
}
