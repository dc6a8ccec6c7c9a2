//! A task's result for any number of waiters.

use std::fmt;
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};

use crate::cancel::Reason;
use crate::park::{Place, WaitList, Waiter, Wakes};
use crate::report::{TaskId, WaitKind};
use crate::sys::Lock;
use crate::task::{JoinError, JoinHandle, TaskRef, context};

/// A handle that many can wait for, like a `Promise` or a C# `Task`. Each clone is a future of a clone of
/// the result, whether it asks before the task ends or after.
///
/// As with any join, a waiter's own cancel does not end its wait: wrap it in
/// [`cancellable`](crate::cancel::cancellable) for that. Dropping every clone detaches the task.
///
/// ```
/// use hueless::{SharedHandle, prelude::*};
///
/// let settings = SharedHandle::new(hueless::go(|| String::from("loaded once")));
/// let reader = hueless::spawn(settings.clone());
/// assert_eq!(settings.wait()?, reader.wait()??);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct SharedHandle<T> {
    shared: Arc<Shared<T>>,
    place: Place,
}

struct Shared<T> {
    task: TaskRef,
    /// Taken by the first waiter to find the task complete.
    handle: Lock<Option<JoinHandle<T>>>,
    result: OnceLock<Result<T, Arc<JoinError>>>,
    seen: AtomicBool,
    end: Arc<End>,
}

/// The task's one join waker. It holds no result, so that the task's end never drops one.
#[derive(Default)]
struct End(Lock<Waiters>);

#[derive(Default)]
struct Waiters {
    ended: bool,
    list: WaitList,
}

impl Wake for End {
    fn wake(self: Arc<Self>) {
        let mut wakes = Wakes::default();
        let mut waiters = self.0.lock();
        waiters.ended = true;
        waiters.list.wake_all(&mut wakes);
    }
}

/// Ready if the task has ended, and otherwise wakes `waker` only when it does.
fn poll_exactly<T>(handle: &mut JoinHandle<T>, waker: &Waker) -> Poll<Result<T, JoinError>> {
    context::unbudgeted(|| Pin::new(handle).poll(&mut Context::from_waker(waker)))
}

impl<T> SharedHandle<T> {
    /// Shares the result of `handle`'s task.
    pub fn new(mut handle: JoinHandle<T>) -> Self {
        let (end, result) = (Arc::new(End::default()), OnceLock::new());
        let waker = Waker::from(end.clone());
        if let Poll::Ready(joined) = poll_exactly(&mut handle, &waker) {
            result.get_or_init(|| joined.map_err(Arc::new));
            waker.wake();
        }
        let (task, handle) = (handle.task().clone(), Lock::new(Some(handle)));
        let shared = Arc::new(Shared { task, handle, result, seen: AtomicBool::new(false), end });
        Self { shared, place: Place::default() }
    }

    /// As [`JoinHandle::cancel`], for all who wait.
    pub fn cancel(&self) {
        self.shared.task.cancel(Reason::Requested);
    }

    /// Whether joining would return at once.
    pub fn is_finished(&self) -> bool {
        self.shared.end.0.lock().ended
    }

    /// The task's identity, as reports give it.
    pub fn id(&self) -> TaskId {
        self.shared.task.id
    }

    /// Returns false if the task has ended.
    fn watch(&mut self, waker: &Waker) -> bool {
        let (waiter, mut wakes) = (Waiter::new(waker), Wakes::default());
        let mut waiters = self.shared.end.0.lock();
        if waiters.ended {
            return false;
        }
        waiters.list.wait(&mut self.place, waiter, &mut wakes);
        true
    }
}

impl<T: Clone> Future for SharedHandle<T> {
    type Output = Result<T, Arc<JoinError>>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.shared.result.get().is_none() && self.watch(cx.waker()) {
            let awaited = self.id().0.get() as usize;
            context::with(|context| context.note().write(WaitKind::Join, awaited, None));
            return Poll::Pending;
        }
        let result = self.shared.result.get_or_init(|| {
            let mut handle = self.shared.handle.lock().take().expect("it is joined once");
            let Poll::Ready(joined) = poll_exactly(&mut handle, cx.waker()) else {
                unreachable!("it has ended")
            };
            joined.map_err(Arc::new)
        });
        self.shared.seen.store(true, Relaxed);
        Poll::Ready(result.clone())
    }
}

impl<T> Clone for SharedHandle<T> {
    fn clone(&self) -> Self {
        Self { shared: self.shared.clone(), place: Place::default() }
    }
}

impl<T> Drop for SharedHandle<T> {
    fn drop(&mut self) {
        if self.place.is_taken() {
            let mut wakes = Wakes::default();
            self.shared.end.0.lock().list.leave(&mut self.place, &mut wakes);
        }
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        if !*self.seen.get_mut()
            && let Some(Err(error)) = self.result.take()
        {
            Arc::into_inner(error).into_iter().for_each(JoinError::report_unobserved);
        }
    }
}

impl<T> fmt::Debug for SharedHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedHandle").field("id", &self.id()).field("finished", &self.is_finished()).finish()
    }
}
