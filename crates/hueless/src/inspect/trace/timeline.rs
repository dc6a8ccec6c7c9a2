//! The contents of a trace.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use crate::driver::Moment;
use crate::report::{Site, Tags};
pub(crate) use crate::telemetry::Cause;

#[derive(Clone)]
pub(crate) struct Timeline {
    /// Nothing is missing from here to `until`. Only pieces that were running then begin earlier.
    pub(crate) since: Moment,
    pub(crate) until: Moment,
    /// `until`, by the calendar.
    pub(crate) taken_at: SystemTime,
    /// Whether older events have been dropped to make room.
    pub(crate) overflowed: bool,
    pub(crate) threads: BTreeMap<Track, Arc<str>>,
    pub(crate) pieces: Vec<Piece>,
    pub(crate) marks: Vec<Mark>,
}

/// One thread's row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Track {
    Worker(u32),
    Other(u32),
}

/// A stretch for which one task had a thread.
#[derive(Clone)]
pub(crate) struct Piece {
    pub(crate) track: Track,
    pub(crate) task: u64,
    pub(crate) site: Site,
    pub(crate) tags: Tags,
    pub(crate) start: Moment,
    pub(crate) end: Moment,
    /// The clock was not read at both its ends.
    pub(crate) estimated: bool,
    /// It had not ended when the trace was taken.
    pub(crate) running: bool,
    pub(crate) origin: Option<Origin>,
}

/// How a task came to be ready.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) cause: Cause,
    pub(crate) track: Track,
    pub(crate) at: Moment,
    /// The task that had that thread.
    pub(crate) by: Option<u64>,
}

/// Something that takes no time.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) track: Track,
    pub(crate) at: Moment,
    pub(crate) what: Incident,
}

#[derive(Clone, Copy)]
pub(crate) enum Incident {
    /// A task was made ready from outside any piece.
    Ready {
        task: u64,
        cause: Cause,
    },
    Steal {
        victim: u32,
        tasks: u32,
    },
    Handoff {
        successor: Option<u32>,
    },
}
