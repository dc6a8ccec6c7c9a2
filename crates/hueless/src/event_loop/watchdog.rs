//! A thread that reports a callback which blocks its loop. The loop itself could not: the callback may
//! never return. It looks only while the loop is busy, so an idle loop wakes nothing.

use std::collections::HashMap;
use std::io;
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread::{self, Thread};
use std::time::Duration;

use super::state::LoopShared;
use super::status::{Sample, Status};
use crate::driver::Moment;
use crate::report::{Report, Site};

/// Checks per threshold. A callback is first seen up to one period late, and reported up to another.
const LOOKS: u32 = 4;
/// Keeps a tiny threshold from making the watchdog spin.
const LEAST_PERIOD: Duration = Duration::from_millis(1);
/// After a check this late the whole process may have been stopped, so the delay is not counted.
const MOST_LATENESS: Duration = Duration::from_millis(50);
/// The least time between two reports of the same kind and site.
const REPORT_GAP: Duration = Duration::from_secs(10);

/// Ends the thread when dropped.
pub(super) struct Watchdog {
    thread: Thread,
    status: Arc<Status>,
    stopped: Arc<AtomicBool>,
}

impl Watchdog {
    pub(super) fn start(shared: Arc<LoopShared>, threshold: Duration) -> io::Result<Self> {
        let (status, stopped) = (shared.status.clone(), Arc::new(AtomicBool::new(false)));
        let is_stopped = stopped.clone();
        let thread = thread::Builder::new().name("hueless-watch".into()).spawn(move || {
            let mut watch = Watch { threshold, call: None, reported: HashMap::new() };
            while !is_stopped.load(Acquire) {
                if let Some(report) = watch.look(&shared, Moment::now()) {
                    shared.runtime.host(|| shared.runtime.owner.report(&report));
                }
                if shared.status.is_idle() {
                    shared.status.watchdog.park(None);
                }
                // Also after an idle spell, so that a loop which often wakes briefly seldom has to wake us.
                thread::park_timeout(watch.period());
            }
        })?;
        Ok(Self { thread: thread.thread().clone(), status, stopped })
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.stopped.store(true, Release);
        self.thread.unpark();
        self.status.watchdog.unpark();
    }
}

struct Watch {
    threshold: Duration,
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
