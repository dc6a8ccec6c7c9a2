//! Values that follow a piece of work through its calls, its waits and the tasks that it starts.

use std::any::Any;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{error, fmt, io};

use pin_project_lite::pin_project;

use crate::task::context::{self, Locals};

/// Declares [`LocalKey`]s: values that follow a piece of work, where a thread-local would not.
///
/// ```
/// use hueless::prelude::*;
///
/// hueless::task_local!(static REQUEST: u32);
///
/// let child = REQUEST.sync_scope(7, || hueless::spawn(async { REQUEST.get() }));
/// assert_eq!(child.wait()?, 7);
/// assert!(REQUEST.try_with(|_| ()).is_err());
/// # Ok::<(), hueless::JoinError>(())
/// ```
#[macro_export]
macro_rules! task_local {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty);+ $(;)?) => {$(
        $(#[$attribute])*
        $visibility static $name: $crate::LocalKey<$type> = $crate::LocalKey::named(::core::stringify!($name));
    )+};
}

/// The key of a task-local value, declared with [`task_local!`](crate::task_local!).
///
/// A value is set for the length of a closure or a future. Every task started meanwhile, in any way,
/// shares it until that task ends. Other tasks never see it, not even fibers on the same thread.
pub struct LocalKey<T> {
    /// It also gives the key a size, and so an address of its own.
    name: &'static str,
    value: PhantomData<fn(T) -> T>,
}

impl<T: Send + Sync + 'static> LocalKey<T> {
    #[doc(hidden)]
    pub const fn named(name: &'static str) -> Self {
        Self { name, value: PhantomData }
    }

    /// Runs `body` with the key set to `value`.
    pub fn sync_scope<R>(&'static self, value: T, body: impl FnOnce() -> R) -> R {
        context::with_locals(&current_with((self.address(), Arc::new(value))), body)
    }

    /// Runs `future` with the key set to `value`. Other keys are as they are where it is first polled.
    pub fn scope<F: IntoFuture>(&'static self, value: T, future: F) -> TaskLocalFuture<F::IntoFuture> {
        let binding = (self.address(), Arc::new(value) as _);
        TaskLocalFuture { future: Some(future.into_future()), binding, locals: None }
    }

    /// Lends the value to `read`, or fails if the key is not set.
    pub fn try_with<R>(&'static self, read: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        context::with(|context| {
            let binding = context.locals().and_then(|all| all.iter().find(|(key, _)| *key == self.address()));
            binding
                .and_then(|(_, value)| value.downcast_ref())
                .map(read)
                .ok_or(AccessError { name: self.name })
        })
    }

    /// Lends the value to `read`.
    ///
    /// # Panics
    /// If the key is not set.
    #[track_caller]
    pub fn with<R>(&'static self, read: impl FnOnce(&T) -> R) -> R {
        match self.try_with(read) {
            Ok(result) => result,
            Err(error) => panic!("{error}"),
        }
    }

    /// A clone of the value.
    ///
    /// # Panics
    /// If the key is not set.
    #[track_caller]
    pub fn get(&'static self) -> T
    where
        T: Clone,
    {
        self.with(T::clone)
    }

    fn address(&'static self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl<T> fmt::Debug for LocalKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LocalKey").field(&self.name).finish()
    }
}

type Binding = (usize, Arc<dyn Any + Send + Sync>);

/// A copy and not a chain, so that a line of tasks which each set a key does not keep every old value.
fn current_with(binding: Binding) -> Locals {
    context::with(|context| {
        let replaced = binding.0;
        let others =
            context.locals().into_iter().flat_map(|all| all.iter()).filter(|(key, _)| *key != replaced);
        std::iter::once(binding).chain(others.cloned()).collect()
    })
}

pin_project! {
    /// The future of [`LocalKey::scope`]. Its destructors see the value too.
    #[must_use = "a future does nothing until `.await` or `.wait()`"]
    pub struct TaskLocalFuture<F> {
        #[pin]
        future: Option<F>,
        binding: Binding,
        locals: Option<Locals>,
    }

    impl<F> PinnedDrop for TaskLocalFuture<F> {
        fn drop(this: Pin<&mut Self>) {
            this.enter(|mut future| future.set(None));
        }
    }
}

impl<F> TaskLocalFuture<F> {
    fn enter<R>(self: Pin<&mut Self>, body: impl FnOnce(Pin<&mut Option<F>>) -> R) -> R {
        let this = self.project();
        let locals = this.locals.get_or_insert_with(|| current_with(this.binding.clone()));
        context::with_locals(locals, || body(this.future))
    }
}

impl<F: Future> Future for TaskLocalFuture<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.enter(|future| future.as_pin_mut().expect("only a drop takes it").poll(cx))
    }
}

impl<F> fmt::Debug for TaskLocalFuture<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskLocalFuture").finish_non_exhaustive()
    }
}

/// A task-local value was read where it is not set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccessError {
    name: &'static str,
}

impl fmt::Display for AccessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the task-local `{}` is not set here; set it with `scope` or `sync_scope`", self.name)
    }
}

impl error::Error for AccessError {}

impl From<AccessError> for io::Error {
    fn from(error: AccessError) -> Self {
        Self::other(error)
    }
}
