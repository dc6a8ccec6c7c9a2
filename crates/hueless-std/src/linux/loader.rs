//! Keeps a task from parking in a library's constructor or destructor.
//!
//! The loader holds its lock meanwhile, and every new thread needs that lock. So no thread could be added to resume
//! the task. `dlopen` searches by its caller's address, so it cannot be wrapped: we only see it begin, and look at
//! the stack to learn that it has returned.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

use hueless::__std_calls::Call;

thread_local! {
    /// The return address of the outermost call of the loader that may still be under way, or zero.
    static CALLER: Cell<usize> = const { Cell::new(0) };
}

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, &mut bool) -> c_int, found: &mut bool) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
}

pub(super) fn note_call(caller: usize) {
    if Call::begin().is_some_and(|_call| !is_under_way()) {
        CALLER.set(caller);
    }
}

#[inline]
pub(super) fn is_under_way() -> bool {
    CALLER.get() != 0 && is_on_the_stack()
}

#[cold]
fn is_on_the_stack() -> bool {
    extern "C" fn visit(frame: *mut c_void, found: &mut bool) -> c_int {
        // SAFETY: the unwinder has passed this frame.
        *found |= unsafe { _Unwind_GetIP(frame) } == CALLER.get();
        0
    }
    let mut found = false;
    // SAFETY: it only reads the caller's own stack.
    unsafe { _Unwind_Backtrace(visit, &mut found) };
    if !found {
        CALLER.set(0);
    }
    found
}
