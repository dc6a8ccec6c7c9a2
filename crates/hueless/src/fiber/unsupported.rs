//! Targets without fibers. None can be made, so nothing here that needs one is ever reached.
#![allow(unsafe_code)]

use std::io;
use std::sync::Arc;

use super::{Entry, Stacks, Suspended};

const CAUSE: &str = if cfg!(target_env = "musl") {
    "fibers need glibc, and this program uses musl"
} else {
    "fibers need Linux with glibc, on x86-64 or aarch64"
};

pub(crate) fn check() -> Result<(), &'static str> {
    Err(CAUSE)
}

pub(crate) fn make(_stacks: &Arc<Stacks>, _count: usize, _entry: Entry) -> io::Result<Vec<Suspended>> {
    Err(io::Error::new(io::ErrorKind::Unsupported, CAUSE))
}

/// # Safety
/// None is needed here.
pub(crate) unsafe fn retire(fibers: Vec<Suspended>) -> Vec<Suspended> {
    fibers
}

pub(crate) fn allocator_with_thread_heaps() -> Option<&'static str> {
    None
}

pub(super) mod arch {
    use std::ptr::NonNull;

    use crate::fiber::record::Record;
    use crate::fiber::switch::{Callback, Transfer};

    pub(in crate::fiber) fn prefetch(_: *const u8) {}

    pub(in crate::fiber) unsafe fn switch(_: &Record, _: &Record, _: NonNull<()>) -> Transfer {
        unreachable!("there are no fibers")
    }

    pub(in crate::fiber) unsafe fn call_as(_: *mut (), _: Callback, _: usize, _: usize) {
        unreachable!("there are no fibers")
    }

    pub(in crate::fiber) unsafe fn call_below(_: *mut (), _: Callback, _: usize) {
        unreachable!("there are no fibers")
    }
}
