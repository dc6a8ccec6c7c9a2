//! Calls that a fiber makes under its carrier's identity.
//!
//! The compiler assumes that the thread pointer never changes within a function. So it changes only in assembly
//! code, which calls the closure through a pointer: nothing can be inlined across that.
#![allow(unsafe_code)]

use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use super::platform::arch;
use super::record::Record;
use super::switch::Call;

/// Runs `body` on the current stack, with the carrier's thread-locals. On a plain thread it is a plain call.
///
/// Code that asks for its thread's stack, as `stacker` does, is told of the carrier's. It needs [`on_carrier_stack`].
#[inline]
pub(crate) fn as_carrier<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    match Record::current_carrier() {
        Some(carrier) => call(carrier, false, body),
        None => body(),
    }
}

/// As [`as_carrier`], and on the carrier's own stack, below its saved frames. A backtrace taken inside goes on
/// into the fiber's frames.
#[inline]
pub(crate) fn on_carrier_stack<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    match Record::current_carrier() {
        Some(carrier) => call(carrier, true, body),
        None => body(),
    }
}

#[inline]
fn call<T: Send>(carrier: &Record, change_stack: bool, body: impl FnOnce() -> T + Send) -> T {
    // The count of panics is a thread-local, so a panic has to end under the identity that it began under.
    let mut call = Call::new(|| panic::catch_unwind(AssertUnwindSafe(body)));
    let (function, argument) = call.erased();
    let saved = carrier.stack_pointer.get();
    let (stack, caller) =
        if change_stack { (saved, ptr::null()) } else { (0, ptr::from_ref(Record::current())) };
    let outer_caller = carrier.caller.replace(caller);
    // SAFETY: the carrier is suspended in a call on this kernel thread, so to its thread-locals and its stack
    // this is a nested call. What crosses between the identities is `Send`, and the call does not unwind.
    unsafe { arch::call_as(argument, function, carrier.thread_pointer.get(), stack) };
    carrier.caller.set(outer_caller);
    // `body` may have carried fibers of its own, and each switch to one overwrites this.
    carrier.stack_pointer.set(saved);
    call.result().unwrap_or_else(|payload| panic::resume_unwind(payload))
}
