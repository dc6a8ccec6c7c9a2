//! Stand-ins for two of libc's functions, which the linker prefers to the real ones.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

static HAS_GUARD_ADVICE: AtomicBool = AtomicBool::new(true);
static THREADS_LEFT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Makes the kernel look older than Linux 6.13, so that guards take `mprotect`.
pub fn refuse_guard_advice() {
    HAS_GUARD_ADVICE.store(false, SeqCst);
}

/// Lets so many more threads start.
pub fn allow_threads(count: usize) {
    THREADS_LEFT.store(count, SeqCst);
}

/// # Safety
/// `F` is the type of a pointer to libc's function `name`.
unsafe fn real<F>(name: &CStr) -> F {
    // SAFETY: the name is a C string, and the caller vouches for the type.
    unsafe { std::mem::transmute_copy(&libc::dlsym(libc::RTLD_NEXT, name.as_ptr())) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madvise(start: *mut c_void, len: usize, advice: c_int) -> c_int {
    const MADV_GUARD_INSTALL: c_int = 102;
    const UNKNOWN_ADVICE: c_int = -1;
    type Madvise = unsafe extern "C" fn(*mut c_void, usize, c_int) -> c_int;

    let refused = advice == MADV_GUARD_INSTALL && !HAS_GUARD_ADVICE.load(SeqCst);
    // SAFETY: it has this type, and gets the caller's arguments or advice that it refuses.
    unsafe { real::<Madvise>(c"madvise")(start, len, if refused { UNKNOWN_ADVICE } else { advice }) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut c_void,
    attributes: *mut c_void,
    start: *mut c_void,
    argument: *mut c_void,
) -> c_int {
    type Create = unsafe extern "C" fn(*mut c_void, *mut c_void, *mut c_void, *mut c_void) -> c_int;

    if THREADS_LEFT.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err() {
        return libc::EAGAIN;
    }
    // SAFETY: it takes four pointers, and gets the caller's.
    unsafe { real::<Create>(c"pthread_create")(thread, attributes, start, argument) }
}
