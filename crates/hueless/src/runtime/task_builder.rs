//! Starting a task with a name or a label.

use std::panic::Location;
use std::sync::Arc;

use super::current;
use crate::report::Tags;
use crate::scheduler::{NewTask, Start};
use crate::task::JoinHandle;

/// Starts a task on the current runtime, with more said about it than [`spawn`](crate::spawn) takes.
///
/// ```
/// use hueless::{TaskBuilder, prelude::*};
///
/// let task = TaskBuilder::new().name("upload 17").label("upload").go(|| 42);
/// assert_eq!(task.wait()?, 42);
/// # Ok::<(), hueless::JoinError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "a builder does nothing until it starts a task"]
pub struct TaskBuilder {
    tags: Tags,
}

impl TaskBuilder {
    /// A task with no name and no label.
    pub fn new() -> Self {
        Self::default()
    }

    /// What reports call this one task.
    pub fn name(mut self, name: impl Into<Arc<str>>) -> Self {
        self.tags.name = Some(name.into());
        self
    }

    /// The kind of work that it does.
    ///
    /// Dumps and reports group tasks by their kind. That is the spawn site unless there is a label, so
    /// give one where a single site starts all sorts of work.
    pub fn label(mut self, label: impl Into<Arc<str>>) -> Self {
        self.tags.label = Some(label.into());
        self
    }

    /// As [`spawn`](crate::spawn).
    #[track_caller]
    pub fn spawn<F>(self, future: F) -> JoinHandle<F::Output>
    where
        F: IntoFuture<IntoFuture: Send + 'static, Output: Send + 'static>,
    {
        let site = Location::caller();
        current::with(|runtime| self.start(runtime.future(future.into_future(), site), Start::Queued))
    }

    /// As [`go`](crate::go).
    #[track_caller]
    pub fn go<T: Send + 'static>(self, closure: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        self.start_closure(closure, Start::Queued)
    }

    /// As [`spawn_blocking`](crate::spawn_blocking).
    #[track_caller]
    pub fn spawn_blocking<T: Send + 'static>(
        self,
        closure: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        self.start_closure(closure, Start::Pool)
    }

    /// As [`spawn_thread`](crate::spawn_thread).
    #[track_caller]
    pub fn spawn_thread<T: Send + 'static>(
        self,
        closure: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        self.start_closure(closure, Start::OwnThread)
    }

    #[track_caller]
    fn start_closure<T: Send + 'static>(
        self,
        closure: impl FnOnce() -> T + Send + 'static,
        start: Start,
    ) -> JoinHandle<T> {
        let site = Location::caller();
        current::with(|runtime| self.start(runtime.closure(closure, site), start))
    }

    fn start<T>(self, new: NewTask<'_, T>, start: Start) -> JoinHandle<T> {
        new.task().set_tags(self.tags);
        new.start(start)
    }
}
