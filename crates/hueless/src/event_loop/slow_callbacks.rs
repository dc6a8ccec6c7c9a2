//! Finds a callback that blocks its loop. The runtime's monitor calls it, since the callback may never
//! return. It looks only while the loop is busy, so an idle loop wakes nothing.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::time::Duration;

use super::state::LoopShared;
use super::status::Sample;
use crate::driver::Moment;
use crate::report::{Report, Site};
use crate::scheduler::threads::signal::REPORT_GAP;

/// Checks per threshold. A callback is first seen up to one period late, and reported up to another.
const LOOKS: u32 = 4;
/// Keeps a tiny threshold from making the monitor spin.
const LEAST_PERIOD: Duration = Duration::from_millis(1);
/// After a check this late the whole process may have been stopped, so the delay is not counted.
const MOST_LATENESS: Duration = Duration::from_millis(50);

pub(super) struct Watch {
    threshold: Duration,
    next_look: Moment,
    call: Option<Call>,
    reported: HashMap<(Site, Discriminant<Report>), Moment>,
}

/// What is known of the callback that was running at the last check, and of its checkpoint.
struct Call {
    sample: Sample,
    /// When that sample was first seen.
    since: Moment,
    checkpoint_since: Option<Moment>,
    looked_at: Moment,
    slow: bool,
    starved: bool,
}

impl Call {
    fn note_look(&mut self, now: Moment, period: Duration) {
        let lateness = now - (std::mem::replace(&mut self.looked_at, now) + period);
        if lateness > MOST_LATENESS {
            self.since = self.since + lateness;
            self.checkpoint_since = self.checkpoint_since.map(|since| since + lateness);
        }
    }
}

impl Watch {
    pub(super) fn new(threshold: Duration) -> Self {
        Self { threshold, next_look: Moment(0), call: None, reported: HashMap::new() }
    }

    /// Returns when to look again, and any report.
    pub(super) fn check(&mut self, shared: &LoopShared, now: Moment) -> (Moment, Option<Report>) {
        if now < self.next_look {
            return (self.next_look, None);
        }
        let report = self.look(shared, now);
        if shared.status.try_stop_watching() {
            return (Moment::NEVER, report);
        }
        self.next_look = now + self.period();
        (self.next_look, report)
    }

    fn period(&self) -> Duration {
        (self.threshold / LOOKS).max(LEAST_PERIOD)
    }

    fn look(&mut self, shared: &LoopShared, now: Moment) -> Option<Report> {
        let (sample, last) = (shared.status.sample(), self.call.take());
        let (sample, period) = (sample?, self.period());
        let new =
            Call { sample, since: now, checkpoint_since: None, looked_at: now, slow: false, starved: false };
        let call = self.call.insert(last.filter(|last| last.sample.call == sample.call).unwrap_or(new));
        call.note_look(now, period);
        let checkpoint_since = (sample.microtasks_run > 0).then(|| *call.checkpoint_since.get_or_insert(now));
        let (event_loop, site) = (shared.name.clone(), sample.site);

        let report = if std::mem::replace(&mut call.sample, sample) == sample {
            let duration = now - call.since;
            let is_new =
                call.since < now && duration >= self.threshold && !std::mem::replace(&mut call.slow, true);
            is_new.then_some(Report::SlowCallback { event_loop, site, duration })
        } else {
            (call.since, call.slow) = (now, false);
            let duration = checkpoint_since.map(|since| now - since).filter(|lasted| !lasted.is_zero())?;
            let is_new = duration >= self.threshold && !std::mem::replace(&mut call.starved, true);
            is_new.then_some(Report::StarvedLoop { event_loop, site, count: sample.microtasks_run, duration })
        }?;
        self.reported.retain(|_, reported_at| now - *reported_at < REPORT_GAP);
        (*self.reported.entry((site, discriminant(&report))).or_insert(now) == now).then_some(report)
    }
}
