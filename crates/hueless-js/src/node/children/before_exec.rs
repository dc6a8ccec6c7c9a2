//! What Node does in a child before its program starts, and std has no setting for.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{mem, ptr};

/// `nohup` and a shell's `&` have a program ignore these. Its children would too, and `kill` would do nothing.
const OFTEN_IGNORED: [i32; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

pub(super) fn prepare(command: &mut Command, is_detached: bool) {
    // With a hook std has to fork, which is slow in a large process.
    if !is_detached && !OFTEN_IGNORED.into_iter().any(is_ignored) {
        return;
    }
    // SAFETY: between fork and exec this makes only system calls that are safe there, and takes no lock or memory.
    unsafe {
        command.pre_exec(move || {
            for signal in OFTEN_IGNORED {
                libc::signal(signal, libc::SIG_DFL);
            }
            is_detached.then(rustix::process::setsid).transpose()?;
            Ok(())
        });
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only reads the present one into it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
