//! The system calls for a descriptor that blocks: a file, or a standard stream.
//!
//! It may be shared with other processes, so it must not be made non-blocking. These calls may wait for a
//! disk, but not for a peer: they say `WouldBlock`.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::{Errno, readv, writev};
use rustix::net::{RecvAncillaryBuffer, RecvFlags, SendAncillaryBuffer, SendFlags};
use rustix::pipe::PIPE_BUF;
use rustix::termios::{LocalModes, SpecialCodeIndex};
use socket2::SockRef;

use super::probe;
use super::system_end::{MOST_BUFFERS, NO_SIGNAL};
use crate::driver::Direction;
use crate::task::context;

/// What the master of a pseudo-terminal takes at once.
const TERMINAL_PIECE: usize = 1024;

pub(crate) enum Descriptor {
    File(File, OnceLock<Kind>),
    Stdin,
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A regular file, a directory or a disk. It has no peer.
    Storage,
    Socket,
    Pipe,
    Terminal,
    /// Any other device, or an `eventfd` or the like. A write to it may be a message.
    Device,
}

impl Descriptor {
    /// A standard stream is asked each time, since `dup2` may have replaced it.
    pub(super) fn kind(&self) -> Kind {
        let ask = || match rustix::fs::fstat(self).map(|status| FileType::from_raw_mode(status.st_mode)) {
            Ok(FileType::Socket) => Kind::Socket,
            Ok(FileType::Fifo) => Kind::Pipe,
            Ok(FileType::CharacterDevice) if rustix::termios::isatty(self) => Kind::Terminal,
            Ok(FileType::CharacterDevice | FileType::Unknown) => Kind::Device,
            // After an error the call itself will say what is wrong.
            _ => Kind::Storage,
        };
        if let Self::File(_, kind) = self { *kind.get_or_init(ask) } else { ask() }
    }

    /// Whether `dup2` has put another file in a standard stream's place since the last call.
    pub(super) fn has_been_replaced(&self) -> bool {
        static INODES: [AtomicU64; 3] = [const { AtomicU64::new(0) }; 3];
        let known = INODES.get(self.as_fd().as_raw_fd() as usize).filter(|_| !matches!(self, Self::File(..)));
        known.is_some_and(|known| {
            rustix::fs::fstat(self).is_ok_and(|now| known.swap(now.st_ino, Relaxed) != now.st_ino)
        })
    }

