//! The wording of reports.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use super::{IgnoredCancelKind, Report, StallKind, TaskInfo, WaitKind};
use crate::inspect::{DeadlockKind, Group};

/// Entries in a list.
const SHOWN: usize = 8;
const SUBTASK: &str = "Use `.await` in that branch, or wrap it: `hueless::subtask(async move { .. }).await`.";

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnobservedPanic { task, message } => {
                write!(f, "{task} panicked and nobody joined it: {message:?}")?;
                advise(f, "Join its handle to deal with the panic, or set `PanicPolicy::Exit`.")
            }
            Self::UnobservedError { task, message } => {
                write!(f, "{task} failed and nobody joined it: {message:?}")
            }
            Self::Deadlock { deadlock } | Self::PossibleDeadlock { deadlock } => {
                write!(f, "{deadlock}")?;
                let has_reader = deadlock.cycle.iter().any(|link| link.waits_for == WaitKind::ReadLock);
                if has_reader && deadlock.doubt.is_some() {
                    advise(
                        f,
                        "A new reader also waits for other readers, once a writer is waiting for them.",
                    )?;
                }
                advise(
                    f,
                    match deadlock.kind {
                        DeadlockKind::LockCycle => {
                            "Take locks in one order everywhere, and release them before a join."
                        }
                        DeadlockKind::JoinCycle => "Let one of them end without joining the next.",
                        DeadlockKind::WaitCycle => {
                            "Before such a wait, release the locks and drop the channel ends that the others need."
                        }
                        DeadlockKind::LockTakenTwice => {
                            "Locks are not re-entrant. Drop the first guard, or pass it down."
                        }
                        DeadlockKind::FrozenSibling => SUBTASK,
                    },
                )
            }
            Self::AllAsleep { dump } => {
                f.write_str(
                    "deadlock, proved: everything is asleep, and nothing is left that could wake it",
                )?;
                dump.deadlocks.iter().try_for_each(|deadlock| indent(f, deadlock))?;
                list_groups(f, &dump.groups)
            }
            Self::LongWait { tasks } => {
                f.write_str("a long wait, which may yet end")?;
                indent(f, tasks)?;
                advise(f, "If it is meant to last this long, raise `Builder::long_wait_threshold`.")
            }
            Self::Leak { tasks, holders, .. } if !holders.is_empty() => {
                let end = if tasks.waits_for == Some(WaitKind::Send) { "receiver" } else { "sender" };
                write!(f, "possible leak: nothing is left that could wake {}", Count(tasks.count, "task"))?;
                indent(f, tasks)?;
                write!(f, "\n  Every {end} was last seen with a task that is stuck:")?;
                holders.iter().try_for_each(|holder| indent(f, holder))?;
                write!(
                    f,
                    "\n  Drop a {end} that is no longer needed before waiting, so that the channel can close."
                )
            }
            Self::Leak { tasks, at_shutdown, .. } => {
                let finding = if *at_shutdown {
                    "were still waiting at shutdown"
                } else {
                    "wait, and their number keeps growing"
                };
                write!(f, "possible leak: {} from one place {finding}", Count(tasks.count, "task"))?;
                indent(f, tasks)?;
                advise(
                    f,
                    "Start them in a scope, which ends them with their parent, or close what they wait for.",
                )
            }
            Self::StarvedPool { threads, queued, duration, holders } => {
                write!(
                    f,
                    "the blocking pool is starved: for {} ms none of its jobs has ended",
                    duration.as_millis()
                )?;
                write!(f, ", with {} busy and {} queued", Count(*threads, "thread"), Count(*queued, "job"))?;
                list_groups(f, holders)?;
                advise(
                    f,
                    "Do not wait in a job for another job. Give long work `spawn_thread`, or raise HUELESS_MAX_BLOCKING_THREADS.",
                )
            }
            Self::WakerPanic { message } => {
                write!(f, "a waker panicked: {message:?}")?;
                advise(f, "Whatever it should have woken may now wait for ever.")
            }
            Self::Stall { task, kind, system_call, duration } => {
                stall(f, task, *kind, system_call.as_deref(), *duration)?;
                if system_call.as_deref() == Some("futex") {
                    advise(f, "If it waits for a std lock, one from `hueless::sync` would need no thread.")?;
                }
                advise(f, "Wrap the slow call in `hueless::blocking`.")
            }
            Self::TokioStall { kind, system_call, duration } => {
                stall(f, &"a task given to `tokio::spawn`", *kind, system_call.as_deref(), *duration)?;
                advise(f, "tokio does not tell which. Wrap the slow call in `hueless::blocking`.")
            }
            Self::FrozenBranch { task, site, duration } => {
                let millis = duration.as_millis();
                write!(f, "{task} has been woken, and the wait at {site} has held it for {millis} ms")?;
                advise(f, "Any timeout, select or join around that wait stands still meanwhile.")?;
                advise(f, SUBTASK)
            }
            Self::IgnoredCancel { task, thread, kind, site } => {
                match thread {
                    Some(name) => write!(f, "code on thread {name:?}")?,
                    None => write!(f, "{task}")?,
                }
                let (doing, advice) = ignored_cancel(*kind);
                write!(f, " is cancelled, and {doing} at {site}")?;
                advise(f, advice)
            }
            Self::SlowCallback { event_loop, site, duration } => {
                let millis = duration.as_millis();
                write!(f, "the callback from {site} has kept event loop {event_loop:?} for {millis} ms")?;
                advise(f, "Nothing else runs on the loop meanwhile. Move the slow work to the pool.")
            }
            Self::StarvedLoop { event_loop, site, count, duration } => {
                write!(
                    f,
                    "microtasks have starved event loop {event_loop:?} for {} ms",
                    duration.as_millis()
                )?;
                write!(f, ": {count} in a row, the latest from {site}")?;
                advise(f, "Timers and I/O wait until they stop. Queue repeated work as an immediate.")
            }
            Self::NoStack { cause } => write!(f, "out of stacks, so waits block their threads: {cause}"),
            Self::NoFibers { cause } => {
                write!(f, "fibers do not work here, so each `.wait()` in a task blocks a thread: {cause}")?;
                advise(
                    f,
                    "That is slower, and as sound. HUELESS_WAIT_MODE=block chooses it without this report.",
                )
            }
            Self::UnwrappedAllocator { allocator } => {
                write!(
                    f,
                    "{allocator} keeps a heap for each thread, and so for each fiber; memory may run out"
                )?;
                advise(f, "Wrap the `#[global_allocator]` in `hueless::alloc::PerWorker`.")
            }
            Self::NoThread { cause } => write!(f, "work is waiting for a thread that cannot start: {cause}"),
            Self::LeftAtShutdown { count, tasks } => {
                write!(f, "{} did not end within the grace period at shutdown", Count(*count, "task"))?;
                list(f, tasks)?;
                advise(f, "Join tasks before the runtime ends, or have them return when cancelled.")
            }
        }
    }
}

