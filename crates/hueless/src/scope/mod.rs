//! Tasks that have a parent: the borrowing children of a scope, the members of a group, and subtasks.

mod borrowing;
mod cancel_link;
mod child;
mod group;
mod shared;
mod state;
pub(crate) mod subtask;

pub use borrowing::{Scope, TryScope, scope, try_scope, try_scope_all};
pub use child::ScopedJoinHandle;
pub use group::{JoinNext, TaskGroup};
pub use shared::SharedHandle;
pub use subtask::{Subtask, subtask};
