//! A loop as its runtime sees it, in reports, in dumps and on the virtual clock.

use std::sync::Arc;
use std::time::Duration;

use super::slow_callbacks::Watch;
use super::state::LoopShared;
use super::status::Phase;
use crate::driver::Moment;
use crate::inspect::{Thread, ThreadState};
use crate::report::{Report, TaskInfo};
use crate::scheduler::threads::event_loops::EventLoopHandle;
use crate::sys::Lock;
use crate::sys::probe::Probe;
use crate::task::Owner;

/// Keeps the loop listed in its runtime. It is dropped with the loop, while handles may keep `LoopShared`.
pub(super) struct LoopRegistration {
    shared: Arc<LoopShared>,
    probe: Probe,
    watch: Option<Lock<Watch>>,
}

impl LoopRegistration {
    /// Call it on the loop's thread.
    pub(super) fn new(shared: Arc<LoopShared>, stall_threshold: Option<Duration>) -> Arc<Self> {
        let watch = stall_threshold.map(|threshold| Lock::new(Watch::new(threshold)));
        let registration = Arc::new(Self { shared, probe: Probe::current(), watch });
        registration.shared.runtime.event_loops.add(Arc::<Self>::downgrade(&registration));
        registration
    }

    fn summary(&self, phase: Phase) -> String {
        let status = &self.shared.status;
        let doing = match phase {
            Phase::Outside => "not being run",
            Phase::Asleep => "asleep in the poll phase",
            Phase::Entered => "in its driver's code",
            Phase::Timers => "in the timers phase",
            Phase::Pending => "in the pending phase",
            Phase::Poll => "in the poll phase",
            Phase::Check => "in the check phase",
            Phase::Close => "in the close phase",
        };
        let running = status.sample().map(|sample| format!(", running code from {}", sample.site));
        let counts = [
            (status.referenced_tasks(), "task"),
            (status.timers.get(), "timer"),
            (status.immediates.get(), "immediate"),
            (status.callbacks.get(), "callback"),
            (self.shared.mailbox.guards(), "guard"),
        ];
        let holders: Vec<String> = (counts.into_iter().filter(|&(count, _)| count > 0))
            .map(|(count, thing)| format!("{count} {thing}{}", if count == 1 { "" } else { "s" }))
            .collect();
        let holders = if holders.is_empty() { "nothing".to_owned() } else { holders.join(", ") };
        format!("{doing}{}; kept alive by {holders}", running.unwrap_or_default())
    }
}

impl EventLoopHandle for LoopRegistration {
    fn owner(&self) -> &Owner {
        &self.shared.owner
    }

    fn describe(&self) -> Thread {
        let status = &self.shared.status;
        let (phase, sample) = (status.phase(), status.sample());
        let state = match phase {
            Phase::Outside | Phase::Asleep => ThreadState::Idle,
            _ if sample.is_some() && self.probe.is_blocked() == Some(true) && status.sample() == sample => {
                ThreadState::Blocked
            }
            _ => ThreadState::Running,
        };
        Thread {
            name: self.shared.name.clone(),
            state,
            task: status.task(),
            system_call: (state == ThreadState::Blocked).then(|| self.probe.system_call()).flatten(),
            fibers: 0,
            event_loop: Some(self.summary(phase)),
        }
    }

    fn running(&self) -> Option<TaskInfo> {
        let id = self.shared.status.task()?;
        self.shared.owner.registry.describe(|task| task.id == id).pop()
    }

    fn check_for_stall(&self, now: Moment, report: &mut dyn FnMut(Report)) -> Moment {
        let Some(watch) = &self.watch else { return Moment::NEVER };
        let (next_look, found) = watch.lock().check(&self.shared, now);
        found.into_iter().for_each(report);
        next_look
    }

    fn sleep_count(&self) -> Option<u64> {
        // In a test the loop marks itself awake before it takes an event, so checking in this order misses none.
        if self.shared.runtime.schedule().is_some() && self.shared.mailbox.has_event() {
            return None;
        }
        self.shared.mailbox.idle_epoch()
    }
}
