//! Asks the system about one descriptor, without waiting.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use rustix::event::{FdSetElement, PollFd, PollFlags, Timespec, fd_set_insert, fd_set_num_elements, select};
use rustix::io::retry_on_intr;

/// Whether a call would go ahead or fail at once. `wanted` is `IN` or `OUT`.
pub(crate) fn is_ready(fd: BorrowedFd<'_>, wanted: PollFlags) -> io::Result<bool> {
    match poll(fd, wanted)? {
        // That is all that macOS says of terminals and other devices.
        PollFlags::NVAL => is_selected(fd, wanted),
        found => Ok(!found.is_empty()),
    }
}

/// Whether a socket has been shut down for reading. Only Linux needs asking: elsewhere a receive tells.
pub(crate) fn is_read_closed(fd: BorrowedFd<'_>) -> bool {
    #[cfg(target_os = "linux")]
    let closed = PollFlags::RDHUP;
    #[cfg(not(target_os = "linux"))]
    let closed = PollFlags::empty();
    poll(fd, closed).is_ok_and(|found| found.intersects(closed))
}

fn poll(fd: BorrowedFd<'_>, wanted: PollFlags) -> io::Result<PollFlags> {
    let mut asked = [PollFd::new(&fd, wanted)];
    retry_on_intr(|| rustix::event::poll(&mut asked, Some(&Timespec::default())))?;
    Ok(asked[0].revents())
}

fn is_selected(fd: BorrowedFd<'_>, wanted: PollFlags) -> io::Result<bool> {
    let bound = fd.as_raw_fd() + 1;
    let ask = || {
        let mut set = vec![FdSetElement::default(); fd_set_num_elements(1, bound)];
        fd_set_insert(&mut set, fd.as_raw_fd());
        let (reads, writes) =
            if wanted == PollFlags::IN { (Some(&mut set[..]), None) } else { (None, Some(&mut set[..])) };
        // SAFETY: the one descriptor in the set is borrowed, and so is open.
        unsafe { select(bound, reads, writes, None, Some(&Timespec::default())) }
    };
    Ok(retry_on_intr(ask)? != 0)
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use std::io::Write;
    use std::os::fd::AsFd;

    use super::*;

    #[test]
    fn select_agrees_with_poll() {
        let (reader, mut writer) = io::pipe().unwrap();
        for has_input in [false, true] {
            for ask in [is_ready, is_selected] {
                assert_eq!(ask(reader.as_fd(), PollFlags::IN).unwrap(), has_input);
                assert!(ask(writer.as_fd(), PollFlags::OUT).unwrap());
            }
            writer.write_all(b"x").unwrap();
        }
    }
}
