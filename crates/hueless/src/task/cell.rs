//! A task's single allocation: the header, then the future or its output.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::UnsafeCell;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll};

use super::header::Header;
use super::{JoinError, JoinHandle, Owner, Runnable, TaskRef, context};
use crate::cancel::Reason;
use crate::report::{Site, TaskId};

#[repr(C)]
struct TaskCell<F: Future> {
    header: Header,
    /// See rule 4 in [`state`](super::state).
    stage: UnsafeCell<Stage<F>>,
}

/// It holds the future until `poll` returns true or `abort` is called, and the output from then on. The task's
/// state already says which, and a tag would cost most tasks a word.
union Stage<F: Future> {
    future: ManuallyDrop<F>,
    /// `None` once it has been taken.
    output: ManuallyDrop<Output<F>>,
}

type Output<F> = Option<Result<<F as Future>::Output, JoinError>>;

/// Each function but `free` requires the right to the stage. The first two require that it holds the future,
/// and the others that it does not. None unwinds, except that `drop_output` runs the output's destructor.
pub(super) struct Vtable {
    /// Returns true when the future has been dropped and the output stored.
    pub(super) poll: unsafe fn(NonNull<Header>, &mut Context<'_>) -> bool,
    pub(super) abort: unsafe fn(NonNull<Header>, Reason),
    /// Writes to an `Option<Result<Output, JoinError>>` that holds `None`.
    pub(super) take_output: unsafe fn(NonNull<Header>, *mut ()),
    pub(super) drop_output: unsafe fn(NonNull<Header>),
    pub(super) free: unsafe fn(NonNull<Header>),
    size: usize,
}

impl Header {
    /// Whether `address` is in the task's own allocation, and so in its future.
    pub(crate) fn contains(&self, address: usize) -> bool {
        address.wrapping_sub(std::ptr::from_ref(self).addr()) < self.vtable.size
    }
}

/// Makes a task, which does nothing until the `Runnable` is run.
///
/// # Safety
/// - `owner` stays alive, and all that `future` borrows stays valid, until the task is complete.
/// - What the output borrows stays valid until the handle has been dropped too.
/// - Unless the future and its output are `Send`, the task is only ever run on this thread.
#[inline]
pub(crate) unsafe fn allocate<F: Future>(
    future: F,
    owner: NonNull<Owner>,
    site: Site,
    parent: Option<TaskId>,
) -> (Runnable, JoinHandle<F::Output>) {
    let vtable = const {
        &Vtable {
            poll: TaskCell::<F>::poll,
            abort: TaskCell::<F>::abort,
            take_output: TaskCell::<F>::take_output,
            drop_output: TaskCell::<F>::drop_output,
            free: TaskCell::<F>::free,
            size: size_of::<TaskCell<F>>(),
        }
    };
    let (id, born) = context::with(|context| {
        context.note_handover();
        (context.next_id(), context.stamp())
    });
    let header = Header::new(vtable, owner, site, parent, id, born);
    let cell =
        Box::new(TaskCell { header, stage: UnsafeCell::new(Stage { future: ManuallyDrop::new(future) }) });
    let task = NonNull::from(Box::leak(cell)).cast();
    // SAFETY: a new state counts one reference for each, and the handle has the output's type.
    unsafe { (Runnable::from_raw(task), JoinHandle::new(TaskRef(task))) }
}

impl<F: Future> TaskCell<F> {
    /// # Safety
    /// `task` is a live `TaskCell<F>`.
    #[inline]
    unsafe fn stage(task: NonNull<Header>) -> *mut Stage<F> {
        // SAFETY: the header is the first field.
        UnsafeCell::raw_get(unsafe { &raw const (*task.cast::<Self>().as_ptr()).stage })
    }

