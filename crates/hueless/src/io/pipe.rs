//! Pipes.

use std::io;
use std::os::fd::OwnedFd;

use super::{Medium, Stream, descriptor_traits, stream_reads, stream_writes, timeout_methods, view_method};

/// Makes a pipe.
pub fn pipe() -> io::Result<(PipeReader, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    Ok((PipeReader::from_std(reader)?, PipeWriter::from_std(writer)?))
}

/// The end of a pipe that reads. It reaches the end once every writer has been dropped.
pub struct PipeReader(Stream);

/// The end of a pipe that writes. Only dropping it tells the reader that no more will come.
pub struct PipeWriter(Stream);

macro_rules! pipe_end {
    ($name:ident, $direction:ident) => {
        impl $name {
            view_method!();
            timeout_methods!($direction);

            /// Another descriptor for the same end. It starts with a copy of the timeout.
            pub fn try_clone(&self) -> io::Result<Self> {
                self.0.try_clone().map(Self)
            }

            /// Takes over an end of a pipe or a FIFO, and makes it non-blocking, in its duplicates too.
            pub fn from_std(end: impl Into<OwnedFd>) -> io::Result<Self> {
                Stream::from_blocking(end, Medium::Pipe).map(Self)
            }

            /// Gives it up as std's type, which blocks, and which a child process can be given.
            pub fn into_std(self) -> io::Result<io::$name> {
                self.0.into_blocking()
            }
        }

        descriptor_traits!($name);
    };
}

pipe_end!(PipeReader, Read);
pipe_end!(PipeWriter, Write);
stream_reads!(PipeReader);
stream_writes!(PipeWriter);
