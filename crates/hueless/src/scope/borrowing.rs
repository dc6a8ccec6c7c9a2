//! `scope` and `try_scope`.
#![allow(unsafe_code)]

use std::error::Error;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{Location, RefUnwindSafe};
use std::sync::Arc;

use super::cancel_link::Colour;
use super::child::{self, ScopedJoinHandle};
use super::state::ScopeState;
use crate::cancel::{Cause, Reason};
use crate::report::Site;
use crate::runtime::ChildScope;
use crate::sys::Lock;
use crate::task::Closure;

/// Runs `body`, which can start children that borrow, and returns when all of them have ended.
///
/// The body and the children share a cancel scope inside the caller's. A panic in any of them cancels
/// the rest, and is resumed here once they have ended. An async child that is still pending a
/// [grace period](crate::Builder::grace_period) after its cancel is aborted, unless it is in a shield.
///
/// It waits as [`.wait()`](crate::Wait::wait) does, so async code can call it too.
///
/// ```
/// use hueless::prelude::*;
///
/// let words = ["no", "colour"];
/// let mut letters = 0;
/// let longest = hueless::scope(|s| {
///     s.go(|| letters = words.concat().len());
///     s.spawn(async { words.iter().max_by_key(|word| word.len()) }).wait()
/// })?;
/// assert_eq!((letters, longest), (8, Some(&"colour")));
/// # Ok::<(), hueless::Cancelled>(())
/// ```
///
/// A child cannot borrow what ends with the body:
///
/// ```compile_fail,E0373
/// hueless::scope(|s| {
///     let short_lived = 1;
///     s.spawn(async { short_lived + 1 });
/// });
/// ```
///
/// Forgetting its handle does not end a borrow:
///
/// ```compile_fail,E0506
/// let mut data = 1;
/// hueless::scope(|s| {
///     std::mem::forget(s.go(|| data + 1));
///     data = 2;
/// });
/// ```
///
/// Neither a handle nor the scope can get out:
///
/// ```compile_fail,E0521
/// let mut escaped = None;
/// hueless::scope(|s| escaped = Some(s.go(|| 1)));
/// ```
///
/// ```compile_fail,E0521
/// hueless::scope(|s| drop(hueless::go(move || drop(s.go(|| 1)))));
/// ```
///
/// A child may run on another thread:
///
/// ```compile_fail,E0277
/// let shared = std::rc::Rc::new(1);
/// hueless::scope(|s| drop(s.go(|| drop(shared.clone()))));
/// ```
#[track_caller]
pub fn scope<'env, T>(body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T) -> T {
    let cancel_scope = ChildScope::new();
    let scope = Scope::new(&cancel_scope);
    scope.state.run(Location::caller(), || body(&scope))
}

/// As [`scope`](scope()), for a body and children that return `Result`s. The first error cancels the rest,
/// and is returned when all have ended.
///
/// Only an error that is returned fails the scope. A cancel does not by itself, nor does an aborted child:
/// where that matters, join the child or follow the scope with [`cancel::check`](crate::cancel::check).
///
/// ```
/// use hueless::{prelude::*, time::sleep};
/// use std::{error::Error, time::Duration};
///
/// let input = String::from("forty-two");
/// let parsed: Result<u32, Box<dyn Error + Send + Sync>> = hueless::try_scope(|s| {
///     s.spawn(async { Ok(sleep(Duration::from_secs(3600)).await?) });
///     Ok(s.go(|| Ok(input.parse()?)).wait()?)
/// });
/// assert!(parsed.unwrap_err().is::<std::num::ParseIntError>());
/// ```
///
/// An error cannot borrow from the body:
///
/// ```compile_fail,E0597
/// let _ = hueless::try_scope(|s| {
///     let message = String::from("short-lived");
///     let borrowed = message.as_str();
///     s.go(move || Err::<(), _>(borrowed));
///     Ok(())
/// });
/// ```
#[track_caller]
pub fn try_scope<'env, T, E: Send + 'env>(
    body: impl for<'scope> FnOnce(&'scope TryScope<'scope, 'env, E>) -> Result<T, E>,
) -> Result<T, E> {
    try_scope_all(body).map_err(|mut errors| errors.swap_remove(0))
}

/// As [`try_scope`], but returns every error, in the order that they came. The first is the one that
/// cancelled the rest, and the others include whatever those returned on being cancelled.
#[track_caller]
pub fn try_scope_all<'env, T, E: Send + 'env>(
    body: impl for<'scope> FnOnce(&'scope TryScope<'scope, 'env, E>) -> Result<T, E>,
) -> Result<T, Vec<E>> {
    let cancel_scope = ChildScope::new();
    let scope = TryScope { scope: Scope::new(&cancel_scope), errors: Lock::default() };
    let output = scope.scope.state.run(Location::caller(), || scope.settle(body(&scope)));
    let errors = std::mem::take(&mut *scope.errors.lock());
    output.filter(|_| errors.is_empty()).ok_or(errors)
}

