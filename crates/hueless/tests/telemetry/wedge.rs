//! A task that keeps its thread until it is let go.

use hueless::{JoinHandle, TaskBuilder, prelude::*};

use crate::support::tasks::Gate;

/// Dropping it lets the task go, and waits for its end.
pub struct Wedge {
    release: Gate,
    task: Option<JoinHandle<()>>,
}

impl Wedge {
    /// Returns once a task with this name has run `first`, and so is about to block its thread.
    #[track_caller]
    pub fn after(name: &str, first: impl FnOnce() + Send + 'static) -> Self {
        let (begun, release) = (Gate::new(), Gate::new());
        let gates = (begun.clone(), release.clone());
        let task = TaskBuilder::new().name(name).go(move || {
            first();
            gates.0.open();
            gates.1.block_until_open();
        });
        begun.block_until_open();
        Self { release, task: Some(task) }
    }

    #[track_caller]
    pub fn new(name: &str) -> Self {
        Self::after(name, || ())
    }
}

impl Drop for Wedge {
    fn drop(&mut self) {
        self.release.open();
        self.task.take().map(Wait::wait);
    }
}
