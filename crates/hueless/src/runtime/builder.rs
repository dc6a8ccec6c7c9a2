//! A runtime's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::settings::{BuildError, Settings};
use super::start::start;
use super::{Handle, Runtime};
use crate::driver::ManualClock;
use crate::report::{PanicPolicy, Report};
use crate::scheduler::WaitMode;

/// The settings of a [`Runtime`]. One that is made here wins over its environment variable.
///
/// ```
/// let runtime = hueless::Runtime::builder()
///     .workers(2)
///     .stack_size(4 << 20)
///     .on_report(|report| eprintln!("{report}"))
///     .build()?;
/// assert_eq!(runtime.workers(), 2);
/// # Ok::<(), hueless::BuildError>(())
/// ```
#[derive(Clone, Default)]
#[must_use = "a builder does nothing until `build`"]
pub struct Builder {
    pub(crate) settings: Settings,
}

impl Builder {
    /// How many threads run tasks at once (`HUELESS_WORKERS`).
    ///
    /// The default is the number of cores that the process may use, within its container's limit.
    pub fn workers(mut self, workers: usize) -> Self {
        self.settings.workers = Some(workers);
        self
    }

    /// The most threads that run tasks, with those that are stuck in one (`HUELESS_MAX_THREADS`).
    ///
    /// At the cap, work waits for a thread and a report says so. A cap that is set here is never passed.
    /// The default is 512, or twice the workers, and is doubled whenever no task has had a turn for 250 ms.
    pub fn max_threads(mut self, cap: usize) -> Self {
        self.settings.max_threads = Some(cap);
        self
    }

    /// The most closures of [`blocking`](crate::blocking) and [`spawn_blocking`](crate::spawn_blocking)
    /// that run at once (`HUELESS_MAX_BLOCKING_THREADS`). The default is 512.
    pub fn max_blocking_threads(mut self, cap: usize) -> Self {
        self.settings.max_blocking_threads = Some(cap);
        self
    }

    /// The size of each stack, in bytes (`HUELESS_STACK_SIZE`, which also takes forms such as `8M`).
    ///
    /// The default is 2 MiB, as on a std thread. Only the pages in use take memory.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.settings.stack_size = Some(bytes);
        self
    }

    /// Whether waits switch stacks or block threads (`HUELESS_WAIT_MODE`: `switch` or `block`).
    pub fn wait_mode(mut self, mode: WaitMode) -> Self {
        self.settings.wait_mode = Some(mode);
        self
    }

    /// How long cancelled tasks get to end at shutdown. The default is 2 s.
    pub fn grace_period(mut self, period: Duration) -> Self {
        self.settings.grace_period = Some(period);
        self
    }

    /// How long a task may keep its thread before that is reported. The default is 100 ms.
    ///
    /// Its other tasks are rescued much sooner, whatever this is.
    pub fn stall_threshold(mut self, threshold: Duration) -> Self {
        self.settings.stall_threshold = Some(threshold);
        self
    }

    /// How long a wait that should be brief, or a cycle of waits that cannot be proved a deadlock, may
    /// last before it is reported. The default is 10 s.
    ///
    /// The runtime looks four times in this span, and at least once a second while anything changes.
    pub fn long_wait_threshold(mut self, threshold: Duration) -> Self {
        self.settings.long_wait_threshold = Some(threshold);
        self
    }

    /// How long an extra thread stays after its last work. The default is 10 s.
    pub fn thread_keep_alive(mut self, idle: Duration) -> Self {
        self.settings.keep_alive = Some(idle);
        self
    }

    /// Makes timers follow `clock` in place of the system's.
    pub fn clock(mut self, clock: ManualClock) -> Self {
        self.settings.clock = Some(clock);
        self
    }

    /// Sends reports to `hook`, on any thread, in place of standard error.
    pub fn on_report(mut self, hook: impl Fn(&Report) + Send + Sync + 'static) -> Self {
        self.settings.reporter.hook = Some(Arc::new(hook));
        self
    }

    /// Calls `hook` on each new thread that runs tasks or blocking jobs, before the first of them.
    ///
    /// It suits what the kernel keeps for a thread, such as affinity or priority. Fibers have thread-locals of
    /// their own, and do not see those that it sets. A panic in it is printed, and the thread goes on.
    pub fn on_thread_start(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.settings.on_thread_start = Some(Arc::new(hook));
        self
    }

    /// What follows the report of a panic that nobody joined.
    pub fn panic_policy(mut self, policy: PanicPolicy) -> Self {
        self.settings.reporter.panic_policy = policy;
        self
    }

    /// Has tokio-based crates use this tokio runtime, in place of one that this runtime starts and watches.
    ///
    /// Something else must drive it: its own workers, or for a current-thread runtime a `block_on`.
    #[cfg(feature = "tokio")]
    pub fn tokio_handle(mut self, handle: tokio::runtime::Handle) -> Self {
        self.settings.tokio = crate::scheduler::tokio::Choice::Given(handle);
        self
    }

    /// Gives this runtime's threads no tokio context, as if the feature `tokio` were off.
    #[cfg(feature = "tokio")]
    pub fn without_tokio(mut self) -> Self {
        self.settings.tokio = crate::scheduler::tokio::Choice::None;
        self
    }

    /// Checks the settings and starts the threads. The error names a setting that is wrong.
    pub fn build(mut self) -> Result<Runtime, BuildError> {
        self.settings.is_built = true;
        Ok(Runtime { handle: Handle { scheduler: start(&self.settings)? } })
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("workers", &self.settings.workers).finish_non_exhaustive()
    }
}
