//! Reads and writes of a descriptor that blocks, made on the pool, one at a time.
//!
//! A write is reported only once the system has taken it, so no error can come after a success.
//!
//! A call that has begun cannot be stopped, and its future may be dropped. What it did is kept for the
//! next operation: bytes read are delivered, an error is returned, and bytes written are counted if the
//! next write starts with the same ones.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{self, IoSlice, Read};
use std::panic::Location;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use rustix::fs::SeekFrom;

use super::device::{direction, poll_unscoped};
use super::halves::Halves;
use super::job::Job;
use super::{Descriptor, probe};
use crate::driver::{Direction, Source, Ticket};
use crate::park::{self, Op};
use crate::report::{Site, WaitKind};
use crate::sync::Mutex;

/// The most that one call on the pool copies. It makes the hop between threads cheap by comparison.
const MOST_PER_CALL: usize = 1 << 20;
/// The most that a worker copies from the system's cache at a time: a few tens of microseconds.
const MOST_FROM_CACHE: usize = 128 << 10;

pub(crate) enum Request<'a, 'b> {
    Read(&'a mut [u8]),
    Write(&'a [IoSlice<'b>]),
}

impl Request<'_, '_> {
    fn kind(&self) -> WaitKind {
        if matches!(self, Self::Read(_)) { WaitKind::Read } else { WaitKind::Write }
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::Read(buf) => buf.is_empty(),
            Self::Write(bufs) => bufs.iter().all(|buf| buf.is_empty()),
        }
    }
}

/// The bytes that a call read or wrote.
struct Outcome(Direction, io::Result<Vec<u8>>);

pub(crate) struct Pooled {
    source: Arc<Source<Descriptor>>,
    /// Where it was opened, which reports give as the site of its jobs.
    site: Site,
    /// Locked only by [`settle`](Self::settle): all else has the handle to itself.
    job: Mutex<Option<Job<Outcome>>>,
    halves: Arc<Halves>,
    /// Read from the system, and not yet by the user.
    unread: VecDeque<u8>,
    /// Written to the system, and not yet reported to the user.
    unreported: Option<Vec<u8>>,
    /// By direction: the last call said `WouldBlock`, so the poller is asked before the next.
    stalled: [bool; 2],
    tickets: [Ticket; 2],
}

impl Pooled {
    #[track_caller]
    pub(crate) fn new(source: Arc<Source<Descriptor>>) -> Self {
        Self::opened_at(source, Location::caller())
    }

    pub(crate) fn opened_at(source: Arc<Source<Descriptor>>, site: Site) -> Self {
        Self {
            source,
            site,
            job: Mutex::new(None),
            halves: Arc::default(),
            unread: VecDeque::new(),
            unreported: None,
            stalled: [false; 2],
            tickets: Default::default(),
        }
    }

    pub(crate) fn source(&self) -> &Arc<Source<Descriptor>> {
        &self.source
    }

    pub(crate) fn get_ref(&self) -> &Descriptor {
        self.source.get_ref()
    }

    /// One read or write that can be cancelled.
    pub(crate) async fn transfer(&mut self, op: &mut Op, mut request: Request<'_, '_>) -> io::Result<usize> {
        let (this, kind) = (Withdraw(self), request.kind());
        let cancelled = match poll_fn(|cx| op.poll(cx, kind, 0, |cx| this.0.advance(cx, &mut request))).await
        {
            Ok(result) => return result,
            Err(cancelled) => cancelled,
        };
        // A file keeps an abandoned read's bytes. Stdin would lose them with its handle, often a temporary.
        let may_leave = kind == WaitKind::Read && matches!(this.0.get_ref(), Descriptor::File(_));
        this.0.withdraw();
        if !may_leave && let Some(outcome) = poll_fn(|cx| this.0.poll_job(cx)).await? {
            return this.0.answer(outcome, &mut request).unwrap_or_else(|| Err(cancelled.into()));
        }
        Err(cancelled.into())
    }

