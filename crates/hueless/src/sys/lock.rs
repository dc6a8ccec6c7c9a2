//! A lock for critical sections of a few dozen instructions.
//!
//! Releasing it is a plain store, which makes it half the price of a futex lock. In exchange nobody
//! wakes a waiter: it backs off, then yields, then naps. Never hold it across a system call, a wake-up
//! or user code.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::sync::atomic::AtomicBool;
use super::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use super::sync::const_unless_loom;

pub(crate) struct Lock<T> {
    held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: `held` admits one guard at a time, and only a guard reaches `value`.
unsafe impl<T: Send> Sync for Lock<T> {}

// No user code runs under it, so no panic that a user catches leaves the value half changed.
impl<T> UnwindSafe for Lock<T> {}
impl<T> RefUnwindSafe for Lock<T> {}

impl<T> Lock<T> {
    const_unless_loom! {
        pub(crate) fn new(value: T) -> Self {
            Self { held: AtomicBool::new(false), value: UnsafeCell::new(value) }
        }
    }

    #[inline]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        if self.held.swap(true, Acquire) {
            acquire_slowly(&self.held);
        }
        Guard { lock: self, value: PhantomData }
    }

    pub(crate) fn try_lock(&self) -> Option<Guard<'_, T>> {
        (!self.held.swap(true, Acquire)).then(|| Guard { lock: self, value: PhantomData })
    }
}

#[cold]
fn acquire_slowly(held: &AtomicBool) {
    let mut attempts = 0;
    while held.load(Relaxed) || held.swap(true, Acquire) {
        back_off(attempts);
        attempts += 1;
    }
}

#[cfg(not(hueless_loom))]
fn back_off(attempts: u32) {
    /// About 2 µs, in which the holder does a run of operations while the cache line is still its own.
    const PAUSES: u32 = 96;
    match attempts {
        0..6 => (0..PAUSES).for_each(|_| std::hint::spin_loop()),
        6..32 => std::thread::yield_now(),
        // Yielding does not help a holder of lower priority.
        _ => std::thread::sleep(std::time::Duration::from_micros(50)),
    }
}

#[cfg(hueless_loom)]
fn back_off(_attempts: u32) {
    loom::thread::yield_now();
}

impl<T: Default> Default for Lock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

pub(crate) struct Guard<'a, T> {
    lock: &'a Lock<T>,
    value: PhantomData<&'a mut T>,
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this is the only guard.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard, and it is borrowed exclusively.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // Pairs with the `Acquire` swap of the next holder.
        self.lock.held.store(false, Release);
    }
}
