//! A limit on how many may do something at once.

use std::fmt;
use std::sync::Arc;

use super::permits::{Acquire, HasPermits, NoReaders, Permits};
use super::{AcquireError, TryAcquireError};
use crate::report::WaitKind;
use crate::sys::sync::const_unless_loom;

/// A count of permits, which go back when they are dropped.
///
/// Waiters are woken in order of arrival, and a running task may take permits ahead of them. Once the
/// first has been passed over for about a millisecond, permits are saved up for it, so a large request
/// is not starved by small ones.
///
/// ```
/// use hueless::{prelude::*, sync::Semaphore};
///
/// let connections = Semaphore::new(3);
/// let pair = connections.acquire_many(2).wait()?;
/// assert_eq!(connections.available(), 1);
/// drop(pair);
/// assert_eq!(connections.available(), 3);
/// # Ok::<(), hueless::sync::AcquireError>(())
/// ```
pub struct Semaphore {
    permits: Permits,
}

#[track_caller]
const fn checked(count: usize) -> usize {
    assert!(count <= Semaphore::MAX_PERMITS, "more permits than `Semaphore::MAX_PERMITS`");
    count
}

impl Semaphore {
    /// The most permits that a semaphore can have, free or taken.
    pub const MAX_PERMITS: usize = Permits::MAX;

    const_unless_loom! {
        /// A semaphore with `count` free permits.
        ///
        /// # Panics
        /// If that is more than [`MAX_PERMITS`](Self::MAX_PERMITS).
        #[track_caller]
        pub fn new(count: usize) -> Self {
            Self { permits: Permits::new(checked(count)) }
        }
    }

    /// Waits for a permit.
    #[inline]
    #[track_caller]
    pub fn acquire(&self) -> impl Future<Output = Result<SemaphorePermit<'_>, AcquireError>> + Unpin {
        self.acquire_many(1)
    }

    /// Waits for `count` permits, and takes none until it can have them all.
    ///
    /// A request for more than there are waits for [`add_permits`](Self::add_permits), and holds up
    /// other requests meanwhile.
    ///
    /// # Panics
    /// If `count` is more than [`MAX_PERMITS`](Self::MAX_PERMITS).
    #[inline]
    #[track_caller]
    pub fn acquire_many(
        &self,
        count: usize,
    ) -> impl Future<Output = Result<SemaphorePermit<'_>, AcquireError>> + Unpin {
        Acquire::new(self, checked(count), WaitKind::Semaphore, move |taken, _| {
            taken.map(|semaphore| SemaphorePermit { semaphore, count })
        })
    }

    /// As [`acquire`](Self::acquire), for a permit that borrows nothing.
    #[inline]
    #[track_caller]
    pub fn acquire_owned(
        self: Arc<Self>,
    ) -> impl Future<Output = Result<OwnedSemaphorePermit, AcquireError>> + Unpin {
        self.acquire_many_owned(1)
    }

    /// As [`acquire_many`](Self::acquire_many), for permits that borrow nothing.
    #[inline]
    #[track_caller]
    pub fn acquire_many_owned(
        self: Arc<Self>,
        count: usize,
    ) -> impl Future<Output = Result<OwnedSemaphorePermit, AcquireError>> + Unpin {
        Acquire::new(self, checked(count), WaitKind::Semaphore, move |taken, _| {
            taken.map(|semaphore| OwnedSemaphorePermit { semaphore, count })
        })
    }

    /// Takes a permit if that needs no wait. It works in a cancelled scope too.
    #[inline]
    pub fn try_acquire(&self) -> Result<SemaphorePermit<'_>, TryAcquireError> {
        self.try_acquire_many(1)
    }

    /// Takes `count` permits if that needs no wait, and otherwise none.
    #[inline]
    pub fn try_acquire_many(&self, count: usize) -> Result<SemaphorePermit<'_>, TryAcquireError> {
        self.permits.try_take(count).map(|()| SemaphorePermit { semaphore: self, count })
    }

    /// As [`try_acquire`](Self::try_acquire), for a permit that borrows nothing.
    pub fn try_acquire_owned(self: Arc<Self>) -> Result<OwnedSemaphorePermit, TryAcquireError> {
        self.try_acquire_many_owned(1)
    }

    /// As [`try_acquire_many`](Self::try_acquire_many), for permits that borrow nothing.
    pub fn try_acquire_many_owned(
        self: Arc<Self>,
        count: usize,
    ) -> Result<OwnedSemaphorePermit, TryAcquireError> {
        self.permits.try_take(count).map(|()| OwnedSemaphorePermit { semaphore: self, count })
    }

    /// How many permits nobody holds. They may be being saved up for a waiter.
    pub fn available(&self) -> usize {
        self.permits.available()
    }

    /// Makes `count` new permits.
    ///
    /// # Panics
    /// If more than [`MAX_PERMITS`](Self::MAX_PERMITS) would then be free.
    #[track_caller]
    pub fn add_permits(&self, count: usize) {
        assert!(self.permits.add(count), "more permits than `Semaphore::MAX_PERMITS`");
    }

    /// Makes every request fail with `Closed`, waiting or later. Permits that are held stay valid.
    pub fn close(&self) {
        self.permits.close();
    }

    /// Whether it has been closed.
    pub fn is_closed(&self) -> bool {
        self.permits.is_closed()
    }
}

impl HasPermits for Semaphore {
    type Readers = NoReaders;

    #[inline]
    fn permits(&self) -> &Permits {
        &self.permits
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore")
            .field("available", &self.available())
            .field("is_closed", &self.is_closed())
            .finish()
    }
}

/// Permits of a [`Semaphore`], which go back when this is dropped.
#[derive(Debug)]
#[must_use = "the permits go back as soon as this is dropped"]
pub struct SemaphorePermit<'a> {
    semaphore: &'a Semaphore,
    count: usize,
}

/// A [`SemaphorePermit`] that keeps its semaphore alive.
#[derive(Debug)]
#[must_use = "the permits go back as soon as this is dropped"]
pub struct OwnedSemaphorePermit {
    semaphore: Arc<Semaphore>,
    count: usize,
}

macro_rules! permits {
    ($($permit:ty),*) => {$(
        impl $permit {
            /// How many permits this is.
            pub fn count(&self) -> usize {
                self.count
            }

            /// Uses the permits up, so that the semaphore has fewer from now on.
            pub fn forget(mut self) {
                self.count = 0;
            }
        }

        impl Drop for $permit {
            #[inline]
            fn drop(&mut self) {
                if self.count > 0 {
                    self.semaphore.permits.release(self.count);
                }
            }
        }
    )*};
}

permits!(SemaphorePermit<'_>, OwnedSemaphorePermit);
