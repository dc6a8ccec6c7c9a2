//! Reads a small file from the kernel's caches, which takes a quarter of the time of a trip to the pool.

use std::io::IoSliceMut;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, StatxFlags, openat2, statx};
use rustix::io::{ReadWriteFlags, preadv2};

/// Copying this much takes about as long as the trip.
const LARGEST: u64 = 128 << 10;

/// `None` if a call might wait for a disk or a server, or fails. Nothing has then been done that a reader could notice.
pub(super) fn read(path: &Path) -> Option<Vec<u8>> {
    // Opening a pipe or a device has effects, so the first look opens nothing.
    let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC;
    let found = statx(open(path, OFlags::PATH)?, c"", flags, StatxFlags::TYPE | StatxFlags::SIZE).ok()?;
    // A file system with no disk of its own may have to ask a server to open a file.
    let is_on_a_disk = FileType::from_raw_mode(found.stx_mode.into()).is_file() && found.stx_dev_major != 0;
    if !is_on_a_disk || found.stx_size > LARGEST {
        return None;
    }
    let file = open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY)?;
    let (mut bytes, mut filled) = (vec![0; found.stx_size as usize + 1], 0);
    while filled < bytes.len() {
        match preadv2(
            &file,
            &mut [IoSliceMut::new(&mut bytes[filled..])],
            filled as u64,
            ReadWriteFlags::NOWAIT,
        )
        .ok()?
        {
            0 => {
                bytes.truncate(filled);
                return Some(bytes);
            }
            count => filled += count,
        }
    }
    // It has grown meanwhile.
    None
}

fn open(path: &Path, flags: OFlags) -> Option<OwnedFd> {
    openat2(CWD, path, flags | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::CACHED).ok()
}
