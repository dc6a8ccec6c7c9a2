//! A task's wakers: its address, with the level in the low bits.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::task::{RawWaker, RawWakerVTable, Waker};

use super::context::Branches;
use super::header::Header;
use super::state::{LEVELS, Then};
use super::{Runnable, TaskRef, context};
use crate::report::{Report, panic_message};

const LEVEL_BITS: usize = LEVELS as usize - 1;

pub(super) static VTABLE: RawWakerVTable =
    RawWakerVTable::new(clone, wake_and_release, wake_and_keep, release);

/// A waker that holds no reference.
///
/// # Safety
/// The task outlives it.
#[inline]
pub(super) unsafe fn borrowed(task: NonNull<Header>, level: u8) -> ManuallyDrop<Waker> {
    let data = task.as_ptr().map_addr(|address| address | (usize::from(level) & LEVEL_BITS));
    // SAFETY: the functions below keep `RawWaker`'s contract, and this one is never dropped.
    ManuallyDrop::new(unsafe { Waker::new(data.cast(), &VTABLE) })
}

/// The task and level that `waker` stands for, if it is one of ours.
#[inline]
pub(crate) fn target(waker: &Waker) -> Option<(&Header, u8)> {
    // SAFETY: a waker with our vtable keeps its task alive.
    std::ptr::eq(waker.vtable(), &VTABLE).then(|| unsafe {
        let (task, level) = split(waker.data());
        (task.as_ref(), level)
    })
}

/// Tells a waker from others, for as long as it lives. Its clones have the same key.
pub(crate) fn waker_key(waker: &Waker) -> usize {
    waker.data().addr()
}

/// In one word, either a task's waker for a level below the last, or a boxed `T`. Anything larger is
/// moved through memory, where a wide load of narrow stores stalls the processor.
pub(crate) struct OwnOr<T>(NonNull<()>, PhantomData<Box<T>>);

/// [`OwnOr`] with its two cases told apart.
pub(crate) enum Either<'a, T> {
    Own(&'a Header, u8),
    Other(&'a T),
}

// SAFETY: it stands for a `Waker` or a `Box<T>`.
unsafe impl<T: Send> Send for OwnOr<T> {}

impl<T> OwnOr<T> {
    /// A clone of `waker`, if it is one that fits.
    #[inline(always)]
    pub(crate) fn own(waker: &Waker) -> Option<Self> {
        let (task, _) = target(waker).filter(|&(_, level)| usize::from(level) != LEVEL_BITS)?;
        task.state.retain();
        // SAFETY: it has a task's address.
        Some(Self(unsafe { NonNull::new_unchecked(waker.data().cast_mut()) }, PhantomData))
    }

    pub(crate) fn other(value: T) -> Self {
        let boxed = NonNull::from(Box::leak(Box::new(Aligned(value)))).cast::<()>();
        Self(boxed.map_addr(|address| address | LEVEL_BITS), PhantomData)
    }

    #[inline(always)]
    fn boxed(&self) -> Option<*mut Aligned<T>> {
        let is_box = self.0.addr().get() & LEVEL_BITS == LEVEL_BITS;
        is_box.then(|| self.0.as_ptr().map_addr(|address| address & !LEVEL_BITS).cast())
    }

    #[inline]
    pub(crate) fn get(&self) -> Either<'_, T> {
        // SAFETY: we own the box, or a reference to the task.
        unsafe {
            let (task, level) = split(self.0.as_ptr());
            self.boxed().map_or_else(|| Either::Own(task.as_ref(), level), |boxed| Either::Other(&(*boxed).0))
        }
    }

    /// Wakes the task, or gives the other value to `wake_other`.
    #[inline]
    pub(crate) fn wake_or(self, wake_other: impl FnOnce(T)) {
        let this = ManuallyDrop::new(self);
        // SAFETY: the box or the reference is ours, and is passed on.
        unsafe {
            match this.boxed() {
                Some(boxed) => wake_other(Box::from_raw(boxed).0),
                None => wake_and_release(this.0.as_ptr()),
            }
        }
    }
}

