//! The callbacks that can be cancelled or unreferenced: timeouts, intervals and immediates.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use slab::Slab;

use super::status::Status;
use crate::driver::{Moment, Wheel};
use crate::report::Site;
use crate::sys::ReleaseSpare;

pub(super) enum Action {
    Once(Box<dyn FnOnce()>),
    Repeat(Box<dyn FnMut()>),
}

/// Identifies an entry. Slab keys are reused, so the serial number tells a stale id from a live one.
#[derive(Clone, Copy)]
pub(super) struct Id {
    key: usize,
    serial: u64,
}

struct Entry {
    serial: u64,
    /// `None` while an interval's callback runs.
    action: Option<Action>,
    site: Site,
    delay: Duration,
    place: Place,
    referenced: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Wheel(u32),
    Due,
    /// An interval whose callback is running.
    Running,
    Immediate,
}

/// The two lists in which entries wait for their phase. A cancelled entry leaves a stale id in its list.
#[derive(Clone, Copy)]
pub(super) enum List {
    DueTimers,
    Immediates,
}

pub(super) struct TimerQueue {
    entries: Slab<Entry>,
    wheel: Wheel<Id>,
    lists: [VecDeque<Id>; 2],
    serial: u64,
    status: Arc<Status>,
}

impl TimerQueue {
    pub(super) fn new(status: Arc<Status>) -> Self {
        Self { entries: Slab::new(), wheel: Wheel::new(), lists: Default::default(), serial: 0, status }
    }

    pub(super) fn add_timer(&mut self, action: Action, site: Site, now: Moment, delay: Duration) -> Id {
        let id = self.next_id();
        let place = Place::Wheel(self.wheel.insert(now + delay, id));
        self.insert(id, action, site, delay, place)
    }

    pub(super) fn add_immediate(&mut self, action: Action, site: Site) -> Id {
        let id = self.next_id();
        self.lists[List::Immediates as usize].push_back(id);
        self.insert(id, action, site, Duration::ZERO, Place::Immediate)
    }

    /// An id that names no entry until one is inserted under it.
    pub(super) fn next_id(&mut self) -> Id {
        self.serial += 1;
        Id { key: self.entries.vacant_key(), serial: self.serial }
    }

    fn insert(&mut self, id: Id, action: Action, site: Site, delay: Duration, place: Place) -> Id {
        let action = Some(action);
        self.entries.insert(Entry { serial: id.serial, action, site, delay, place, referenced: true });
        self.count(place, 1);
        id
    }

    fn count(&self, place: Place, change: isize) {
        if place == Place::Immediate { &self.status.immediates } else { &self.status.timers }.add(change);
    }

    fn entry(&mut self, id: Id) -> Option<&mut Entry> {
        self.entries.get_mut(id.key).filter(|entry| entry.serial == id.serial)
    }

    /// `None` once the entry has ended.
    pub(super) fn is_referenced(&mut self, id: Id) -> Option<bool> {
        self.entry(id).map(|entry| entry.referenced)
    }

    pub(super) fn set_referenced(&mut self, id: Id, referenced: bool) {
        if let Some(entry) = self.entry(id).filter(|entry| entry.referenced != referenced) {
            entry.referenced = referenced;
            let place = entry.place;
            self.count(place, if referenced { 1 } else { -1 });
        }
    }

    /// Ends an entry, and gives its action for the caller to run or drop.
    pub(super) fn remove(&mut self, id: Id) -> Option<Action> {
        self.entry(id)?;
        let Entry { action, place, referenced, .. } = self.entries.remove(id.key);
        if let Place::Wheel(key) = place {
            self.wheel.remove(key);
        }
        self.count(place, -isize::from(referenced));
        self.entries.release_spare();
        self.lists.iter_mut().for_each(VecDeque::release_spare);
        action
    }

    /// Starts a timer's delay again at `start`. Returns whether the entry is still there.
    pub(super) fn restart(&mut self, id: Id, start: Moment) -> bool {
        let Some(&mut Entry { place, delay, .. }) = self.entry(id) else { return false };
        match place {
            Place::Immediate => return true,
            Place::Wheel(key) => _ = self.wheel.remove(key),
            Place::Due | Place::Running => {}
        }
        self.entries[id.key].place = Place::Wheel(self.wheel.insert(start + delay, id));
        true
    }

    /// No later than the first deadline on the wheel.
    pub(super) fn earliest(&self) -> Moment {
        if self.wheel.is_empty() { Moment::NEVER } else { self.wheel.earliest() }
    }

    /// Moves the timers that are due to their list, by deadline and then by when they were armed.
    pub(super) fn expire(&mut self, now: Moment) {
        while let Some(id) = self.wheel.pop(now) {
            if let Place::Wheel(key) = std::mem::replace(&mut self.entries[id.key].place, Place::Due) {
                self.wheel.remove(key);
            }
            self.lists[List::DueTimers as usize].push_back(id);
        }
    }

    pub(super) fn waiting(&self, list: List) -> usize {
        self.lists[list as usize].len()
    }

    /// Takes the first in `list`. Gives `None` if that has been cancelled or restarted meanwhile.
    pub(super) fn next(&mut self, list: List) -> Option<(Id, Action, Site)> {
        let id = self.lists[list as usize].pop_front()?;
        let entry = self.entry(id).filter(|entry| matches!(entry.place, Place::Due | Place::Immediate))?;
        let site = entry.site;
        let action = if matches!(entry.action, Some(Action::Repeat(_))) {
            entry.place = Place::Running;
            entry.action.take()
        } else {
            self.remove(id)
        };
        Some((id, action?, site))
    }

    /// Takes back an interval's action after the call that began at `start`, unless it has been cancelled.
    pub(super) fn repeat(&mut self, id: Id, action: Action, start: Moment) -> Result<(), Action> {
        let Some(entry) = self.entry(id) else { return Err(action) };
        entry.action = Some(action);
        if entry.place == Place::Running {
            self.restart(id, start);
        }
        Ok(())
    }

    /// Ends every entry, and gives them for the caller to drop.
    pub(super) fn clear(&mut self) -> impl Sized + use<> {
        (self.wheel, self.lists) = (Wheel::new(), Default::default());
        std::mem::take(&mut self.entries)
    }
}
