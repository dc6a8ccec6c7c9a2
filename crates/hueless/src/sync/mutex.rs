//! A value and one permit to use it.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::AcquireError;
use super::guard::format_as_value;
use super::permits::{Acquire, HasPermits, NoReaders, Permits, Slot};
use crate::cancel::Cancelled;
use crate::report::WaitKind;
use crate::sys::sync::const_unless_loom;

type Locked<'a, T> = Result<MutexGuard<'a, T>, Cancelled>;

/// A lock that may be held across `.await` and `.wait()`.
///
/// A running task may take it ahead of those that wait, but the first of them is passed over for only
/// about a millisecond. It is not re-entrant, and a panic does not poison it.
///
/// ```
/// use hueless::{prelude::*, sync::Mutex};
///
/// let log = Mutex::new(Vec::new());
/// let mut lines = log.lock().wait()?;
/// lines.push("one");
/// assert!(log.try_lock().is_none());
/// drop(lines);
/// assert_eq!(log.into_inner(), ["one"]);
/// # Ok::<(), hueless::Cancelled>(())
/// ```
///
/// It cannot carry to another thread what is not `Send`:
///
/// ```compile_fail,E0277
/// fn shared<T: Sync>() {}
/// shared::<hueless::sync::Mutex<std::rc::Rc<u8>>>();
/// ```
pub struct Mutex<T: ?Sized> {
    permits: Permits,
    value: UnsafeCell<T>,
}

// SAFETY: only a guard reaches the value, and each guard has the only permit.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    const_unless_loom! {
        /// An unlocked mutex.
        pub fn new(value: T) -> Self {
            Self { permits: Permits::new(1), value: UnsafeCell::new(value) }
        }
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock.
    #[inline]
    #[track_caller]
    pub fn lock(&self) -> impl Future<Output = Result<MutexGuard<'_, T>, Cancelled>> + Unpin {
        self.acquire()
    }

    #[inline]
    #[track_caller]
    pub(super) fn acquire<'a>(
        &'a self,
    ) -> Acquire<&'a Self, impl Fn(Result<&'a Self, AcquireError>, Slot) -> Locked<'a, T>> {
        Acquire::new(self, 1, WaitKind::Mutex, |locked, _| {
            locked.map(|mutex| MutexGuard { mutex }).map_err(AcquireError::into_cancelled)
        })
    }

    /// As [`lock`](Self::lock), for a guard that borrows nothing.
    #[inline]
    #[track_caller]
    pub fn lock_owned(
        self: Arc<Self>,
    ) -> impl Future<Output = Result<OwnedMutexGuard<T>, Cancelled>> + Unpin {
        Acquire::new(self, 1, WaitKind::Mutex, |locked, _| {
            locked.map(|mutex| OwnedMutexGuard { mutex }).map_err(AcquireError::into_cancelled)
        })
    }

    /// Takes the lock unless it is held, or reserved for a waiter. It works in a cancelled scope too.
    #[inline]
    #[must_use = "the lock is released as soon as its guard is dropped"]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.permits.try_lock(1, false).map(|_| MutexGuard { mutex: self })
    }

    /// As [`try_lock`](Self::try_lock), for a guard that borrows nothing.
    #[must_use = "the lock is released as soon as its guard is dropped"]
    pub fn try_lock_owned(self: Arc<Self>) -> Option<OwnedMutexGuard<T>> {
        self.permits.try_lock(1, true).map(|_| OwnedMutexGuard { mutex: self })
    }

    /// The value, which needs no lock since nobody else can reach it.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

impl<T: ?Sized> HasPermits for Mutex<T> {
    const EVERY_REQUEST: Option<(usize, WaitKind)> = Some((1, WaitKind::Mutex));

    type Readers = NoReaders;

    #[inline]
    fn permits(&self) -> &Permits {
        &self.permits
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Mutex<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.try_lock() {
            Some(value) => f.debug_tuple("Mutex").field(&value).finish(),
            None => f.write_str("Mutex(<locked>)"),
        }
    }
}

/// The lock on a [`Mutex`], until this is dropped, on any thread.
///
/// It is `Send` only if the value is:
///
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<hueless::sync::MutexGuard<'static, std::rc::Rc<u8>>>();
/// ```
///
/// And `Sync` only if the value is:
///
/// ```compile_fail,E0277
/// fn shared<T: Sync>() {}
/// shared::<hueless::sync::MutexGuard<'static, std::cell::Cell<u8>>>();
/// ```
#[must_use = "the mutex is unlocked as soon as its guard is dropped"]
pub struct MutexGuard<'a, T: ?Sized> {
    mutex: &'a Mutex<T>,
}

impl<'a, T: ?Sized> MutexGuard<'a, T> {
    pub(super) fn source(guard: &Self) -> &'a Mutex<T> {
        guard.mutex
    }
}

/// A [`MutexGuard`] that keeps its mutex alive.
///
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<hueless::sync::OwnedMutexGuard<std::rc::Rc<u8>>>();
/// ```
///
/// ```compile_fail,E0277
/// fn shared<T: Sync>() {}
/// shared::<hueless::sync::OwnedMutexGuard<std::cell::Cell<u8>>>();
/// ```
#[must_use = "the mutex is unlocked as soon as its guard is dropped"]
pub struct OwnedMutexGuard<T: ?Sized> {
    mutex: Arc<Mutex<T>>,
}

macro_rules! guards {
    ($($guard:ty),*) => {$(
        // SAFETY: a shared guard gives only `&T`. This replaces the automatic impl, which would ask
        // only for `T: Send`.
        unsafe impl<T: ?Sized + Sync> Sync for $guard {}

        impl<T: ?Sized> Deref for $guard {
            type Target = T;

            #[inline]
            fn deref(&self) -> &T {
                // SAFETY: the guard has the only permit.
                unsafe { &*self.mutex.value.get() }
            }
        }

        impl<T: ?Sized> DerefMut for $guard {
            #[inline]
            fn deref_mut(&mut self) -> &mut T {
                // SAFETY: the guard has the only permit, and is borrowed exclusively.
                unsafe { &mut *self.mutex.value.get() }
            }
        }

        impl<T: ?Sized> Drop for $guard {
            #[inline]
            fn drop(&mut self) {
                self.mutex.permits.release(1);
            }
        }

        format_as_value!($guard);
    )*};
}

guards!(MutexGuard<'_, T>, OwnedMutexGuard<T>);
