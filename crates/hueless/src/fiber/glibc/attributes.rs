//! Defines `pthread_getattr_np`, by which `stacker` and garbage collectors find their stack.
//!
//! glibc's version writes the stack's bounds, then asks the kernel for the thread's affinity, and fails since the
//! kernel does not know a made-up id. Ours calls it, and after that failure returns the bounds alone. It has no state,
//! so one definition serves every copy of this crate in a program, and any thread may ask about any fiber.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

type GetAttributes = unsafe extern "C" fn(libc::pthread_t, *mut libc::pthread_attr_t) -> c_int;

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp {}"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b {}"
    };
}

// Weak, so that two copies of this crate link. The condition is for link-time optimisation, which puts both in one file.
#[cfg(not(target_feature = "crt-static"))]
std::arch::global_asm!(
    ".ifndef .Lhueless_pthread_getattr_np",
    ".pushsection .text.pthread_getattr_np, \"ax\", %progbits",
    ".weak pthread_getattr_np",
    ".type pthread_getattr_np, %function",
    ".p2align 2",
    ".Lhueless_pthread_getattr_np:",
    "pthread_getattr_np:",
    ".cfi_startproc",
    jump!(),
    ".cfi_endproc",
    ".size pthread_getattr_np, . - pthread_getattr_np",
    ".popsection",
    ".endif",
    sym get_attributes,
);

unsafe extern "C" fn get_attributes(thread: libc::pthread_t, attributes: *mut libc::pthread_attr_t) -> c_int {
    let Some(original) = original() else { return libc::ENOSYS };
    // SAFETY: the caller's promises are those of the original. It initialises the attributes first, and its
    // clean-up after a failure leaves the bounds in them.
    unsafe {
        let error = original(thread, attributes);
        let (mut floor, mut size) = (ptr::null_mut(), 0);
        if error != libc::ESRCH
            || libc::pthread_attr_getstack(attributes, &mut floor, &mut size) != 0
            || size == 0
        {
            return error;
        }
        libc::pthread_attr_init(attributes);
        libc::pthread_attr_setdetachstate(attributes, libc::PTHREAD_CREATE_DETACHED);
        // As for any stack that the program supplied: our guard lies outside the bounds.
        libc::pthread_attr_setguardsize(attributes, 0);
        libc::pthread_attr_setstack(attributes, floor, size)
    }
}

/// No lock guards the look-up, since std calls this before `main` and in every new thread, also after a `fork`.
fn original() -> Option<GetAttributes> {
    static ORIGINAL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    let mut address = ORIGINAL.load(Relaxed);
    if address.is_null() {
        // SAFETY: the name is a C string.
        address = unsafe { libc::dlsym(libc::RTLD_NEXT, c"pthread_getattr_np".as_ptr()) };
        ORIGINAL.store(address, Relaxed);
    }
    // SAFETY: the symbol has this signature, and null is `None`.
    unsafe { mem::transmute::<*mut c_void, Option<GetAttributes>>(address) }
}
