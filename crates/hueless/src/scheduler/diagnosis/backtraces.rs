//! Gets backtraces from suspended stacks. Only a stack's own thread can take one.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::census::{Census, Source};
use crate::inspect::{Group, TaskState, symbols};
use crate::scheduler::local::Local;
use crate::scheduler::shared::Shared;
use crate::scheduler::worker::attention;
use crate::sys::Lock;
use crate::task::TaskRef;

/// How long a dump waits for threads to answer. One that is stuck in a task never does.
const PATIENCE: Duration = Duration::from_millis(30);
/// Bounds how long a worker is kept from its tasks.
const MOST_GROUPS: usize = 256;

/// Where one backtrace goes.
pub(super) struct Reply {
    group: usize,
    sender: mpsc::Sender<(usize, Vec<usize>)>,
}

impl Reply {
    pub(super) fn send(self, addresses: Vec<usize>) {
        // The dump may have given up.
        let _ = self.sender.send((self.group, addresses));
    }
}

/// Fibers to be traced, each with the index of its worker.
#[derive(Default)]
pub(in crate::scheduler) struct Requests(Lock<Vec<(u32, TaskRef, Reply)>>);

impl Shared {
    /// Gives a backtrace to each group that has a suspended stack, and ends the census.
    pub(super) fn add_backtraces(&self, census: Census, groups: &mut [Group]) {
        let (sender, replies) = mpsc::channel();
        let suspended = groups.iter().enumerate().filter(|(_, group)| group.state != TaskState::Running);
        for (group, tasks) in suspended.map(|(index, group)| (index, &group.tasks)).take(MOST_GROUPS) {
            let reply = Reply { group, sender: sender.clone() };
            // Of those that have waited longest, one whose thread is free to answer.
            let sources = || tasks.iter().take(64).filter_map(|task| census.source(task.id));
            let is_free = |source: &&Source| {
                source.fiber().is_some_and(|(_, home)| !self.worker(home).activity.tick().is_in_task())
            };
            let Some(source) = sources().find(is_free).or_else(|| sources().next()) else { continue };
            if let Some(sleeper) = &source.sleeper {
                sleeper.request_backtrace(reply);
            } else if let Some((fiber, home)) = source.fiber() {
                self.backtraces.0.lock().push((home, fiber.clone(), reply));
                self.worker(home).call(attention::BACKTRACES);
            }
        }
        drop(sender);
        Local::with(|local| local.filter(|local| local.serves(self)).map(Local::trace_fibers));

        let deadline = Instant::now() + PATIENCE;
        let next = || replies.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        let traces: Vec<_> = std::iter::from_fn(next).collect();
        let unanswered = std::mem::take(&mut *self.backtraces.0.lock());
        drop((unanswered, census));
        for (group, addresses) in traces {
            groups[group].backtrace = symbols::resolve(&addresses);
        }
    }
}

impl Local<'_> {
    pub(in crate::scheduler) fn trace_fibers(&self) {
        let is_mine = |(home, ..): &mut (u32, _, _)| *home == self.worker.index;
        let requests: Vec<_> = self.shared.backtraces.0.lock().extract_if(.., is_mine).collect();
        for (_, fiber, reply) in requests {
            let addresses = self.trace(&fiber);
            // First, since a reference that outlasted the dump would look like a waker to the next.
            drop(fiber);
            addresses.into_iter().zip([reply]).for_each(|(addresses, reply)| reply.send(addresses));
        }
    }
}
