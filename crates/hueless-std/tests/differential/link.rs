//! A descriptor of some kind, and its other end. The kernel wakes the waiters of these within the peer's own call.

use std::ffi::{CString, c_int};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use crate::calls::pattern;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Socket(c_int),
    Pipe { is_named: bool, reads: bool },
    Counter,
}

pub struct Link {
    pub kind: Kind,
    pub ours: OwnedFd,
    /// It never blocks.
    pub peer: Option<OwnedFd>,
}

pub fn own(fd: RawFd) -> OwnedFd {
    assert!(fd >= 0, "{}", std::io::Error::last_os_error());
    unsafe { OwnedFd::from_raw_fd(fd) }
}

pub fn set_nonblocking(fd: &impl AsRawFd, is_on: bool) {
    assert_eq!(unsafe { libc::ioctl(fd.as_raw_fd(), libc::FIONBIO, &c_int::from(is_on)) }, 0);
}

pub fn is_nonblocking(fd: &impl AsRawFd) -> bool {
    unsafe { libc::fcntl(fd.as_raw_fd(), libc::F_GETFL) & libc::O_NONBLOCK != 0 }
}

pub fn set_option<T>(fd: &impl AsRawFd, name: c_int, value: T) {
    let (value, size) = ((&raw const value).cast(), size_of::<T>() as u32);
    assert_eq!(unsafe { libc::setsockopt(fd.as_raw_fd(), libc::SOL_SOCKET, name, value, size) }, 0);
}

pub fn set_timeouts(fd: &impl AsRawFd, millis: i64) {
    for name in [libc::SO_RCVTIMEO, libc::SO_SNDTIMEO] {
        set_option(fd, name, libc::timeval { tv_sec: 0, tv_usec: millis * 1000 });
    }
}

fn named_pipe() -> [RawFd; 2] {
    let path = format!("{}/fifo-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let name = CString::new(path.as_str()).unwrap();
    assert_eq!(unsafe { libc::mkfifo(name.as_ptr(), 0o600) }, 0);
    let ends = [libc::O_RDONLY, libc::O_WRONLY]
        .map(|mode| unsafe { libc::open(name.as_ptr(), mode | libc::O_NONBLOCK) });
    std::fs::remove_file(path).unwrap();
    ends
}

impl Link {
    pub fn new(kind: Kind) -> Self {
        let mut ends = [-1; 2];
        match kind {
            Kind::Socket(form) => _ = unsafe { libc::socketpair(libc::AF_UNIX, form, 0, ends.as_mut_ptr()) },
            Kind::Pipe { is_named: true, .. } => ends = named_pipe(),
            Kind::Pipe { .. } => _ = unsafe { libc::pipe(ends.as_mut_ptr()) },
            Kind::Counter => {
                let counter = unsafe { libc::eventfd(0, 0) };
                ends = [counter, unsafe { libc::dup(counter) }];
            }
        }
        if matches!(kind, Kind::Pipe { reads: false, .. }) {
            ends.reverse();
        }
        let [ours, peer] = ends.map(own);
        set_nonblocking(&peer, true);
        set_nonblocking(&ours, false);
        Self { kind, ours, peer: Some(peer) }
    }

    fn peer(&self) -> RawFd {
        self.peer.as_ref().map_or(-1, AsRawFd::as_raw_fd)
    }

    pub fn send(&self, size: usize) -> isize {
        let bytes =
            if self.kind == Kind::Counter { (size as u64).to_ne_bytes().to_vec() } else { pattern(size) };
        unsafe { libc::write(self.peer(), bytes.as_ptr().cast(), bytes.len()) }
    }

    /// All that the peer can read now.
    pub fn drain(&self) -> Vec<u8> {
        let (mut all, mut buffer) = (Vec::new(), vec![0u8; 1 << 16]);
        // An empty message is not the end, but many in a row are.
        let mut empty_reads = 0;
        while self.kind != Kind::Counter && empty_reads < 20 {
            match usize::try_from(unsafe {
                libc::read(self.peer(), buffer.as_mut_ptr().cast(), buffer.len())
            }) {
                Ok(0) => empty_reads += 1,
                Ok(size) => all.extend(&buffer[..size]),
                Err(_) => break,
            }
        }
        all
    }

    /// Leaves no room for a write. Returns how many pages that took.
    pub fn fill(&self) -> usize {
        let (was_nonblocking, page) = (is_nonblocking(&self.ours), [0u8; 4096]);
        set_nonblocking(&self.ours, true);
        let write = || unsafe { libc::write(self.ours.as_raw_fd(), page.as_ptr().cast(), page.len()) };
        let pages = std::iter::repeat_with(write).take_while(|&written| written > 0).count();
        set_nonblocking(&self.ours, was_nonblocking);
        pages
    }
}
