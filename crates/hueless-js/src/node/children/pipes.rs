//! The pipes of a running child, with one read or write in flight on each.

use std::cell::RefCell;
use std::rc::Rc;

use hueless::io::{PipeReader, PipeWriter};
use rquickjs::function::Func;
use rquickjs::{ArrayBuffer, Ctx, Function, Object, Persistent, Result, TypedArray, Value};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use crate::host::{self, Task};
use crate::node::modules::charge::copy_out;
use crate::node::modules::failure::Failure;
use crate::node::modules::raw::{Handle, with_bytes};

/// What a pipe holds on Linux.
pub(super) const CAPACITY: usize = 64 << 10;

pub(super) struct Pipe<End> {
    end: RefCell<Option<Rc<End>>>,
    in_flight: RefCell<Option<Task>>,
}

impl<End> Pipe<End> {
    pub(super) fn handle(end: End) -> Handle<Self> {
        Handle(Rc::new(Self { end: RefCell::new(Some(Rc::new(end))), in_flight: RefCell::default() }))
    }

    /// Does nothing once the pipe is closed.
    fn start<F: Future<Output = ()> + 'static>(&self, operation: impl FnOnce(Rc<End>) -> F) {
        let end = self.end.borrow().clone();
        self.in_flight.replace(end.map(|end| host::spawn(operation(end))));
    }

    fn close(Handle(pipe): Handle<Self>) {
        pipe.end.take();
        pipe.in_flight.take().iter().for_each(Task::abort);
    }
}

pub(super) fn bind(binding: &Object<'_>) -> Result<()> {
    binding.set("read", Func::from(read))?;
    binding.set("writeNow", Func::from(write_now))?;
    binding.set("write", Func::from(write))?;
    binding.set("breakOf", Func::from(break_of))?;
    binding.set("closeReader", Func::from(Pipe::<PipeReader>::close))?;
    binding.set("closeWriter", Func::from(Pipe::<PipeWriter>::close))
}

/// Calls back with a failure, or with bytes, of which there are none at the end.
fn read(pipe: Handle<Pipe<PipeReader>>, callback: Persistent<Function<'static>>) {
    pipe.0.start(|reader| async move {
        let mut bytes = vec![0; CAPACITY];
        let read = reader.as_async().read(&mut bytes).await;
        host::enter(|ctx| {
            let piece = ArrayBuffer::new_copy(ctx.clone(), &bytes[..*read.as_ref().unwrap_or(&0)])?;
            callback.restore(ctx)?.call::<_, ()>((read.err().map(Failure::of("read")), piece))
        });
    });
}

/// Writes what fits in the pipe, and gives its length. A failure is left for [`write`] to meet.
fn write_now(pipe: Handle<Pipe<PipeWriter>>, data: TypedArray<'_, u8>) -> usize {
    let end = pipe.0.end.borrow();
    let Some(writer) = end.as_deref() else { return 0 };
    with_bytes(&data, |bytes| rustix::io::write(writer, bytes).unwrap_or(0))
}

/// The failure that a write would meet, if the pipe has no reader left.
fn break_of(pipe: Handle<Pipe<PipeWriter>>) -> Option<Failure> {
    let end = pipe.0.end.borrow();
    let mut polled = [PollFd::new(end.as_deref()?, PollFlags::OUT)];
    poll(&mut polled, Some(&Timespec::default())).ok()?;
    let is_broken = polled[0].revents().intersects(PollFlags::ERR | PollFlags::HUP);
    is_broken.then(|| Failure::of("write")(Errno::PIPE.into()))
}

fn write<'js>(
    ctx: Ctx<'js>,
    pipe: Handle<Pipe<PipeWriter>>,
    data: Value<'js>,
    callback: Persistent<Function<'static>>,
) -> Result<()> {
    let charged = copy_out(&ctx, &data)?;
    pipe.0.start(|writer| async move {
        let written = writer.as_async().write_all(&charged.0, &mut 0).await;
        drop((writer, charged));
        host::enter(|ctx| callback.restore(ctx)?.call::<_, ()>((written.err().map(Failure::of("write")),)));
    });
    Ok(())
}
