//! The target as it was last seen, and the time before.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use hueless::inspect::{Dump, Group, Metrics};

use crate::Result;
use crate::client::Inspector;
use crate::output::printable;

/// Of each group: more than anybody pages through, and little to send.
const TASKS_LISTED: usize = 200;
/// After this long without an answer, the view no longer passes for live.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Sample {
    pub(super) dump: Dump,
    /// A saved dump has none.
    pub(super) metrics: Option<Metrics>,
    pub(super) taken_at: Instant,
    /// One for each group.
    keys: Vec<u64>,
}

impl Sample {
    pub(super) fn take(inspector: &Inspector) -> Result<Self> {
        let dump = inspector.dump(Some(TASKS_LISTED))?;
        let metrics = serde_json::from_slice(&inspector.get("/metrics.json")?);
        Ok(Self::new(dump, Some(metrics.map_err(|error| format!("{inspector} sent no metrics: {error}"))?)))
    }

    pub(super) fn saved(dump: Dump) -> Self {
        Self::new(dump, None)
    }

    fn new(dump: Dump, metrics: Option<Metrics>) -> Self {
        let mut taken = HashSet::new();
        let key = |group: &Group| {
            let Group { kind, state, label, spawned_at, waits_for, waits_at, awaits, .. } = group;
            let flags = (group.cancelled, group.frozen);
            key_of((kind, state, label, spawned_at, waits_for, waits_at, awaits, flags), &mut taken)
        };
        Self { keys: dump.groups.iter().map(key).collect(), dump, metrics, taken_at: Instant::now() }
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = (u64, &Group)> {
        self.keys.iter().copied().zip(&self.dump.groups)
    }

    pub(super) fn group(&self, key: u64) -> Option<&Group> {
        self.groups().find(|&(other, _)| other == key).map(|(_, group)| group)
    }
}

/// A number for `identity` that is not yet `taken`.
pub(super) fn key_of(identity: impl Hash, taken: &mut HashSet<u64>) -> u64 {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    let mut key = hasher.finish();
    while !taken.insert(key) {
        key = key.wrapping_add(1);
    }
    key
}

pub(super) struct Watch {
    pub(super) target: String,
    pub(super) now: Sample,
    before: Option<Sample>,
    /// Why the latest try gave no sample.
    failure: Option<String>,
    /// When the try that is under way began.
    pub(super) asked_at: Option<Instant>,
}

impl Watch {
    pub(super) fn new(target: &str, now: Sample) -> Self {
        Self { target: printable(target), now, before: None, failure: None, asked_at: None }
    }

    pub(super) fn update(&mut self, sample: Result<Sample>) {
        match sample {
            Ok(sample) => {
                let before = std::mem::replace(&mut self.now, sample);
                // What answers after a gap may be another runtime, whose counts began again.
                let is_same = self.failure.take().is_none() && before.dump.process == self.now.dump.process;
                self.before = is_same.then_some(before);
            }
            Err(why) => (self.failure, self.before) = (Some(printable(&why)), None),
        }
    }

    /// Why the view is out of date, if it is.
    pub(super) fn trouble(&self) -> Option<&str> {
        let is_slow = self.asked_at.is_some_and(|asked_at| asked_at.elapsed() > PATIENCE);
        if is_slow { Some("it has yet to answer") } else { self.failure.as_deref() }
    }

    /// The sample before the latest, and the seconds between them.
    pub(super) fn earlier(&self) -> Option<(&Sample, f64)> {
        self.before.as_ref().map(|before| (before, (self.now.taken_at - before.taken_at).as_secs_f64()))
    }
}
