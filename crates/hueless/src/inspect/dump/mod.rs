//! Every task of a runtime at one moment, as plain data.

pub(super) mod backtraces;
pub(super) mod cycles;
pub(crate) mod gather;
#[cfg(feature = "inspect")]
mod json;
mod model;
mod moved;
pub(super) mod record;
mod stuck;
pub(super) mod symbols;
pub(super) mod task_list;
pub(super) mod text;

pub use model::{
    Await, Deadlock, DeadlockKind, Dump, Frame, Group, Link, Place, Task, TaskKind, TaskState, Thread,
    ThreadState,
};

impl Dump {
    /// Lists at most so many tasks in each group. The counts stay whole.
    pub fn abridge(&mut self, tasks_per_group: usize) {
        self.groups.iter_mut().for_each(|group| group.tasks.truncate(tasks_per_group));
    }
}