    /// How long a blocking call would wait, by the descriptor's own settings.
    pub(super) fn timeout(&self, kind: Kind, direction: Direction) -> Option<Duration> {
        match (kind, direction) {
            (Kind::Socket, Direction::Read) => SockRef::from(self).read_timeout().ok()?,
            (Kind::Socket, Direction::Write) => SockRef::from(self).write_timeout().ok()?,
            (Kind::Terminal, Direction::Read) => match self.raw_mode()? {
                (0, tenths @ 1..) => Some(Duration::from_millis(100) * tenths.into()),
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn read(&self, kind: Kind, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        let taken = bufs.len().min(MOST_BUFFERS);
        let bufs = &mut bufs[..taken];
        let room = bufs.iter().map(|buf| buf.len()).sum();
        match kind {
            _ if room == 0 => {}
            Kind::Storage => {}
            Kind::Socket => {
                let nothing = &mut RecvAncillaryBuffer::default();
                return Ok(rustix::net::recvmsg(self, bufs, nothing, RecvFlags::DONTWAIT)?.bytes);
            }
            // Such a read can end before the terminal counts as readable.
            Kind::Terminal if matches!(self.raw_mode(), Some((least, 0)) if least == 0 || least > room) => {}
            Kind::Terminal => self.ask(Direction::Read)?,
            Kind::Pipe | Kind::Device => match without_waiting::read(self, bufs) {
                Some(result) => return result,
                None => self.ask(Direction::Read)?,
            },
        }
        self.read_plainly(bufs)
    }

    /// It may wait for a peer.
    pub(super) fn read_plainly(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        Ok(if let [only] = bufs { rustix::io::read(self, &mut **only) } else { readv(self, bufs) }?)
    }

    /// It may wait for a peer.
    pub(super) fn write_plainly(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        Ok(if let [only] = bufs { rustix::io::write(self, only) } else { writev(self, bufs) }?)
    }

    pub(super) fn write(&self, kind: Kind, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        let bufs = &bufs[..bufs.len().min(MOST_BUFFERS)];
        match self {
            // std's locks keep what `print!` writes in order with this, and out of the middle of it.
            Self::Stdout => {
                let mut stdout = io::stdout().lock();
                let has_peer = matches!(kind, Kind::Socket | Kind::Pipe | Kind::Terminal);
                match if has_peer { self.ask(Direction::Write) } else { Ok(()) } {
                    Ok(()) => stdout.flush()?,
                    // A socket says no long before it is full, and last words matter more than their order.
                    Err(_) if context::with(context::Context::cancel_reason).is_some() => {}
                    Err(error) => return Err(error),
                }
                self.write_what_fits(kind, bufs)
            }
            Self::Stderr => {
                let _stderr = io::stderr().lock();
                self.write_what_fits(kind, bufs)
            }
            Self::File(..) | Self::Stdin => self.write_what_fits(kind, bufs),
        }
    }

    fn write_what_fits(&self, kind: Kind, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        match kind {
            Kind::Storage => self.write_plainly(bufs),
            Kind::Socket => {
                let nothing = &mut SendAncillaryBuffer::default();
                Ok(rustix::net::sendmsg(self, bufs, nothing, NO_SIGNAL | SendFlags::DONTWAIT)?)
            }
            Kind::Pipe => {
                without_waiting::write(self, bufs).unwrap_or_else(|| self.write_in_pieces(bufs, PIPE_BUF))
            }
            Kind::Terminal => match self.reopen_terminal() {
                Some(non_blocking) => Ok(writev(non_blocking, bufs)?),
                None => self.write_in_pieces(bufs, TERMINAL_PIECE),
            },
            // Many never say that they have room, though they take every write.
            Kind::Device => without_waiting::write(self, bufs).unwrap_or_else(|| self.write_plainly(bufs)),
        }
    }

    /// The same terminal, with flags that nobody shares. A master has no name by which to open it again.
    fn reopen_terminal(&self) -> Option<OwnedFd> {
        if self.is_master() || self.forbids(Direction::Write) {
            return None;
        }
        let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        rustix::fs::open(rustix::termios::ttyname(self, []).ok()?, flags, Mode::empty()).ok()
    }

    /// For a descriptor that has room for `most` bytes whenever it says that it has any.
    fn write_in_pieces(&self, bufs: &[IoSlice<'_>], most: usize) -> io::Result<usize> {
        let write =
            |piece: &[IoSlice<'_>]| self.ask(Direction::Write).and_then(|()| self.write_plainly(piece));
        match bufs.iter().map(|buf| buf.len()).sum() {
            0 => return self.write_plainly(bufs),
            total if total <= most => return write(bufs),
            _ => {}
        }
        let mut written = 0;
        for piece in bufs.iter().flat_map(|buf| buf.chunks(most)) {
            match write(&[IoSlice::new(piece)]) {
                Ok(count) if count == piece.len() => written += count,
                Ok(count) => return Ok(written + count),
                Err(error) if written == 0 => return Err(error),
                // The next write meets the error again.
                Err(_) => break,
            }
        }
        Ok(written)
    }

    /// Says `WouldBlock` if a call would wait. One that the descriptor is not open for is never ready, and fails at once.
    fn ask(&self, direction: Direction) -> io::Result<()> {
        probe(self, direction)
            .map_err(|error| if self.forbids(direction) { Errno::BADF.into() } else { error })
    }

    fn forbids(&self, direction: Direction) -> bool {
        let forbidding = if direction == Direction::Read { OFlags::WRONLY } else { OFlags::RDONLY };
        rustix::fs::fcntl_getfl(self).is_ok_and(|flags| flags & OFlags::RWMODE == forbidding)
    }

    fn is_master(&self) -> bool {
        rustix::pty::ptsname(self, []).is_ok()
    }

    /// A terminal's `VMIN` and `VTIME`, if they govern its reads. The master of a pseudo-terminal shows its slave's.
    fn raw_mode(&self) -> Option<(usize, u8)> {
        let mode = rustix::termios::tcgetattr(self).ok()?;
        let codes = &mode.special_codes;
        let is_raw = !mode.local_modes.contains(LocalModes::ICANON) && !self.is_master();
        is_raw.then(|| (codes[SpecialCodeIndex::VMIN].into(), codes[SpecialCodeIndex::VTIME]))
    }
}

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::File(file, _) => file.as_fd(),
            Self::Stdin => rustix::stdio::stdin(),
            Self::Stdout => rustix::stdio::stdout(),
            Self::Stderr => rustix::stdio::stderr(),
        }
    }
}

/// Calls that are non-blocking by themselves, so that no other process can take the input or the room after we have
/// asked. They give `None` where the system or the device does not offer that.
#[cfg(target_os = "linux")]
mod without_waiting {
    use rustix::io::{ReadWriteFlags, preadv2, pwritev2};

    use super::{Descriptor, Errno, IoSlice, IoSliceMut, io};

    const AT_THE_CURSOR: u64 = u64::MAX;

    pub(super) fn read(from: &Descriptor, bufs: &mut [IoSliceMut<'_>]) -> Option<io::Result<usize>> {
        if_offered(preadv2(from, bufs, AT_THE_CURSOR, ReadWriteFlags::NOWAIT))
    }

    pub(super) fn write(to: &Descriptor, bufs: &[IoSlice<'_>]) -> Option<io::Result<usize>> {
        // The vectored calls skip an empty write, which a device may refuse.
        let is_empty = bufs.iter().all(|buf| buf.is_empty());
        if is_empty { None } else { if_offered(pwritev2(to, bufs, AT_THE_CURSOR, ReadWriteFlags::NOWAIT)) }
    }

    fn if_offered(result: rustix::io::Result<usize>) -> Option<io::Result<usize>> {
        // A sandbox answers `EPERM` to a call that it does not know.
        (!matches!(result, Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::PERM))).then(|| Ok(result?))
    }
}

#[cfg(not(target_os = "linux"))]
mod without_waiting {
    use super::{Descriptor, IoSlice, IoSliceMut, io};

    pub(super) fn read(_: &Descriptor, _: &mut [IoSliceMut<'_>]) -> Option<io::Result<usize>> {
        None
    }

    pub(super) fn write(_: &Descriptor, _: &[IoSlice<'_>]) -> Option<io::Result<usize>> {
        None
    }
}
