//! The system calls for a descriptor that blocks: a file, or a standard stream.
//!
//! A standard stream is shared with other processes, so it must not be made non-blocking. These calls
//! may wait for a disk, but never for a peer: they ask first, and say `WouldBlock`.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};

use rustix::buffer::spare_capacity;
use rustix::fs::FileType;
use rustix::io::retry_on_intr;
use rustix::pipe::PIPE_BUF;

use super::probe;
use crate::driver::Direction;

pub(crate) enum Descriptor {
    File(File),
    Stdin,
    Stdout,
    Stderr,
}

impl Descriptor {
    /// Reads what the system has in memory. Unlike the other calls it is fit for a worker.
    #[cfg(target_os = "linux")]
    pub(super) fn read_cached(&self, buf: &mut [u8]) -> Option<usize> {
        const AT_THE_CURSOR: u64 = u64::MAX;
        let bufs = &mut [io::IoSliceMut::new(buf)];
        let read = rustix::io::preadv2(self, bufs, AT_THE_CURSOR, rustix::io::ReadWriteFlags::NOWAIT);
        // Some kernels give zero before the end, so the end is left for a plain read to find.
        read.ok().filter(|&count| count > 0)
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) fn read_cached(&self, _buf: &mut [u8]) -> Option<usize> {
        None
    }

    pub(super) fn read(&self, most: usize) -> io::Result<Vec<u8>> {
        probe(self, Direction::Read)?;
        let mut bytes = Vec::with_capacity(most);
        retry_on_intr(|| rustix::io::read(self, spare_capacity(&mut bytes)))?;
        Ok(bytes)
    }

    pub(super) fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            // std's locks keep what `print!` writes in order with this, and out of the middle of it.
            Self::Stdout => {
                let mut stdout = io::stdout().lock();
                probe(self, Direction::Write)?;
                stdout.flush()?;
                self.write_what_fits(bytes)
            }
            Self::Stderr => {
                let _stderr = io::stderr().lock();
                self.write_what_fits(bytes)
            }
            Self::File(_) | Self::Stdin => self.write_what_fits(bytes),
        }
    }

    fn write_what_fits(&self, bytes: &[u8]) -> io::Result<usize> {
        let write = |bytes| Ok(retry_on_intr(|| rustix::io::write(self, bytes))?);
        let kind = FileType::from_raw_mode(rustix::fs::fstat(self)?.st_mode);
        if matches!(kind, FileType::RegularFile | FileType::BlockDevice) {
            return write(bytes);
        }
        // A pipe that says it has room has room for this much.
        let mut written = 0;
        for piece in bytes.chunks(PIPE_BUF) {
            match probe(self, Direction::Write).and_then(|()| write(piece)) {
                Ok(count) if count == piece.len() => written += count,
                Ok(count) => return Ok(written + count),
                Err(error) if written == 0 => return Err(error),
                // The next write meets the error again.
                Err(_) => break,
            }
        }
        Ok(written)
    }
}

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::File(file) => file.as_fd(),
            Self::Stdin => rustix::stdio::stdin(),
            Self::Stdout => rustix::stdio::stdout(),
            Self::Stderr => rustix::stdio::stderr(),
        }
    }
}
