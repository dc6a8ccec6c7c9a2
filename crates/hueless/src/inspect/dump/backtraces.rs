//! Gets backtraces from parked fibers, and from threads that are blocked in our waits.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::model::{Group, TaskState};
use super::symbols;
use super::task_list::TaskList;

/// How long a dump waits for blocked threads to answer.
const PATIENCE: Duration = Duration::from_millis(30);
/// Bounds the time that a dump takes.
const MOST_GROUPS: usize = 256;
/// How many of a group's tasks are tried, since each may have been woken meanwhile.
const MOST_TRIES: usize = 64;

/// Gives a backtrace to each group that has a suspended stack, and ends the listing.
pub(crate) fn add_backtraces(list: TaskList, groups: &mut [Group]) {
    let (sender, replies) = mpsc::channel();
    let suspended = groups.iter().enumerate().filter(|(_, group)| group.state != TaskState::Running);
    for (index, group) in suspended.take(MOST_GROUPS) {
        // Those that have waited longest are first.
        for source in group.tasks.iter().take(MOST_TRIES).filter_map(|task| list.source(task.id)) {
            let sender = sender.clone();
            // The dump may have given up.
            let tracer = move |stack| _ = sender.send((index, symbols::return_addresses(stack)));
            if let Some(thread) = &source.thread {
                thread.request_backtrace(Box::new(tracer));
                break;
            }
            if source
                .task
                .as_ref()
                .and_then(|task| task.claim_stack(|stack| stack.inspect(tracer))?)
                .is_some()
            {
                break;
            }
        }
    }
    drop(sender);
    let deadline = Instant::now() + PATIENCE;
    let next = || replies.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
    let traces: Vec<_> = std::iter::from_fn(next).collect();
    drop(list);
    for (group, addresses) in traces {
        groups[group].backtrace = symbols::resolve(&addresses);
    }
}
