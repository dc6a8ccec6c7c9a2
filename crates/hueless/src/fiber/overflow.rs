//! Turns a fault in a stack's guard into a message and an abort. Other faults go where they went before.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::{Once, OnceLock};
use std::{fmt, mem, ptr};

use crate::sys::memory::{self, Mapping};

/// Given a faulting address, writes the message and returns true if it is an overflow. It runs in a
/// signal handler, so it must not allocate or wait.
pub(crate) type Explain = fn(address: usize, out: &mut dyn fmt::Write) -> bool;

const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

static EXPLAIN: OnceLock<Explain> = OnceLock::new();
static PREVIOUS: [OnceLock<libc::sigaction>; 2] = [const { OnceLock::new() }; 2];

/// Installs the handler, once for the process.
pub(crate) fn install(explain: Explain) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        EXPLAIN.get_or_init(|| explain);
        for (signal, previous) in SIGNALS.into_iter().zip(&PREVIOUS) {
            // SAFETY: all zeroes is a valid `sigaction`, and `on_fault` has the `SA_SIGINFO` signature.
            unsafe {
                let mut action: libc::sigaction = mem::zeroed();
                libc::sigaction(signal, ptr::null(), &mut action);
                previous.get_or_init(|| action);
                action.sa_sigaction = on_fault as *const () as usize;
                // The mask and these flags are kept, since the previous handler runs inside ours.
                action.sa_flags &= libc::SA_NODEFER | libc::SA_RESTART;
                action.sa_flags |= libc::SA_SIGINFO | libc::SA_ONSTACK;
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    });
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`.
    let (address, sent_by_a_process) = unsafe { ((*info).si_addr().addr(), (*info).si_code <= 0) };
    // A signal that was sent has no address.
    if !sent_by_a_process && EXPLAIN.get().is_some_and(|explain| explain(address, &mut RawStderr)) {
        std::process::abort();
    }
    let Some(previous) = PREVIOUS[usize::from(signal != SIGNALS[0])].get() else { std::process::abort() };
    // SAFETY: `previous` came from the kernel, and its flags say which signature its handler has.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_IGN if sent_by_a_process => {}
            // On return the instruction faults again, and meets the old disposition.
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, previous, ptr::null_mut());
                if sent_by_a_process {
                    libc::raise(signal);
                }
            }
            handler => {
                if previous.sa_flags & libc::SA_RESETHAND != 0 {
                    libc::signal(signal, libc::SIG_DFL);
                }
                if previous.sa_flags & libc::SA_SIGINFO != 0 {
                    type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
                    mem::transmute::<usize, Handler>(handler)(signal, info, context);
                } else {
                    mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal);
                }
            }
        }
    }
}

/// Standard error with no lock and no buffer.
struct RawStderr;

impl fmt::Write for RawStderr {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // SAFETY: `text` is valid for its length.
        unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
        Ok(())
    }
}

/// Somewhere for the handler to run when the thread's current stack is full.
///
/// std gives its threads one only when Rust has the program's `main`, and a small one.
pub(crate) struct SignalStack {
    previous: libc::stack_t,
    _mapping: Mapping,
}

impl SignalStack {
    /// Room for the largest register file and for formatting in a debug build.
    const SIZE: usize = 128 * 1024;

    /// Without one an overflow still ends the process, with a plain segmentation fault.
    pub(crate) fn install() -> Option<Self> {
        let guard = memory::page_size();
        let mapping = Mapping::new(guard + Self::SIZE).ok()?;
        let ss_sp = ptr::with_exposed_provenance_mut(mapping.start() + guard);
        // SAFETY: the mapping is new, and stays alive until `drop`, on this thread, takes it out of use.
        unsafe {
            memory::guard_by_protection(mapping.start()..mapping.start() + guard).ok()?;
            let mut previous = mem::zeroed();
            let stack = libc::stack_t { ss_sp, ss_flags: 0, ss_size: Self::SIZE };
            (libc::sigaltstack(&stack, &mut previous) == 0).then_some(Self { previous, _mapping: mapping })
        }
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        // macOS checks the size even of a stack that is being disabled.
        if self.previous.ss_flags & libc::SS_DISABLE != 0 {
            self.previous.ss_size = Self::SIZE;
        }
        // SAFETY: this puts back what the thread had, which std frees only when the thread ends.
        unsafe { libc::sigaltstack(&self.previous, ptr::null_mut()) };
    }
}
