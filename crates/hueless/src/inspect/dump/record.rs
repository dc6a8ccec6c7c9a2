//! A task or a waiting thread as it was seen, and the grouping of like ones.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use super::{Await, Group, Link, Task, TaskKind, TaskState};
use crate::report::{Site, Tags, TaskId, WaitKind};
use crate::sys::Stamp;
use crate::task::{Noted, TaskSnapshot};

pub(crate) struct TaskRecord {
    pub(crate) id: TaskId,
    pub(crate) parent: Option<TaskId>,
    pub(crate) site: Option<Site>,
    pub(crate) tags: Tags,
    pub(crate) kind: TaskKind,
    pub(crate) state: TaskState,
    pub(crate) born: Option<Stamp>,
    pub(crate) thread: Option<Arc<str>>,
    /// `None` for a running task that has never had to wait.
    pub(crate) seen: Option<TaskSnapshot>,
    pub(crate) awaits: Vec<Await>,
    /// Whom it waits for, once the [`WaitGraph`](super::cycles::WaitGraph) has been made.
    pub(crate) holder: Option<TaskId>,
}

impl TaskRecord {
    pub(crate) fn waiting(&self) -> Option<&TaskSnapshot> {
        self.seen.as_ref().filter(|seen| seen.parked)
    }

    fn note(&self) -> Option<&Noted> {
        self.waiting().map(|seen| &seen.note)
    }

    pub(crate) fn waits_for(&self) -> Option<WaitKind> {
        self.note().map(|note| note.kind)
    }

    pub(crate) fn waited(&self, now: Stamp) -> Option<Duration> {
        self.note().map(|note| now.since(note.since))
    }

    pub(crate) fn link(&self) -> Link {
        Link {
            task: self.id,
            name: self.tags.name.clone(),
            label: self.tags.label.clone(),
            spawned_at: self.site.map(Into::into),
            waits_for: self.waits_for().unwrap_or(WaitKind::Foreign),
            waits_at: self.note().and_then(|note| note.site).map(Into::into),
        }
    }

    fn likeness(&self) -> Likeness<'_> {
        // An address is quick to hash. Generic code can have several for one place, so see `group`.
        let address = |site: Option<Site>| site.map_or(0, |site| ptr::from_ref(site).addr());
        Likeness {
            kind: self.kind,
            state: self.state,
            label: self.tags.label.as_deref(),
            site: address(self.site),
            wait: self.note().map(|note| (note.kind, address(note.site))),
            cancelled: self.seen.is_some_and(|seen| seen.cancelled),
            frozen: self.waiting().is_some_and(|seen| seen.frozen),
            awaits: &self.awaits,
        }
    }

    fn empty_group(&self) -> Group {
        let Likeness { kind, state, cancelled, frozen, .. } = self.likeness();
        Group {
            count: 0,
            kind,
            state,
            label: self.tags.label.clone(),
            spawned_at: self.site.map(Into::into),
            waits_for: self.waits_for(),
            waits_at: self.note().and_then(|note| note.site).map(Into::into),
            cancelled,
            frozen,
            backtrace: Vec::new(),
            awaits: self.awaits.clone(),
            tasks: Vec::new(),
        }
    }

    fn entry(&self, now: Stamp) -> Task {
        let millis = |span: Duration| span.as_millis() as u64;
        let resource = self.note().filter(|note| note.resource != 0 && note.kind != WaitKind::Join);
        Task {
            id: self.id,
            name: self.tags.name.clone(),
            parent: self.parent,
            age_ms: self.born.map(|born| millis(now.since(born))),
            waited_ms: self.waited(now).map(millis),
            resource: resource.map(|note| note.resource as u64),
            holder: self.holder,
            thread: self.thread.clone(),
        }
    }
}

/// `records` are in order of id.
pub(crate) fn position(records: &[TaskRecord], id: TaskId) -> Option<usize> {
    records.binary_search_by_key(&id, |record| record.id).ok()
}

#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    kind: TaskKind,
    state: TaskState,
    label: Option<&'a str>,
    site: usize,
    wait: Option<(WaitKind, usize)>,
    cancelled: bool,
    frozen: bool,
    awaits: &'a [Await],
}

/// Puts like records together, the largest group first.
pub(crate) fn group<'a>(records: impl IntoIterator<Item = &'a TaskRecord>, now: Stamp) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let (mut by_address, mut by_value) = (HashMap::new(), HashMap::new());
    for record in records {
        let index = *by_address.entry(record.likeness()).or_insert_with(|| {
            *by_value.entry(record.empty_group()).or_insert_with_key(|empty| {
                groups.push(empty.clone());
                groups.len() - 1
            })
        });
        groups[index].tasks.push(record.entry(now));
    }
    for group in &mut groups {
        group.count = group.tasks.len();
        group.tasks.sort_unstable_by_key(|task| (Reverse(task.waited_ms), task.id));
    }
    groups.sort_by_key(|group| Reverse(group.count));
    groups
}
