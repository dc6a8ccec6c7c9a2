//! Who holds the ends of channels and the guards of wait groups, and the list in which a scan finds those.
//!
//! Rust does not tell when a value moves, so all that is known is who was last seen with it. The list is searched by the
//! address in a waiter's note. That is only compared and never followed.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use crossbeam_utils::CachePadded;
use slab::Slab;

use crate::report::{TaskId, WaitKind};
use crate::sys::ReleaseSpare;
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::Mutex;
use crate::task::claim::Sleeper;
use crate::task::context;

/// A scan reads no more holders of one thing than this, since it has that thing's lock meanwhile.
pub(crate) const MOST_HOLDERS: usize = 4096;

/// The task or thread that was last seen with a channel's end or a wait group's guard.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Holder {
    pub(crate) task: TaskId,
    pub(crate) evidence: Evidence,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Evidence {
    /// It made the value, which nobody has used.
    Made,
    /// It alone has used the value, through a pointer that others may have too.
    Borrowed,
    /// It has used the value, which was on its stack or in its future.
    Used,
    /// The same, and it has made clones.
    Cloned,
    /// The guard is a part of the task, and cannot leave it.
    Member,
}

impl Holder {
    pub(crate) fn caller(evidence: Evidence) -> Self {
        Self { task: context::with(context::Context::identity).0, evidence }
    }

    /// Whether the value may well be somewhere else, such as in a static.
    pub(crate) fn is_guess(&self) -> bool {
        matches!(self.evidence, Evidence::Made | Evidence::Borrowed)
    }
}

/// Who can end a wait: any one of a channel's holders, or all of a wait group's together.
pub(crate) struct Holders {
    pub(crate) all: Vec<Holder>,
    /// Those who slept at that moment. Only a wait group tells, since only there can it prove anything.
    pub(crate) sleepers: Vec<Sleeper>,
}

/// A channel or a wait group.
pub(crate) trait Held: Send + Sync {
    /// Gives `None` if that is not known.
    fn holders(&self, wait: WaitKind) -> Option<Holders>;
}

/// A wait for one of those, with its address.
pub(crate) type HeldWait = (usize, WaitKind);

pub(crate) fn has_holders(wait: WaitKind) -> bool {
    matches!(wait, WaitKind::Send | WaitKind::Receive | WaitKind::WaitGroup)
}

/// Enough that threads which make channels seldom meet.
const SHARDS: usize = 64;

type Shard = Mutex<Slab<(usize, Weak<dyn Held>)>>;

static LISTED: [CachePadded<Shard>; SHARDS] = [const { CachePadded::new(Mutex::new(Slab::new())) }; SHARDS];

/// An entry in the list, until this is dropped.
pub(crate) struct Listing {
    shard: &'static Shard,
    key: usize,
}

impl Listing {
    /// `address` is what its waiters note. Models may leave nothing of one run for the next, and get `None`.
    pub(crate) fn new(address: usize, held: Weak<dyn Held>) -> Option<Self> {
        // By page, so that a thread stays with one shard for a while.
        let shard = &*LISTED[(address >> 12) % SHARDS];
        (!cfg!(hueless_loom)).then(|| Self { shard, key: unpoisoned(shard.lock()).insert((address, held)) })
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        let mut shard = unpoisoned(self.shard.lock());
        shard.remove(self.key);
        shard.release_spare();
    }
}

/// The holders for each of `waits`, where they are known.
pub(crate) fn holders_of(waits: impl IntoIterator<Item = HeldWait>) -> HashMap<HeldWait, Holders> {
    let mut waits: Vec<_> = waits.into_iter().collect();
    waits.sort_unstable_by_key(|&(address, kind)| (address, kind as u8));
    waits.dedup();
    let at = |address| {
        let first = waits.partition_point(|wait| wait.0 < address);
        waits[first..].iter().take_while(move |wait| wait.0 == address)
    };
    let mut found: Vec<(usize, Arc<dyn Held>)> = Vec::new();
    for shard in LISTED.iter().filter(|_| !waits.is_empty()) {
        // Ours may be the last reference, whose drop takes this lock. So none is dropped here.
        let shard = unpoisoned(shard.lock());
        let wanted = shard.iter().filter(|(_, (address, _))| at(*address).next().is_some());
        found.extend(wanted.filter_map(|(_, (address, held))| Some((*address, held.upgrade()?))));
    }
    let asked = found.iter().flat_map(|(address, held)| at(*address).map(move |&wait| (wait, held)));
    asked.filter_map(|(wait, held)| Some((wait, held.holders(wait.1)?))).collect()
}
