//! What a dump holds. The JSON form has the same names, so a change here is a change of format.

use std::borrow::Cow;
use std::panic::Location;
use std::sync::Arc;

use crate::report::{TaskId, WaitKind};

/// Gives each type the traits and the JSON form that all of a dump's parts share.
macro_rules! parts {
    ($($part:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "inspect", derive(serde::Serialize, serde::Deserialize))]
        #[cfg_attr(feature = "inspect", serde(rename_all = "snake_case"))]
        #[non_exhaustive]
        $part
    )*};
}

parts! {
    /// Every task of a runtime. `Display` gives it as text, in which names cannot drive a terminal.
    ///
    /// The program goes on while it is taken, so each task is as it was at a slightly different moment.
    pub struct Dump {
        /// The process's id.
        pub process: u32,
        /// When it was taken, in milliseconds since 1970.
        pub taken_at_ms: u64,
        /// The cycles of waits, proved or not. Beyond 100, those most like others are left out.
        pub deadlocks: Vec<Deadlock>,
        /// The workers and event loops.
        pub threads: Vec<Thread>,
        /// The tasks, and the threads that are in one of our waits. The largest group comes first.
        pub groups: Vec<Group>,
        /// Tasks that were passing from one queue to another, and so are in no group.
        pub unlisted: usize,
        /// Tasks that were given to `tokio::spawn`. They can only be counted, and are in no group.
        #[cfg_attr(feature = "inspect", serde(default, skip_serializing_if = "is_zero"))]
        pub tokio_tasks: usize,
    }

    /// Tasks that were spawned at one place and are doing the same.
    pub struct Group {
        /// How many. After [`Dump::abridge`] that can be more than are listed.
        pub count: usize,
        /// How they run.
        pub kind: TaskKind,
        /// What they are doing.
        pub state: TaskState,
        /// Their label.
        pub label: Option<Arc<str>>,
        /// Where they were spawned. A thread has no such place.
        pub spawned_at: Option<Place>,
        /// What they wait for. Of several operations at once, it is the one that was polled last.
        pub waits_for: Option<WaitKind>,
        /// The line of that operation.
        pub waits_at: Option<Place>,
        /// Whether they have been cancelled.
        pub cancelled: bool,
        /// Whether a `.wait()` keeps another branch of each, which has been woken, from running.
        pub frozen: bool,
        /// The stack of one of them, innermost frame first. Empty unless they are suspended with one.
        pub backtrace: Vec<Frame>,
        /// Their [traced](crate::inspect::Traced) futures, each before those that it awaits.
        pub awaits: Vec<Await>,
        /// Those that have waited longest come first.
        pub tasks: Vec<Task>,
    }

    /// What sets one task apart from the rest of its group. Times are right to about 10 ms.
    pub struct Task {
        /// Its identity.
        pub id: TaskId,
        /// Its name.
        pub name: Option<Arc<str>>,
        /// The task that spawned it.
        pub parent: Option<TaskId>,
        /// How long ago it was spawned, if that is known.
        pub age_ms: Option<u64>,
        /// How long it has waited, if it waits.
        pub waited_ms: Option<u64>,
        /// A number that is the same for all who wait for one lock, channel or the like.
        pub resource: Option<u64>,
        /// The task that has the lock it waits for, fills the once-cell, or that it joins.
        pub holder: Option<TaskId>,
        /// The name of the thread that it runs on or is tied to.
        pub thread: Option<Arc<str>>,
    }

    /// How a task runs.
    #[derive(Copy)]
    pub enum TaskKind {
        /// It has no stack of its own, and any worker may run it.
        Async,
        /// It holds a stack, and any worker may resume it.
        Fiber,
        /// It has a whole thread: one of the blocking pool, its own, or a worker's.
        Blocking,
        /// It belongs to an event loop.
        Local,
        /// It is no task, but a thread such as `main` that is in one of our waits.
        Thread,
    }

    /// What a task is doing.
    #[derive(Copy)]
    pub enum TaskState {
        /// It has yet to have its first turn.
        Unstarted,
        /// It has been woken, and waits for its turn.
        Ready,
        /// It has a thread.
        Running,
        /// It waits to be woken.
        Waiting,
    }

    /// A place in the source.
    #[derive(PartialOrd, Ord)]
    pub struct Place {
        /// The path, as the compiler was given it.
        pub file: Cow<'static, str>,
        /// From 1.
        pub line: u32,
        /// From 1.
        pub column: u32,
    }

    /// A call on a stack.
    pub struct Frame {
        /// The function's name, or its address if the program has no symbols.
        pub function: String,
        /// Known if the program has debug information.
        pub place: Option<Place>,
    }

    /// A traced future that is pending.
    pub struct Await {
        /// How many traced futures it is inside.
        pub depth: u32,
        /// What it was called.
        pub name: Cow<'static, str>,
        /// Where it was traced.
        pub place: Place,
    }

    /// A worker or an event loop.
    pub struct Thread {
        /// Its name.
        pub name: Arc<str>,
        /// What it is doing.
        pub state: ThreadState,
        /// The task that has it.
        pub task: Option<TaskId>,
        /// The system call that it is blocked in, if the system tells.
        pub system_call: Option<String>,
        /// How many fibers were tied to it. Fibers move freely, so only a dump stored by release 0.1 has any.
        pub fibers: usize,
        /// For an event loop, its phase and what keeps it alive, in words.
        pub event_loop: Option<String>,
    }

    /// What a thread is doing.
    #[derive(Copy)]
    pub enum ThreadState {
        /// It has no work.
        Idle,
        /// It is running code, or waits for a core.
        Running,
        /// A task has put it to sleep in the kernel, by a call that is not ours.
        Blocked,
        /// A task is in one of our waits, and could not switch stacks.
        Waiting,
    }

    /// Tasks that wait for each other.
    pub struct Deadlock {
        /// Its shape.
        pub kind: DeadlockKind,
        /// `None` if it is proved: only a cancel can end these waits. Otherwise, what else might.
        pub doubt: Option<Cow<'static, str>>,
        /// Each waits for the next, and the last for the first.
        pub cycle: Vec<Link>,
    }

    /// The shape of a deadlock.
    #[derive(Copy)]
    pub enum DeadlockKind {
        /// Tasks wait for locks that the others hold, and may also join each other.
        LockCycle,
        /// Tasks wait for each other to end.
        JoinCycle,
        /// A task waits for a lock that it holds itself.
        LockTakenTwice,
        /// A `.wait()` in one branch of a join or a select has frozen another branch.
        FrozenSibling,
        /// Tasks wait for each other, and one of the waits is for a once-cell, a wait group or a channel.
        WaitCycle,
    }

    /// One wait in a deadlock.
    pub struct Link {
        /// Who waits.
        pub task: TaskId,
        /// Its name.
        pub name: Option<Arc<str>>,
        /// Its label.
        pub label: Option<Arc<str>>,
        /// Where it was spawned, unless it is a thread.
        pub spawned_at: Option<Place>,
        /// What it waits for.
        pub waits_for: WaitKind,
        /// The line of that operation.
        pub waits_at: Option<Place>,
    }
}

#[cfg(feature = "inspect")]
fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl From<&'static Location<'static>> for Place {
    fn from(site: &'static Location<'static>) -> Self {
        Self { file: site.file().into(), line: site.line(), column: site.column() }
    }
}
