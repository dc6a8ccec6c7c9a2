//! Tasks that have a parent: the borrowing children of a scope, and the members of a group.

mod borrowing;
mod cancel_link;
mod child;
mod group;
mod shared;
mod state;

pub use borrowing::{Scope, TryScope, scope, try_scope, try_scope_all};
pub use child::ScopedJoinHandle;
pub use group::{JoinNext, TaskGroup};
pub use shared::SharedHandle;
