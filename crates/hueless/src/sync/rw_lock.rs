//! A value and many permits: a reader takes one, and a writer takes them all.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::{fmt, mem, ptr};

use super::AcquireError;
use super::guard::format_as_value;
use super::permits::{Acquire, HasPermits, Permits, Readers, Slot};
use crate::cancel::Cancelled;
use crate::report::WaitKind;
use crate::sys::sync::const_unless_loom;

const READ: usize = 1;
const WRITE: usize = Permits::MAX;

/// A lock for many readers or one writer, which may be held across `.await` and `.wait()`.
///
/// Neither side starves: once the first waiter has been passed over for about a millisecond, newcomers
/// wait behind it. So a reader that asks for a second read lock can deadlock with a waiting writer. A
/// panic does not poison it.
///
/// ```
/// use hueless::{prelude::*, sync::RwLock};
///
/// let limit = RwLock::new(10);
/// *limit.write().wait()? += 5;
/// let reader = limit.read().wait()?;
/// assert_eq!(limit.try_read().as_deref(), Some(&*reader));
/// assert!(limit.try_write().is_none());
/// # Ok::<(), hueless::Cancelled>(())
/// ```
///
/// Readers share the value, so unlike a mutex it is `Sync` only if the value is:
///
/// ```compile_fail,E0277
/// fn shared<T: Sync>() {}
/// shared::<hueless::sync::RwLock<std::cell::Cell<u8>>>();
/// ```
///
/// And a writer can move the value out, so that must be `Send` too:
///
/// ```compile_fail,E0277
/// fn shared<T: Sync>() {}
/// shared::<hueless::sync::RwLock<std::sync::MutexGuard<'static, u8>>>();
/// ```
pub struct RwLock<T: ?Sized> {
    permits: Permits<Readers>,
    value: UnsafeCell<T>,
}

// SAFETY: only a guard reaches the value. Read guards share it, and a write guard has every permit. The
// guards are `Send` and `Sync` exactly when this is `Sync`.
unsafe impl<T: ?Sized + Send + Sync> Sync for RwLock<T> {}

impl<T> RwLock<T> {
    const_unless_loom! {
        /// A lock that nobody holds.
        pub fn new(value: T) -> Self {
            Self { permits: Permits::for_readers(), value: UnsafeCell::new(value) }
        }
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> RwLock<T> {
    /// Waits for a share of the lock.
    #[inline]
    #[track_caller]
    pub fn read(&self) -> impl Future<Output = Result<RwLockReadGuard<'_, T>, Cancelled>> + Unpin {
        Acquire::new(self, READ, WaitKind::ReadLock, |locked, slot| {
            locked.map(|lock| RwLockReadGuard { lock, slot }).map_err(AcquireError::into_cancelled)
        })
    }

    /// Waits for the whole lock.
    #[inline]
    #[track_caller]
    pub fn write(&self) -> impl Future<Output = Result<RwLockWriteGuard<'_, T>, Cancelled>> + Unpin {
        Acquire::new(self, WRITE, WaitKind::WriteLock, |locked, _| {
            locked.map(|lock| RwLockWriteGuard { lock }).map_err(AcquireError::into_cancelled)
        })
    }

    /// As [`read`](Self::read), for a guard that borrows nothing.
    #[inline]
    #[track_caller]
    pub fn read_owned(
        self: Arc<Self>,
    ) -> impl Future<Output = Result<OwnedRwLockReadGuard<T>, Cancelled>> + Unpin {
        Acquire::new(self, READ, WaitKind::ReadLock, |locked, slot| {
            locked.map(|lock| OwnedRwLockReadGuard { lock, slot }).map_err(AcquireError::into_cancelled)
        })
    }

    /// As [`write`](Self::write), for a guard that borrows nothing.
    #[inline]
    #[track_caller]
    pub fn write_owned(
        self: Arc<Self>,
    ) -> impl Future<Output = Result<OwnedRwLockWriteGuard<T>, Cancelled>> + Unpin {
        Acquire::new(self, WRITE, WaitKind::WriteLock, |locked, _| {
            locked.map(|lock| OwnedRwLockWriteGuard { lock }).map_err(AcquireError::into_cancelled)
        })
    }

