//! The message for a task that has overflowed a fiber's stack.

use std::fmt;

use crate::fiber;
use crate::task::context;

/// Returns false if `address` is not in the guard of the running fiber. It runs in a signal handler.
pub(in crate::scheduler) fn explain(address: usize, out: &mut dyn fmt::Write) -> bool {
    let Some(bounds) = fiber::current_stack().filter(|bounds| bounds.guard_contains(address)) else {
        return false;
    };
    let _ = context::with(|context| {
        match context.task() {
            Some(task) => {
                write!(out, "\nhueless: task {}", task.id)?;
                task.with_name(|name| write!(out, " {name:?}")).transpose()?;
                write!(out, " (spawned at {})", task.site)?;
            }
            None => out.write_str("\nhueless: a waker or a hook")?,
        }
        writeln!(out, " has overflowed its stack of {} KiB", bounds.size() / 1024)?;
        out.write_str("  Look for endless recursion, or raise the size with HUELESS_STACK_SIZE or `Builder::stack_size`.\n")
    });
    true
}
