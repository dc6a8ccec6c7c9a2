//! A dump in words. It may have been read from a file, so no text in it is trusted.

use std::fmt::{self, Display, Formatter, Write};

use super::{
    Deadlock, DeadlockKind, Dump, Group, Link, Place, Task, TaskKind, TaskState, Thread, ThreadState,
};
use crate::report::{Count, WaitKind};

/// Tasks named under each group, and waits under each deadlock.
const SHOWN_TASKS: usize = 3;
const SHOWN_LINKS: usize = 16;

impl Display for Dump {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let tasks =
            self.groups.iter().filter(|group| group.kind != TaskKind::Thread).map(|group| group.count);
        writeln!(
            f,
            "hueless: process {} has {}",
            self.process,
            Count(tasks.fold(self.unlisted, usize::saturating_add), "task")
        )?;
        self.threads.iter().try_for_each(|thread| writeln!(f, "  {thread}"))?;
        self.deadlocks.iter().try_for_each(|deadlock| writeln!(f, "\n{deadlock}"))?;
        self.groups.iter().try_for_each(|group| writeln!(f, "\n{group}"))?;
        if self.unlisted > 0 {
            writeln!(f, "\n{} on the way from one queue to another", Count(self.unlisted, "task"))?;
        }
        if self.tokio_tasks > 0 {
            writeln!(
                f,
                "\n{} on tokio, which a dump cannot look into",
                Count(self.tokio_tasks, "more task")
            )?;
        }
        Ok(())
    }
}

impl Display for Thread {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let role = if self.event_loop.is_some() { "event loop" } else { "thread" };
        let state = match self.state {
            ThreadState::Idle => "idle",
            ThreadState::Running => "running",
            ThreadState::Blocked => "blocked",
            ThreadState::Waiting => "waiting",
        };
        write!(f, "{role} {:?} is {state}", self.name)?;
        self.system_call.iter().try_for_each(|call| write!(f, " in {}", Plain(call)))?;
        self.task.iter().try_for_each(|task| write!(f, " with task {task}"))?;
        if self.fibers > 0 {
            write!(f, ", and has {}", Count(self.fibers, "fiber"))?;
        }
        self.event_loop.iter().try_for_each(|status| write!(f, ": {}", Plain(status)))
    }
}

impl Display for Group {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let noun = match self.kind {
            TaskKind::Async => "task",
            TaskKind::Fiber => "fiber",
            TaskKind::Blocking => "blocking task",
            TaskKind::Local => "event loop task",
            TaskKind::Thread => "thread",
        };
        write!(f, "{}", Count(self.count, noun))?;
        self.label.iter().try_for_each(|label| write!(f, " labelled {label:?}"))?;
        self.spawned_at.iter().try_for_each(|place| write!(f, " spawned at {place}"))?;
        f.write_str(if self.cancelled { ", cancelled and " } else { ", " })?;
        f.write_str(match self.state {
            TaskState::Unstarted => "not yet started",
            TaskState::Ready => "ready to run",
            TaskState::Running => "running",
            TaskState::Waiting => "waiting",
        })?;
        self.waits_for.iter().try_for_each(|kind| write!(f, " for {kind}"))?;
        self.waits_at.iter().try_for_each(|place| write!(f, " at {place}"))?;
        if self.frozen {
            f.write_str(", which keeps a woken branch from running")?;
        }
        for entry in &self.awaits {
            let indent = 2 * entry.depth.min(32) as usize;
            write!(f, "\n    {:indent$}awaits {:?} at {}", "", entry.name, entry.place)?;
        }
        for frame in &self.backtrace {
            write!(f, "\n    in {}", Plain(&frame.function))?;
            frame.place.iter().try_for_each(|place| write!(f, " at {place}"))?;
        }
        let shown = &self.tasks[..self.tasks.len().min(SHOWN_TASKS)];
        shown.iter().try_for_each(|task| self.describe(task, f))?;
        if self.count > shown.len() {
            write!(f, "\n  and {} more", self.count - shown.len())?;
        }
        Ok(())
    }
}

impl Group {
    fn describe(&self, task: &Task, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "\n  {} {}", if self.kind == TaskKind::Thread { "thread" } else { "task" }, task.id)?;
        task.name.iter().try_for_each(|name| write!(f, " {name:?}"))?;
        task.parent.iter().try_for_each(|parent| write!(f, ", child of {parent}"))?;
        task.thread.iter().try_for_each(|thread| write!(f, ", on {thread:?}"))?;
        task.age_ms.iter().try_for_each(|&age| write!(f, ", {} old", Span(age)))?;
        task.waited_ms.iter().try_for_each(|&waited| write!(f, ", has waited {}", Span(waited)))?;
        match (task.holder, self.waits_for) {
            (Some(joined), Some(WaitKind::Join | WaitKind::Once)) => write!(f, " for task {joined}"),
            (Some(holder), _) => write!(f, " for a lock that {holder} has taken"),
            (None, _) => Ok(()),
        }
    }
}

impl Display for Deadlock {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let shape = match self.kind {
            DeadlockKind::LockCycle => "a cycle of locks",
            DeadlockKind::JoinCycle => "a cycle of joins",
            DeadlockKind::WaitCycle => "a cycle of waits",
            DeadlockKind::LockTakenTwice => "a lock taken twice",
            DeadlockKind::FrozenSibling => "a `.wait()` has frozen another branch of its task",
        };
        match &self.doubt {
            None => write!(f, "deadlock, proved: {shape}")?,
            Some(doubt) => {
                write!(f, "possible deadlock: {shape}\n  It is not certain, since {}.", Plain(doubt))?
            }
        }
        let next_links = self.cycle.iter().cycle().skip(1);
        for (link, next) in self.cycle.iter().zip(next_links).take(SHOWN_LINKS) {
            write!(f, "\n    {link}")?;
            match link.waits_for {
                _ if self.kind == DeadlockKind::FrozenSibling && self.doubt.is_some() => {}
                kind if kind.is_lock() => write!(f, ", held by {}", next.task)?,
                _ => write!(f, ", which needs {}", next.task)?,
            }
        }
        if self.cycle.len() > SHOWN_LINKS {
            write!(f, "\n    and {} more", self.cycle.len() - SHOWN_LINKS)?;
        }
        Ok(())
    }
}

impl Display for Link {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.spawned_at.is_some() { "task" } else { "thread" }, self.task)?;
        self.name.iter().try_for_each(|name| write!(f, " {name:?}"))?;
        self.label.iter().try_for_each(|label| write!(f, " labelled {label:?}"))?;
        self.spawned_at.iter().try_for_each(|place| write!(f, " (spawned at {place})"))?;
        write!(f, " waits for {}", self.waits_for)?;
        self.waits_at.iter().try_for_each(|place| write!(f, " at {place}"))
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", Plain(&self.file), self.line, self.column)
    }
}

/// Text with no quotes around it, in which what cannot be printed is escaped.
pub(crate) struct Plain<'a>(pub(crate) &'a str);

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '\'' | '"' | '\\' => f.write_char(c),
            _ => c.escape_debug().fmt(f),
        })
    }
}

/// Milliseconds, in the unit that suits them.
struct Span(u64);

impl Display for Span {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let seconds = self.0 / 1000;
        match seconds {
            0 => write!(f, "{} ms", self.0),
            1..60 => write!(f, "{seconds}.{} s", self.0 % 1000 / 100),
            60..3600 => write!(f, "{} min {} s", seconds / 60, seconds % 60),
            _ => write!(f, "{} h {} min", seconds / 3600, seconds % 3600 / 60),
        }
    }
}