    /// Takes a share unless a writer holds the lock, or it is reserved for a waiter.
    #[inline]
    #[must_use = "the lock is released as soon as its guard is dropped"]
    pub fn try_read(&self) -> Option<RwLockReadGuard<'_, T>> {
        self.permits.try_lock(READ, true).map(|slot| RwLockReadGuard { lock: self, slot })
    }

    /// Takes the whole lock unless anyone holds it, or it is reserved for a waiter.
    #[inline]
    #[must_use = "the lock is released as soon as its guard is dropped"]
    pub fn try_write(&self) -> Option<RwLockWriteGuard<'_, T>> {
        self.permits.try_lock(WRITE, false).map(|_| RwLockWriteGuard { lock: self })
    }

    /// As [`try_read`](Self::try_read), for a guard that borrows nothing.
    #[must_use = "the lock is released as soon as its guard is dropped"]
    pub fn try_read_owned(self: Arc<Self>) -> Option<OwnedRwLockReadGuard<T>> {
        self.permits.try_lock(READ, true).map(|slot| OwnedRwLockReadGuard { lock: self, slot })
    }

    /// As [`try_write`](Self::try_write), for a guard that borrows nothing.
    #[must_use = "the lock is released as soon as its guard is dropped"]
    pub fn try_write_owned(self: Arc<Self>) -> Option<OwnedRwLockWriteGuard<T>> {
        self.permits.try_lock(WRITE, true).map(|_| OwnedRwLockWriteGuard { lock: self })
    }

    /// The value, which needs no lock since nobody else can reach it.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

impl<T: ?Sized> HasPermits for RwLock<T> {
    type Readers = Readers;

    #[inline]
    fn permits(&self) -> &Permits<Readers> {
        &self.permits
    }
}

impl<T: Default> Default for RwLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for RwLock<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for RwLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.try_read() {
            Some(value) => f.debug_tuple("RwLock").field(&value).finish(),
            None => f.write_str("RwLock(<locked>)"),
        }
    }
}

/// A share of an [`RwLock`], until this is dropped, on any thread.
///
/// Like the other guards, it is `Send` and `Sync` only if the value is both:
///
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<hueless::sync::RwLockReadGuard<'static, std::cell::Cell<u8>>>();
/// ```
#[must_use = "the lock is released as soon as its guard is dropped"]
pub struct RwLockReadGuard<'a, T: ?Sized> {
    lock: &'a RwLock<T>,
    slot: Slot,
}

/// The whole of an [`RwLock`], until this is dropped, on any thread.
///
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<hueless::sync::RwLockWriteGuard<'static, std::sync::MutexGuard<'static, u8>>>();
/// ```
#[must_use = "the lock is released as soon as its guard is dropped"]
pub struct RwLockWriteGuard<'a, T: ?Sized> {
    lock: &'a RwLock<T>,
}

/// An [`RwLockReadGuard`] that keeps its lock alive.
///
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<hueless::sync::OwnedRwLockReadGuard<std::cell::Cell<u8>>>();
/// ```
#[must_use = "the lock is released as soon as its guard is dropped"]
pub struct OwnedRwLockReadGuard<T: ?Sized> {
    lock: Arc<RwLock<T>>,
    slot: Slot,
}

/// An [`RwLockWriteGuard`] that keeps its lock alive.
///
/// ```compile_fail,E0277
/// fn shared<T: Sync>() {}
/// shared::<hueless::sync::OwnedRwLockWriteGuard<std::cell::Cell<u8>>>();
/// ```
#[must_use = "the lock is released as soon as its guard is dropped"]
pub struct OwnedRwLockWriteGuard<T: ?Sized> {
    lock: Arc<RwLock<T>>,
}

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    /// Becomes a reader and lets other readers in, with no writer in between.
    pub fn downgrade(guard: Self) -> RwLockReadGuard<'a, T> {
        let lock = guard.lock;
        mem::forget(guard);
        let slot = lock.permits.downgrade();
        RwLockReadGuard { lock, slot }
    }
}

impl<T: ?Sized> OwnedRwLockWriteGuard<T> {
    /// Becomes a reader and lets other readers in, with no writer in between.
    pub fn downgrade(guard: Self) -> OwnedRwLockReadGuard<T> {
        let guard = mem::ManuallyDrop::new(guard);
        // SAFETY: the guard is neither used again nor dropped, so this moves its only field.
        let lock = unsafe { ptr::read(&raw const guard.lock) };
        let slot = lock.permits.downgrade();
        OwnedRwLockReadGuard { lock, slot }
    }
}

macro_rules! guards {
    ($($guard:ty),* => |$this:ident| $release:expr) => {$(
        impl<T: ?Sized> Deref for $guard {
            type Target = T;

            #[inline]
            fn deref(&self) -> &T {
                // SAFETY: the guard has a permit, so no other guard has them all.
                unsafe { &*self.lock.value.get() }
            }
        }

        impl<T: ?Sized> Drop for $guard {
            #[inline]
            fn drop(&mut self) {
                let $this = self;
                $release;
            }
        }

        format_as_value!($guard);
    )*};
}

guards!(RwLockReadGuard<'_, T>, OwnedRwLockReadGuard<T> => |guard| guard.lock.permits.release_reader(guard.slot));
guards!(RwLockWriteGuard<'_, T>, OwnedRwLockWriteGuard<T> => |guard| guard.lock.permits.release(WRITE));

impl<T: ?Sized> DerefMut for RwLockWriteGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard has every permit, and is borrowed exclusively.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T: ?Sized> DerefMut for OwnedRwLockWriteGuard<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard has every permit, and is borrowed exclusively.
        unsafe { &mut *self.lock.value.get() }
    }
}
