//! Every task of a runtime at one moment, as plain data.

mod cycles;
#[cfg(feature = "inspect")]
mod json;
mod model;
mod party;
pub(crate) mod symbols;
pub(super) mod text;

pub(crate) use cycles::{Shape, WaitGraph};
pub use model::{
    Await, Deadlock, DeadlockKind, Dump, Frame, Group, Link, Place, Task, TaskKind, TaskState, Thread,
    ThreadState,
};
pub(crate) use party::{Party, group};

impl Dump {
    /// Lists at most so many tasks in each group. The counts stay whole.
    pub fn abridge(&mut self, tasks_per_group: usize) {
        self.groups.iter_mut().for_each(|group| group.tasks.truncate(tasks_per_group));
    }
}
