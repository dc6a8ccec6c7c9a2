//! Timers in exact order, with constant-time insert and cancel.
//!
//! Most timers are cancelled long before they are due, so they wait unsorted in a hierarchical wheel.
//! Only those of the current tick are sorted, in a heap, by deadline and then by creation.
//!
//! ```text
//!  level 1   64 slots of 64 ticks  --+ when its first tick comes, a slot
//!  level 0   64 slots of 1 tick    <-+ is spread over the levels below
//!  near      a heap                <-+
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroU16;

use slab::Slab;

use super::Moment;
use crate::sys::spare::{ReleaseSpare, is_sparse};

/// A tick is about a millisecond.
const TICK_BITS: u32 = 20;
const SLOT_BITS: u32 = 6;
const SLOTS: usize = 1 << SLOT_BITS;
const LEVELS: usize = (u64::BITS - TICK_BITS).div_ceil(SLOT_BITS) as usize;
const NIL: u32 = u32::MAX;
/// The place of an entry that is in the heap, or has been taken out of it.
const OFF_WHEEL: NonZeroU16 = NonZeroU16::MAX;

struct Entry<T> {
    deadline: Moment,
    /// `None` once it has expired.
    value: Option<T>,
    previous: u32,
    next: u32,
    /// The low six bytes of its number in order of creation.
    serial: [u8; 6],
    /// One more than an index into `slots`, or `OFF_WHEEL`. Its niche saves the slab a word.
    place: NonZeroU16,
}

impl<T> Entry<T> {
    fn serial(&self) -> u64 {
        let [a, b, c, d, e, f] = self.serial;
        u64::from_le_bytes([a, b, c, d, e, f, 0, 0])
    }
}

#[derive(Clone, Copy)]
struct Slot {
    first: u32,
    /// No later than any deadline in the slot. A cancel does not raise it.
    earliest: Moment,
}

const EMPTY_SLOT: Slot = Slot { first: NIL, earliest: Moment::NEVER };

/// An entry keeps its key from `insert` to `remove`, expired or not.
pub(crate) struct Wheel<T> {
    entries: Slab<Entry<T>>,
    /// Allocated by the first timer, since most extra threads never have one.
    slots: Vec<Slot>,
    occupied: [u64; LEVELS],
    /// Holds each unexpired entry whose tick is at most `tick`. A cancelled one stays until it is at the top.
    near: BinaryHeap<Reverse<(Moment, u64, u32)>>,
    tick: u64,
    serial: u64,
    /// Entries that have expired and have not been removed.
    expired: usize,
}

