//! A report as a `tracing` event.

use tracing::{Level, event, event_enabled};

use crate::report::{Report, TaskInfo};

/// Returns false if no subscriber wants it.
pub(super) fn emit(report: &Report) -> bool {
    let (kind, task) = subject(report);
    // A level is part of an event's static description, so each needs its own expansion.
    macro_rules! emit_at {
        ($level:expr) => {{
            let wanted = event_enabled!(target: "hueless", $level);
            if wanted {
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
                    "{report}",
                );
            }
            wanted
        }};
    }
    match report {
        Report::UnobservedPanic { .. }
        | Report::UnobservedError { .. }
        | Report::WakerPanic { .. }
        | Report::Deadlock { .. }
        | Report::AllAsleep { .. } => emit_at!(Level::ERROR),
        _ => emit_at!(Level::WARN),
    }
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