/// Starts the children of a [`scope`](scope()). They can use it to start others.
///
/// `'scope` is the life of the scope, and `'env` that of whatever it borrows.
pub struct Scope<'scope, 'env: 'scope> {
    state: Arc<ScopeState>,
    /// Invariant, or `'scope` could shrink to fit a borrow that ends too soon.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl RefUnwindSafe for Scope<'_, '_> {}

impl<'scope> Scope<'scope, '_> {
    /// The caller runs `ScopeState::run`, and lends this only to its body, for any `'scope`.
    fn new(cancel_scope: &ChildScope) -> Self {
        Self { state: ScopeState::new(cancel_scope.node.clone()), lifetimes: PhantomData }
    }

    /// Runs a closure as a child, as [`go`](crate::go) does.
    #[track_caller]
    pub fn go<T: Send + 'scope>(
        &'scope self,
        closure: impl FnOnce() -> T + Send + 'scope,
    ) -> ScopedJoinHandle<'scope, T> {
        self.go_at(closure, Location::caller())
    }

    pub(crate) fn go_at<T: Send + 'scope>(
        &'scope self,
        closure: impl FnOnce() -> T + Send + 'scope,
        site: Site,
    ) -> ScopedJoinHandle<'scope, T> {
        self.start(Closure::new(closure), Some, Colour::Closure, site)
    }

    /// Runs a future as a child, as [`spawn`](crate::spawn) does.
    #[track_caller]
    pub fn spawn<F>(&'scope self, future: F) -> ScopedJoinHandle<'scope, F::Output>
    where
        F: IntoFuture<IntoFuture: Send + 'scope, Output: Send + 'scope>,
    {
        self.start(future.into_future(), Some, Colour::Future, Location::caller())
    }

    /// Cancels the body and every child, also those that start later. The caller's scope is untouched.
    pub fn cancel(&self) {
        self.state.node.cancel(Reason::Requested);
    }

    /// As [`cancel`](Self::cancel), with an error or a message for [`cancel::cause`](crate::cancel::cause()).
    pub fn cancel_with(&self, error: impl Into<Box<dyn Error + Send + Sync>>) {
        self.state.node.cancel_with(&Cause::requested(error.into()));
    }

    #[inline]
    fn start<F: Future + Send + 'scope, T: Send + 'scope>(
        &'scope self,
        future: F,
        settle: impl FnOnce(F::Output) -> Option<T> + Send + 'scope,
        colour: Colour,
        site: Site,
    ) -> ScopedJoinHandle<'scope, T> {
        // SAFETY: see `new`. The body must work for any `'scope`, so nothing that names it gets out, and
        // only what outlives the call of `run` is known to outlive it.
        unsafe { child::start(&self.state, future, settle, colour, site) }
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (running, cancelled) = (self.state.running(), self.state.node.reason());
        f.debug_struct("Scope").field("running", &running).field("cancelled", &cancelled).finish()
    }
}

/// Starts the children of a [`try_scope`], which fail with an `E`.
// Without `E: 'env` the compiler may take the `'static` in a `Box<dyn Error>` as the bound that a child's
// borrows have to meet.
pub struct TryScope<'scope, 'env: 'scope, E: 'env> {
    scope: Scope<'scope, 'env>,
    errors: Lock<Vec<E>>,
}

impl<E> RefUnwindSafe for TryScope<'_, '_, E> {}

impl<'scope, E: Send> TryScope<'scope, '_, E> {
    /// As [`Scope::go`]. The child's error goes to the scope, and its value to the handle.
    #[track_caller]
    pub fn go<T: Send + 'scope>(
        &'scope self,
        closure: impl FnOnce() -> Result<T, E> + Send + 'scope,
    ) -> ScopedJoinHandle<'scope, T> {
        self.go_at(closure, Location::caller())
    }

    pub(crate) fn go_at<T: Send + 'scope>(
        &'scope self,
        closure: impl FnOnce() -> Result<T, E> + Send + 'scope,
        site: Site,
    ) -> ScopedJoinHandle<'scope, T> {
        self.scope.start(Closure::new(closure), |result| self.settle(result), Colour::Closure, site)
    }

    /// As [`Scope::spawn`]. The child's error goes to the scope, and its value to the handle.
    #[track_caller]
    pub fn spawn<T: Send + 'scope>(
        &'scope self,
        future: impl IntoFuture<Output = Result<T, E>, IntoFuture: Send + 'scope>,
    ) -> ScopedJoinHandle<'scope, T> {
        self.scope.start(
            future.into_future(),
            |result| self.settle(result),
            Colour::Future,
            Location::caller(),
        )
    }

    /// As [`Scope::cancel`].
    pub fn cancel(&self) {
        self.scope.cancel();
    }

    /// As [`Scope::cancel_with`].
    pub fn cancel_with(&self, error: impl Into<Box<dyn Error + Send + Sync>>) {
        self.scope.cancel_with(error);
    }

    fn settle<T>(&self, result: Result<T, E>) -> Option<T> {
        let fail = |error| {
            // Before the cancel, so that no error which that causes can come first.
            self.errors.lock().push(error);
            self.scope.state.node.cancel(Reason::SiblingFailed);
        };
        result.map_err(fail).ok()
    }
}

impl<E> fmt::Debug for TryScope<'_, '_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TryScope").field(&self.scope).finish()
    }
}
