//! A lock for critical sections that are usually a few dozen instructions.
//!
//! Releasing it is a plain store, which makes it half the price of a futex lock. In exchange nobody
//! wakes a waiter: it backs off, then yields, then naps. Never hold it across a system call, a wake-up
//! or user code. A list under it may grow or shrink, which is rare enough to be cheap on average.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::{Duration, Instant};

use super::sync::atomic::AtomicU16;
use super::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use super::sync::const_unless_loom;
use crate::sys::unhooked::Unhooked;

/// The word of a lock that is held. That of a free one is even, and counts its releases.
const HELD: u16 = 1;

/// The word shares a cache line with the start of the value.
#[repr(C)]
pub(crate) struct Lock<T> {
    word: AtomicU16,
    value: UnsafeCell<T>,
}

// SAFETY: `word` admits one guard at a time, and only a guard reaches `value`.
unsafe impl<T: Send> Sync for Lock<T> {}

// No user code runs under it, so no panic that a user catches leaves the value half changed.
impl<T> UnwindSafe for Lock<T> {}
impl<T> RefUnwindSafe for Lock<T> {}

impl<T> Lock<T> {
    const_unless_loom! {
        pub(crate) fn new(value: T) -> Self {
            Self { word: AtomicU16::new(0), value: UnsafeCell::new(value) }
        }
    }

    #[inline]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        let found = self.word.swap(HELD, Acquire);
        let found = if found == HELD { acquire_slowly(&self.word) } else { found };
        Guard { lock: self, found, value: PhantomData }
    }

    pub(crate) fn try_lock(&self) -> Option<Guard<'_, T>> {
        let found = self.word.swap(HELD, Acquire);
        (found != HELD).then(|| Guard { lock: self, found, value: PhantomData })
    }
}

/// Returns the word that it found.
#[cold]
fn acquire_slowly(word: &AtomicU16) -> u16 {
    let _unhooked = Unhooked::begin();
    if !cfg!(hueless_loom) {
        let_run_end(word);
    }
    let mut attempts = 0;
    loop {
        match if word.load(Relaxed) == HELD { HELD } else { word.swap(HELD, Acquire) } {
            HELD => back_off(attempts),
            found => return found,
        }
        attempts += 1;
    }
}

/// Stays away while another core takes the lock again and again. Two that took turns would pass its cache
/// line at every operation, which is several times slower than one alone.
fn let_run_end(word: &AtomicU16) {
    /// Each look costs the other core a cache miss, so the gaps double up to the last.
    const FIRST_GAP: Duration = Duration::from_nanos(400);
    const LAST_GAP: Duration = Duration::from_micros(2);
    /// Releases that are further apart than this are not a run.
    const PACE: Duration = Duration::from_nanos(200);
    /// About what it takes to sleep and be woken, as at a futex lock.
    const LONGEST: Duration = Duration::from_micros(32);

    let give_up = Instant::now() + LONGEST;
    let (mut before, mut gap) = (free_word(word), FIRST_GAP);
    while let Some(earlier) = before
        && spin_for(gap) < give_up
    {
        before = free_word(word).filter(|later| PACE * u32::from(later.wrapping_sub(earlier) / 2) >= gap);
        gap = LAST_GAP.min(2 * gap);
    }
}

/// The word at the next moment when the lock is seen free, if that is soon.
fn free_word(word: &AtomicU16) -> Option<u16> {
    const LOOKS: usize = 32;
    (0..LOOKS).map(|_| word.load(Relaxed)).inspect(|_| std::hint::spin_loop()).find(|&seen| seen != HELD)
}

/// Returns the time at which it was due to end.
fn spin_for(span: Duration) -> Instant {
    let end = Instant::now() + span;
    while Instant::now() < end {
        std::hint::spin_loop();
    }
    end
}

#[cfg(hueless_loom)]
fn back_off(_attempts: u32) {
    loom::thread::yield_now();
}

#[cfg(not(hueless_loom))]
fn back_off(attempts: u32) {
    match attempts {
        0..12 => _ = spin_for(Duration::from_micros(1)),
        12..38 => std::thread::yield_now(),
        // Yielding does not help a holder of lower priority.
        _ => std::thread::sleep(Duration::from_micros(50)),
    }
}

impl<T: Default> Default for Lock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

pub(crate) struct Guard<'a, T> {
    lock: &'a Lock<T>,
    found: u16,
    value: PhantomData<&'a mut T>,
}

impl<'a, T> Guard<'a, T> {
    #[inline]
    pub(crate) fn unlock(guard: Self) -> &'a Lock<T> {
        guard.lock
    }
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
        self.lock.word.store(self.found.wrapping_add(2), Release);
    }
}
