//! The pipe through which Linux moves bytes between two sockets without copying them.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rustix::io::Errno;
use rustix::pipe::{PipeFlags, SpliceFlags, pipe_with, splice};

use super::{Backend, Medium, Stream};
use crate::driver::Direction;

/// Each takes two descriptors, and a thousand would use up the room that Linux gives all of a user's pipes.
const MOST_PIPES: usize = 128;
/// More than a pipe holds.
const ALL: usize = 1 << 20;

static PIPES: AtomicUsize = AtomicUsize::new(0);

pub(super) struct Pipe {
    reader: OwnedFd,
    writer: OwnedFd,
}

impl Pipe {
    /// `None` if the bytes have to go through a buffer.
    pub(super) fn between(from: &Stream, to: &Stream) -> Option<Self> {
        let is_suitable = matches!(from.get_ref(), Backend::System(end) if end.medium == Medium::Tcp)
            && matches!(to.get_ref(), Backend::System(_))
            && PIPES.load(Relaxed) < MOST_PIPES
            // No flag keeps a splice from raising it.
            && crate::signal::is_sigpipe_ignored();
        let (reader, writer) = is_suitable.then(|| pipe_with(PipeFlags::CLOEXEC).ok())??;
        PIPES.fetch_add(1, Relaxed);
        Some(Self { reader, writer })
    }

    /// Moves what has arrived into the empty pipe. `None` means that a plain read has to tell.
    pub(super) fn fill(&self, from: &Stream) -> io::Result<Option<usize>> {
        match splice(from.get_ref(), None, &self.writer, None, ALL, SpliceFlags::NONBLOCK) {
            // A splice stops at urgent data as if at the end, and refuses some records of kernel TLS.
            Ok(0) | Err(Errno::INVAL) => Ok(None),
            Err(Errno::AGAIN) if from.source.is_irregular(Direction::Read) => Ok(None),
            moved => Ok(Some(moved?)),
        }
    }

    pub(super) fn drain(&self, to: &Stream, count: usize) -> io::Result<usize> {
        Ok(splice(&self.reader, None, to.get_ref(), None, count, SpliceFlags::NONBLOCK)?)
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        PIPES.fetch_sub(1, Relaxed);
    }
}
