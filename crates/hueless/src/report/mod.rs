//! What the runtime tells you when something has gone wrong.
//!
//! A [`Report`] goes to the hook set with [`Builder::on_report`](crate::Builder::on_report), or else to
//! standard error, starting `hueless:`.
//!
//! ```
//! use hueless::{Runtime, report::Report};
//!
//! let runtime = Runtime::builder()
//!     .on_report(|report| match report {
//!         Report::Stall { task, .. } => eprintln!("slow code spawned at {}", task.site),
//!         other => eprintln!("{other}"),
//!     })
//!     .build()?;
//! # Ok::<(), hueless::BuildError>(())
//! ```

mod reporter;
mod task_info;
mod text;

use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use crate::inspect::{Deadlock, Dump, Group, Link};

pub use reporter::PanicPolicy;
pub(crate) use reporter::{Reporter, panic_message};
pub(crate) use task_info::Tags;
pub use task_info::{TaskId, TaskInfo, WaitKind};
pub(crate) use text::Count;

/// A place in the user's source.
pub(crate) type Site = &'static Location<'static>;

/// Something that the program's author should know. `Display` says what happened, where, and what to do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Report {
    /// A task panicked, and its handle was dropped without being joined.
    #[non_exhaustive]
    UnobservedPanic {
        /// The task.
        task: TaskInfo,
        /// The panic's message.
        message: String,
    },
    /// A task returned an error, and its handle had been given up with
    /// [`report_error`](crate::JoinHandle::report_error).
    #[non_exhaustive]
    UnobservedError {
        /// The task.
        task: TaskInfo,
        /// The error's text.
        message: String,
    },
    /// Tasks wait for each other, and it is proved that only a cancel can end that.
    ///
    /// The proof takes it that no borrowed guard has left its task through shared memory, a std channel
    /// or a std thread, none of which the runtime can see.
    #[non_exhaustive]
    Deadlock {
        /// The cycle.
        deadlock: Deadlock,
    },
    /// Tasks have waited for each other for the long-wait threshold, and something else may yet end that.
    #[non_exhaustive]
    PossibleDeadlock {
        /// The cycle, and what is in doubt.
        deadlock: Deadlock,
    },
    /// Every thread of the process waits, and no timer or descriptor is left that could wake one.
    #[non_exhaustive]
    AllAsleep {
        /// What each waits for.
        dump: Dump,
    },
    /// A wait that should be brief, such as for a lock or to send, has lasted for the long-wait threshold.
    #[non_exhaustive]
    LongWait {
        /// All that were spawned at the same place, and wait at the same.
        tasks: Group,
    },
    /// Tasks from one place pile up at one wait, or wait at a channel whose other ends are all with stuck tasks.
    #[non_exhaustive]
    Leak {
        /// They are counted whole, and a few are listed.
        tasks: Group,
        /// They were found there at shutdown, and not by watching their number grow.
        at_shutdown: bool,
        /// If nothing can end their wait: some of the stuck tasks that were last seen with the other ends. Otherwise empty.
        holders: Vec<Link>,
    },
    /// The blocking pool is at its cap, and none of its jobs has ended while others wait.
    #[non_exhaustive]
    StarvedPool {
        /// How many closures are running.
        threads: usize,
        /// How many jobs wait for one.
        queued: usize,
        /// How long that had been watched when it was reported.
        duration: Duration,
        /// The tasks that have whole threads.
        holders: Vec<Group>,
    },
    /// A waker that the runtime called has panicked.
    #[non_exhaustive]
    WakerPanic {
        /// The panic's message.
        message: String,
    },
    /// A task has kept its thread for longer than the stall threshold, without waiting through us.
    #[non_exhaustive]
    Stall {
        /// The task.
        task: TaskInfo,
        /// What its thread is doing.
        kind: StallKind,
        /// The system call that the thread is in, if the system tells.
        system_call: Option<String>,
        /// How long it had lasted when it was reported.
        duration: Duration,
    },
    /// A task that was given to `tokio::spawn` has kept one of tokio's workers for longer than the stall threshold.
    #[non_exhaustive]
    TokioStall {
        /// What the thread is doing.
        kind: StallKind,
        /// The system call that it is in, if the system tells.
        system_call: Option<String>,
        /// How long it had lasted when it was reported.
        duration: Duration,
    },
    /// A task has been woken for another branch, such as a timeout, and a `.wait()` has kept that from running for
    /// the stall threshold. Each wait is reported once. A waker that a finished future has left behind looks the same.
    #[non_exhaustive]
    FrozenBranch {
        /// The task.
        task: TaskInfo,
        /// The wait.
        site: &'static Location<'static>,
        /// How long it had lasted when it was reported.
        duration: Duration,
    },
    /// Code goes on as if its scope had not been cancelled.
    #[non_exhaustive]
    IgnoredCancel {
        /// The task. For code outside any task, only the id means something.
        task: TaskInfo,
        /// The thread's name, if the code is outside any task.
        thread: Option<String>,
        /// What it does.
        kind: IgnoredCancelKind,
        /// The operation or the wait. If that is unknown, where the scope or the task began.
        site: &'static Location<'static>,
    },
    /// A callback or a task has kept an event loop's thread for longer than the stall threshold.
    #[non_exhaustive]
    SlowCallback {
        /// The loop's name.
        event_loop: Arc<str>,
        /// Where the callback was queued, or the task spawned.
        site: &'static Location<'static>,
        /// How long it had lasted when it was reported.
        duration: Duration,
    },
    /// Microtasks or next-tick callbacks keep queueing more, so an event loop never reaches its next phase.
    #[non_exhaustive]
    StarvedLoop {
        /// The loop's name.
        event_loop: Arc<str>,
        /// Where the latest of them was queued.
        site: &'static Location<'static>,
        /// How many have run in a row.
        count: u64,
        /// How long they had taken when it was reported.
        duration: Duration,
    },
    /// No new fiber could be made, so waits block their threads for now.
    #[non_exhaustive]
    NoStack {
        /// The limit that was met, and how to raise it.
        cause: String,
    },
    /// Fibers do not work on this system, so every wait blocks its thread. It is reported once.
    #[non_exhaustive]
    NoFibers {
        /// What is missing, or what the self-test has found.
        cause: String,
    },
    /// There are many fibers, and the global allocator keeps a heap for each. It is reported once.
    #[non_exhaustive]
    UnwrappedAllocator {
        /// Its name. Wrap it in [`PerWorker`](crate::alloc::PerWorker).
        allocator: &'static str,
    },
    /// A thread was needed and could not be started, so work waits for the threads there are.
    #[non_exhaustive]
    NoThread {
        /// The limit that was met, or the system's error.
        cause: String,
    },
    /// Tasks outlived the grace period at shutdown, or a blocking job came too late to run.
    #[non_exhaustive]
    LeftAtShutdown {
        /// How many. Async tasks among them are dropped; fibers and running jobs are leaked.
        count: usize,
        /// Those of them that had started.
        tasks: Vec<TaskInfo>,
    },
}

/// How code ignores a cancel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IgnoredCancelKind {
    /// It keeps starting operations, each of which fails at once.
    Retries,
    /// It loops over a sleep that fails. The sleep now takes its full time first.
    Sleeps,
    /// It keeps writing. Writes to a peer now fail.
    Writes,
    /// It stays in a wait that a cancel does not end, such as a future from another library.
    Waits,
}

/// What a stalled thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StallKind {
    /// It sleeps in the kernel.
    Blocked,
    /// It uses the processor.
    Computing,
}
