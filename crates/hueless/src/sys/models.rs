//! Models of the lock and the parker.
//!
//! Models share state through `Rc`, since loom's threads are not real ones and an `Arc` of loom's would
//! add an ordering of its own. A `Cell` of loom's fails the model if two threads race for it.

use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use loom::cell::Cell;
use loom::sync::{Mutex, MutexGuard, Notify};
use loom::thread::{self, JoinHandle};

use super::Parker;
use super::sync::unpoisoned;

/// The real lock, which only the models here use.
#[path = "lock.rs"]
mod spinning;

/// What the real lock is built from here.
mod sync {
    pub(super) use crate::sys::sync::const_unless_loom;

    pub(super) mod atomic {
        pub(crate) use loom::sync::atomic::Ordering;

        /// loom does not order a store after another thread's swap that changed nothing, so a waiter
        /// could read its own write for ever. This one does not write in that case.
        pub(crate) struct AtomicU16(loom::sync::atomic::AtomicU16);

        impl AtomicU16 {
            pub(crate) fn new(value: u16) -> Self {
                Self(value.into())
            }

            pub(crate) fn swap(&self, value: u16, order: Ordering) -> u16 {
                let change = |found| (found != value).then_some(value);
                self.0.fetch_update(order, Ordering::Relaxed, change).unwrap_or(value)
            }
        }

        impl std::ops::Deref for AtomicU16 {
            type Target = loom::sync::atomic::AtomicU16;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    }
}

/// The lock of every other model. It blocks, since loom may run two spinning threads in turn for ever.
#[derive(Default)]
pub(crate) struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> Guard<'_, T> {
        Guard { lock: self, held: unpoisoned(self.0.lock()) }
    }

    pub(crate) fn try_lock(&self) -> Option<Guard<'_, T>> {
        self.0.try_lock().ok().map(|held| Guard { lock: self, held })
    }
}

pub(crate) struct Guard<'a, T> {
    lock: &'a Lock<T>,
    held: MutexGuard<'a, T>,
}

impl<'a, T> Guard<'a, T> {
    pub(crate) fn unlock(guard: Self) -> &'a Lock<T> {
        guard.lock
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.held
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.held
    }
}

/// Runs `model` in every order that has at most `preemptions`, or `LOOM_MAX_PREEMPTIONS` if that is set.
pub(crate) fn check(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(model);
}

/// Runs `body` on another thread, with a share of `state`.
pub(crate) fn fork<S: 'static, R: 'static>(
    state: &Rc<S>,
    body: impl FnOnce(&S) -> R + 'static,
) -> JoinHandle<R> {
    let state = state.clone();
    thread::spawn(move || body(&state))
}

fn increment(count: &Cell<u32>) {
    count.set(count.get() + 1);
}

#[test]
fn each_holder_of_a_lock_sees_what_the_last_one_wrote() {
    check(3, || {
        let lock = Rc::new(spinning::Lock::new(Cell::new(0)));
        let other = fork(&lock, |lock| increment(&lock.lock()));
        let first = lock.lock();
        increment(&first);
        increment(&spinning::Guard::unlock(first).lock());
        other.join().unwrap();
        assert_eq!(lock.lock().get(), 3);
    });
}

#[test]
fn a_failed_try_lock_leaves_the_lock_with_its_holder() {
    check(4, || {
        let lock = Rc::new(spinning::Lock::new(Cell::new(0)));
        let other = fork(&lock, |lock| (0..2).filter_map(|_| lock.try_lock().map(|n| increment(&n))).count());
        increment(&lock.lock());
        let successes = other.join().unwrap();
        assert_eq!(lock.lock().get() as usize, 1 + successes);
    });
}

#[test]
fn a_call_is_never_lost_and_carries_the_callers_writes() {
    check(4, || {
        let state = Rc::new((Parker::default(), Cell::new(0)));
        fork(&state, |(parker, message)| {
            message.set(7);
            parker.unpark();
        });
        let (parker, message) = &*state;
        while !parker.park(None) {}
        assert_eq!(message.get(), 7);
        assert!(!parker.take_call());
    });
}

#[test]
fn a_call_that_is_taken_with_no_sleep_carries_the_callers_writes() {
    check(4, || {
        let state = Rc::new((Parker::default(), Cell::new(0)));
        fork(&state, |(parker, message)| {
            message.set(7);
            parker.unpark();
        });
        let (parker, message) = &*state;
        assert!(!parker.take_call() || message.get() == 7);
    });
}

#[test]
fn calls_that_merge_carry_the_writes_of_both_callers() {
    use super::sync::atomic::{AtomicU8, Ordering::Relaxed};
    check(3, || {
        let state = Rc::new((Parker::default(), [AtomicU8::new(0), AtomicU8::new(0)]));
        for caller in 0..2 {
            fork(&state, move |(parker, flags)| {
                flags[caller].store(1, Relaxed);
                parker.unpark();
            });
        }
        let (parker, flags) = &*state;
        while flags.iter().any(|flag| flag.load(Relaxed) == 0) {
            parker.park(None);
        }
    });
}

#[test]
fn a_sleep_elsewhere_is_interrupted_or_skipped() {
    check(4, || {
        let state = Rc::new((Parker::default(), Notify::new(), Cell::new(0)));
        fork(&state, |(parker, poller, message)| {
            message.set(7);
            parker.unpark_or(|| poller.notify());
        });
        let (parker, poller, message) = &*state;
        while !parker.park_elsewhere(|| poller.wait()) {}
        assert_eq!(message.get(), 7);
    });
}
