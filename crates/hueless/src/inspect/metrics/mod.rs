//! A runtime's counts at one moment, as plain data. The JSON form has the same names.

pub(super) mod gather;
mod prometheus;

use std::time::Duration;

/// Gives each type the traits and the JSON form that all the parts share.
macro_rules! parts {
    ($($part:item)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq)]
        #[cfg_attr(feature = "inspect", derive(serde::Serialize, serde::Deserialize), serde(default))]
        #[non_exhaustive]
        $part
    )*};
}

parts! {
    /// What a runtime is doing, and what it has done since it started.
    ///
    /// The program goes on while they are read, so each number is from a slightly different moment.
    ///
    /// ```
    /// let runtime = hueless::Runtime::new()?;
    /// runtime.block_on(runtime.spawn(async {}))?;
    ///
    /// let metrics = runtime.metrics();
    /// assert_eq!(metrics.tasks.spawned, 1);
    /// println!("99% of waits for a turn are under {:?}", metrics.scheduling_delay.quantile(0.99));
    /// assert!(metrics.to_prometheus().contains("hueless_tasks_spawned_total 1\n"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub struct Metrics {
        /// How many threads may run tasks at once.
        pub workers: usize,
        /// The threads, by state.
        pub threads: ThreadCounts,
        /// The tasks that are ready, by where they wait.
        pub queues: QueueDepths,
        /// The tasks, not counting those of event loops.
        pub tasks: TaskCounts,
        /// How often a worker has taken tasks from another's queue.
        pub steals: u64,
        /// How many tasks those steals moved.
        pub stolen_tasks: u64,
        /// How often a worker that was stuck in a task has given up its permit and its queue.
        pub handoffs: u64,
        /// The stacks.
        pub stacks: StackCounts,
        /// Timers that are armed and have not fired, not counting those of event loops.
        pub timers: usize,
        /// The time from when a task becomes ready until a worker runs it, estimated from a sample.
        pub scheduling_delay: Histogram,
    }

    /// A runtime's threads. Each is counted once.
    pub struct ThreadCounts {
        /// Workers that are running tasks.
        pub running: usize,
        /// Workers that have no work.
        pub idle: usize,
        /// Workers that have lost their permit to a task that blocks or computes, and are still in it.
        pub stuck: usize,
        /// Workers whose task is in one of our waits, and could not switch stacks.
        pub waiting: usize,
        /// Threads of the blocking pool that have a job, and workers that are in `blocking`.
        pub pool_busy: usize,
        /// Threads of the blocking pool that have none.
        pub pool_idle: usize,
        /// Event loops.
        pub event_loops: usize,
    }

    /// Tasks that are ready and wait for a thread.
    pub struct QueueDepths {
        /// In the workers' queues, not counting those below.
        pub woken: usize,
        /// Spawned by a worker, and yet to have a first turn.
        pub unstarted: usize,
        /// From other threads, or from a worker that has lost its permit.
        pub injected: usize,
        /// Jobs for the blocking pool.
        pub pool: usize,
    }

    /// A runtime's tasks, with the jobs of the blocking pool.
    pub struct TaskCounts {
        /// Spawned and not finished.
        pub live: u64,
        /// Since the runtime started.
        pub spawned: u64,
        /// Since the runtime started, however they ended.
        pub finished: u64,
        /// How often a worker has polled or resumed one.
        pub turns: u64,
    }

    /// A runtime's stacks.
    pub struct StackCounts {
        /// Held by tasks.
        pub fibers: usize,
        /// All that exist: those of fibers, those that workers run on, and those kept for reuse.
        pub allocated: usize,
        /// The size of each. Only the pages in use take memory.
        pub size_bytes: usize,
    }

    /// How some spans of time were distributed.
    pub struct Histogram {
        /// Shortest first. Spans that are longer than the last are only in `count`.
        pub buckets: Vec<Bucket>,
        /// How many spans there were.
        pub count: u64,
        /// Their total.
        pub sum_seconds: f64,
        /// How many were measured. Each stands for one or more in the other fields.
        pub samples: u64,
    }

    /// The spans up to one length.
    pub struct Bucket {
        /// That length.
        pub up_to_ns: u64,
        /// How many were no longer, with those of the buckets before.
        pub count: u64,
    }
}

impl Histogram {
    /// The bound of the first bucket that holds `fraction` of the spans, such as 0.99.
    ///
    /// It is `Duration::MAX` if none does, and `None` with no spans or a fraction outside 0 to 1.
    pub fn quantile(&self, fraction: f64) -> Option<Duration> {
        let wanted = ((self.count as f64 * fraction).ceil() as u64).clamp(1, self.count.max(1));
        let bucket = self.buckets.iter().find(|bucket| bucket.count >= wanted);
        let bound = bucket.map_or(Duration::MAX, |bucket| Duration::from_nanos(bucket.up_to_ns));
        (self.count > 0 && (0.0..=1.0).contains(&fraction)).then_some(bound)
    }
}
