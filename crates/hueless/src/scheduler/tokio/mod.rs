//! Gives our threads and fibers a tokio context, and has tokio's threads take part in our runtime.
//!
//! | On a thread of the [`Bridge`] | What happens |
//! |---|---|
//! | A task is started, or a timer armed | It belongs to the runtime that has the bridge |
//! | A `.wait()` or `blocking` | Another thread takes over tokio's worker |
//! | A stall | The monitor wakes another worker, and reports it |

mod bridge;
mod stalls;

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::runtime::Handle;
use tokio::task::coop;

use self::bridge::Bridge;
pub(super) use self::bridge::{block_in_place, runtime_of_thread};
use self::stalls::StallDetector;
use super::wait::PollFn;
use super::{Config, Scheduler};
use crate::driver::Moment;
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::Mutex;

/// Which tokio runtime a runtime's threads enter.
#[derive(Clone, Default)]
pub(crate) enum Choice {
    #[default]
    Bridge,
    Given(Handle),
    None,
}

pub(crate) struct Tokio {
    handle: Option<Handle>,
    bridge: Option<(Arc<Bridge>, Mutex<StallDetector>)>,
}

impl Tokio {
    pub(super) fn new(config: &Config) -> io::Result<Self> {
        Ok(match &config.tokio {
            Choice::Bridge => {
                let bridge = Bridge::take(config.workers)?;
                Self { handle: Some(bridge.handle().clone()), bridge: Some((bridge, Mutex::default())) }
            }
            Choice::Given(handle) => Self { handle: Some(handle.clone()), bridge: None },
            Choice::None => Self { handle: None, bridge: None },
        })
    }

    pub(super) fn attach(&self, scheduler: &Scheduler) {
        self.bridge.iter().for_each(|(bridge, _)| bridge.serve(scheduler));
    }

    pub(super) fn detach(&self) {
        self.bridge.iter().for_each(|(bridge, _)| bridge.give_back());
    }

    /// Runs `body` in the tokio context, unless this thread has one already.
    pub(super) fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        let has_none = Handle::try_current().is_err_and(|error| error.is_missing_context());
        let _entered = self.handle.as_ref().filter(|_| has_none).map(Handle::enter);
        body()
    }

    /// For a fiber. The context ends with its thread-locals.
    pub(super) fn enter_for_good(&self) {
        std::mem::forget(self.handle.as_ref().map(Handle::enter));
    }

    pub(crate) fn tasks(&self) -> usize {
        self.handle.as_ref().map_or(0, |handle| handle.metrics().num_alive_tasks())
    }

    /// The monitor's part. Returns when it must be called again.
    pub(super) fn check_for_stalls(&self, scheduler: &Scheduler, now: Moment) -> Moment {
        let Some((bridge, detector)) = self.bridge.as_ref().filter(|(bridge, _)| bridge.is_watched()) else {
            return Moment::NEVER;
        };
        let (due, report) = unpoisoned(detector.lock()).look(bridge, scheduler.config.stall_threshold, now);
        report.into_iter().for_each(|report| scheduler.report_in_background(report));
        due
    }
}

/// Whether tokio's operations refuse to go on, in a task or a `block_on` of tokio's that is further up this stack.
#[inline]
pub(crate) fn is_budget_spent() -> bool {
    !coop::has_budget_remaining()
}

/// Polls outside that budget. It is renewed only when the task yields, which it cannot do under a wait.
pub(crate) fn poll_unbudgeted(poll: PollFn<'_>, cx: &mut Context<'_>) -> Poll<()> {
    pin!(coop::unconstrained(poll_fn(poll))).poll(cx)
}
