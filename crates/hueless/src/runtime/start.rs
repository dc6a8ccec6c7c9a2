//! Starts and stops a scheduler together with its deadlock scan and its inspector.

use std::any::Any;
use std::sync::Arc;

use super::inspector::Inspector;
use super::settings::{BuildError, Settings};
use crate::driver::Moment;
use crate::inspect::deadlock::{self, DeadlockScan};
use crate::scheduler::hooks::{Hooks, Observer};
use crate::scheduler::{self, Scheduler};
use crate::sys::unhooked::Unhooked;

#[derive(Default)]
pub(super) struct Diagnostics {
    scan: Arc<DeadlockScan>,
    pub(super) inspector: Inspector,
}

impl Diagnostics {
    pub(super) fn of(scheduler: &Scheduler) -> &Self {
        let observer: &dyn Any = &*scheduler.hooks.observer;
        observer.downcast_ref().expect("`start` makes every scheduler")
    }
}

impl Observer for Diagnostics {
    fn on_tick(&self, now: Moment, is_busy: bool) -> Moment {
        Scheduler::with_current(|scheduler| Some(self.scan.tick(scheduler?, now, is_busy)))
            .unwrap_or(Moment::NEVER)
    }

    fn on_idle(&self, now: Moment) {
        Scheduler::with_current(|scheduler| scheduler.map(|scheduler| self.scan.on_idle(scheduler, now)));
    }
}

pub(super) fn start(settings: &Settings) -> Result<Arc<Scheduler>, BuildError> {
    let hooks = Hooks { observer: Box::<Diagnostics>::default(), schedule: settings.schedule.clone() };
    let scheduler = scheduler::start(settings.check()?, hooks)?;
    let Diagnostics { scan, inspector } = Diagnostics::of(&scheduler);
    inspector
        .start(&scheduler, settings.inspector.as_deref(), scan)
        .inspect_err(|_| shut_down(&scheduler))?;
    Ok(scheduler)
}

pub(super) fn shut_down(scheduler: &Scheduler) {
    let _unhooked = Unhooked::begin();
    deadlock::report_abandoned(scheduler);
    scheduler::shut_down(scheduler, || Diagnostics::of(scheduler).inspector.stop());
}
