//! A report as a `tracing` event.

use std::cell::Cell;
use std::fmt;

use tracing::{Level, event};

use crate::report::{Report, TaskInfo};

/// Returns whether anybody read its text. That a subscriber enables an event proves less: it may have no layer
/// that records events, or per-layer filters that all refuse this one.
pub(super) fn emit(report: &Report) -> bool {
    let (kind, task) = subject(report);
    let was_read = Cell::new(false);
    let text = fmt::from_fn(|f| {
        was_read.set(true);
        write!(f, "{report}")
    });
    // A level is part of an event's static description, so each needs its own expansion.
    macro_rules! emit_at {
        ($level:expr) => {
            // The span that this thread is in may have nothing to do with the report.
            event!(
                target: "hueless",
                parent: None,
                $level,
                kind,
                task.id = task.map(|task| task.id.0.get()),
                task.name = task.and_then(|task| task.name.as_deref()),
                task.label = task.and_then(|task| task.label.as_deref()),
                task.site = task.map(|task| tracing::field::display(task.site)),
                "{text}",
            )
        };
    }
    match report {
        Report::UnobservedPanic { .. }
        | Report::UnobservedError { .. }
        | Report::WakerPanic { .. }
        | Report::Deadlock { .. }
        | Report::AllAsleep { .. } => emit_at!(Level::ERROR),
        _ => emit_at!(Level::WARN),
    }
    was_read.get()
}

fn subject(report: &Report) -> (&'static str, Option<&TaskInfo>) {
    match report {
        Report::UnobservedPanic { task, .. } => ("unobserved_panic", Some(task)),
        Report::UnobservedError { task, .. } => ("unobserved_error", Some(task)),
        Report::Deadlock { .. } => ("deadlock", None),
        Report::PossibleDeadlock { .. } => ("possible_deadlock", None),
        Report::AllAsleep { .. } => ("all_asleep", None),
        Report::LongWait { .. } => ("long_wait", None),
        Report::Leak { .. } => ("leak", None),
        Report::StarvedPool { .. } => ("starved_pool", None),
        Report::WakerPanic { .. } => ("waker_panic", None),
        Report::Stall { task, .. } => ("stall", Some(task)),
        Report::TokioStall { .. } => ("tokio_stall", None),
        Report::FrozenBranch { task, .. } => ("frozen_branch", Some(task)),
        Report::IgnoredCancel { task, .. } => ("ignored_cancel", Some(task)),
        Report::SlowCallback { .. } => ("slow_callback", None),
        Report::StarvedLoop { .. } => ("starved_loop", None),
        Report::NoStack { .. } => ("no_stack", None),
        Report::NoFibers { .. } => ("no_fibers", None),
        Report::UnwrappedAllocator { .. } => ("unwrapped_allocator", None),
        Report::NoThread { .. } => ("no_thread", None),
        Report::LeftAtShutdown { .. } => ("left_at_shutdown", None),
    }
}
