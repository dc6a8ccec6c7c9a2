//! Learning by spawn site: which kinds of task have stalled a thread, and when to forgive them.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::driver::Moment;
use crate::task::Header;

const SLOTS: usize = 256;
/// A key is in one of this many slots, starting at its hash.
const PROBES: usize = 4;
/// A mark fades after this many turns without a stall and this long, both doubled for each relapse.
const GOOD_TURNS: u32 = 1000;
const GOOD_TIME: Duration = Duration::from_secs(1);
const MOST_DOUBLINGS: u32 = 10;
/// For a site that runs too seldom to earn its turns, time alone will do.
const QUIET_TIME: Duration = Duration::from_secs(60);

/// The marked sites and labels. Anybody reads it without a lock; only the monitor changes the keys.
pub(super) struct Marks {
    count: CachePadded<AtomicUsize>,
    /// Zero is an empty slot.
    keys: [AtomicUsize; SLOTS],
    /// Turns since the last stall.
    turns: [AtomicU32; SLOTS],
}

impl Marks {
    pub(super) fn new() -> Self {
        Self {
            count: CachePadded::default(),
            keys: [const { AtomicUsize::new(0) }; SLOTS],
            turns: [const { AtomicU32::new(0) }; SLOTS],
        }
    }

    #[inline]
    pub(super) fn any(&self) -> bool {
        self.count.load(Relaxed) != 0
    }

    #[inline]
    pub(super) fn holds(&self, task: &Header) -> bool {
        self.any() && self.find(task.kind_key(), task.kind_key()).is_some()
    }

    /// Counts a turn towards the fading of the task's mark. Returns whether it has one.
    pub(super) fn credit(&self, task: &Header) -> bool {
        let key = task.kind_key();
        self.find(key, key).inspect(|&slot| _ = self.turns[slot].fetch_add(1, Relaxed)).is_some()
    }

    /// The slot, among those of `key`, that holds `content`.
    fn find(&self, key: usize, content: usize) -> Option<usize> {
        slots_of(key).find(|&slot| self.keys[slot].load(Relaxed) == content)
    }
}

fn slots_of(key: usize) -> impl Iterator<Item = usize> {
    let hash = ((key as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize;
    (hash..hash + PROBES).map(|slot| slot % SLOTS)
}

/// The monitor's memory of each site that has stalled.
#[derive(Default)]
pub(super) struct History(HashMap<usize, Offences>);

struct Offences {
    last_stall: Moment,
    relapses: u32,
}

impl History {
    /// Labels come from users and may be endless, so the oldest half is forgotten beyond this.
    const MOST_SITES: usize = 4096;

    pub(super) fn mark(&mut self, marks: &Marks, key: usize, now: Moment) {
        let marked = marks.find(key, key);
        let relapses = self.0.get(&key).map_or(0, |past| past.relapses + u32::from(marked.is_none()));
        self.0.insert(key, Offences { last_stall: now, relapses: relapses.min(MOST_DOUBLINGS) });

        let stalled_at =
            |&slot: &usize| self.0.get(&marks.keys[slot].load(Relaxed)).map(|past| past.last_stall);
        let slot = marked.or_else(|| marks.find(key, 0)).or_else(|| slots_of(key).min_by_key(stalled_at));
        let slot = slot.expect("a key has slots");
        marks.turns[slot].store(0, Relaxed);
        if marks.keys[slot].swap(key, Relaxed) == 0 {
            marks.count.fetch_add(1, Relaxed);
        }
        if self.0.len() > Self::MOST_SITES {
            let mut times: Vec<Moment> = self.0.values().map(|past| past.last_stall).collect();
            let median = *times.select_nth_unstable(Self::MOST_SITES / 2).1;
            self.0.retain(|_, past| past.last_stall > median);
        }
    }

    /// Removes the marks of sites that have behaved.
    pub(super) fn fade(&self, marks: &Marks, now: Moment) {
        self.unmark(marks, |key, turns| {
            self.0.get(&key).is_none_or(|Offences { last_stall, relapses }| {
                let calm = now - *last_stall;
                let earned = turns >= GOOD_TURNS << relapses && calm >= GOOD_TIME * (1 << relapses);
                earned || (turns > 0 && calm >= QUIET_TIME * (1 << relapses))
            })
        });
    }

    pub(super) fn unmark(&self, marks: &Marks, forgiven: impl Fn(usize, u32) -> bool) {
        for (slot, turns) in marks.keys.iter().zip(&marks.turns) {
            let key = slot.load(Relaxed);
            if key != 0 && forgiven(key, turns.load(Relaxed)) {
                slot.store(0, Relaxed);
                marks.count.fetch_sub(1, Relaxed);
            }
        }
    }
}
