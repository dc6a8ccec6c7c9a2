//! Timers in Node's order: a list for each length of delay, and the lists by when each is next due.
//!
//! A list is in the order of arming, so nothing in it is ever sorted. When its turn comes, all that is due in
//! it goes before anything of another list.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use slab::Slab;

use super::prefetch;

/// Nanoseconds since the engine started.
pub(super) type Time = u64;

/// Names an entry until it is removed.
pub(super) type Key = u32;
const NIL: Key = Key::MAX;

/// When a list is next looked at, and a serial number that puts the older of two first.
type Turn = (Time, u64);

struct Link<T> {
    value: T,
    deadline: Time,
    previous: Key,
    next: Key,
}

/// Never empty.
struct List {
    first: Key,
    last: Key,
    turn: Turn,
}

pub(super) struct Lists<T> {
    links: Slab<Link<T>>,
    by_length: BTreeMap<u32, List>,
    /// Gives the length of each list.
    turns: BTreeMap<Turn, u32>,
    serial: u64,
}

impl<T> Lists<T> {
    pub(super) fn new() -> Self {
        Self { links: Slab::new(), by_length: BTreeMap::new(), turns: BTreeMap::new(), serial: 0 }
    }

    pub(super) fn push(&mut self, length: u32, deadline: Time, value: T) -> Key {
        let key = Key::try_from(self.links.vacant_key()).expect("fewer than four billion timers");
        let previous = match self.by_length.entry(length) {
            Entry::Occupied(list) => {
                let previous = std::mem::replace(&mut list.into_mut().last, key);
                self.links[previous as usize].next = key;
                previous
            }
            Entry::Vacant(place) => {
                self.serial += 1;
                let list = place.insert(List { first: key, last: key, turn: (deadline, self.serial) });
                self.turns.insert(list.turn, length);
                NIL
            }
        };
        self.links.insert(Link { value, deadline, previous, next: NIL });
        key
    }

    /// `length` is that under which it was pushed.
    pub(super) fn remove(&mut self, length: u32, key: Key) -> T {
        /// Below this the lists keep their memory.
        const KEPT: usize = 4096;
        let Link { value, previous, next, .. } = self.links.remove(key as usize);
        let list = self.by_length.get_mut(&length).expect("an entry has a list");
        *self.links.get_mut(previous as usize).map_or(&mut list.first, |link| &mut link.next) = next;
        *self.links.get_mut(next as usize).map_or(&mut list.last, |link| &mut link.previous) = previous;
        if list.first == NIL {
            self.turns.remove(&list.turn);
            self.by_length.remove(&length);
            if self.links.is_empty() && self.links.capacity() > KEPT {
                self.links = Slab::new();
            }
        }
        value
    }

    /// Nothing is due before this.
    pub(super) fn next_turn(&self) -> Option<Time> {
        self.turns.first_key_value().map(|(&(time, _), _)| time)
    }

    /// The entries of the list whose turn is next. As each is given, the one after it is fetched.
    pub(super) fn upcoming(&self) -> impl Iterator<Item = &T> {
        let mut key = self.turns.first_key_value().map_or(NIL, |(_, length)| self.by_length[length].first);
        std::iter::from_fn(move || {
            let link = self.links.get(key as usize)?;
            // To ask the slab for the address would be to wait for the entry.
            prefetch::block(
                std::ptr::from_ref(link).wrapping_offset(link.next.wrapping_sub(key) as i32 as isize),
            );
            key = link.next;
            Some(&link.value)
        })
    }

    /// Removes the next entry that is due at `now`.
    pub(super) fn pop(&mut self, now: Time) -> Option<T> {
        loop {
            let turn = self.turns.first_entry().filter(|turn| turn.key().0 <= now)?;
            let length = *turn.get();
            let list = self.by_length.get_mut(&length).expect("a turn has a list");
            let (first, deadline) = (list.first, self.links[list.first as usize].deadline);
            if deadline <= now {
                return Some(self.remove(length, first));
            }
            turn.remove();
            self.serial += 1;
            list.turn = (deadline, self.serial);
            self.turns.insert(list.turn, length);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn due(lists: &mut Lists<char>, now: Time) -> String {
        std::iter::from_fn(|| lists.pop(now)).collect()
    }

    #[test]
    fn all_that_is_due_in_one_list_goes_before_the_next_list() {
        let mut lists = Lists::new();
        for (length, deadline, name) in [(10, 10, 'a'), (15, 15, 'b'), (10, 18, 'c'), (10, 30, 'd')] {
            lists.push(length, deadline, name);
        }
        assert_eq!(due(&mut lists, 9), "");
        assert_eq!(due(&mut lists, 20), "acb");
        assert_eq!(lists.next_turn(), Some(30));
    }

    #[test]
    fn any_entry_can_be_removed_and_the_rest_keep_their_order() {
        for (gone, rest) in [(0, "bcd"), (1, "acd"), (2, "abd")] {
            let mut lists = Lists::new();
            let keys = ['a', 'b', 'c'].map(|name| lists.push(1, 1, name));
            lists.remove(1, keys[gone]);
            lists.push(1, 1, 'd');
            assert_eq!(due(&mut lists, 1), rest);
            assert_eq!(lists.next_turn(), None);
        }
    }
}
