//! The lock on a mutex, narrowed to a part of its value.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use super::MutexGuard;
use super::guard::format_as_value;
use super::permits::{HasPermits, Permits};

impl<'a, T: ?Sized> MutexGuard<'a, T> {
    /// Keeps the lock, and shows only the part of the value that `part` picks.
    ///
    /// ```
    /// use hueless::prelude::*;
    /// use hueless::sync::{Mutex, MutexGuard};
    ///
    /// let account = Mutex::new((String::from("Ada"), 10));
    /// let mut balance = MutexGuard::map(account.lock().wait()?, |(_, balance)| balance);
    /// *balance += 5;
    /// assert!(account.try_lock().is_none());
    /// drop(balance);
    /// assert_eq!(account.into_inner().1, 15);
    /// # Ok::<(), hueless::Cancelled>(())
    /// ```
    pub fn map<U: ?Sized>(mut guard: Self, part: impl FnOnce(&mut T) -> &mut U) -> MappedMutexGuard<'a, U> {
        let permits = Self::source(&guard).permits();
        let part = part(&mut guard).into();
        mem::forget(guard);
        MappedMutexGuard { part, permits, borrow: PhantomData }
    }
}

/// A [`MutexGuard`] for a part of the value, made by [`MutexGuard::map`].
///
/// It is `Send` and `Sync` as a `&mut` to the part is:
///
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<hueless::sync::MappedMutexGuard<'static, std::rc::Rc<u8>>>();
/// ```
///
/// ```compile_fail,E0277
/// fn shared<T: Sync>() {}
/// shared::<hueless::sync::MappedMutexGuard<'static, std::cell::Cell<u8>>>();
/// ```
///
/// And it cannot store what lives less long than the part's type says:
///
/// ```compile_fail
/// use hueless::sync::MappedMutexGuard as Guard;
/// fn shorten<'a>(guard: Guard<'a, &'static str>) -> Guard<'a, &'a str> { guard }
/// ```
#[must_use = "the mutex is unlocked as soon as its guard is dropped"]
pub struct MappedMutexGuard<'a, T: ?Sized> {
    /// Not a reference, which would claim the part for a moment after the unlock.
    part: NonNull<T>,
    permits: &'a Permits,
    borrow: PhantomData<&'a mut T>,
}

// SAFETY: it gives what a `&mut T` does, and the permit may be released on any thread.
unsafe impl<T: ?Sized + Send> Send for MappedMutexGuard<'_, T> {}
// SAFETY: a shared guard gives only `&T`.
unsafe impl<T: ?Sized + Sync> Sync for MappedMutexGuard<'_, T> {}

impl<'a, T: ?Sized> MappedMutexGuard<'a, T> {
    /// Narrows it further, as [`MutexGuard::map`] does.
    pub fn map<U: ?Sized>(mut guard: Self, part: impl FnOnce(&mut T) -> &mut U) -> MappedMutexGuard<'a, U> {
        let (part, permits) = (part(&mut guard).into(), guard.permits);
        mem::forget(guard);
        MappedMutexGuard { part, permits, borrow: PhantomData }
    }
}

impl<T: ?Sized> Deref for MappedMutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the part was borrowed from the value under the only permit, which the guard still has.
        unsafe { self.part.as_ref() }
    }
}

impl<T: ?Sized> DerefMut for MappedMutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`, and the guard is borrowed exclusively.
        unsafe { self.part.as_mut() }
    }
}

impl<T: ?Sized> Drop for MappedMutexGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.permits.release(1);
    }
}

format_as_value!(MappedMutexGuard<'_, T>);
