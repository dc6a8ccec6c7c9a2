//! Reaching a runtime's metrics and its flight recorder.

use super::{Builder, Handle};
use crate::inspect::{self, Metrics, Trace};

impl Builder {
    /// Has the flight recorder on from the start, keeping the latest `bytes` of events.
    ///
    /// `HUELESS_RECORD` takes a size such as `32M`, or `on` for 8 MiB. The size is from 64 KiB to 1 GiB,
    /// and zero leaves the recorder off. A turn takes 16 to 80 bytes, and more if its task has a name.
    pub fn record(mut self, bytes: usize) -> Self {
        self.settings.record = Some(bytes);
        self
    }
}

impl Handle {
    /// Reads the runtime's counts. It waits for no task.
    pub fn metrics(&self) -> Metrics {
        inspect::metrics(&self.scheduler)
    }

    /// Turns the flight recorder on, with the size given to [`Builder::record`], or else 8 MiB.
    ///
    /// If it was off, it forgets its last recording. Calls nest: it stays on until each start, and
    /// that of the builder, has had a [stop](Self::stop_recording).
    pub fn start_recording(&self) {
        inspect::start_recording(&self.scheduler, true);
    }

    /// Undoes one start of the flight recorder, if there is any. The last keeps what it holds for
    /// [`trace`](Self::trace).
    pub fn stop_recording(&self) {
        inspect::stop_recording(&self.scheduler, true);
    }

    /// What the flight recorder holds, or `None` if it has never been on.
    ///
    /// It stops no worker and waits for no task. It computes for as long as the recording is large, so
    /// call it from a task through [`blocking`](crate::blocking).
    pub fn trace(&self) -> Option<Trace> {
        inspect::trace(&self.scheduler)
    }
}
