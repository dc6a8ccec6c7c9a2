//! A handler of faults that was there before ours is called as the kernel would have called it.

use std::ffi::c_int;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{mem, ptr};

use hueless::prelude::*;

use crate::support::alone;

static CALLS: AtomicUsize = AtomicUsize::new(0);
static WAS_BLOCKED: AtomicBool = AtomicBool::new(false);

extern "C" fn record(signal: c_int) {
    // SAFETY: all zeroes is a valid set, and with no new mask the call only reads the present one.
    let is_blocked = unsafe {
        let mut mask = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
        libc::sigismember(&mask, signal) == 1
    };
    WAS_BLOCKED.store(is_blocked, SeqCst);
    CALLS.fetch_add(1, SeqCst);
}

fn disposition() -> libc::sighandler_t {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new one the call only reads.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGSEGV, ptr::null(), &mut action);
        action.sa_sigaction
    }
}

/// Starts a runtime on top of a handler, and has a task raise the signal. Gives our own handler's address.
fn raise_over(handler: Option<extern "C" fn(c_int)>, flags: c_int) -> libc::sighandler_t {
    // SAFETY: all zeroes is a valid `sigaction`, and the handler has the signature for no `SA_SIGINFO`.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler.map_or(libc::SIG_IGN, |handler| handler as usize);
        action.sa_flags = flags;
        libc::sigaction(libc::SIGSEGV, &action, ptr::null_mut());
    }
    hueless::run(|| {
        let ours = disposition();
        // SAFETY: the signal is handled or ignored.
        assert_eq!(hueless::go(|| unsafe { libc::raise(libc::SIGSEGV) }).wait().unwrap(), 0);
        ours
    })
}

#[test]
fn a_plain_handler_runs_with_its_signal_blocked() {
    alone(&[], || {
        let ours = raise_over(Some(record), 0);
        assert_eq!((CALLS.load(SeqCst), WAS_BLOCKED.load(SeqCst), disposition()), (1, true, ours));
    });
}

/// One that leaves by a jump, as a WebAssembly engine's may, would otherwise leave the signal blocked.
#[test]
fn a_handler_that_asked_for_it_runs_with_its_signal_unblocked() {
    alone(&[], || {
        raise_over(Some(record), libc::SA_NODEFER);
        assert_eq!((CALLS.load(SeqCst), WAS_BLOCKED.load(SeqCst)), (1, false));
    });
}

/// A crash reporter returns, and counts on the repeated fault to end the process.
#[test]
fn a_handler_for_one_signal_gives_way_to_the_default() {
    alone(&[], || {
        raise_over(Some(record), libc::SA_RESETHAND);
        assert_eq!((CALLS.load(SeqCst), disposition()), (1, libc::SIG_DFL));
    });
}

#[test]
fn an_ignored_signal_leaves_overflows_explained() {
    alone(&[], || assert_eq!(raise_over(None, 0), disposition()));
}
