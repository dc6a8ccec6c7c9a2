//! Wake-ups that a signal handler asks for, as with `Thread::unpark`.
//!
//! A handler may take no lock, so it marks the bucket, and a thread wakes all that wait there. That thread exists
//! only in a program that handles signals.

use std::ffi::{c_int, c_long};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::task::Waker;
use std::{mem, ptr, thread};

use hueless::__std_calls::Unhooked;

use super::{BUCKETS, Bucket, with_bucket};
use crate::platform::symbols::real;

static MARKS: [AtomicBool; BUCKETS] = [const { AtomicBool::new(false) }; BUCKETS];
/// Counts the marks. The thread sleeps on it.
static REQUESTS: AtomicU32 = AtomicU32::new(0);

pub(super) fn wake_bucket(index: usize) {
    MARKS[index].store(true, SeqCst);
    REQUESTS.fetch_add(1, SeqCst);
    on_requests(libc::FUTEX_WAKE, 1);
}

pub(in crate::platform) fn start() {
    static IS_STARTED: AtomicBool = AtomicBool::new(false);
    if IS_STARTED.swap(true, SeqCst) {
        return;
    }
    let _unhooked = Unhooked::begin();
    // SAFETY: all zeroes is a valid set, and the caller's mask is put back.
    unsafe {
        // The thread inherits this, and so takes no signal that the program means for its own.
        let [mut all, mut before]: [libc::sigset_t; 2] = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        IS_STARTED.store(thread::Builder::new().name("hueless-std".to_owned()).spawn(run).is_ok(), SeqCst);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
    }
}

fn run() {
    loop {
        let seen = REQUESTS.load(SeqCst);
        let marked = (0..BUCKETS).filter(|&index| MARKS[index].swap(false, SeqCst));
        marked.flat_map(|index| with_bucket(index, Bucket::take_all)).for_each(Waker::wake);
        on_requests(libc::FUTEX_WAIT, seen);
    }
}

fn on_requests(operation: c_int, value: u32) {
    let (word, operation) =
        (REQUESTS.as_ptr().expose_provenance() as c_long, operation | libc::FUTEX_PRIVATE_FLAG);
    // SAFETY: the word is static, and there is no time limit.
    unsafe { real::syscall(libc::SYS_futex, word, operation.into(), value.into(), 0, 0, 0) };
}