    /// For the poll-style traits.
    pub(crate) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        mut request: Request<'_, '_>,
    ) -> Poll<io::Result<usize>> {
        poll_unscoped(cx, request.kind(), 0, |cx| {
            self.as_half(cx, direction(request.kind()), |this, cx| this.advance(cx, &mut request))
        })
    }

    /// Ends the call that a dropped future left, if there is one, and gives its error if it was a write.
    pub(crate) fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.as_half(cx, Direction::Write, |this, cx| {
            this.job.get_mut().take_if(|job| job.call_off());
            let outcome = ready!(this.poll_job(cx))?;
            Poll::Ready(outcome.map_or(Ok(()), |outcome| this.absorb(outcome)))
        })
    }

    /// Polls for one half of a handle that may be split, while the other may wait for the same job.
    fn as_half<R>(
        &mut self,
        cx: &mut Context<'_>,
        direction: Direction,
        poll: impl FnOnce(&mut Self, &mut Context<'_>) -> R,
    ) -> R {
        let had_job = self.job.get_mut().is_some();
        let waker = self.halves.join(direction, cx.waker());
        let polled = poll(self, &mut Context::from_waker(&waker));
        // A job wakes nobody if it is called off, or if its outcome is taken just as it ends.
        if had_job && self.job.get_mut().is_none() {
            self.halves.wake_other(direction);
        }
        polled
    }

    /// As [`poll_flush`](Self::poll_flush), for a shared handle. It can be cancelled.
    pub(crate) async fn settle(&self, site: Site) -> io::Result<()> {
        let mut left = self.job.lock().await?;
        left.take_if(|job| job.call_off());
        let Some(job) = &mut *left else { return Ok(()) };
        let mut op = Op::at(site);
        let ended = poll_fn(|cx| op.poll(cx, WaitKind::Write, 0, |cx| job.poll(cx))).await?;
        *left = None;
        match ended? {
            Outcome(Direction::Write, Err(error)) if !would_block(&error) => return Err(error),
            outcome => *left = Some(Job::Made(Some(outcome))),
        }
        Ok(())
    }

    /// Makes the next write a new one, whatever it starts with.
    pub(crate) fn forget_unreported(&mut self) {
        self.unreported = None;
    }

    /// Moves the system's cursor back to where the user believes it is. A pipe has none.
    pub(crate) fn rewind(&mut self) {
        let back = SeekFrom::Current(-(self.unread.len() as i64));
        if !self.unread.is_empty() && rustix::fs::seek(self.get_ref(), back).is_ok() {
            self.unread.clear();
        }
    }

    fn advance(&mut self, cx: &mut Context<'_>, request: &mut Request<'_, '_>) -> Poll<io::Result<usize>> {
        if request.is_empty() {
            return Poll::Ready(Ok(0));
        }
        loop {
            if let Some(outcome) = ready!(self.poll_job(cx))?
                && let Some(result) = self.answer(outcome, request)
            {
                return Poll::Ready(result);
            }
            let at_hand = match request {
                Request::Read(buf) => self.read_at_hand(buf),
                Request::Write(bufs) => self.written_already(bufs),
            };
            if let Some(count) = at_hand {
                return Poll::Ready(Ok(count));
            }
            ready!(self.poll_unstalled(cx, direction(request.kind())))?;
            self.start(request);
        }
    }

    fn read_at_hand(&mut self, buf: &mut [u8]) -> Option<usize> {
        if !self.unread.is_empty() {
            return self.unread.read(buf).ok();
        }
        let most = buf.len().min(MOST_FROM_CACHE);
        self.get_ref().read_cached(&mut buf[..most])
    }

    fn written_already(&mut self, bufs: &[IoSlice<'_>]) -> Option<usize> {
        self.unreported.take().filter(|bytes| starts_with(bufs, bytes)).map(|bytes| bytes.len())
    }

    fn poll_unstalled(&mut self, cx: &mut Context<'_>, direction: Direction) -> Poll<io::Result<()>> {
        let side = direction as usize;
        if self.stalled[side] {
            let ask = |descriptor: &Descriptor| Ok((probe(descriptor, direction)?, false));
            ready!(self.source.poll_io(cx, direction, Some(&mut self.tickets[side]), park::poller, ask))?;
            self.stalled[side] = false;
        }
        Poll::Ready(Ok(()))
    }

    fn start(&mut self, request: &Request<'_, '_>) {
        let source = self.source.clone();
        *self.job.get_mut() = Some(match request {
            Request::Read(buf) => {
                let most = buf.len().min(MOST_PER_CALL);
                Job::start(self.site, move || Outcome(Direction::Read, source.get_ref().read(most)))
            }
            Request::Write(bufs) => {
                self.rewind();
                let mut bytes = Vec::new();
                for buf in *bufs {
                    bytes.extend_from_slice(&buf[..buf.len().min(MOST_PER_CALL - bytes.len())]);
                }
                Job::start(self.site, move || {
                    let written = source.get_ref().write(&bytes).map(|count| bytes.truncate(count));
                    Outcome(Direction::Write, written.map(|()| bytes))
                })
            }
        });
    }

    fn poll_job(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Option<Outcome>>> {
        let Some(job) = self.job.get_mut() else { return Poll::Ready(Ok(None)) };
        let outcome = ready!(job.poll(cx));
        *self.job.get_mut() = None;
        Poll::Ready(Ok(Some(outcome?)))
    }

    /// The result of `request`, if `outcome` settles it.
    fn answer(&mut self, outcome: Outcome, request: &mut Request<'_, '_>) -> Option<io::Result<usize>> {
        match (outcome, request) {
            (Outcome(Direction::Read, Ok(bytes)), Request::Read(buf)) => {
                self.unread = bytes.into();
                Some(self.unread.read(buf))
            }
            (Outcome(Direction::Read, Err(error)), Request::Read(_)) if !would_block(&error) => {
                Some(Err(error))
            }
            (Outcome(Direction::Write, Ok(bytes)), Request::Write(bufs)) if starts_with(bufs, &bytes) => {
                Some(Ok(bytes.len()))
            }
            (outcome, _) => self.absorb(outcome).err().map(Err),
        }
    }

    /// Keeps what matters of an outcome that nobody is waiting for.
    fn absorb(&mut self, outcome: Outcome) -> io::Result<()> {
        match outcome {
            Outcome(direction, Err(error)) if would_block(&error) => self.stalled[direction as usize] = true,
            Outcome(Direction::Read, Ok(bytes)) => self.unread = bytes.into(),
            Outcome(Direction::Write, Err(error)) => return Err(error),
            Outcome(Direction::Write, Ok(bytes)) => self.unreported = Some(bytes),
            Outcome(Direction::Read, Err(_)) => {}
        }
        Ok(())
    }

    /// Stops waiting for the poller, and calls off a job that has not begun.
    fn withdraw(&mut self) {
        self.job.get_mut().take_if(|job| job.call_off());
        for direction in [Direction::Read, Direction::Write] {
            self.source.leave(direction, &mut self.tickets[direction as usize]);
        }
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        self.withdraw();
    }
}

struct Withdraw<'a>(&'a mut Pooled);

impl Drop for Withdraw<'_> {
    fn drop(&mut self) {
        self.0.withdraw();
    }
}

