//! A waiter, and a list of wake-ups to deliver after a lock has been released.

use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use crate::scheduler::wait::thread::thread_depth;
use crate::task::claim::Sleeper;
use crate::task::{self, Either, OwnOr, TaskRef, context, waker_key};

/// A waker, and the means to tell whether waking it would do any good. A task's own waker tells both
/// its task and its depth.
pub(crate) struct Waiter(OwnOr<(Waker, Option<PolledBy>)>);

/// What polls the waiter, and how many `.wait()` calls deep that was then.
enum PolledBy {
    Task(TaskRef, u16),
    Thread(Arc<AtomicU32>, u32),
}

impl Waiter {
    /// It may run user code, so call it with no lock held.
    #[inline]
    pub(crate) fn new(waker: &Waker) -> Self {
        Self::if_ours(waker).unwrap_or_else(|| Self::foreign(waker))
    }

    /// The usual case, which runs no user code and may be called under a lock.
    #[inline(always)]
    pub(crate) fn if_ours(waker: &Waker) -> Option<Self> {
        OwnOr::own(waker).map(Self)
    }

    fn foreign(waker: &Waker) -> Self {
        let task = context::with(|context| {
            context.waiters_made.update(|count| count.wrapping_add(1));
            context.task().map(|task| PolledBy::Task(task.to_ref(), task.depth()))
        });
        let thread = || thread_depth().map(|depth| PolledBy::Thread(depth.clone(), depth.load(Relaxed)));
        Self(OwnOr::other((waker.clone(), task.or_else(thread))))
    }

    /// Whether its task or thread is in a deeper wait, and cannot poll it until that has ended.
    #[inline]
    pub(super) fn is_frozen(&self) -> bool {
        match self.0.get() {
            Either::Own(task, level) => task.depth() > level.into(),
            Either::Other((_, Some(PolledBy::Task(task, depth)))) => task.depth() > *depth,
            Either::Other((_, Some(PolledBy::Thread(now, depth)))) => now.load(Relaxed) > *depth,
            Either::Other((_, None)) => false,
        }
    }

    pub(super) fn describe(&self) -> Sleeper {
        match self.0.get() {
            Either::Own(task, level) => {
                Sleeper { key: ptr::from_ref(task).addr() | usize::from(level), host: None }
            }
            Either::Other((waker, Some(PolledBy::Task(task, _)))) => {
                Sleeper { key: waker_key(waker), host: Some(task.id) }
            }
            Either::Other((waker, _)) => Sleeper { key: waker_key(waker), host: None },
        }
    }

    #[inline(never)]
    fn wake(self) {
        self.0.wake_or(|(waker, _)| task::wake(waker));
    }
}

/// Waiters to wake, and one to forget, when this is dropped.
#[derive(Default)]
pub(crate) struct Wakes {
    // Emptied by `drop`, so that the usual case is two inline tests and no call to drop glue.
    first: ManuallyDrop<Option<Waiter>>,
    rare: ManuallyDrop<Option<Rare>>,
}

#[derive(Default)]
struct Rare {
    rest: Vec<Waiter>,
    forgotten: Option<Waiter>,
}

impl Wakes {
    #[inline(always)]
    pub(super) fn push(&mut self, waiter: Waiter) {
        match *self.first {
            None => self.first = ManuallyDrop::new(Some(waiter)),
            Some(_) => self.push_another(waiter),
        }
    }

    #[inline(never)]
    pub(crate) fn push_waker(&mut self, waker: Waker) {
        self.push(Waiter(OwnOr::other((waker, None))));
    }

    #[inline(never)]
    fn push_another(&mut self, waiter: Waiter) {
        self.rare.get_or_insert_default().rest.push(waiter);
    }

    #[inline(never)]
    pub(super) fn forget(&mut self, waiter: Waiter) {
        // A needless wake-up is harmless, and a second one to forget is rare.
        if let Some(earlier) = self.rare.get_or_insert_default().forgotten.replace(waiter) {
            self.push(earlier);
        }
    }

    #[inline(never)]
    fn wake_rest(&mut self) {
        if let Some(rare) = self.rare.take() {
            rare.rest.into_iter().for_each(Waiter::wake);
        }
    }
}

impl Drop for Wakes {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(first) = self.first.take() {
            first.wake();
        }
        if self.rare.is_some() {
            self.wake_rest();
        }
    }
}
