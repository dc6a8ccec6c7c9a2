//! How a report describes a task.

use std::fmt;
use std::num::NonZeroU64;
use std::panic::Location;
use std::sync::Arc;

use super::Site;

/// Tells a task from every other that the process has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "inspect", derive(serde::Serialize, serde::Deserialize))]
pub struct TaskId(pub(crate) NonZeroU64);

impl From<TaskId> for u64 {
    fn from(id: TaskId) -> Self {
        id.0.get()
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What the user has called a task.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tags {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) label: Option<Arc<str>>,
}

/// A task, as it was at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskInfo {
    /// Its identity.
    pub id: TaskId,
    /// The name it was given.
    pub name: Option<Arc<str>>,
    /// The label it was given.
    pub label: Option<Arc<str>>,
    /// Where it was spawned.
    pub site: &'static Location<'static>,
    /// The task that spawned it.
    pub parent: Option<TaskId>,
    /// What it waits for, if it is parked.
    pub waits_for: Option<WaitKind>,
    /// Where it waits, if that is known.
    pub waits_at: Option<&'static Location<'static>>,
}

impl TaskInfo {
    pub(crate) fn new(id: TaskId, site: Site, parent: Option<TaskId>, Tags { name, label }: Tags) -> Self {
        Self { id, name, label, site, parent, waits_for: None, waits_at: None }
    }
}

impl fmt::Display for TaskInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {}", self.id)?;
        // Debug form, so that a name cannot forge a line or drive a terminal.
        if let Some(name) = &self.name {
            write!(f, " {name:?}")?;
        }
        if let Some(label) = &self.label {
            write!(f, " labelled {label:?}")?;
        }
        write!(f, " (spawned at {}", self.site)?;
        if let Some(kind) = self.waits_for {
            write!(f, ", waits for {kind}")?;
        }
        if let Some(site) = self.waits_at {
            write!(f, " at {site}")?;
        }
        f.write_str(")")
    }
}

macro_rules! wait_kinds {
    ($($kind:ident: $text:literal,)*) => {
        /// What a parked task waits for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "inspect", derive(serde::Serialize, serde::Deserialize))]
        #[cfg_attr(feature = "inspect", serde(rename_all = "snake_case"))]
        #[non_exhaustive]
        pub enum WaitKind {
            $(#[doc = concat!("It waits for ", $text, ".")] $kind,)*
        }

        impl WaitKind {
            pub(crate) fn from_code(code: u8) -> Self {
                [$(Self::$kind),*][usize::from(code)]
            }
        }

        impl fmt::Display for WaitKind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$kind => $text,)* })
            }
        }
    };
}

wait_kinds! {
    Foreign: "a future that is not ours",
    Sleep: "a timer",
    Join: "another task",
    Scope: "the children of a scope",
    Group: "the tasks of a group",
    Cancel: "a cancel",
    Send: "room in a channel",
    Receive: "a message",
    Select: "one of several operations",
    Mutex: "a mutex",
    ReadLock: "a read lock",
    WriteLock: "a write lock",
    Semaphore: "a semaphore",
    WaitGroup: "a wait group",
    Condvar: "a condition variable",
    Event: "an event",
    Barrier: "a barrier",
    Once: "a once-cell",
    Accept: "a connection",
    Connect: "a peer to accept",
    Read: "something to read",
    Write: "room to write",
    Lookup: "a name look-up",
    File: "a file",
    Process: "a child process",
    Signal: "a signal",
    Futex: "another thread to wake it",
}

impl WaitKind {
    /// Whether time or the outside world ends it, so that a long one says nothing of the program.
    pub(crate) fn ends_from_outside(self) -> bool {
        use WaitKind::*;
        matches!(self, Sleep | Accept | Connect | Read | Write | Lookup | File | Process | Signal)
    }

    pub(crate) fn is_lock(self) -> bool {
        matches!(self, Self::Mutex | Self::ReadLock | Self::WriteLock)
    }

    /// Whether a long one is suspicious. To wait long for a message or an event is only to be idle.
    pub(crate) fn should_be_brief(self) -> bool {
        use WaitKind::*;
        matches!(self, Send | Mutex | ReadLock | WriteLock | Semaphore | WaitGroup | Barrier | Once)
    }
}
