//! `errno`, as a `Result`.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Errno(pub(super) c_int);

pub(super) type Result<T> = std::result::Result<T, Errno>;

impl Errno {
    pub(super) const AGAIN: Self = Self(libc::EAGAIN);

    pub(super) fn last() -> Self {
        // SAFETY: it is the address of the caller's own `errno`.
        Self(unsafe { *libc::__errno_location() })
    }

    pub(super) fn set(self) {
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

/// Takes the result of a call that gives -1 and sets `errno`.
pub(super) fn check<T: From<i8> + PartialEq>(returned: T) -> Result<T> {
    if returned == T::from(-1) { Err(Errno::last()) } else { Ok(returned) }
}

/// Runs a hook, and gives its result as C does. A success leaves `errno` alone, however many attempts have failed.
pub(super) fn report<T: From<i8> + PartialOrd>(hook: impl FnOnce() -> Result<T>) -> T {
    let before = Errno::last();
    match abort_on_panic(hook) {
        // The error code of a look-up, which may refer to `errno`.
        Ok(code) if code < T::from(0) => code,
        Ok(output) => {
            before.set();
            output
        }
        Err(error) => {
            error.set();
            T::from(-1)
        }
    }
}

/// Runs work of our own beside a real call.
pub(super) fn preserve<T>(work: impl FnOnce() -> T) -> T {
    let before = Errno::last();
    let output = abort_on_panic(work);
    before.set();
    output
}

/// The callers of a C function do not expect it to unwind.
fn abort_on_panic<T>(work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| std::process::abort())
}
