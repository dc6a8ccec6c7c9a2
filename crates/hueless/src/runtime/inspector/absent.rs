//! A build without the feature `inspect`.

use super::{go_without, means_off, setting};
use crate::inspect::deadlock::DeadlockScan;
use crate::runtime::settings::BuildError;
use crate::scheduler::Scheduler;

#[derive(Default)]
pub(crate) struct Inspector {}

impl Inspector {
    pub(crate) fn start(
        &self,
        _: &Scheduler,
        given: Option<&str>,
        _: &DeadlockScan,
    ) -> Result<(), BuildError> {
        let address = setting("").resolve(given.map(String::from), |text| Some(text.into()), |_| true)?;
        if address.is_some_and(|address| !means_off(&address)) {
            go_without("hueless was built without its feature `inspect`");
        }
        Ok(())
    }

    pub(crate) fn stop(&self) {}
}
