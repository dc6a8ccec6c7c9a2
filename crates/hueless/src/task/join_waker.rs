//! The slot for the waker that a task's end wakes. Rule 5 in [`state`](super::state) says whose it is.
//!
//! The header keeps the waker's data, where any thread may read it. That is all there is to a task's own
//! waker; any other has its vtable in the extras. The slot must be empty when the task is freed, or its
//! waker is leaked.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{RawWakerVTable, Waker};

use super::Header;
use super::waker::VTABLE;

impl Header {
    /// The [`key`](super::waker_key) of the join waker, or zero.
    pub(super) fn joiner_key(&self) -> usize {
        self.joiner.load(Relaxed).addr()
    }

    /// # Safety
    /// Here and below, the slot is the caller's.
    #[inline]
    unsafe fn joiner_parts(&self) -> Option<(*const (), &'static RawWakerVTable)> {
        let data = self.joiner.load(Relaxed);
        let foreign = self.extras().and_then(|extras| extras.join_vtable.get());
        Some((data, foreign.or((!data.is_null()).then_some(&VTABLE))?))
    }

    #[inline]
    pub(super) unsafe fn is_joined_by(&self, waker: &Waker) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.joiner_parts() }
            .is_some_and(|(data, vtable)| ptr::eq(data, waker.data()) && ptr::eq(vtable, waker.vtable()))
    }

    #[inline]
    pub(super) unsafe fn take_joiner(&self) -> Option<Waker> {
        // SAFETY: the caller's promise.
        let (data, vtable) = unsafe { self.joiner_parts() }?;
        self.joiner.store(ptr::null_mut(), Relaxed);
        self.extras().inspect(|extras| extras.join_vtable.set(None));
        // SAFETY: they are the parts of a waker that `replace_joiner` did not drop.
        Some(unsafe { Waker::new(data, vtable) })
    }

    #[inline]
    pub(super) unsafe fn replace_joiner(&self, waker: Waker) -> Option<Waker> {
        // SAFETY: the caller's promise.
        let before = unsafe { self.take_joiner() };
        let waker = ManuallyDrop::new(waker);
        if !ptr::eq(waker.vtable(), &VTABLE) {
            self.extras_or_new().join_vtable.set(Some(waker.vtable()));
        }
        self.joiner.store(waker.data().cast_mut(), Relaxed);
        before
    }
}
