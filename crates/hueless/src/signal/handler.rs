//! The signal handler, and what it has replaced. It only notes the signal, and writes to a pipe.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::io::{self, PipeReader, PipeWriter};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::{mem, ptr};

/// Signals are numbered from one up to this.
pub(super) const LAST: u8 = 64;

type PlainHandler = unsafe extern "C" fn(c_int);
type InfoHandler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// Never closed, since a handler may be running at any time.
static PIPE: OnceLock<(PipeReader, PipeWriter)> = OnceLock::new();
/// The signals that have come since they were last taken.
static PENDING: AtomicU64 = AtomicU64::new(0);
/// By signal, the earlier handler as a [`PlainHandler`] and as an [`InfoHandler`], or zero.
static EARLIER: [[AtomicUsize; 2]; LAST as usize + 1] = [const { [const { AtomicUsize::new(0) }; 2] }; _];

pub(super) fn bit(number: u8) -> u64 {
    1 << (number - 1)
}

/// It becomes readable when a signal has come, or after [`interrupt`].
pub(super) fn pipe() -> io::Result<&'static PipeReader> {
    if let Some((reader, _)) = PIPE.get() {
        return Ok(reader);
    }
    let (reader, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&reader, true)?;
    rustix::io::ioctl_fionbio(&writer, true)?;
    Ok(&PIPE.get_or_init(|| (reader, writer)).0)
}

pub(super) fn interrupt() {
    // A full pipe is readable already.
    let _ = PIPE.get().map(|(_, writer)| rustix::io::write(writer, &[0]));
}

/// Call it after emptying the pipe.
pub(super) fn take_pending() -> u64 {
    PENDING.swap(0, SeqCst)
}

extern "C" fn handle(number: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let [plain, with_info] = EARLIER[number as usize].each_ref().map(|handler| handler.load(SeqCst));
    // SAFETY: each is zero, which is `None`, or a handler of that type for this signal.
    unsafe {
        mem::transmute::<usize, Option<PlainHandler>>(plain).inspect(|handler| handler(number));
        mem::transmute::<usize, Option<InfoHandler>>(with_info)
            .inspect(|handler| handler(number, info, context));
    }
    // One write for each take, so the pipe never fills and `errno` is left alone.
    if PENDING.fetch_or(bit(number as u8), SeqCst) == 0 {
        interrupt();
    }
}

/// What the process does with a signal.
#[derive(Clone, Copy)]
pub(super) struct Disposition(libc::sigaction);

impl Disposition {
    pub(super) fn of(number: u8) -> io::Result<Self> {
        exchange(number, None)
    }

    pub(super) fn is_ours(self) -> bool {
        self.0.sa_sigaction == handle as InfoHandler as usize
    }

    pub(super) fn is_default(self) -> bool {
        self.0.sa_sigaction == libc::SIG_DFL
    }

    pub(super) fn is_ignored(self) -> bool {
        self.0.sa_sigaction == libc::SIG_IGN
    }

    pub(super) fn is_handler(self) -> bool {
        !self.is_default() && !self.is_ignored()
    }

    /// Installs our handler in place of this, which is the signal's present disposition. Ours will call it.
    pub(super) fn replace(self, number: u8) -> io::Result<()> {
        let takes_info = self.0.sa_flags & libc::SA_SIGINFO != 0;
        for (slot, is_its_type) in EARLIER[usize::from(number)].iter().zip([!takes_info, takes_info]) {
            slot.store(if is_its_type && self.is_handler() { self.0.sa_sigaction } else { 0 }, SeqCst);
        }
        let mut ours = self.0;
        ours.sa_sigaction = handle as InfoHandler as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | (self.0.sa_flags & libc::SA_ONSTACK);
        exchange(number, Some(&ours)).map(drop)
    }

    /// Puts back what [`replace`](Self::replace) took away.
    pub(super) fn restore(self, number: u8) {
        // It cannot fail for a signal whose handler could be set.
        let _ = exchange(number, Some(&self.0));
    }
}

fn exchange(number: u8, new: Option<&libc::sigaction>) -> io::Result<Disposition> {
    // SAFETY: all zeroes is a valid action. A new one is either what the signal had before, or has our handler, which
    // makes only async-signal-safe calls and cannot panic for a number up to `LAST`.
    unsafe {
        let mut old = mem::zeroed();
        match libc::sigaction(number.into(), new.map_or(ptr::null(), ptr::from_ref), &mut old) {
            0 => Ok(Disposition(old)),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// Sends the signal to this process.
pub(super) fn raise(number: u8) {
    // SAFETY: the calls touch no memory.
    unsafe { libc::kill(libc::getpid(), number.into()) };
}
