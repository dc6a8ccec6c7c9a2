//! Defines the two functions of glibc that would go wrong on a fiber. Each calls glibc's own.
//!
//! They share a module so that they share an object file: the self-test then shows that both were linked.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use crate::fiber::as_carrier;

type SetUser = unsafe extern "C" fn(libc::uid_t) -> c_int;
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

/// Weak, so that two copies of this crate link. The condition is for link-time optimisation, which puts both in one file.
macro_rules! define {
    ($name:literal as $function:ident) => {
        #[cfg(not(target_feature = "crt-static"))]
        std::arch::global_asm!(
            concat!(".ifndef .Lhueless_", $name),
            concat!(".pushsection .text.", $name, ", \"ax\", %progbits"),
            concat!(".weak ", $name),
            concat!(".type ", $name, ", %function"),
            ".p2align 2",
            concat!(".Lhueless_", $name, ":"),
            concat!($name, ":"),
            ".cfi_startproc",
            jump!(),
            ".cfi_endproc",
            concat!(".size ", $name, ", . - ", $name),
            ".popsection",
            ".endif",
            sym $function,
        );
    };
}

define!("pthread_getattr_np" as get_attributes);
define!("setuid" as set_user);

/// glibc's version has every other thread make the call, and then makes it itself. On a fiber the carrier is among
/// the others, and a second call as root would change the real and saved ids too. Its kin can be repeated safely.
unsafe extern "C" fn set_user(user: libc::uid_t) -> c_int {
    static ORIGINAL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    // SAFETY: the symbol has this signature, null is `None`, and `errno` is the current identity's.
    unsafe {
        let original = mem::transmute::<*mut c_void, Option<SetUser>>(next_symbol(c"setuid", &ORIGINAL));
        let call = |original: SetUser| as_carrier(move || (original(user), *libc::__errno_location()));
        let (result, error) = original.map_or((-1, libc::ENOSYS), call);
        if result != 0 {
            *libc::__errno_location() = error;
        }
        result
    }
}

/// `stacker` and garbage collectors find their stack with this. glibc's version writes the stack's bounds, then asks
/// the kernel for the thread's affinity, and fails since the kernel does not know a made-up id. After that failure
/// ours returns the bounds alone. Any thread may ask about any fiber.
unsafe extern "C" fn get_attributes(thread: libc::pthread_t, attributes: *mut libc::pthread_attr_t) -> c_int {
    static ORIGINAL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    let address = next_symbol(c"pthread_getattr_np", &ORIGINAL);
    // SAFETY: the symbol has this signature, and null is `None`.
    let Some(original) = (unsafe { mem::transmute::<*mut c_void, Option<GetAttributes>>(address) }) else {
        return libc::ENOSYS;
    };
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

/// No lock guards the look-up, since std asks before `main` and in every new thread, also after a `fork`.
fn next_symbol(name: &CStr, known: &AtomicPtr<c_void>) -> *mut c_void {
    if known.load(Relaxed).is_null() {
        // SAFETY: the name is a C string.
        known.store(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }, Relaxed);
    }
    known.load(Relaxed)
}
