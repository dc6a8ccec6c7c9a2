//! A descriptor that becomes readable when a child has ended.
//!
//! A handler for `SIGCHLD` would interrupt the user's system calls, and wake every waiter each time.

use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;
use std::{io, thread};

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
    let (notice, notifier) = UnixStream::pair()?;
    let thread = thread::Builder::new().name("hueless-child".into()).stack_size(super::THREAD_STACK);
    thread.spawn(move || notify_of_exit(child, WaitIdOptions::EXITED, &notifier))?;
    Ok(notice.into())
}

/// macOS also reports a child that has only stopped, whatever `changes` asks for.
fn notify_of_exit(child: Pid, changes: WaitIdOptions, notifier: &UnixStream) {
    /// A stop is reported again at once, for as long as it lasts. Asking this often costs next to nothing.
    const PAUSE_WHEN_STOPPED: Duration = Duration::from_millis(20);

    let change = || rustix::process::waitid(WaitId::Pid(child), changes | WaitIdOptions::NOWAIT);
    // An error means that the child has been reaped already.
    while rustix::io::retry_on_intr(change).is_ok_and(|status| status.is_some_and(|status| status.stopped()))
    {
        thread::sleep(PAUSE_WHEN_STOPPED);
    }
    // Closing would not do. macOS sets close-on-exec in a second step, so another child may have a duplicate.
    let _ = notifier.shutdown(Shutdown::Write);
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use std::process::{Command, Stdio};

    use rustix::process::{Signal, kill_process, waitid};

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

    #[test]
    fn a_stop_is_not_taken_for_an_exit() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let (pid, as_on_macos) = (Pid::from_child(&child), WaitIdOptions::EXITED | WaitIdOptions::STOPPED);
        kill_process(pid, Signal::STOP).unwrap();
        waitid(WaitId::Pid(pid), as_on_macos | WaitIdOptions::NOWAIT).unwrap();
        let (_notice, notifier) = UnixStream::pair().unwrap();
        let watcher = thread::spawn(move || notify_of_exit(pid, as_on_macos, &notifier));
        // Nothing signals that the watcher has seen the stop. Too short a pause would only let a fault pass.
        thread::sleep(Duration::from_millis(100));
        let is_early = watcher.is_finished();
        child.kill().unwrap();
        watcher.join().unwrap();
        child.wait().unwrap();
        assert!(!is_early);
    }

    #[test]
    fn notice_comes_though_the_notifier_is_still_open() {
        let mut child = Command::new("true").spawn().unwrap();
        let (notice, notifier) = UnixStream::pair().unwrap();
        notify_of_exit(Pid::from_child(&child), WaitIdOptions::EXITED, &notifier);
        child.wait().unwrap();
        assert!(futures::FutureExt::now_or_never(Pollable::new(notice).unwrap().readable()).is_some());
    }
}
