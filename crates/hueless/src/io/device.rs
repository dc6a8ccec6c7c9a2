//! Turns a non-blocking system call into an operation. Every socket and pipe waits here.

use std::borrow::BorrowMut;
use std::future::poll_fn;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::io::Errno;
use socket2::SockRef;

use super::wait::Wait;
use crate::driver::{Direction, Slot, Source};
use crate::park::{self, Op, SharedWaitList};
use crate::report::WaitKind;
use crate::sys::ready;
use crate::task::context;

/// The outcome of a system call, and whether it proves that another would block.
pub(crate) type Attempt<R> = io::Result<(R, bool)>;

/// A non-blocking descriptor and its timeouts.
pub(crate) struct Device<T: AsFd> {
    pub(super) source: Source<T>,
    /// In nanoseconds, by direction; zero for none.
    timeouts: [AtomicU64; 2],
    /// By direction, for the waiters beyond the first few.
    shared_lists: OnceLock<Box<[Arc<SharedWaitList>; 2]>>,
}

impl<T: AsFd> Device<T> {
    pub(crate) fn new(io: T) -> Self {
        Self { source: Source::new(io), timeouts: Default::default(), shared_lists: OnceLock::new() }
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
        let sibling = Self { timeouts, ..Self::new(duplicate) };
        // Either may be lent later, without the other knowing.
        self.source.note_lent();
        sibling.source.note_lent();
        sibling
    }

    /// Takes over a std socket with its timeouts, and makes it non-blocking.
    pub(crate) fn from_std_socket(io: T) -> io::Result<Self> {
        let device = Self::new(io);
        let fd = device.lend_fd();
        let socket = SockRef::from(&fd);
        device.set_timeout(Direction::Read, socket.read_timeout()?)?;
        device.set_timeout(Direction::Write, socket.write_timeout()?)?;
        socket.set_nonblocking(true)?;
        Ok(device)
    }

    /// The reverse of [`from_std_socket`](Self::from_std_socket).
    pub(crate) fn into_std_socket(self) -> io::Result<T> {
        // The system counts in microseconds, and takes zero for no timeout.
        let timeout = |direction| Some(self.timeout(direction)?.max(Duration::from_micros(1)));
        let socket = SockRef::from(self.get_ref());
        socket.set_read_timeout(timeout(Direction::Read))?;
        socket.set_write_timeout(timeout(Direction::Write))?;
        socket.set_nonblocking(false)?;
        Ok(self.into_inner())
    }

    /// The descriptor, for code that is not ours.
    pub(crate) fn lend_fd(&self) -> BorrowedFd<'_> {
        self.source.lend_fd()
    }

    pub(super) fn shared_list(&self, direction: Direction) -> &Arc<SharedWaitList> {
        &self.shared_lists.get_or_init(Box::default)[direction as usize]
    }

    /// Makes `call`, which receives a datagram. After a shutdown, Linux tells only a blocking call of the end.
    pub(crate) fn receive<R>(
        &self,
        mut call: impl FnMut(&T) -> io::Result<R>,
        end: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<R> {
        // A timeout may come before the poller has told of the shutdown.
        let may_be_closed =
            || self.source.is_irregular(Direction::Read) || self.timeout(Direction::Read).is_some();
        let is_closed = || may_be_closed() && ready::is_read_closed(self.get_ref().as_fd());
        match call(self.get_ref()) {
            // A datagram may have come between that call and the shutdown.
            Err(error) if would_block(&error) && is_closed() => {
                call(self.get_ref()).or_else(|error| if would_block(&error) { end() } else { Err(error) })
            }
            result => result,
        }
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
        let mut this = Operation { device: self, direction: direction(kind), wait: Wait::default() };
        poll_fn(move |cx| {
            let poll = |cx: &mut Context<'_>| this.wait.poll(this.device, this.direction, cx, &mut attempt);
            let result = ready!(op.borrow_mut().poll(cx, kind, self.address(), poll));
            this.withdraw();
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
        poll_unscoped(cx, kind, self.address(), |cx| self.poll_part(cx, kind, attempt))
    }

    /// As [`poll`](Self::poll), inside an operation that has spent the budget and notes the wait itself.
    #[inline]
    pub(crate) fn poll_part<R>(
        &self,
        cx: &mut Context<'_>,
        kind: WaitKind,
        attempt: impl FnMut(&T) -> Attempt<R>,
    ) -> Poll<io::Result<R>> {
        self.source.poll_io(cx, direction(kind), Slot::Latest, park::poller, attempt)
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
    if ready::is_ready(fd.as_fd(), wanted)? { Ok(()) } else { Err(Errno::AGAIN.into()) }
}

#[inline]
pub(super) fn direction(kind: WaitKind) -> Direction {
    if matches!(kind, WaitKind::Write | WaitKind::Connect) { Direction::Write } else { Direction::Read }
}

pub(super) fn would_block(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::WouldBlock
}

/// Withdraws its wait when it is dropped.
struct Operation<'a, T: AsFd> {
    device: &'a Device<T>,
    direction: Direction,
    wait: Wait,
}

impl<T: AsFd> Operation<'_, T> {
    #[inline]
    fn withdraw(&mut self) {
        self.wait.withdraw(self.device, self.direction);
    }
}

impl<T: AsFd> Drop for Operation<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.withdraw();
    }
}