impl<T> Wheel<T> {
    pub(crate) fn new() -> Self {
        let (entries, near) = (Slab::new(), BinaryHeap::new());
        Self { entries, slots: Vec::new(), occupied: [0; LEVELS], near, tick: 0, serial: 0, expired: 0 }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn unexpired(&self) -> usize {
        self.entries.len() - self.expired
    }

    #[inline]
    pub(crate) fn insert(&mut self, deadline: Moment, value: T) -> u32 {
        if self.slots.is_empty() {
            self.slots = vec![EMPTY_SLOT; LEVELS * SLOTS];
        }
        self.serial += 1;
        let ([serial @ .., _, _], value) = (self.serial.to_le_bytes(), Some(value));
        let key = self.entries.insert(Entry {
            deadline,
            serial,
            value,
            previous: NIL,
            next: NIL,
            place: OFF_WHEEL,
        });
        let key = u32::try_from(key).expect("fewer than four billion timers on one thread");
        self.place(key);
        key
    }

    /// The entry's deadline, and its value unless it has expired.
    #[inline]
    pub(crate) fn get(&mut self, key: u32) -> (Moment, Option<&mut T>) {
        let entry = &mut self.entries[key as usize];
        (entry.deadline, entry.value.as_mut())
    }

    #[inline]
    pub(crate) fn remove(&mut self, key: u32) -> Option<T> {
        let Entry { value, previous, next, place, .. } = self.entries.remove(key as usize);
        if place != OFF_WHEEL {
            let place = usize::from(place.get() - 1);
            if next != NIL {
                self.entries[next as usize].previous = previous;
            }
            match (previous, next) {
                (NIL, NIL) => _ = self.take_slot(place),
                (NIL, _) => self.slots[place].first = next,
                _ => self.entries[previous as usize].next = next,
            }
        } else if value.is_none() {
            self.expired -= 1;
        }
        if is_sparse(self.entries.len(), self.entries.capacity()) {
            self.release_spare();
        }
        value
    }

    #[cold]
    fn release_spare(&mut self) {
        self.entries.release_spare();
        if is_sparse(self.entries.len(), self.near.capacity()) {
            let is_live =
                |serial, key| self.entries.get(key as usize).is_some_and(|entry| entry.serial() == serial);
            self.near.retain(|&Reverse((_, serial, key))| is_live(serial, key));
            self.near.shrink_to_fit();
        }
    }

    /// No later than the first deadline.
    pub(crate) fn earliest(&self) -> Moment {
        let near = self.near.peek().map(|Reverse((deadline, ..))| *deadline);
        near.or_else(|| Some(self.slots[self.first_slot()?.0].earliest)).unwrap_or(Moment::NEVER)
    }

    /// Expires the first entry that is due at `now`.
    pub(crate) fn pop(&mut self, now: Moment) -> Option<T> {
        loop {
            while let Some(&Reverse((deadline, serial, key))) = self.near.peek() {
                let live = self.entries.get_mut(key as usize).filter(|entry| entry.serial() == serial);
                if live.is_some() && deadline > now {
                    return None;
                }
                self.near.pop();
                if let Some(value) = live.and_then(|entry| entry.value.take()) {
                    self.expired += 1;
                    return Some(value);
                }
            }
            let now_tick = now.0 >> TICK_BITS;
            let Some((place, first_tick)) = self.first_slot().filter(|&(_, tick)| tick <= now_tick) else {
                self.tick = self.tick.max(now_tick);
                return None;
            };
            self.tick = first_tick;
            let mut key = self.take_slot(place);
            while key != NIL {
                let next = self.entries[key as usize].next;
                self.place(key);
                key = next;
            }
        }
    }

    /// Expires everything, due or not, and leaves the wheel's time as it is.
    pub(crate) fn evict(&mut self) -> Vec<T> {
        self.slots.fill(EMPTY_SLOT);
        self.occupied = [0; LEVELS];
        self.near.clear();
        self.expired = self.entries.len();
        let expire = |(_, entry): (usize, &mut Entry<T>)| {
            entry.place = OFF_WHEEL;
            entry.value.take()
        };
        self.entries.iter_mut().filter_map(expire).collect()
    }

    #[inline]
    fn place(&mut self, key: u32) {
        let entry = &mut self.entries[key as usize];
        let tick = entry.deadline.0 >> TICK_BITS;
        if tick <= self.tick {
            entry.place = OFF_WHEEL;
            return self.near.push(Reverse((entry.deadline, entry.serial(), key)));
        }
        let level = (tick ^ self.tick).ilog2() / SLOT_BITS;
        let index = (tick >> (level * SLOT_BITS)) as usize % SLOTS;
        let place = level as usize * SLOTS + index;
        let slot = &mut self.slots[place];
        let next = std::mem::replace(&mut slot.first, key);
        slot.earliest = slot.earliest.min(entry.deadline);
        (entry.place, entry.previous, entry.next) = (NonZeroU16::MIN.saturating_add(place as u16), NIL, next);
        self.occupied[level as usize] |= 1 << index;
        if next != NIL {
            self.entries[next as usize].previous = key;
        }
    }

    /// The place and first tick of the earliest occupied slot. Every such slot is ahead of `tick`.
    fn first_slot(&self) -> Option<(usize, u64)> {
        let level = self.occupied.iter().position(|&slots| slots != 0)?;
        let index = self.occupied[level].trailing_zeros();
        let shift = level as u32 * SLOT_BITS;
        let above = self.tick >> (shift + SLOT_BITS) << (shift + SLOT_BITS);
        Some((level * SLOTS + index as usize, above | (u64::from(index) << shift)))
    }

    fn take_slot(&mut self, place: usize) -> u32 {
        self.occupied[place / SLOTS] &= !(1 << (place % SLOTS));
        std::mem::replace(&mut self.slots[place], EMPTY_SLOT).first
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests;
