//! A build without the feature `inspect`.

use super::{Settings, go_without, means_off, setting};
use crate::scheduler::{BuildError, Shared};

#[derive(Default)]
pub(crate) struct Inspector {}

impl Inspector {
    pub(crate) fn start(&self, _: &Shared, settings: &Settings) -> Result<(), BuildError> {
        let address = setting("").resolve(settings.address.clone(), |text| Some(text.into()), |_| true)?;
        if address.is_some_and(|address| !means_off(&address)) {
            go_without("hueless was built without its feature `inspect`");
        }
        Ok(())
    }

    pub(crate) fn stop(&self) {}

    pub(crate) fn threads(&self) -> usize {
        0
    }
}
