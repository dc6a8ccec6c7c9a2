//! Reports a `.wait()` that keeps a woken branch of its task from running.
//!
//! The task watches itself: a timer has it poll its wait again once the stall threshold has passed.

use std::task::Waker;

use super::shared::Scheduler;
use crate::driver::{Moment, Timer};
use crate::report::{Report, Site};
use crate::task::LEVELS;
use crate::task::context::{self, Branches, Running};

/// It is kept for as long as the task is parked.
pub(crate) struct FrozenWatch {
    _timer: Box<Timer>,
}

impl FrozenWatch {
    /// For a fiber that is about to park at `level`. A wake of an outer level brings it back here.
    #[inline]
    pub(super) fn for_fiber(task: Running<'_>, level: u8, site: Site) -> Option<Self> {
        if task.has_woken_outside(level) {
            return Self::begin(task, true, site, &task.waker(level));
        }
        context::with(|context| context.branches.set(Branches::Watched));
        None
    }

    /// For a wait that is about to block its thread. No wake of the task reaches that, so it looks now and then,
    /// for as long as anything has a waker of the task.
    pub(crate) fn for_thread(task: Running<'_>, site: Site, waker: &Waker) -> Option<Self> {
        let is_frozen = task.has_woken_outside(task.depth().min((LEVELS - 1).into()) as u8);
        if !is_frozen {
            context::with(|context| context.branches.set(Branches::Watched));
        }
        let has_wakers =
            || task.to_ref().snapshot().wakers > context::with(|context| context.waiters_made.get());
        // A job is a closure, and has no other branch.
        (!task.has_thread() && (is_frozen || has_wakers()))
            .then(|| Self::begin(task, is_frozen, site, waker))?
    }

    #[cold]
    fn begin(task: Running<'_>, is_frozen: bool, site: Site, waker: &Waker) -> Option<Self> {
        Scheduler::with_current(|scheduler| {
            // A cancel wakes every level. A test's schedule has no watch, since its timer would hide a deadlock.
            let scheduler =
                scheduler.filter(|it| it.schedule().is_none() && task.cancel_reason().is_none())?;
            let (threshold, now) = (scheduler.config.stall_threshold, Moment::now());
            let reported = &scheduler.report_limits.frozen_branch;
            if now + threshold == Moment::NEVER || reported.contains(site) {
                return None;
            }
            let since = if is_frozen { Some(frozen_since(task, now)?) } else { None };
            let due = since.map_or(now + threshold / 2, |since| since + threshold);
            let timer = (now < due).then(|| scheduler.timers.arm(due, waker)).flatten();
            if let Some(since) = since.filter(|_| timer.is_none() && reported.insert(site)) {
                let duration = Moment::now() - since;
                scheduler.report_in_background(Report::FrozenBranch { task: task.info(), site, duration });
            }
            Some(Self { _timer: Box::new(timer?) })
        })
    }
}

/// Many short waits in one poll count as one long one. `None` leaves a doubtful case to the deadlock scan.
fn frozen_since(task: Running<'_>, now: Moment) -> Option<Moment> {
    context::with(|context| {
        context.branches.update(|known| match known {
            Branches::Unknown if task.note.self_woken() == 0 => Branches::Unwatched,
            Branches::Unknown | Branches::Watched => Branches::FrozenSince(now.0),
            known => known,
        });
        if let Branches::FrozenSince(since) = context.branches.get() { Some(Moment(since)) } else { None }
    })
}
