//! Changing what the running task is called.

use std::sync::Arc;

use super::local::Local;
use crate::report::Tags;
use crate::task::context;

/// Gives the current task a [label](crate::TaskBuilder::label), or none, and returns the one it had.
///
/// It is for a task that learns what its work is only after it has started. Outside a task it does nothing.
pub fn set_label(label: Option<Arc<str>>) -> Option<Arc<str>> {
    context::with(|context| {
        let task = context.task()?;
        let Tags { name, label: previous } = task.tags();
        task.set_tags(Tags { name, label });
        Local::with(|local| local.map(|local| local.worker.activity.publish_tags(&task)));
        previous
    })
}

/// Whether the current task, whose label may have changed, would get its next turn from the other crew.
#[cfg(feature = "hyper")]
pub(crate) fn is_misplaced() -> bool {
    Local::with(|local| {
        local.filter(|local| local.shared.marks.any()).is_some_and(|local| {
            let is_apart = local.assignment.get().side == super::roster::Side::Apart;
            context::with(|context| {
                context.task().is_some_and(|task| local.shared.marks.holds(&task) != is_apart)
            })
        })
    })
}