fn stall(
    f: &mut Formatter<'_>,
    task: &impl Display,
    kind: StallKind,
    system_call: Option<&str>,
    duration: Duration,
) -> fmt::Result {
    match (kind, system_call) {
        (StallKind::Computing, _) => write!(f, "{task} has computed without a pause")?,
        (StallKind::Blocked, None) => write!(f, "{task} has blocked its thread")?,
        (StallKind::Blocked, Some(call)) => write!(f, "{task} has blocked its thread in {call}")?,
    }
    write!(f, " for {} ms", duration.as_millis())
}

fn ignored_cancel(kind: IgnoredCancelKind) -> (&'static str, &'static str) {
    match kind {
        IgnoredCancelKind::Retries => {
            ("keeps retrying the operation", "Every wait fails after a cancel. Return on the error.")
        }
        IgnoredCancelKind::Sleeps => (
            "keeps looping over the sleep",
            "That sleep now takes its full time, and then fails. Leave the loop on the error.",
        ),
        IgnoredCancelKind::Writes => (
            "keeps writing",
            "Call `cancel::check()?` in the loop, or put a long cleanup in `cancel::shield`.",
        ),
        IgnoredCancelKind::Waits => (
            "is still in a wait that no cancel ends,",
            "Wrap that future in `cancel::cancellable`, or a std call in `hueless_std::cancellable`. \
             Put a long cleanup in `cancel::shield`.",
        ),
    }
}

fn advise(f: &mut Formatter<'_>, advice: &str) -> fmt::Result {
    write!(f, "\n  {advice}")
}

/// Names one task of each sort, with how many are like it.
fn list(f: &mut Formatter<'_>, tasks: &[TaskInfo]) -> fmt::Result {
    let mut sorts: HashMap<_, (usize, usize)> = HashMap::new();
    for (index, task) in tasks.iter().enumerate() {
        // A few are worth their names.
        let apart = (tasks.len() <= SHOWN).then_some(index);
        sorts.entry((apart, task.site, task.waits_at, &task.label)).or_insert((0, index)).0 += 1;
    }
    let mut sorts: Vec<_> = sorts.into_values().collect();
    sorts.sort_unstable_by_key(|&(count, first)| (Reverse(count), first));
    for &(count, first) in sorts.iter().take(SHOWN) {
        write!(f, "\n    {}", tasks[first])?;
        if count > 1 {
            write!(f, " and {} like it", count - 1)?;
        }
    }
    others(f, sorts.iter().map(|&(count, _)| count))
}

fn list_groups(f: &mut Formatter<'_>, groups: &[Group]) -> fmt::Result {
    groups.iter().take(SHOWN).try_for_each(|group| indent(f, group))?;
    others(f, groups.iter().map(|group| group.count))
}

fn others(f: &mut Formatter<'_>, counts: impl Iterator<Item = usize>) -> fmt::Result {
    match counts.skip(SHOWN).sum() {
        0 => Ok(()),
        count => write!(f, "\n    and {}", Count(count, "other task")),
    }
}

fn indent(f: &mut Formatter<'_>, text: &impl Display) -> fmt::Result {
    text.to_string().lines().try_for_each(|line| write!(f, "\n    {line}"))
}

pub(crate) struct Count(pub(crate) usize, pub(crate) &'static str);

impl Display for Count {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.0, self.1, if self.0 == 1 { "" } else { "s" })
    }
}
