//! A `.wait()` that blocks its thread. On a worker it hands the seat on first.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Waker};
use std::time::Duration;

use super::deadline::ChildScope;
use super::diagnosis::sleepers::{self, Notice};
use super::local::Local;
use super::wait::PollFn;
use super::worker::{Presence, attention};
use super::{monitor, simulation};
use crate::cancel::Reason;
use crate::driver::{Moment, event_loop};
use crate::report::{Report, Site, WaitKind};
use crate::sys::Parker;
use crate::task::{context, waker_key};

thread_local! {
    static SPARE_PARKER: Cell<Option<(Arc<Parker>, Waker)>> = const { Cell::new(None) };
    static DEPTH: Arc<AtomicU32> = Arc::default();
}

/// How many `.wait()` calls deep this thread is, outside tasks; `None` as the thread ends.
pub(crate) fn thread_depth() -> Option<Arc<AtomicU32>> {
    DEPTH.try_with(Arc::clone).ok()
}

/// Counts a wait in the thread's depth until it is dropped.
struct Deeper;

impl Deeper {
    fn new() -> Self {
        Self::add(1);
        Self
    }

    fn add(change: i32) {
        let _ = DEPTH.try_with(|depth| depth.store(depth.load(Relaxed).wrapping_add_signed(change), Relaxed));
    }
}

impl Drop for Deeper {
    fn drop(&mut self) {
        Self::add(-1);
    }
}

pub(super) fn block_on(poll: PollFn<'_>, site: Site) {
    let (parker, waker) = SPARE_PARKER.try_with(Cell::take).ok().flatten().unwrap_or_else(|| {
        let parker = Arc::new(Parker::default());
        (parker.clone(), parker.into())
    });
    context::with(|context| {
        let task = context.task();
        let _depth = task.map(|task| task.nest()).ok_or_else(Deeper::new);
        let mut cx = Context::from_waker(&waker);
        let mut notice = None;
        let mut is_ready = || loop {
            notice.take();
            context.note().clear();
            if context::holding(&context.thread_waker, waker_key(&waker), || poll(&mut cx)).is_ready() {
                return true;
            }
            // The budget is for sharing a thread, which this wait does not do.
            if !(context.preempted.replace(false) && !simulation::switches_threads() && parker.take_call()) {
                event_loop::refuse_wait(site);
                context.note().suggest_site(site);
                task.inspect(|task| task.enrol());
                notice = Some(Notice::new(&parker));
                return false;
            }
        };
        context::without_switching(|| {
            Local::with(|local| match local {
                Some(local) => local.block(&mut is_ready, &parker, site),
                None => {
                    while !is_ready() {
                        match monitor::step_down() {
                            None => spin_then_park(&parker),
                            limit => _ = sleep(&parker, limit),
                        }
                    }
                }
            });
        });
        context.note().clear();
    });
    let _ = SPARE_PARKER.try_with(|spare| spare.set(Some((parker, waker))));
}

fn spin_then_park(parker: &Parker) {
    /// A few microseconds: enough for a worker that is awake to answer, and little beside a sleep.
    const PAUSES: u32 = 200;
    for _ in 0..PAUSES {
        if parker.is_called() {
            break;
        }
        std::hint::spin_loop();
    }
    while !sleep(parker, None) {}
}

/// Returns whether the thread was called.
fn sleep(parker: &Parker, limit: Option<Duration>) -> bool {
    let called = parker.park(limit);
    if !called {
        sleepers::answer();
    }
    called
}

impl Local<'_> {
    fn block(&self, is_ready: &mut dyn FnMut() -> bool, parker: &Arc<Parker>, site: Site) {
        /// How often a thread with fibers looks whether it is keeping any from running.
        const LOOK: Duration = Duration::from_millis(20);

        if self.block_in_turn(is_ready, parker) {
            return;
        }
        let own_stack = context::with(|context| context.task().is_some_and(|task| task.thread().is_some()));
        if self.worker.fibers() == usize::from(own_stack) {
            while !is_ready() {
                while !self.park_aside(parker, None) {}
            }
            return;
        }
        let scope = ChildScope::new();
        let mut stranding_since = None;
        let mut watching = true;
        while !context::in_scope(&scope.node, &mut *is_ready) {
            loop {
                let called = self.park_aside(parker, watching.then_some(LOOK));
                if watching && self.is_stranding() {
                    let now = Moment::now();
                    watching = now - *stranding_since.get_or_insert(now) < self.shared.config.grace_period;
                    if !watching {
                        self.report_stranded(site);
                        scope.node.cancel(Reason::Stranded);
                    }
                }
                if called {
                    break;
                }
            }
        }
    }

    /// Sleeps with no seat. The worker gets one back, if it is due one, when it returns to its loop.
    fn park_aside(&self, parker: &Parker, limit: Option<Duration>) -> bool {
        let roster = &self.shared.roster;
        self.worker.set_presence(Presence::Waiting);
        roster.waiting.fetch_add(1, Relaxed);
        if self.assignment.get().seated || self.worker.standing_has_changed() {
            roster.set_aside(self.shared, self.worker);
        }
        if parker.is_called() {
            std::thread::yield_now();
        }
        let called = sleep(parker, limit);
        roster.waiting.fetch_sub(1, Relaxed);
        self.wake_up();
        called
    }

    /// Whether fibers are ready behind a wait that might need them. A sleep ends by itself.
    fn is_stranding(&self) -> bool {
        let sleeps = context::with(|context| context.note().read().kind == WaitKind::Sleep);
        !sleeps && (self.worker.attention() & attention::INBOX != 0 || !self.fibers.borrow().is_empty())
    }

    fn report_stranded(&self, site: Site) {
        let task = context::with(|context| context.task().map(|task| task.info()));
        let fibers_behind = self.shared.fibers_behind(self.worker.index, task.as_ref());
        self.shared.owner.report(&Report::Stranded { task, site, fibers_behind });
    }
}
