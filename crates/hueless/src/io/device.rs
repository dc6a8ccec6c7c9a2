//! Turns a non-blocking system call into an operation. Every socket and pipe waits here.

use std::borrow::BorrowMut;
use std::future::poll_fn;
use std::io;
use std::os::fd::AsFd;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

use crate::driver::{Direction, Source, Ticket};
use crate::park::{self, Op};
use crate::report::WaitKind;
use crate::task::context;
use crate::time::Countdown;

/// The outcome of a system call, and whether it proves that another would block.
pub(crate) type Attempt<R> = io::Result<(R, bool)>;

/// A non-blocking descriptor and its timeouts.
pub(crate) struct Device<T: AsFd> {
    source: Source<T>,
    /// In nanoseconds, by direction; zero for none.
    timeouts: [AtomicU64; 2],
}

impl<T: AsFd> Device<T> {
    pub(crate) fn new(io: T) -> Self {
        Self { source: Source::new(io), timeouts: Default::default() }
    }

    #[inline]
    pub(crate) fn get_ref(&self) -> &T {
        self.source.get_ref()
    }

    pub(crate) fn into_inner(self) -> T {
        self.source.into_inner()
    }

    /// A device for a duplicate of the descriptor, with the same timeouts.
    pub(crate) fn sibling(&self, duplicate: T) -> Self {
        let timeouts = self.timeouts.each_ref().map(|timeout| timeout.load(Relaxed).into());
        Self { source: Source::new(duplicate), timeouts }
    }

    #[inline]
    pub(crate) fn timeout(&self, direction: Direction) -> Option<Duration> {
        let nanos = self.timeouts[direction as usize].load(Relaxed);
        (nanos != 0).then(|| Duration::from_nanos(nanos))
    }

    pub(crate) fn set_timeout(&self, direction: Direction, timeout: Option<Duration>) -> io::Result<()> {
        if timeout == Some(Duration::ZERO) {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "a timeout cannot be zero"));
        }
        let nanos = timeout.map_or(0, |timeout| timeout.as_nanos().try_into().unwrap_or(u64::MAX));
        self.timeouts[direction as usize].store(nanos, Relaxed);
        Ok(())
    }

    /// Repeats `call` until it does not say `WouldBlock`, the scope is cancelled or the timeout passes.
    #[inline]
    pub(crate) fn retry<R>(
        &self,
        op: impl BorrowMut<Op>,
        kind: WaitKind,
        mut call: impl FnMut(&T) -> io::Result<R>,
    ) -> impl Future<Output = io::Result<R>> {
        self.operate(op, kind, move |io| Ok((call(io)?, false)))
    }

    /// As [`retry`](Self::retry), for a call that can tell when it has drained the descriptor.
    #[inline]
    pub(crate) fn operate<R>(
        &self,
        mut op: impl BorrowMut<Op>,
        kind: WaitKind,
        mut attempt: impl FnMut(&T) -> Attempt<R>,
    ) -> impl Future<Output = io::Result<R>> {
        let mut wait =
            Wait { device: self, direction: direction(kind), ticket: Ticket::default(), limit: None };
        poll_fn(move |cx| {
            let result =
                ready!(op.borrow_mut().poll(cx, kind, self.address(), |cx| wait.poll(cx, &mut attempt)));
            wait.withdraw();
            Poll::Ready(result?)
        })
    }

    /// For the poll-style traits, which see neither the cancel scope nor the timeouts.
    #[inline]
    pub(crate) fn poll<R>(
        &self,
        cx: &mut Context<'_>,
        kind: WaitKind,
        attempt: impl FnMut(&T) -> Attempt<R>,
    ) -> Poll<io::Result<R>> {
        poll_unscoped(cx, kind, self.address(), |cx| {
            self.source.poll_io(cx, direction(kind), None, park::poller, attempt)
        })
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

/// What [`Op::poll`] does, without the cancel check: spends budget, and notes the wait.
#[inline]
pub(super) fn poll_unscoped<R>(
    cx: &mut Context<'_>,
    kind: WaitKind,
    resource: usize,
    attempt: impl FnOnce(&mut Context<'_>) -> Poll<R>,
) -> Poll<R> {
    if !context::with(context::Context::spend) {
        context::with(|context| context.preempted.set(true));
        cx.waker().wake_by_ref();
        return Poll::Pending;
    }
    let poll = attempt(cx);
    if poll.is_pending() {
        context::with(|context| context.note().write(kind, resource, None));
    }
    poll
}

/// Asks the system whether a call could go ahead now, and says `WouldBlock` if not.
pub(super) fn probe(fd: &impl AsFd, direction: Direction) -> io::Result<()> {
    let wanted = if direction == Direction::Read { PollFlags::IN } else { PollFlags::OUT };
    let ask = || rustix::event::poll(&mut [PollFd::new(fd, wanted)], Some(&Timespec::default()));
    if rustix::io::retry_on_intr(ask)? == 0 { Err(Errno::AGAIN.into()) } else { Ok(()) }
}

#[inline]
pub(super) fn direction(kind: WaitKind) -> Direction {
    if matches!(kind, WaitKind::Write | WaitKind::Connect) { Direction::Write } else { Direction::Read }
}

/// What one operation leaves with the source and the timers.
struct Wait<'a, T: AsFd> {
    device: &'a Device<T>,
    direction: Direction,
    ticket: Ticket,
    limit: Option<Countdown>,
}

impl<T: AsFd> Wait<'_, T> {
    #[inline]
    fn poll<R>(
        &mut self,
        cx: &mut Context<'_>,
        attempt: &mut impl FnMut(&T) -> Attempt<R>,
    ) -> Poll<io::Result<R>> {
        let source = &self.device.source;
        let poll = source.poll_io(cx, self.direction, Some(&mut self.ticket), park::poller, &mut *attempt);
        if poll.is_pending()
            && let Some(timeout) = self.device.timeout(self.direction)
            && self.has_expired(timeout, cx.waker())
        {
            // The poller may be behind the timers, so try the call once more. Its `WouldBlock`
            // is also how std's sockets time out.
            return Poll::Ready(match attempt(source.get_ref()) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => Err(Errno::AGAIN.into()),
                last => last.map(|(result, _)| result),
            });
        }
        poll
    }

    #[inline(never)]
    fn has_expired(&mut self, timeout: Duration, waker: &Waker) -> bool {
        self.limit.get_or_insert_with(|| Countdown::new(park::now() + timeout)).poll(waker).is_ready()
    }

    #[inline]
    fn withdraw(&mut self) {
        self.device.source.leave(self.direction, &mut self.ticket);
        self.limit = None;
    }
}

impl<T: AsFd> Drop for Wait<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.withdraw();
    }
}
