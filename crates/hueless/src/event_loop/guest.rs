//! A loop as its runtime sees it, in dumps and on the virtual clock.

use std::sync::Arc;

use super::state::Home;
use super::status::Phase;
use crate::inspect::{Thread, ThreadState};
use crate::report::TaskInfo;
use crate::scheduler::Guest;
use crate::sys::probe::Probe;
use crate::task::Owner;

/// Lives as long as the loop, and no longer, though handles may keep its home.
pub(super) struct Lodger {
    home: Arc<Home>,
    probe: Probe,
}

impl Lodger {
    /// Call it on the loop's thread.
    pub(super) fn admit(home: Arc<Home>) -> Arc<Self> {
        let lodger = Arc::new(Self { home, probe: Probe::current() });
        lodger.home.runtime.guests.admit(Arc::<Self>::downgrade(&lodger));
        lodger
    }

    fn in_words(&self, phase: Phase) -> String {
        let status = &self.home.status;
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
            (self.home.mailbox.guards(), "guard"),
        ];
        let holders: Vec<String> = (counts.into_iter().filter(|&(count, _)| count > 0))
            .map(|(count, thing)| format!("{count} {thing}{}", if count == 1 { "" } else { "s" }))
            .collect();
        let holders = if holders.is_empty() { "nothing".to_owned() } else { holders.join(", ") };
        format!("{doing}{}; kept alive by {holders}", running.unwrap_or_default())
    }
}

impl Guest for Lodger {
    fn owner(&self) -> &Owner {
        &self.home.owner
    }

    fn describe(&self) -> Thread {
        let status = &self.home.status;
        let (phase, sample) = (status.phase(), status.sample());
        let state = match phase {
            Phase::Outside | Phase::Asleep => ThreadState::Idle,
            _ if sample.is_some() && self.probe.is_blocked() == Some(true) && status.sample() == sample => {
                ThreadState::Blocked
            }
            _ => ThreadState::Running,
        };
        Thread {
            name: self.home.name.clone(),
            state,
            task: status.task(),
            system_call: (state == ThreadState::Blocked).then(|| self.probe.system_call()).flatten(),
            fibers: 0,
            event_loop: Some(self.in_words(phase)),
        }
    }

    fn running(&self) -> Option<TaskInfo> {
        let id = self.home.status.task()?;
        self.home.owner.registry.describe(|task| task.id == id).pop()
    }

    fn rest(&self) -> Option<u64> {
        // Asked first: in a test the loop gets up before it takes an event, so one of the two shows it.
        if self.home.runtime.config.simulation.is_some() && self.home.mailbox.has_event() {
            return None;
        }
        self.home.mailbox.rest()
    }
}