    unsafe fn poll(task: NonNull<Header>, cx: &mut Context<'_>) -> bool {
        let polled = catch_unwind(AssertUnwindSafe(|| {
            // SAFETY: the stage is the caller's and holds the future, which is never moved: it is dropped in place.
            unsafe { Pin::new_unchecked(&mut *(*Self::stage(task)).future) }.poll(cx)
        }));
        let result = match polled {
            Ok(Poll::Pending) => return false,
            Ok(Poll::Ready(output)) => Ok(output),
            // SAFETY: the task is incomplete.
            Err(payload) => Err(unsafe { panicked(task, payload) }),
        };
        // SAFETY: the stage is the caller's.
        unsafe { Self::finish(task, result) };
        true
    }

    unsafe fn abort(task: NonNull<Header>, reason: Reason) {
        // SAFETY: the stage is the caller's.
        unsafe { Self::finish(task, Err(JoinError::aborted(reason))) };
    }

    /// Drops the future and stores the result. A panic in the drop wins over anything but a panic.
    #[inline]
    unsafe fn finish(task: NonNull<Header>, mut result: Result<F::Output, JoinError>) {
        // SAFETY: the stage is the caller's and the task is incomplete. A drop that panics has still
        // dropped every field, and the stage is overwritten before anything reads it.
        unsafe {
            let stage = Self::stage(task);
            if let Err(payload) = catch_unwind(AssertUnwindSafe(|| ManuallyDrop::drop(&mut (*stage).future)))
            {
                let mut loser = Err(panicked(task, payload));
                if !result.as_ref().is_err_and(JoinError::is_panic) {
                    std::mem::swap(&mut result, &mut loser);
                }
                contain(task, || drop(loser));
            }
            stage.write(Stage { output: ManuallyDrop::new(Some(result)) });
        }
    }

    /// # Safety
    /// The stage is the caller's, and no longer holds the future.
    #[inline]
    unsafe fn output(task: NonNull<Header>) -> Output<F> {
        // SAFETY: the caller's promise.
        unsafe { &mut (*Self::stage(task)).output }.take()
    }

    unsafe fn take_output(task: NonNull<Header>, out: *mut ()) {
        // SAFETY: the caller's promise. `out` has this type.
        unsafe { out.cast::<Output<F>>().write(Self::output(task)) };
    }

    unsafe fn drop_output(task: NonNull<Header>) {
        // SAFETY: the caller's promise.
        if let Some(Err(error)) = unsafe { Self::output(task) } {
            error.report_unobserved();
        }
    }

    unsafe fn free(task: NonNull<Header>) {
        // SAFETY: the caller had the last reference. The output has been taken, so only the header is left to drop.
        drop(unsafe { Box::from_raw(task.cast::<Self>().as_ptr()) });
    }
}

/// # Safety
/// The task is incomplete, so that its owner is alive.
#[cold]
unsafe fn panicked(task: NonNull<Header>, payload: Box<dyn Any + Send>) -> JoinError {
    // SAFETY: the caller's promise.
    let (header, owner) = unsafe { (task.as_ref(), task.as_ref().owner.as_ref()) };
    JoinError::panicked(payload, header.info(), owner.reporter.clone())
}

/// Runs a destructor on the task's behalf, and reports its panic.
///
/// # Safety
/// As for [`panicked`].
#[inline]
pub(super) unsafe fn contain(task: NonNull<Header>, destructor: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(destructor)) {
        // SAFETY: the caller's promise.
        unsafe { panicked(task, payload) }.report_unobserved();
    }
}

/// The future of `go`: its first poll runs the closure.
pub(crate) struct Closure<F>(Option<F>);

impl<F> Closure<F> {
    pub(crate) fn new(closure: F) -> Self {
        Self(Some(closure))
    }
}

impl<F> Unpin for Closure<F> {}

impl<T, F: FnOnce() -> T> Future for Closure<F> {
    type Output = T;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<T> {
        Poll::Ready(self.0.take().expect("a closure ends in its first poll")())
    }
}
