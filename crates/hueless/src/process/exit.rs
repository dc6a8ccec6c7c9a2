//! A descriptor that becomes readable when a child has ended.
//!
//! A handler for `SIGCHLD` would interrupt the user's system calls, and wake every waiter each time.

use std::io;
use std::os::fd::OwnedFd;

use rustix::process::{Pid, WaitId, WaitIdOptions};

/// `child` must not have been reaped, and is not reaped by this.
pub(super) fn notice_of_exit(child: Pid) -> io::Result<OwnedFd> {
    // Old kernels, sandboxes and emulators refuse it.
    #[cfg(target_os = "linux")]
    if let Ok(notice) = rustix::process::pidfd_open(child, rustix::process::PidfdFlags::empty()) {
        return Ok(notice);
    }
    notice_from_thread(child)
}

fn notice_from_thread(child: Pid) -> io::Result<OwnedFd> {
    let (notice, held_until_exit) = io::pipe()?;
    std::thread::Builder::new().name("hueless-child".into()).stack_size(super::THREAD_STACK).spawn(
        move || {
            let ended =
                || rustix::process::waitid(WaitId::Pid(child), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            // An error means that the child has been reaped already.
            let _ = rustix::io::retry_on_intr(ended);
            drop(held_until_exit);
        },
    )?;
    Ok(notice.into())
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;
    use crate::Wait;
    use crate::io::Pollable;

    #[test]
    fn a_thread_gives_notice_of_an_exit_and_leaves_the_status() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let notice = Pollable::new(notice_from_thread(Pid::from_child(&child)).unwrap()).unwrap();
        assert!(futures::FutureExt::now_or_never(notice.readable()).is_none());
        drop(child.stdin.take());
        notice.readable().wait().unwrap();
        assert!(child.try_wait().unwrap().unwrap().success());
        child.wait().unwrap();
    }
}