fn would_block(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::WouldBlock
}

fn starts_with(bufs: &[IoSlice<'_>], prefix: &[u8]) -> bool {
    let unmatched =
        bufs.iter().try_fold(prefix, |rest, buf| rest.strip_prefix(&buf[..buf.len().min(rest.len())]));
    unmatched.is_some_and(<[u8]>::is_empty)
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    use std::task::{Wake, Waker};

    use super::*;

    #[derive(Default)]
    struct Woken(AtomicBool);

    impl Wake for Woken {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Relaxed);
        }
    }

    #[test]
    fn the_half_that_takes_an_outcome_wakes_the_other() {
        for taker in [Direction::Read, Direction::Write] {
            let mut pooled = Pooled::new(Arc::new(Source::new(Descriptor::Stdin)));
            let woken = Arc::new(Woken::default());
            let other = if taker == Direction::Read { Direction::Write } else { Direction::Read };
            drop(pooled.halves.join(other, &woken.clone().into()));
            // As a job that ended while its waker was being changed, and so woke nobody.
            *pooled.job.get_mut() = Some(Job::Made(Some(Outcome(Direction::Read, Ok(vec![7])))));

            let cx = &mut Context::from_waker(Waker::noop());
            assert!(match taker {
                Direction::Read => pooled.poll(cx, Request::Read(&mut [0])).is_ready(),
                Direction::Write => pooled.poll_flush(cx).is_ready(),
            });
            assert!(woken.0.load(Relaxed));
        }
    }
}
