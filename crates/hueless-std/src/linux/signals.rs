//! Wraps signal handlers, so that no call parks in one.
//!
//! A handler may have interrupted anything, the scheduler included. The program never sees the wrappers: a call
//! that asks for a signal's handler is given its own.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::{self, ManuallyDrop};
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use hueless::__std_calls::Unhooked;
use libc::{SIG_DFL, SIG_IGN, sighandler_t, siginfo_t};

use super::symbols::real;
use super::{errno, futex, install};

const LAST: usize = 64;

/// The program's handlers: those that take only the number, and those that take `siginfo_t`. They are kept
/// apart so that a signal which comes during a change never gets the one with the other's arguments.
static HANDLERS: [[AtomicUsize; LAST + 1]; 2] = [const { [const { AtomicUsize::new(0) }; LAST + 1] }; 2];

type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut c_void);
static WRAPPERS: [Handler; 2] = [wrapper::<0>, wrapper::<1>];

thread_local!(static IS_IN_HANDLER: Cell<bool> = const { Cell::new(false) });

/// Whether the caller may have interrupted the holder of one of our locks.
pub(super) fn is_in_handler() -> bool {
    IS_IN_HANDLER.get()
}

/// These come from the program's own instructions, so never from under our locks.
fn is_fault(signal: c_int) -> bool {
    matches!(signal, libc::SIGSEGV | libc::SIGBUS | libc::SIGILL | libc::SIGFPE | libc::SIGTRAP)
}

/// It has nothing to drop, since a handler may leave by `siglongjmp`. That fiber's calls then block their threads.
unsafe extern "C-unwind" fn wrapper<const FORM: usize>(
    signal: c_int,
    info: *mut siginfo_t,
    context: *mut c_void,
) {
    let unhooked = ManuallyDrop::new(Unhooked::begin());
    let outer = IS_IN_HANDLER.replace(is_in_handler() || !is_fault(signal));
    let handler = HANDLERS[FORM][signal as usize].load(SeqCst);
    // SAFETY: a wrapper is installed only after a handler of its form has been stored.
    unsafe {
        match FORM {
            0 => mem::transmute::<usize, unsafe extern "C-unwind" fn(c_int)>(handler)(signal),
            _ => mem::transmute::<usize, Handler>(handler)(signal, info, context),
        }
    }
    IS_IN_HANDLER.set(outer);
    drop(ManuallyDrop::into_inner(unhooked));
}

fn form_of(handler: sighandler_t) -> Option<usize> {
    WRAPPERS.iter().position(|&wrapper| wrapper as usize == handler)
}

/// Has `set` install a wrapper in place of `handler`. It returns the former handler, which this unwraps.
fn exchange(
    signal: c_int,
    new: Option<(sighandler_t, usize)>,
    set: impl FnOnce(Option<sighandler_t>) -> sighandler_t,
) -> sighandler_t {
    let Some(slots) = usize::try_from(signal).ok().filter(|&it| it <= LAST && install::has_been_on()) else {
        return set(None);
    };
    let mut before = [0, 1].map(|form| HANDLERS[form][slots].load(SeqCst));
    let is_function =
        |handler| !matches!(handler, SIG_DFL | SIG_IGN | libc::SIG_ERR) && form_of(handler).is_none();
    let wrapper = new.filter(|&(handler, _)| is_function(handler)).map(|(handler, form)| {
        if !is_fault(signal) && !is_in_handler() && install::is_on() && install::is_own_process() {
            errno::preserve(futex::deferred::start);
        }
        before[form] = HANDLERS[form][slots].swap(handler, SeqCst);
        WRAPPERS[form] as usize
    });
    let former = set(wrapper);
    form_of(former).map_or(former, |form| before[form])
}

pub(super) unsafe fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: rule 1. glibc reads `new` before it writes `old`, and so do we.
    unsafe {
        let (mut action, mut status) = (new.as_ref().copied(), 0);
        let asked =
            action.map(|action| (action.sa_sigaction, usize::from(action.sa_flags & libc::SA_SIGINFO != 0)));
        let former = exchange(signal, asked, |wrapper| {
            action.iter_mut().zip(wrapper).for_each(|(action, wrapper)| action.sa_sigaction = wrapper);
            status = real::sigaction(signal, action.as_ref().map_or(ptr::null(), ptr::from_ref), old);
            if status == 0 && !old.is_null() { (*old).sa_sigaction } else { SIG_DFL }
        });
        if status == 0 && !old.is_null() {
            (*old).sa_sigaction = former;
        }
        status
    }
}

pub(super) unsafe fn signal(
    real: unsafe fn(c_int, sighandler_t) -> sighandler_t,
    number: c_int,
    handler: sighandler_t,
) -> sighandler_t {
    // SAFETY: rule 1.
    exchange(number, Some((handler, 0)), |wrapper| unsafe { real(number, wrapper.unwrap_or(handler)) })
}

/// Wraps the handlers that were set before the hooks were on.
pub(super) fn wrap_all() {
    for signal in 1..=LAST as c_int {
        // SAFETY: all zeroes is a valid `sigaction`, and each signal is given the action that it has.
        unsafe {
            let [mut current, mut replaced]: [libc::sigaction; 2] = mem::zeroed();
            if sigaction(signal, ptr::null(), &mut current) != 0
                || matches!(current.sa_sigaction, SIG_DFL | SIG_IGN)
            {
                continue;
            }
            // Another thread may have changed it in between.
            if sigaction(signal, &current, &mut replaced) == 0
                && replaced.sa_sigaction != current.sa_sigaction
            {
                sigaction(signal, &replaced, ptr::null_mut());
            }
        }
    }
}
