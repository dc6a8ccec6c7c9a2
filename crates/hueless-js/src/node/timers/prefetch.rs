//! Hints that bring memory into the processor's cache while it does something else. Only x86-64 takes them.
#![allow(unsafe_code)]

use rquickjs::{Object, qjs};

/// For a block of about a cache line, and the allocator's header before it.
pub(super) fn block<T>(start: *const T) {
    for offset in [-16, 48] {
        let _line = start.cast::<i8>().wrapping_offset(offset);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 has the instruction, which takes any address and never faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch(_line, std::arch::x86_64::_MM_HINT_T0);
        }
    }
}

pub(super) fn object(object: &Object<'_>) {
    // SAFETY: the value of an object is a pointer.
    block(unsafe { qjs::JS_VALUE_GET_PTR(object.as_raw()) });
}
