//! A response's body as `Write`.

use std::future::poll_fn;
use std::io::{self, Write};
use std::panic::Location;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::{fmt, mem};

use axum::body::{Body, Bytes, HttpBody};
use hyper::body::Frame;

use crate::Wait;
use crate::park::Op;
use crate::report::WaitKind;
use crate::scope::Subtask;
use crate::sys::sync::unpoisoned;
use crate::task::{self, Closure, context};

/// A writer waits once it is this far ahead.
const CAPACITY: usize = 64 * 1024;

/// A body that `write` makes while it is being sent.
///
/// The closure runs as a [`subtask`](crate::subtask()) once the response has begun, with the caller's task-locals. Its
/// error or panic cuts the response off, so that the client sees a failure. If the client leaves, its waits fail.
#[track_caller]
pub fn write_body(write: impl FnOnce(&mut BodyWriter) -> io::Result<()> + Send + 'static) -> Body {
    let pipe = Arc::<Mutex<Pipe>>::default();
    let (mut writer, locals) = (BodyWriter(pipe.clone()), context::with(|context| context.locals().cloned()));
    let run = move || match locals {
        Some(locals) => context::with_locals(&locals, || write(&mut writer)),
        None => write(&mut writer),
    };
    Body::new(Written { pipe, task: Some(Subtask::at(Closure::new(run), Location::caller())), error: None })
}

#[derive(Default)]
struct Pipe {
    bytes: Vec<u8>,
    is_closed: bool,
    /// The side that waits for the other.
    waker: Option<Waker>,
}

/// What [`write_body`] writes to. Small writes are gathered, and go out as soon as the writer waits for anything, so it
/// needs no buffer and no `flush`.
pub struct BodyWriter(Arc<Mutex<Pipe>>);

impl BodyWriter {
    fn poll_write(&self, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        let mut pipe = unpoisoned(self.0.lock());
        if pipe.is_closed {
            return Poll::Ready(Err(io::Error::new(
                io::ErrorKind::BrokenPipe,
                "the response is no longer wanted",
            )));
        }
        let count = buf.len().min(CAPACITY - pipe.bytes.len());
        if count == 0 {
            pipe.waker = Some(cx.waker().clone());
            return Poll::Pending;
        }
        pipe.bytes.extend_from_slice(&buf[..count]);
        let reader = pipe.waker.take();
        drop(pipe);
        reader.into_iter().for_each(task::wake);
        Poll::Ready(Ok(count))
    }
}

impl Write for BodyWriter {
    #[track_caller]
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        if buf.is_empty() {
            return Ok(0);
        }
        let mut op = Op::new();
        poll_fn(|cx| op.poll(cx, WaitKind::Write, 0, |cx| self.poll_write(cx, buf))).wait()?
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl fmt::Debug for BodyWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BodyWriter").finish_non_exhaustive()
    }
}

struct Written<F: Future> {
    pipe: Arc<Mutex<Pipe>>,
    task: Option<Subtask<F>>,
    /// It follows the bytes that were written before it.
    error: Option<io::Error>,
}

impl<F: Future<Output = io::Result<()>> + Send + 'static> HttpBody for Written<F> {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if let Some(Poll::Ready(outcome)) = self.task.as_mut().map(|task| Pin::new(task).poll(cx)) {
            (self.task, self.error) = (None, outcome.unwrap_or_else(|cancelled| Err(cancelled.into())).err());
        }
        let mut pipe = unpoisoned(self.pipe.lock());
        if pipe.bytes.is_empty() {
            pipe.waker = self.task.as_ref().map(|_| cx.waker().clone());
            drop(pipe);
            return if self.task.is_some() { Poll::Pending } else { Poll::Ready(self.error.take().map(Err)) };
        }
        let (bytes, writer) = (mem::take(&mut pipe.bytes), pipe.waker.take());
        drop(pipe);
        writer.into_iter().for_each(task::wake);
        Poll::Ready(Some(Ok(Frame::data(bytes.into()))))
    }
}

impl<F: Future> Drop for Written<F> {
    /// The abort does not reach a write that is shielded.
    fn drop(&mut self) {
        let mut pipe = unpoisoned(self.pipe.lock());
        pipe.is_closed = true;
        let writer = pipe.waker.take();
        drop(pipe);
        writer.into_iter().for_each(task::wake);
    }
}
