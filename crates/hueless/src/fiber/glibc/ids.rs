//! Made-up thread ids. A fiber cannot keep its real one: the kernel would give that to another thread, and a
//! recursive mutex would take the two for one owner.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::Mutex;

/// Above every id that the kernel gives, and below the bits that futexes reserve. The last value below those
/// bits is left out, since it is their mask.
pub(super) const RANGE: Range<u32> = 1 << 22..(1 << 30) - 1;

/// The start is random, since two processes may share a mutex.
static IDS: LazyLock<Mutex<Ids>> = LazyLock::new(|| {
    let random = RandomState::new().hash_one(std::process::id());
    Mutex::new(Ids::starting_at(RANGE.start + (random % RANGE.len() as u64) as u32))
});

pub(super) fn take() -> u32 {
    unpoisoned(IDS.lock()).take()
}

pub(super) fn release(id: u32) {
    unpoisoned(IDS.lock()).release(id);
}

/// Goes round the range as the kernel does, so an id is used again as late as possible.
struct Ids {
    next: u32,
    /// One bit an id, in words of 64. Empty words are removed.
    live: BTreeMap<u32, u64>,
}

impl Ids {
    fn starting_at(next: u32) -> Self {
        Self { next, live: BTreeMap::new() }
    }

    /// The loop ends, since memory runs out long before the range does.
    fn take(&mut self) -> u32 {
        loop {
            let id = self.next;
            self.next = if id + 1 == RANGE.end { RANGE.start } else { id + 1 };
            let (word, bit) = (self.live.entry(id / 64).or_default(), 1 << (id % 64));
            if *word & bit == 0 {
                *word |= bit;
                return id;
            }
        }
    }

    fn release(&mut self, id: u32) {
        let word = self.live.get_mut(&(id / 64)).expect("the id is live");
        *word &= !(1 << (id % 64));
        if *word == 0 {
            self.live.remove(&(id / 64));
        }
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use super::*;

    #[test]
    fn ids_wrap_around_and_skip_those_that_are_live() {
        let mut ids = Ids::starting_at(RANGE.end - 1);
        let first = [(); 3].map(|()| ids.take());
        assert_eq!(first, [RANGE.end - 1, RANGE.start, RANGE.start + 1]);
        ids.release(RANGE.start);
        ids.next = RANGE.end - 1;
        assert_eq!([ids.take(), ids.take()], [RANGE.start, RANGE.start + 2]);
        first.into_iter().chain([RANGE.start + 2]).for_each(|id| ids.release(id));
        assert!(ids.live.is_empty());
    }
}
