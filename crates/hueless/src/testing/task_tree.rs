//! A task and all that it starts, in any way, which can be aborted together.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use crate::cancel::Reason;
use crate::report::TaskId;
use crate::scheduler::Scheduler;
use crate::sys::Lock;
use crate::task::{Runnable, TaskRef};

crate::task_local!(static TREE: Arc<TaskTree>);

#[derive(Default)]
pub(super) struct TaskTree {
    /// Each with its place in the order of starts. Only ids, since a dump counts references to tell who could
    /// wake a task.
    members: Lock<HashMap<TaskId, usize>>,
    is_aborted: AtomicBool,
}

impl TaskTree {
    /// That of the calling code.
    pub(super) fn current() -> Option<Arc<Self>> {
        TREE.try_with(Arc::clone).ok()
    }

    /// Tasks that `body` starts are members.
    pub(super) fn enter<R>(self: &Arc<Self>, body: impl FnOnce() -> R) -> R {
        TREE.sync_scope(self.clone(), body)
    }

    /// Takes in a task that has yet to start. Returns false if the tree has been aborted, and so now has the task.
    pub(super) fn adopt(&self, task: &Runnable) -> bool {
        // An abort looks in the registry, which otherwise lists a task only from the next turn.
        task.enrol();
        let mut members = self.members.lock();
        let place = members.len();
        members.insert(task.id, place);
        drop(members);
        let is_aborted = self.is_aborted.load(SeqCst);
        if is_aborted {
            task.to_ref().abort(Reason::Requested);
        }
        !is_aborted
    }

    /// Aborts the members that have not ended, in the order that they started. `before` is told of each.
    pub(super) fn abort(&self, scheduler: &Scheduler, mut before: impl FnMut(TaskId)) {
        self.is_aborted.store(true, SeqCst);
        let members = std::mem::take(&mut *self.members.lock());
        if members.is_empty() {
            return;
        }
        let mut tasks: Vec<(usize, TaskRef)> = Vec::new();
        let registry = &scheduler.owner.registry;
        registry.for_each(|task| tasks.extend(members.get(&task.id).map(|&place| (place, task.clone()))));
        tasks.sort_by_key(|&(place, _)| place);
        tasks.iter().for_each(|(_, task)| before(task.id));
        tasks.iter().for_each(|(_, task)| task.abort(Reason::Requested));
    }
}
