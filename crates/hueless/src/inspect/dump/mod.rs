//! Every task of a runtime at one moment, as plain data.

mod model;

pub use model::{
    Await, Deadlock, DeadlockKind, Dump, Frame, Group, Link, Place, Task, TaskKind, TaskState, Thread,
    ThreadState,
};
