//! Reads and writes of a descriptor that blocks.
//!
//! Each call is made in the operation's own poll. So `Ok` means done, and a future that is dropped has done nothing.
//! Each operation begins with an attempt, since a change of a terminal's mode, or a `dup2`, sends no event.

use std::future::poll_fn;
use std::io::{self, IoSlice, IoSliceMut};
use std::sync::Arc;
use std::task::{Context, Poll};

use rustix::io::Errno;

use super::descriptor::Kind;
use super::device::{Attempt, direction, poll_unscoped, would_block};
use super::wait::Wait;
use super::{Descriptor, Device};
use crate::driver::{Direction, event_loop};
use crate::park::Op;
use crate::report::WaitKind;
use crate::scheduler::worker::in_place;
use crate::task::context;

pub(crate) enum Request<'a, 'b> {
    Read(&'a mut [IoSliceMut<'b>]),
    Write(&'a [IoSlice<'b>]),
}

impl Request<'_, '_> {
    fn wait_kind(&self) -> WaitKind {
        if matches!(self, Self::Read(_)) { WaitKind::Read } else { WaitKind::Write }
    }
}

/// One handle to a descriptor that blocks.
pub(crate) struct Blocking {
    device: Arc<Device<Descriptor>>,
    /// Those of the poll-style traits, by direction. Each handle has its own, since many may share a device.
    waits: [Wait; 2],
}

impl Blocking {
    pub(crate) fn new(device: Arc<Device<Descriptor>>) -> Self {
        Self { device, waits: Default::default() }
    }

    /// One read or write that can be cancelled.
    pub(crate) async fn transfer(&mut self, op: &mut Op, mut request: Request<'_, '_>) -> io::Result<usize> {
        let (device, kind, wait_kind) = (&*self.device, self.get_ref().kind(), request.wait_kind());
        let result = if kind == Kind::Storage && wait_kind == WaitKind::Write {
            op.note_write();
            poll_fn(|cx| poll_store(device, cx, &mut request)).await
        } else {
            device.source.doubt_readiness(direction(wait_kind));
            device.operate(op, wait_kind, |_| attempt(device, kind, &mut request)).await
        };
        self.finish(kind, result, request)
    }

    /// For the poll-style traits.
    pub(crate) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        mut request: Request<'_, '_>,
    ) -> Poll<io::Result<usize>> {
        let (device, kind, wait_kind) = (&*self.device, self.device.get_ref().kind(), request.wait_kind());
        let (wait, direction) = (&mut self.waits[direction(wait_kind) as usize], direction(wait_kind));
        let polled = if kind == Kind::Storage && direction == Direction::Write {
            poll_store(device, cx, &mut request)
        } else {
            device.source.doubt_readiness(direction);
            let attempt = &mut |_: &Descriptor| attempt(device, kind, &mut request);
            poll_unscoped(cx, wait_kind, 0, |cx| wait.poll(device, direction, cx, attempt))
        };
        polled.map(|result| {
            self.waits[direction as usize].withdraw(&self.device, direction);
            self.finish(kind, result, request)
        })
    }

    /// Gives what std's call would have, where the system's answer to ours differs.
    fn finish(&self, kind: Kind, result: io::Result<usize>, request: Request<'_, '_>) -> io::Result<usize> {
        let is_standard = !matches!(self.get_ref(), Descriptor::File(..));
        match (result.as_ref().err().and_then(Errno::from_io_error), request) {
            // `VTIME` has passed.
            (Some(Errno::AGAIN), Request::Read(_)) if kind == Kind::Terminal => Ok(0),
            // To std, a standard stream that is not open is like `/dev/null`.
            (Some(Errno::BADF), Request::Read(_)) if is_standard => Ok(0),
            (Some(Errno::BADF), Request::Write(bufs)) if is_standard => {
                Ok(bufs.iter().map(|buf| buf.len()).sum())
            }
            // The poller of macOS refuses `/dev/tty`.
            (Some(Errno::INVAL), request) if kind == Kind::Terminal => call_in_place(|| match request {
                Request::Read(bufs) => self.get_ref().read_plainly(bufs),
                Request::Write(bufs) => self.get_ref().write_plainly(bufs),
            }),
            _ => result,
        }
    }
}

impl std::ops::Deref for Blocking {
    type Target = Arc<Device<Descriptor>>;

    fn deref(&self) -> &Self::Target {
        &self.device
    }
}

impl Drop for Blocking {
    fn drop(&mut self) {
        for direction in [Direction::Read, Direction::Write] {
            self.waits[direction as usize].withdraw(&self.device, direction);
        }
    }
}

/// A write to a file on a disk. That is nearly always ready, so the device is asked only after a refusal.
#[inline]
fn poll_store(
    device: &Device<Descriptor>,
    cx: &mut Context<'_>,
    request: &mut Request<'_, '_>,
) -> Poll<io::Result<usize>> {
    poll_unscoped(cx, WaitKind::Write, 0, |cx| match attempt(device, Kind::Storage, request) {
        Err(error) if would_block(&error) || error.kind() == io::ErrorKind::Interrupted => {
            device.source.doubt_readiness(Direction::Write);
            device.poll_part(cx, WaitKind::Write, |_| attempt(device, Kind::Storage, request))
        }
        result => Poll::Ready(result.map(|(count, _)| count)),
    })
}

fn attempt(device: &Device<Descriptor>, kind: Kind, request: &mut Request<'_, '_>) -> Attempt<usize> {
    let (descriptor, direction) = (device.get_ref(), direction(request.wait_kind()));
    let result = call_in_place(|| match request {
        Request::Read(bufs) if kind == Kind::Socket => {
            device.receive(|_| descriptor.read(kind, bufs), || Ok(0))
        }
        Request::Read(bufs) => descriptor.read(kind, bufs),
        Request::Write(bufs) => descriptor.write(kind, bufs),
    });
    if result.as_ref().is_err_and(would_block) {
        device.set_timeout(direction, descriptor.timeout(kind, direction))?;
        if descriptor.has_been_replaced() {
            device.source.leave_poller();
        }
    }
    Ok((result?, false))
}

/// Makes a call that may wait for a disk. A worker hands its tasks on if that lasts. An event loop cannot, so it
/// gets a turn before the next operation.
pub(crate) fn call_in_place<T>(call: impl FnOnce() -> T) -> T {
    let (output, is_worker_wanted) = in_place::announce(call);
    if is_worker_wanted || event_loop::with_driver(|_| ()).is_some() {
        context::with(context::Context::exhaust_budget);
    }
    output
}
