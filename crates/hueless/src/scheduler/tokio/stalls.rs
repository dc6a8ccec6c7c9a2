//! Finds a tokio worker that is stuck in a task.
//!
//! A worker publishes its counts when it parks, and every 61 polls. One that is awake while they stand still is stuck,
//! and so are its timers and sockets.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;
use std::time::Duration;

use tokio::runtime::RuntimeMetrics;

use super::bridge::Bridge;
use crate::driver::Moment;
use crate::report::{Report, StallKind};
use crate::scheduler::threads::signal::RateLimit;
use crate::sys::probe::Probe;

/// Between looks. It bounds how long tokio's timers wait behind a stall.
const PERIOD: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(super) struct StallDetector {
    due: Moment,
    /// By worker.
    watches: Vec<Watch>,
    limit: RateLimit,
}

#[derive(Default)]
struct Watch {
    counts: (u64, Duration),
    /// It counts looks and not time, since the whole process may have been stopped in between.
    stood: Duration,
    /// The threads that were working when it began to stand, with the processor time that each had used.
    suspects: Vec<(Probe, Duration)>,
    is_reported: bool,
}

impl StallDetector {
    /// Returns when to look again.
    pub(super) fn look(
        &mut self,
        bridge: &Bridge,
        threshold: Duration,
        now: Moment,
    ) -> (Moment, Option<Report>) {
        if now < self.due {
            return (self.due, None);
        }
        bridge.set_watched(false);
        fence(SeqCst);
        let metrics = bridge.handle().metrics();
        self.watches.resize_with(metrics.num_workers(), Watch::default);
        let (mut any_awake, mut report) = (false, None);
        for (worker, watch) in self.watches.iter_mut().enumerate() {
            any_awake |= watch.update(bridge, &metrics, worker);
            if watch.stood >= threshold.max(PERIOD) && !watch.is_reported {
                let stall = watch.describe();
                watch.is_reported = stall.is_some();
                report = report.or(stall.filter(|_| self.limit.allows()));
            }
        }
        if self.watches.iter().any(|watch| watch.stood == PERIOD) {
            // The other workers may all be asleep, with none of them at the poller.
            bridge.handle().spawn(async {});
        }
        self.due = now + PERIOD;
        if any_awake {
            bridge.set_watched(true);
        }
        (if any_awake { self.due } else { Moment::NEVER }, report)
    }
}

impl Watch {
    /// Returns whether the worker is awake.
    fn update(&mut self, bridge: &Bridge, metrics: &RuntimeMetrics, worker: usize) -> bool {
        let counts = (metrics.worker_park_unpark_count(worker), metrics.worker_total_busy_duration(worker));
        let is_awake = counts.0.is_multiple_of(2);
        if !is_awake || counts != self.counts {
            *self = Self { counts, ..Self::default() };
            return is_awake;
        }
        if self.stood.is_zero() {
            let timed = |probe: Probe| Some((probe, probe.cpu_time()?));
            self.suspects = bridge.working_threads().into_iter().filter_map(timed).collect();
        }
        self.stood += PERIOD;
        true
    }

    /// `None` if its thread only lacks a core.
    fn describe(&self) -> Option<Report> {
        let used = |&(probe, before): &(Probe, Duration)| {
            probe.cpu_time().unwrap_or_default().saturating_sub(before)
        };
        let is_blocked =
            |suspect: &&(Probe, Duration)| used(suspect) < PERIOD && suspect.0.is_blocked() == Some(true);
        let (kind, system_call) = match self.suspects.iter().find(is_blocked) {
            Some((probe, _)) => (StallKind::Blocked, probe.system_call()),
            None if self.suspects.iter().any(|suspect| used(suspect) >= PERIOD) => {
                (StallKind::Computing, None)
            }
            // A thread that has taken over a worker is not known until it parks.
            None if self.suspects.is_empty() => (StallKind::Blocked, None),
            None => return None,
        };
        Some(Report::TokioStall { kind, system_call, duration: self.stood })
    }
}