impl<T> Drop for OwnOr<T> {
    fn drop(&mut self) {
        // SAFETY: the box or the reference is ours to give up.
        unsafe {
            match self.boxed() {
                Some(boxed) => drop(Box::from_raw(boxed)),
                None => release(self.0.as_ptr()),
            }
        }
    }
}

#[repr(align(8))]
struct Aligned<T>(T);

/// Wakes on the runtime's behalf. A waker that is not ours cannot switch stacks or unwind into us.
#[inline]
pub(crate) fn wake(waker: Waker) {
    if std::ptr::eq(waker.vtable(), &VTABLE) {
        // SAFETY: it is ours, and its reference is passed on.
        unsafe { wake_and_release(ManuallyDrop::new(waker).data()) };
    } else {
        wake_foreign(waker);
    }
}

/// Wakes a task, and leaves it to the caller to queue it. Gives back a waker that is not a task's.
#[inline]
pub(crate) fn try_wake(waker: Waker) -> Result<Option<Runnable>, Waker> {
    if !std::ptr::eq(waker.vtable(), &VTABLE) {
        return Err(waker);
    }
    // SAFETY: it is ours, and its reference is passed on.
    Ok(unsafe { transition(ManuallyDrop::new(waker).data(), true) })
}

/// As [`Waker::wake_by_ref`], with no indirect call for a task that wakes itself.
#[inline]
pub(crate) fn wake_by_ref(waker: &Waker) {
    match target(waker) {
        Some((task, level)) if context::is_running(task.into()) => task.note.add_self_wake(level),
        _ => waker.wake_by_ref(),
    }
}

#[inline(never)]
fn wake_foreign(waker: Waker) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(|| context::without_switching(|| waker.wake()))) {
        context::report(&Report::WakerPanic { message: panic_message(&*payload) });
        // Its destructor might panic too.
        std::mem::forget(payload);
    }
}

/// # Safety
/// Here and below, `data` comes from a live waker with our vtable.
#[inline]
unsafe fn split(data: *const ()) -> (NonNull<Header>, u8) {
    let task = data.cast::<Header>().cast_mut().map_addr(|address| address & !LEVEL_BITS);
    // SAFETY: it was made from a `NonNull`.
    (unsafe { NonNull::new_unchecked(task) }, (data.addr() & LEVEL_BITS) as u8)
}

unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: the waker keeps the task alive.
    unsafe { split(data).0.as_ref() }.state.retain();
    RawWaker::new(data, &VTABLE)
}

#[inline]
unsafe fn wake_and_release(data: *const ()) {
    // SAFETY: the waker's reference is ours to give up.
    unsafe { notify(data, true) };
}

unsafe fn wake_and_keep(data: *const ()) {
    // SAFETY: the waker keeps the task alive.
    unsafe {
        let (task, level) = split(data);
        if context::is_running(task) {
            task.as_ref().note.add_self_wake(level);
        } else {
            notify(data, false);
        }
    }
}

#[inline]
unsafe fn notify(data: *const (), release: bool) {
    // SAFETY: the caller's promise.
    if let Some(task) = unsafe { transition(data, release) } {
        task.schedule();
    }
}

/// Returns the task if the wake has made it ready.
#[inline]
unsafe fn transition(data: *const (), release: bool) -> Option<Runnable> {
    // SAFETY: the task is alive up to the transition, which says what we may do with it afterwards.
    unsafe {
        let (task, level) = split(data);
        match task.as_ref().state.wake(level, release) {
            Then::Nothing if context::is_running(task) => context::with(|context| {
                // A task that wakes itself does so for a branch.
                context
                    .branches
                    .update(|known| if known == Branches::Unknown { Branches::Watched } else { known });
            }),
            Then::Nothing => {}
            Then::Schedule => return Some(Runnable::from_raw(task)),
            Then::Free => (task.as_ref().vtable.free)(task),
        }
    }
    None
}

unsafe fn release(data: *const ()) {
    // SAFETY: the waker's reference is ours to give up.
    drop(TaskRef(unsafe { split(data).0 }));
}
