//! A `.wait()` that blocks its thread. On a worker it hands the permit on first.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Waker};
use std::time::Duration;

use super::PollFn;
use super::blocked::{self, Registration};
use crate::driver::event_loop;
use crate::report::Site;
use crate::scheduler::shared::Scheduler;
use crate::scheduler::threads::monitor;
use crate::scheduler::tokio;
use crate::scheduler::worker::core;
use crate::scheduler::worker::handle::Worker;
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

pub(crate) fn block_on(poll: PollFn<'_>, site: Site) {
    let (parker, waker) = SPARE_PARKER.try_with(Cell::take).ok().flatten().unwrap_or_else(|| {
        let parker = Arc::new(Parker::default());
        (parker.clone(), parker.into())
    });
    context::with(|context| {
        let task = context.task();
        let _depth = task.map(|task| task.nest()).ok_or_else(Deeper::new);
        let mut cx = Context::from_waker(&waker);
        let mut registration = None;
        let mut is_ready = || loop {
            registration.take();
            context.note().clear();
            if context::holding(&context.thread_waker, waker_key(&waker), || poll(&mut cx)).is_ready() {
                return true;
            }
            // The budget is for sharing a thread, which this wait does not do.
            if !(context.preempted.replace(false) && !is_preempted_by_schedule() && parker.take_call()) {
                event_loop::refuse_wait(site);
                context.note().suggest_site(site);
                task.inspect(|task| task.enrol());
                registration = Some(Registration::new(&parker));
                return false;
            }
        };
        context::without_switching(|| match core::current_worker() {
            Some((scheduler, worker)) => block_worker(&scheduler, &worker, &mut is_ready, &parker),
            None => {
                while !is_ready() {
                    match monitor::step_down() {
                        None => spin_then_park(&parker),
                        limit => _ = sleep(&parker, limit),
                    }
                }
            }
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
    if !parker.take_call() {
        tokio::block_in_place(|| while !sleep(parker, None) {});
    }
}

/// Returns whether the thread was called.
fn sleep(parker: &Parker, limit: Option<Duration>) -> bool {
    let called = parker.park(limit);
    if !called {
        blocked::answer();
    }
    called
}

/// The worker gets a permit again, if one is free, when it returns to its loop.
fn block_worker(
    scheduler: &Scheduler,
    worker: &Worker,
    is_ready: &mut dyn FnMut() -> bool,
    parker: &Arc<Parker>,
) {
    if scheduler.schedule().is_some_and(|schedule| schedule.block(is_ready, parker)) {
        return;
    }
    while !is_ready() {
        scheduler.table.while_waiting(worker, || {
            if parker.is_called() {
                std::thread::yield_now();
            }
            while !sleep(parker, None) {}
        });
    }
}

/// Whether a spent budget makes a wait that blocks its thread give up a test's turn. Only where all waits
/// block: elsewhere such a wait may be holding a std lock, which the next task would block on.
fn is_preempted_by_schedule() -> bool {
    context::with(context::Context::has_limited_budget)
        && Scheduler::with_current(|scheduler| {
            scheduler.is_some_and(|scheduler| scheduler.fibers.are_ruled_out())
        })
}
