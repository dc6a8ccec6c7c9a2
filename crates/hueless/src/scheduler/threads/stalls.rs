//! Finds workers that are stuck in a task, hands their permits on, and reports them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use super::signal::REPORT_GAP;
use super::watch::Watch;
use crate::driver::Moment;
use crate::report::{Report, Site, StallKind, TaskInfo};
use crate::scheduler::shared::Scheduler;
use crate::scheduler::worker::handle::{Presence, Worker, attention};

/// Between the monitor's looks just after a handoff, since the next task in line often blocks too.
pub(super) const ALERT_PERIOD: Duration = Duration::from_micros(80);
/// How long it keeps that pace.
const ALERT_TIME: Duration = Duration::from_millis(1);
/// A turn that computes for this long loses its permit, if that lets something else run.
const LONGEST_COMPUTATION: Duration = Duration::from_millis(10);
/// While woken tasks wait behind it, time without a core counts too, once the turn has computed for this long.
const LEAST_COMPUTATION: Duration = Duration::from_millis(2);
/// Several of the kernel's rounds over a crowded core.
const LONGEST_WAIT_FOR_RETURN: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct StallDetector {
    /// By worker index.
    watches: Vec<Watch>,
    /// When each kind of task was last reported.
    reported: HashMap<Kind, Moment>,
    alert_until: Moment,
}

#[derive(PartialEq, Eq, Hash)]
enum Kind {
    Label(Arc<str>),
    SpawnSite(Site),
}

/// How a worker that is awake is getting on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    /// It has been between tasks since the last look.
    Turning,
    /// It has been in one task, and has a permit.
    Slow,
    /// It has been in one task, and had lost its permit already.
    Stuck,
}

impl StallDetector {
    pub(super) fn is_alert(&self, now: Moment) -> bool {
        now < self.alert_until
    }

    /// Time that a worker spends in one of our own waits, or in `blocking`, is no stall.
    pub(super) fn excuse(&mut self, worker: &Worker) {
        *watch_of(&mut self.watches, worker) = Watch::default();
    }

    pub(super) fn examine(&mut self, scheduler: &Scheduler, worker: &Worker, now: Moment) -> Progress {
        let Some(probe) = *worker.probe.lock() else { return Progress::Turning };
        let (tick, has_permit) = (worker.activity.tick(), worker.has_permit());
        let watch = watch_of(&mut self.watches, worker);
        worker.request(attention::UPKEEP);
        let is_same_turn = watch.is_same_turn(tick, probe, now);
        let is_in_long_call = watch.is_same_blocking_call(worker.activity.blocking_edges(), now);
        if !is_same_turn {
            // It may be only a page fault or the allocator's lock, so look again before acting.
            if now >= self.alert_until
                && tick.is_in_task()
                && watch.was_mostly_off_core()
                && watch.is_blocked(probe)
            {
                self.alert_until = now + ALERT_PERIOD;
            }
            return Progress::Turning;
        }
        let duration = watch.unannounced_for(now);
        let may_report = !watch.reported && duration >= scheduler.config.stall_threshold && !is_in_long_call;
        if !has_permit && !may_report {
            return Progress::Stuck;
        }

        watch.sample(probe, now);
        let (blocked, computes) = (watch.is_blocked(probe), watch.computed() >= LONGEST_COMPUTATION);
        let Some(task) = worker.activity.task(tick) else { return Progress::Turning };
        // A second thread would make a test's schedule depend on how fast the machine is.
        if has_permit && scheduler.schedule().is_none() {
            // A thread that computes is using its permit. It loses it only if no other worker is idle.
            let delays_others = duration >= LONGEST_COMPUTATION
                && watch.computed() >= LEAST_COMPUTATION
                && (worker.queue.load().woken() > 0 || scheduler.queues.injector.has_started());
            let is_stuck = blocked
                || ((computes || delays_others || is_in_long_call) && !scheduler.queues.has_sleepers());
            if is_stuck && (duration >= LONGEST_WAIT_FOR_RETURN || !self.expects_return(scheduler, now)) {
                scheduler.table.hand_off(worker);
                self.alert_until = now + ALERT_TIME;
            } else if !worker.queue.load().is_empty() {
                scheduler.queues.notify();
            }
        }
        if may_report && (blocked || computes) {
            watch_of(&mut self.watches, worker).reported = true;
            if self.is_news(&task, now) {
                let kind = if blocked { StallKind::Blocked } else { StallKind::Computing };
                let system_call = blocked.then(|| probe.system_call()).flatten();
                let system_call = system_call.filter(|_| worker.activity.tick() == tick);
                scheduler.report_in_background(Report::Stall { task, kind, system_call, duration });
            }
        }
        if has_permit { Progress::Slow } else { Progress::Stuck }
    }

    /// Whether a handoff would start a thread, while a worker that only lacks a core is on its way to a free permit.
    /// That happens only with more workers than cores.
    fn expects_return(&mut self, scheduler: &Scheduler, now: Moment) -> bool {
        let queues = &scheduler.queues;
        let mut lacks_only_a_core = |worker: &Worker| {
            let Some(probe) = *worker.probe.lock() else { return false };
            let watch = watch_of(&mut self.watches, worker);
            watch.sample(probe, now);
            watch.computed() < LONGEST_COMPUTATION && probe.is_blocked() == Some(false)
        };
        let stuck =
            queues.workers().filter(|worker| !worker.has_permit() && worker.presence() == Presence::Awake);
        queues.permits() > scheduler.config.cores
            && queues.holders().count() <= scheduler.config.cores
            && stuck.take(2 * queues.permits()).any(&mut lacks_only_a_core)
    }

    /// Whether no task of this kind has been reported lately.
    fn is_news(&mut self, task: &TaskInfo, now: Moment) -> bool {
        self.reported.retain(|_, reported_at| now - *reported_at < REPORT_GAP);
        let kind = task.label.clone().map_or(Kind::SpawnSite(task.site), Kind::Label);
        let Entry::Vacant(entry) = self.reported.entry(kind) else { return false };
        entry.insert(now);
        true
    }
}

fn watch_of<'a>(watches: &'a mut Vec<Watch>, worker: &Worker) -> &'a mut Watch {
    let index = worker.index as usize;
    if watches.len() <= index {
        watches.resize_with(index + 1, Watch::default);
    }
    &mut watches[index]
}
