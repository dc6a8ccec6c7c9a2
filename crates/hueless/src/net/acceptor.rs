//! Accepting connections, for TCP and Unix sockets alike.

use std::future::poll_fn;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustix::io::Errno;

use crate::driver::Moment;
use crate::io::Device;
use crate::park::{self, Op};
use crate::report::WaitKind;
use crate::time::Countdown;

/// No event tells that a descriptor has been freed, so we retry at this interval.
const PAUSE_WHEN_EXHAUSTED: Duration = Duration::from_millis(20);

pub(super) struct Acceptor<L: AsFd> {
    device: Device<L>,
    /// The moment before which no accept is tried, or zero.
    paused_until: AtomicU64,
}

impl<L: AsFd> Acceptor<L> {
    pub(super) fn new(listener: L) -> Self {
        Self::over(Device::new(listener))
    }

    pub(super) fn over(device: Device<L>) -> Self {
        Self { device, paused_until: AtomicU64::new(0) }
    }

    pub(super) fn device(&self) -> &Device<L> {
        &self.device
    }

    pub(super) fn get_ref(&self) -> &L {
        self.device.get_ref()
    }

    pub(super) fn lend_fd(&self) -> BorrowedFd<'_> {
        self.device.lend_fd()
    }

    pub(super) fn into_inner(self) -> L {
        self.device.into_inner()
    }

    pub(super) async fn accept<C>(&self, mut op: Op, accept: impl Fn(&L) -> io::Result<C>) -> io::Result<C> {
        let paused_until = self.paused_until.load(Relaxed);
        if paused_until != 0 {
            let mut pause = Countdown::new(Moment(paused_until));
            poll_fn(|cx| op.poll(cx, WaitKind::Accept, 0, |cx| pause.poll_exactly(cx.waker()))).await?;
            let _ = self.paused_until.compare_exchange(paused_until, 0, Relaxed, Relaxed);
        }
        let attempt = |listener: &L| accept(listener).map_err(|error| self.triage(error));
        self.device.retry(op, WaitKind::Accept, attempt).await
    }

    fn triage(&self, error: io::Error) -> io::Error {
        match Errno::from_io_error(&error) {
            // A peer that gave up in the queue is no fault of the listener. This makes the caller try the next.
            Some(Errno::CONNABORTED) => return io::ErrorKind::Interrupted.into(),
            // Linux also reports the new connection's network errors. `EOPNOTSUPP` could be the listener's own.
            #[cfg(target_os = "linux")]
            Some(
                Errno::NETDOWN | Errno::NETUNREACH | Errno::NONET | Errno::HOSTDOWN | Errno::HOSTUNREACH,
            )
            | Some(Errno::PROTO | Errno::NOPROTOOPT) => return io::ErrorKind::Interrupted.into(),
            Some(Errno::MFILE | Errno::NFILE | Errno::NOBUFS | Errno::NOMEM) => {
                self.paused_until.store((park::now() + PAUSE_WHEN_EXHAUSTED).0, Relaxed);
            }
            _ => {}
        }
        error
    }
}

#[cfg(all(test, target_os = "linux", not(hueless_loom)))]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::Wait;

    #[test]
    fn the_failure_of_a_queued_connection_is_not_the_listeners() {
        let acceptor = Acceptor::new(io::pipe().unwrap().0);
        let accept_after = |error: Errno| {
            let first = Cell::new(Some(error));
            acceptor.accept(Op::new(), |_| first.take().map_or(Ok(()), |error| Err(error.into()))).wait()
        };
        for error in [Errno::CONNABORTED, Errno::HOSTUNREACH, Errno::PROTO] {
            accept_after(error).unwrap();
        }
        assert_eq!(accept_after(Errno::OPNOTSUPP).unwrap_err().raw_os_error(), Some(libc::EOPNOTSUPP));
    }
}
