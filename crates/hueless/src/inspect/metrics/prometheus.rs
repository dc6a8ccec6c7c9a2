//! Metrics in Prometheus's text format.

use std::fmt::{self, Display, Formatter};

use super::{Histogram, Metrics};

impl Metrics {
    /// The text that Prometheus scrapes, to be served as `text/plain; version=0.0.4`.
    pub fn to_prometheus(&self) -> String {
        fmt::from_fn(|out| self.write_families(out)).to_string()
    }

    fn write_families(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Self { threads, queues, tasks, stacks, .. } = self;
        let states = [
            ("running", threads.running),
            ("idle", threads.idle),
            ("stuck", threads.stuck),
            ("waiting", threads.waiting),
            ("pool_busy", threads.pool_busy),
            ("pool_idle", threads.pool_idle),
            ("event_loop", threads.event_loops),
        ];
        let depths = [
            ("woken", queues.woken),
            ("unstarted", queues.unstarted),
            ("injected", queues.injected),
            ("pool", queues.pool),
        ];
        single(out, "workers", "Threads that may run tasks at once.", self.workers)?;
        labelled(out, "threads", "Threads, by state.", "state", &states)?;
        labelled(out, "queue_depth", "Tasks that are ready and wait for a thread.", "queue", &depths)?;
        single(out, "tasks", "Tasks that have not finished.", tasks.live)?;
        single(out, "tasks_spawned_total", "Tasks spawned.", tasks.spawned)?;
        single(out, "tasks_finished_total", "Tasks finished.", tasks.finished)?;
        single(out, "turns_total", "Times that a worker polled or resumed a task.", tasks.turns)?;
        single(out, "steals_total", "Times that a worker took tasks from another.", self.steals)?;
        single(out, "stolen_tasks_total", "Tasks moved by steals.", self.stolen_tasks)?;
        single(out, "handoffs_total", "Times that a stuck worker gave up its permit.", self.handoffs)?;
        single(out, "fibers", "Tasks that hold a stack.", stacks.fibers)?;
        single(out, "stacks", "Stacks in use or kept for reuse.", stacks.allocated)?;
        single(out, "stack_size_bytes", "The size of each stack.", stacks.size_bytes)?;
        single(out, "timers", "Timers that are armed and have not fired.", self.timers)?;
        let delay = &self.scheduling_delay;
        histogram(out, "scheduling_delay_seconds", "Time from ready to running, from a sample.", delay)?;
        single(out, "scheduling_delay_samples_total", "Scheduling delays measured.", delay.samples)
    }
}

fn heading(out: &mut Formatter<'_>, name: &str, help: &str, kind: &str) -> fmt::Result {
    writeln!(out, "# HELP hueless_{name} {help}\n# TYPE hueless_{name} {kind}")
}

fn single(out: &mut Formatter<'_>, name: &str, help: &str, value: impl Display) -> fmt::Result {
    heading(out, name, help, if name.ends_with("_total") { "counter" } else { "gauge" })?;
    writeln!(out, "hueless_{name} {value}")
}

fn labelled(
    out: &mut Formatter<'_>,
    name: &str,
    help: &str,
    label: &str,
    values: &[(&str, usize)],
) -> fmt::Result {
    heading(out, name, help, "gauge")?;
    values
        .iter()
        .try_for_each(|(which, value)| writeln!(out, "hueless_{name}{{{label}=\"{which}\"}} {value}"))
}

fn histogram(out: &mut Formatter<'_>, name: &str, help: &str, histogram: &Histogram) -> fmt::Result {
    heading(out, name, help, "histogram")?;
    for bucket in &histogram.buckets {
        writeln!(out, "hueless_{name}_bucket{{le=\"{}\"}} {}", bucket.up_to_ns as f64 / 1e9, bucket.count)?;
    }
    writeln!(out, "hueless_{name}_bucket{{le=\"+Inf\"}} {}", histogram.count)?;
    writeln!(out, "hueless_{name}_sum {}", histogram.sum_seconds)?;
    writeln!(out, "hueless_{name}_count {}", histogram.count)
}
