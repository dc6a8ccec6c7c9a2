//! Finds and reports code that goes on as if it had not been cancelled.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use super::shared::Scheduler;
use crate::cancel::{Aftermath, Link, Member, Node, Reason};
use crate::driver::{Moment, Timer};
use crate::report::{IgnoredCancelKind, Report, Site, Tags, TaskInfo, WaitKind};
use crate::sys::{Lock, unhooked};
use crate::task::context::{self, Context, Running};

impl Scheduler {
    /// How long code may ignore a cancel. The report then comes before a scope aborts its child.
    fn patience(&self) -> Duration {
        self.config.grace_period / 2
    }

    /// Has `count` note what the caller does in its cancelled scope. If that returns true, so does this, and the
    /// caller is reported.
    pub(crate) fn is_ignoring_cancel(
        &self,
        kind: IgnoredCancelKind,
        site: Site,
        count: impl FnOnce(&mut Aftermath, Duration, Instant) -> bool,
    ) -> bool {
        context::with(|context| {
            let (Some(scope), now) = (origin_of_cancel(context), unhooked::now()) else { return false };
            let is_ignoring = scope.with_aftermath(|aftermath| count(aftermath, self.patience(), now));
            if is_ignoring && self.is_news(scope, site) {
                self.owner.report(&describe(context, kind, site));
            }
            is_ignoring
        })
    }

    fn is_news(&self, scope: &Node, site: Site) -> bool {
        !scope.with_aftermath(|aftermath| std::mem::replace(&mut aftermath.is_reported, true))
            && self.report_limits.ignored_cancel.allows(site)
    }
}

/// The caller's outermost scope that the same cancel has reached. A loop may open a new inner one at each pass.
fn origin_of_cancel<'a>(context: &'a Context) -> Option<&'a Arc<Node>> {
    let outer = |scope: &&'a Arc<Node>| scope.parent().filter(|parent| parent.reason().is_some());
    std::iter::successors(context.scope(), outer).last()
}

fn describe(context: &Context, kind: IgnoredCancelKind, site: Site) -> Report {
    let (task, thread) = match context.task() {
        Some(task) => (task.info(), None),
        None => {
            let name = std::thread::current().name().unwrap_or("unnamed").to_owned();
            (TaskInfo::new(context.identity().0, site, None, Tags::default()), Some(name))
        }
    };
    Report::IgnoredCancel { task, thread, kind, site }
}

fn outlasts_cancel(context: &Context) -> bool {
    matches!(context.note().read().kind, WaitKind::Foreign | WaitKind::Read | WaitKind::Write)
}

/// Reports a wait that no cancel ends, if it goes on after one. It is kept for as long as the caller is parked.
pub(crate) struct ParkWatch {
    watcher: Arc<Watcher>,
    _membership: Option<Link>,
}

/// It is woken twice: by the cancel, and then by its own timer.
struct Watcher {
    scheduler: Weak<Scheduler>,
    scope: Arc<Node>,
    report: Report,
    site: Site,
    has_ended: AtomicBool,
    timer: Lock<Option<(Moment, Option<Timer>)>>,
}

impl ParkWatch {
    /// Whether the caller is about to park in a wait that needs a watch.
    #[inline]
    pub(crate) fn is_needed(context: &Context) -> bool {
        context.note().lacks_site() && Self::is_needed_without_site(context)
    }

    #[inline(never)]
    fn is_needed_without_site(context: &Context) -> bool {
        // A cancel of the task itself wakes it, so it is watched from its next park.
        let is_cancelled = |task: Running<'_>| task.cancel_reason().is_some() && !task.is_shielded();
        (context.inner_scope().is_some() || context.task().is_some_and(is_cancelled))
            && outlasts_cancel(context)
    }

    /// The same for a wait that blocks its thread, which a cancel of its task does not wake. A spent budget is no wait.
    pub(crate) fn is_needed_by_thread(context: &Context) -> bool {
        context.note().lacks_site()
            && !context.preempted.get()
            && (context.inner_scope().is_some() || context.task().is_some_and(|task| !task.is_shielded()))
            && outlasts_cancel(context)
    }

    /// A test's schedule has no watch: its timer would hide a deadlock, and the test's failure says more.
    #[cold]
    pub(crate) fn begin(scheduler: &Scheduler, site: Site) -> Option<Self> {
        context::with(|context| {
            let scope = context.scope().filter(|_| scheduler.schedule().is_none())?;
            let watcher = Arc::new(Watcher {
                scheduler: scheduler.this.clone(),
                scope: scope.clone(),
                report: describe(context, IgnoredCancelKind::Waits, site),
                site,
                has_ended: AtomicBool::new(false),
                timer: Lock::new(None),
            });
            let membership = scope.admit(Member::Waker(watcher.clone().into())).ok();
            if membership.is_none() {
                watcher.clone().wake();
            }
            Some(Self { watcher, _membership: membership })
        })
    }

    /// For an async task that has been cancelled, and whose poll has just returned `Pending`.
    pub(crate) fn for_task(task: Running<'_>) -> Option<Box<dyn Send>> {
        let is_needed = context::with(Self::is_needed);
        let watch =
            Scheduler::with_current(|scheduler| Self::begin(scheduler.filter(|_| is_needed)?, task.site));
        Some(Box::new(watch?))
    }
}

impl Drop for ParkWatch {
    fn drop(&mut self) {
        self.watcher.has_ended.store(true, Relaxed);
        let started = self.watcher.timer.lock().take();
        if let Some((since, _timer)) = started {
            let waited = Moment::now() - since;
            self.watcher.scope.with_aftermath(|aftermath| aftermath.parked += waited);
        }
    }
}

impl Wake for Watcher {
    fn wake(self: Arc<Self>) {
        // A shutdown has a report of its own.
        let scheduler = self.scheduler.upgrade().filter(|_| self.scope.reason() != Some(Reason::Shutdown));
        let Some(scheduler) = scheduler.filter(|scheduler| !scheduler.is_stopped()) else { return };
        let is_due = self.timer.lock().is_some() || !self.start_timer(&scheduler);
        if is_due && !self.has_ended.load(Relaxed) && scheduler.is_news(&self.scope, self.site) {
            scheduler.report_in_background(self.report.clone());
        }
    }
}

impl Watcher {
    /// Returns false if the time is already up.
    fn start_timer(self: &Arc<Self>, scheduler: &Scheduler) -> bool {
        let left =
            scheduler.patience().saturating_sub(self.scope.with_aftermath(|aftermath| aftermath.parked));
        let now = Moment::now();
        // Noted first, since the timer may fire before it is stored.
        *self.timer.lock() = Some((now, None));
        let mut timer = scheduler.timers.arm(now + left, &Waker::from(self.clone()));
        let is_armed = timer.is_some();
        // The lock orders this with the drop of the watch, which could not otherwise free the timer.
        if let Some((_, slot)) = self.timer.lock().as_mut().filter(|_| !self.has_ended.load(Relaxed)) {
            *slot = timer.take();
        }
        is_armed
    }
}
