//! A value that is made once, by code that may wait.

use std::future::poll_fn;
use std::panic::Location;
use std::pin::{Pin, pin};
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::{fmt, ptr};

use super::AcquireError;
use super::permits::{Acquire, HasPermits, NoReaders, Permits};
use crate::cancel::Cancelled;
use crate::park::Op;
use crate::report::WaitKind;
use crate::sys::sync::const_unless_loom;
use crate::task::context;

/// A cell that is filled once. Use it in place of std's `OnceLock` or `LazyLock` where the initialiser
/// waits: those block a thread that the initialiser may need.
///
/// One initialiser runs at a time, while other callers wait. If it fails, panics or is dropped, the
/// cell stays empty and the next caller runs its own. It may be of either colour.
///
/// ```
/// use hueless::{prelude::*, sync::OnceCell};
///
/// static PORT: OnceCell<u16> = OnceCell::new();
///
/// fn read_config() -> u16 {
///     hueless::blocking(|| 8080)
/// }
///
/// assert_eq!(PORT.get_or_init(async || read_config()).wait()?, &8080);
/// assert_eq!(PORT.get_or_init(async || 80).wait()?, &8080);
/// # Ok::<(), hueless::Cancelled>(())
/// ```
pub struct OnceCell<T> {
    value: OnceLock<T>,
    /// One while the cell is empty, which is the right to initialise it; then enough for everyone.
    permits: Permits,
    /// The [`caller`] that is inside the initialiser's poll, or zero.
    initialiser: AtomicUsize,
}

impl<T> OnceCell<T> {
    const_unless_loom! {
        /// An empty cell.
        pub fn new() -> Self {
            Self { value: OnceLock::new(), permits: Permits::new(1), initialiser: AtomicUsize::new(0) }
        }
    }

    /// The value, if there is one yet.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// The value, if there is one, to change.
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.value.get_mut()
    }

    /// Takes the value out, if there is one.
    pub fn into_inner(self) -> Option<T> {
        self.value.into_inner()
    }

    /// Fills the cell, or gives `value` back if it is full. It never waits: it overtakes an initialiser
    /// that is running, whose value will be dropped.
    pub fn set(&self, value: T) -> Result<(), T> {
        self.value.set(value)?;
        self.permits.release(Permits::MAX - 1);
        Ok(())
    }

    /// The value, which `init` makes if there is none.
    ///
    /// # Panics
    /// If the cell's own initialiser calls it, which would wait for ever. If the initialiser joins another
    /// task that makes the call, both wait, and that is reported as a possible deadlock.
    #[track_caller]
    pub fn get_or_init<F: IntoFuture<Output = T>>(
        &self,
        init: impl FnOnce() -> F,
    ) -> impl Future<Output = Result<&T, Cancelled>> {
        self.get_or_try_init(|| {
            let making = init().into_future();
            async { Ok(making.await) }
        })
    }

    /// As [`get_or_init`](Self::get_or_init), for an initialiser that can fail. Its error goes only to
    /// this caller.
    #[track_caller]
    pub fn get_or_try_init<E: From<Cancelled>, F: IntoFuture<Output = Result<T, E>>>(
        &self,
        init: impl FnOnce() -> F,
    ) -> impl Future<Output = Result<&T, E>> {
        let site = Location::caller();
        let mut look = Op::new();
        let mut acquire = Acquire::new(self, 1, WaitKind::Once, |taken, _| {
            taken.map(|cell| InitPermit(&cell.permits)).map_err(AcquireError::into_cancelled)
        });
        async move {
            // A full cell is a cancellation point too, and spends budget.
            if let Some(value) =
                poll_fn(|cx| look.poll(cx, WaitKind::Once, 0, |_| Poll::Ready(self.get()))).await?
            {
                return Ok(value);
            }
            let _permit = poll_fn(|cx| {
                let is_reentrant = self.initialiser.load(Relaxed) == caller() && self.get().is_none();
                assert!(!is_reentrant, "the initialiser of a `OnceCell` asks for that same cell, at {site}");
                Pin::new(&mut acquire).poll(cx)
            })
            .await?;
            if self.get().is_none() {
                let mut making = pin!(self.as_initialiser(|| init().into_future()));
                let value = poll_fn(|cx| self.as_initialiser(|| making.as_mut().poll(cx))).await?;
                drop(self.set(value));
            }
            Ok(self.get().expect("the cell has been filled"))
        }
    }

    fn as_initialiser<R>(&self, step: impl FnOnce() -> R) -> R {
        struct Unmark<'a>(&'a AtomicUsize);
        impl Drop for Unmark<'_> {
            fn drop(&mut self) {
                self.0.store(0, Relaxed);
            }
        }
        // A caller only ever looks for its own mark, so no ordering is needed.
        self.initialiser.store(caller(), Relaxed);
        let _unmark = Unmark(&self.initialiser);
        step()
    }
}

/// A unique address for the running task, or for this thread outside a task.
fn caller() -> usize {
    context::with(|context| match context.task() {
        Some(task) => ptr::from_ref(&*task).addr(),
        None => ptr::from_ref(context).addr(),
    })
}

/// The right to run the initialiser.
struct InitPermit<'a>(&'a Permits);

impl Drop for InitPermit<'_> {
    fn drop(&mut self) {
        self.0.release(1);
    }
}

impl<T> HasPermits for OnceCell<T> {
    type Readers = NoReaders;

    fn permits(&self) -> &Permits {
        &self.permits
    }
}

impl<T> Default for OnceCell<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> From<T> for OnceCell<T> {
    fn from(value: T) -> Self {
        Self { value: value.into(), permits: Permits::new(Permits::MAX), initialiser: AtomicUsize::new(0) }
    }
}

impl<T: fmt::Debug> fmt::Debug for OnceCell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OnceCell").field(&self.get()).finish()
    }
}
