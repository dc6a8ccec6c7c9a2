//! std's locks, clock and sleeps, as the runtime itself must have them.
//!
//! `hueless-std` makes those park the calling task, and follow a test's clock. But a fiber that parked with one
//! of our locks held, or in line for one, could keep out the very worker that has to resume it.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{self, LockResult, PoisonError, TryLockError, TryLockResult, WaitTimeoutResult};
use std::time::{Duration, Instant};

thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });

/// While one lives, the calls of its thread or fiber go straight to the C library.
#[derive(Debug)]
#[must_use]
pub struct Unhooked(PhantomData<*const ()>);

impl Unhooked {
    /// A signal handler may call it.
    #[inline(always)]
    pub fn begin() -> Self {
        DEPTH.set(DEPTH.get() + 1);
        Self(PhantomData)
    }

    #[inline(always)]
    pub(crate) fn is_in_force() -> bool {
        DEPTH.get() != 0
    }
}

impl Drop for Unhooked {
    #[inline(always)]
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
    }
}

#[inline(always)]
pub(crate) fn run<R>(body: impl FnOnce() -> R) -> R {
    let _unhooked = Unhooked::begin();
    body()
}

/// The system's time.
#[inline]
pub(crate) fn now() -> Instant {
    run(Instant::now)
}

/// A mutex for which no fiber parks, and under which none does.
#[derive(Default)]
pub(crate) struct Mutex<T>(sync::Mutex<T>);

/// The fields drop in this order, so the release is unhooked too.
pub(crate) struct MutexGuard<'a, T>(sync::MutexGuard<'a, T>, Unhooked);

impl<T> Mutex<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        let unhooked = Unhooked::begin();
        map(self.0.lock(), |guard| MutexGuard(guard, unhooked))
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        let taken = match self.0.try_lock() {
            Ok(guard) => Ok(guard),
            Err(TryLockError::Poisoned(error)) => Err(error),
            Err(TryLockError::WouldBlock) => return Err(TryLockError::WouldBlock),
        };
        Ok(map(taken, |guard| MutexGuard(guard, Unhooked::begin()))?)
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

#[derive(Default)]
pub(crate) struct Condvar(sync::Condvar);

type Timed<'a, T> = LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)>;

impl Condvar {
    pub(crate) const fn new() -> Self {
        Self(sync::Condvar::new())
    }

    #[cfg(not(hueless_loom))]
    pub(crate) fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        map(self.0.wait(guard.0), |inner| MutexGuard(inner, guard.1))
    }

    #[cfg(not(hueless_loom))]
    pub(crate) fn wait_timeout<'a, T>(&self, guard: MutexGuard<'a, T>, limit: Duration) -> Timed<'a, T> {
        map(self.0.wait_timeout(guard.0, limit), |(inner, timed)| (MutexGuard(inner, guard.1), timed))
    }

    pub(crate) fn wait_timeout_while<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        limit: Duration,
        condition: impl FnMut(&mut T) -> bool,
    ) -> Timed<'a, T> {
        let waited = self.0.wait_timeout_while(guard.0, limit, condition);
        map(waited, |(inner, timed)| (MutexGuard(inner, guard.1), timed))
    }

    pub(crate) fn notify_one(&self) {
        self.0.notify_one();
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }
}

#[inline(always)]
fn map<A, B>(result: LockResult<A>, wrap: impl FnOnce(A) -> B) -> LockResult<B> {
    match result {
        Ok(guard) => Ok(wrap(guard)),
        Err(error) => Err(PoisonError::new(wrap(error.into_inner()))),
    }
}
