//! A channel's senders and receivers: how many there are, and who was last seen with each.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use slab::Slab;

use crate::inspect::holders::{Evidence, Held, Holder, Holders, Listing, MOST_HOLDERS};
use crate::report::WaitKind;
use crate::sys::{Lock, ReleaseSpare};
use crate::task::context;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Sender,
    Receiver,
}

/// It holds no values, so a scan may keep it beyond the life of what they borrow.
pub(super) struct Ends(Lock<Table>);

struct Table {
    /// The holder is `None` for an end that tasks share.
    ends: Slab<(Side, Option<Holder>)>,
    counts: [usize; 2],
    _listing: Option<Listing>,
}

/// The entry of one sender or receiver.
pub(super) struct End {
    key: usize,
    /// The [`caller`] that need not tell of its use, or one of the two values below.
    user: AtomicUsize,
}

const NOBODY: usize = 1;
const EVERYBODY: usize = usize::MAX;

impl Ends {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self(Lock::new(Table { ends: Slab::new(), counts: [0; 2], _listing: None })))
    }

    /// Makes the first sender and receiver of the channel whose waiters note `address`.
    pub(super) fn open(self: &Arc<Self>, address: usize) -> [End; 2] {
        let listing = Listing::new(address, Arc::<Self>::downgrade(self));
        let mut table = self.0.lock();
        table._listing = listing;
        [Side::Sender, Side::Receiver].map(|side| table.add(side))
    }

    pub(super) fn duplicate(&self, end: &End) -> End {
        let mut table = self.0.lock();
        let side = table.see(end, Evidence::Cloned, NOBODY);
        table.add(side)
    }

    /// Returns whether that was the last on its side.
    pub(super) fn remove(&self, end: &End) -> bool {
        let mut table = self.0.lock();
        let (side, _) = table.ends.remove(end.key);
        table.ends.release_spare();
        table.counts[side as usize] -= 1;
        table.counts[side as usize] == 0
    }
}

impl End {
    /// Call it at each operation. While one task goes on using the end, it is one comparison.
    #[inline(always)]
    pub(super) fn note_use(&self, ends: &Arc<Ends>) {
        if !cfg!(hueless_loom) && self.user.load(Relaxed) != task_address() {
            self.note_other_user(ends);
        }
    }

    #[cold]
    #[inline(never)]
    fn note_other_user(&self, ends: &Arc<Ends>) {
        let user = self.user.load(Relaxed);
        if user != EVERYBODY && user != caller() {
            ends.0.lock().see(self, Evidence::Used, caller());
        }
    }

    /// Whether it lies in the caller's future or on its stack, where no unrelated task can reach it.
    #[inline(never)]
    fn is_callers_own(&self) -> bool {
        /// The guard between two of our stacks is this large. An end that is further up counts as borrowed.
        const NEAR: usize = 64 << 10;
        let address = ptr::from_ref(self).addr();
        address.wrapping_sub(ptr::from_ref(&address).addr()) < NEAR
            || context::with(|context| context.task().is_some_and(|task| task.contains(address)))
    }
}

impl Table {
    fn add(&mut self, side: Side) -> End {
        self.counts[side as usize] += 1;
        let key = self.ends.insert((side, Some(Holder::caller(Evidence::Made))));
        End { key, user: AtomicUsize::new(NOBODY) }
    }

    /// Notes that the caller has `end`. `if_own` is the evidence, unless it has only borrowed it.
    fn see(&mut self, end: &End, if_own: Evidence, user: usize) -> Side {
        let seen = Holder::caller(if end.is_callers_own() { if_own } else { Evidence::Borrowed });
        let (side, holder) = &mut self.ends[end.key];
        *holder = match *holder {
            Some(last) if last == Holder { evidence: Evidence::Cloned, ..seen } => Some(last),
            Some(last) if last.task == seen.task || last.evidence == Evidence::Made => Some(seen),
            _ => Some(seen).filter(|seen| !seen.is_guess()),
        };
        let user = if holder.is_some() { user } else { EVERYBODY };
        // Many threads may be reading a shared end.
        if end.user.load(Relaxed) != user {
            end.user.store(user, Relaxed);
        }
        *side
    }
}

impl Held for Ends {
    fn holders(&self, wait: WaitKind) -> Option<Holders> {
        let needed = if wait == WaitKind::Send { Side::Receiver } else { Side::Sender };
        let table = self.0.lock();
        let first_ends = (0..table.ends.capacity().min(MOST_HOLDERS)).filter_map(|key| table.ends.get(key));
        let holders = first_ends.filter(|(side, _)| *side == needed).map(|&(_, holder)| holder);
        let all: Vec<_> = holders.collect::<Option<_>>()?;
        let is_whole = !all.is_empty() && all.len() == table.counts[needed as usize];
        is_whole.then_some(Holders { all, sleepers: Vec::new() })
    }
}

/// Zero outside a task. A later task may have the same address, and its ends then seem to be with one that has gone.
#[inline(always)]
fn task_address() -> usize {
    context::with(|context| context.task().map_or(0, |task| ptr::from_ref(&*task).addr()))
}

/// The task's address, or an odd number for a thread.
fn caller() -> usize {
    match task_address() {
        0 => (u64::from(context::with(context::Context::identity).0) as usize) << 1 | 1,
        address => address,
    }
}
