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
use super::job::Job;
use super::{Descriptor, probe};
use crate::driver::{Direction, Source, Ticket};
use crate::park::{self, Op};
use crate::report::{Site, WaitKind};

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
    job: Option<Job<Outcome>>,
    /// Read from the system, and not yet by the user.
    unread: VecDeque<u8>,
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
            job: None,
            unread: VecDeque::new(),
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
        // A file keeps what a read brings. Input would go with its handle, which is often a temporary.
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
        poll_unscoped(cx, request.kind(), 0, |cx| self.advance(cx, &mut request))
    }

    /// Ends the call that a dropped future left, if there is one, and gives its error if it was a write.
    pub(crate) fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.withdraw();
        Poll::Ready(ready!(self.poll_job(cx))?.map_or(Ok(()), |outcome| self.absorb(outcome)))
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
            if let Request::Read(buf) = request
                && let Some(count) = self.read_at_hand(buf)
            {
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
        self.job = Some(match request {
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
        let Some(job) = &mut self.job else { return Poll::Ready(Ok(None)) };
        let outcome = ready!(job.poll(cx));
        self.job = None;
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
            Outcome(Direction::Read, Err(_)) | Outcome(Direction::Write, Ok(_)) => {}
        }
        Ok(())
    }

    /// Stops waiting for the poller, and calls off a job that has not begun.
    fn withdraw(&mut self) {
        self.job.take_if(|job| job.call_off());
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
