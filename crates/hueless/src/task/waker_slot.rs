//! An `Option<Waker>` whose identity any thread may read.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{RawWakerVTable, Waker};

/// It must be empty when it is dropped, or its waker is leaked.
#[derive(Default)]
pub(super) struct WakerSlot {
    data: AtomicPtr<()>,
    vtable: Cell<Option<&'static RawWakerVTable>>,
}

impl WakerSlot {
    /// The [`key`](super::waker_key) of the waker, or zero.
    pub(super) fn key(&self) -> usize {
        self.data.load(Relaxed).addr()
    }

    /// # Safety
    /// Here and below, the slot is the caller's.
    #[inline]
    pub(super) unsafe fn will_wake(&self, waker: &Waker) -> bool {
        self.vtable.get().is_some_and(|vtable| ptr::eq(vtable, waker.vtable()))
            && ptr::eq(self.data.load(Relaxed), waker.data())
    }

    #[inline]
    pub(super) unsafe fn take(&self) -> Option<Waker> {
        let vtable = self.vtable.take()?;
        let data = self.data.load(Relaxed);
        self.data.store(ptr::null_mut(), Relaxed);
        // SAFETY: they are the parts of a waker that `replace` did not drop.
        Some(unsafe { Waker::new(data, vtable) })
    }

    #[inline]
    pub(super) unsafe fn replace(&self, waker: Waker) -> Option<Waker> {
        // SAFETY: the caller's promise.
        let before = unsafe { self.take() };
        let waker = ManuallyDrop::new(waker);
        self.data.store(waker.data().cast_mut(), Relaxed);
        self.vtable.set(Some(waker.vtable()));
        before
    }
}
