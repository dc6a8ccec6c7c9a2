//! The tasks that need not end by themselves: those of `testing::background`, and of hosts.

use std::collections::HashSet;
use std::sync::Arc;

use super::task_tree::TaskTree;
use crate::report::TaskId;
use crate::runtime::current;
use crate::sys::Lock;
use crate::task::Runnable;

#[derive(Default)]
pub(super) struct Background {
    /// For those that are on no host.
    tree: Arc<TaskTree>,
    /// Sync code sees an abort as errors, and may well unwrap one. That is no fault of the test.
    aborted: Lock<HashSet<TaskId>>,
}

impl Background {
    pub(super) fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        if TaskTree::current().is_some() { body() } else { self.tree.enter(body) }
    }

    pub(super) fn on_spawn(&self, task: &Runnable) {
        if TaskTree::current().is_some_and(|tree| !tree.adopt(task)) {
            self.aborted.lock().insert(task.id);
        }
    }

    pub(super) fn abort(&self, tree: &TaskTree) {
        current::with(|scheduler| tree.abort(scheduler, |task| _ = self.aborted.lock().insert(task)));
    }

    pub(super) fn stop(&self) {
        self.abort(&self.tree);
    }

    pub(super) fn has_aborted(&self, task: TaskId) -> bool {
        self.aborted.lock().contains(&task)
    }
}
