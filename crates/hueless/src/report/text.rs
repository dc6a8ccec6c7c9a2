//! The wording of reports.

use std::fmt::{self, Display, Formatter};

use super::{Report, StallKind, TaskInfo};

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnobservedPanic { task, message } => {
                write!(f, "{task} panicked and nobody joined it: {message:?}")?;
                advise(f, "Join its handle to deal with the panic, or set `PanicPolicy::Exit`.")
            }
            Self::WakerPanic { message } => {
                write!(f, "a waker panicked: {message:?}")?;
                advise(f, "Whatever it should have woken may now wait for ever.")
            }
            Self::Stall { task, kind, system_call, duration, fibers_behind } => {
                match (kind, system_call) {
                    (StallKind::Computing, _) => write!(f, "{task} has computed without a pause")?,
                    (StallKind::Blocked, None) => write!(f, "{task} has blocked its thread")?,
                    (StallKind::Blocked, Some(call)) => write!(f, "{task} has blocked its thread in {call}")?,
                }
                write!(f, " for {} ms", duration.as_millis())?;
                list_fibers(f, fibers_behind)?;
                if system_call.as_deref() == Some("futex") && !fibers_behind.is_empty() {
                    advise(f, "If one of them holds a std lock that it needs, this is a deadlock.")?;
                    advise(f, "Use `hueless::sync` for a lock that is held across a wait.")?;
                }
                advise(f, "Wrap the slow call in `hueless::blocking`.")
            }
            Self::Stranded { task, site, fibers_behind } => {
                write!(f, "the wait at {site}")?;
                if let Some(task) = task {
                    write!(f, " in {task}")?;
                }
                f.write_str(" cannot switch stacks, and has blocked its thread for the grace period")?;
                list_fibers(f, fibers_behind)?;
                advise(f, "It may need one of them, so our operations under it now fail.")?;
                advise(f, "Keep long waits out of unwinding, wakers and `without_switching`.")
            }
            Self::IgnoredCancel { task, site } => {
                write!(f, "{task} is cancelled, and keeps retrying the operation at {site}")?;
                advise(f, "Every wait fails once a task is cancelled. Return on the error.")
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
            Self::NoThread { cause } => write!(f, "work is waiting for a thread that cannot start: {cause}"),
            Self::LeftAtShutdown { count, tasks } => {
                write!(f, "{} did not end within the grace period at shutdown", Count(*count, "task"))?;
                list(f, tasks)?;
                advise(f, "Join tasks before the runtime ends, or have them return when cancelled.")
            }
        }
    }
}

fn advise(f: &mut Formatter<'_>, advice: &str) -> fmt::Result {
    write!(f, "\n  {advice}")
}

fn list_fibers(f: &mut Formatter<'_>, fibers: &[TaskInfo]) -> fmt::Result {
    if !fibers.is_empty() {
        write!(f, ", with {} behind it", Count(fibers.len(), "fiber"))?;
    }
    list(f, fibers)
}

fn list(f: &mut Formatter<'_>, tasks: &[TaskInfo]) -> fmt::Result {
    const SHOWN: usize = 8;
    for task in tasks.iter().take(SHOWN) {
        write!(f, "\n    {task}")?;
    }
    if tasks.len() > SHOWN {
        write!(f, "\n    and {} more", tasks.len() - SHOWN)?;
    }
    Ok(())
}

struct Count(usize, &'static str);

impl Display for Count {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.0, self.1, if self.0 == 1 { "" } else { "s" })
    }
}
