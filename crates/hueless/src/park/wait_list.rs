//! A queue of waiters, for a primitive to keep under its own lock.
//!
//! Nothing here calls a waker that is not ours, or drops one. What must be woken or dropped is put in
//! a [`Wakes`], which the caller declares before it takes the lock, and so drops after releasing it.

use std::num::NonZeroU32;

use super::{Waiter, Wakes};
use crate::sys::spare::is_sparse;
use crate::task::claim::Sleeper;

/// An operation's entry in one list, from its first wait until it leaves. It must leave.
#[derive(Debug, Default)]
pub(crate) struct Place(Option<NonZeroU32>);

impl Place {
    #[inline]
    pub(crate) fn is_taken(&self) -> bool {
        self.0.is_some()
    }

    /// Names the entry, until it leaves.
    #[inline]
    pub(crate) fn key(&self) -> Option<u32> {
        self.0.map(|key| key.get() - 1)
    }
}

const NIL: u32 = u32::MAX;

struct Entry<N> {
    /// `None` once it has been woken, and is out of the queue.
    waiter: Option<Waiter>,
    previous: u32,
    next: u32,
    note: N,
}

/// Each entry has a note `N`, for a primitive whose waiters do not all want the same.
pub(crate) struct WaitList<N = ()> {
    /// Not a `Slab`, whose insert copies each entry through the stack and is the slowest part of a wait.
    entries: Vec<Entry<N>>,
    /// The unused entries, chained by `next`.
    unused: u32,
    taken: u32,
    /// Leaves from a list that is mostly unused, since its memory was last released.
    sparse_leaves: u32,
    first: u32,
    last: u32,
}

impl WaitList {
    pub(crate) const fn new() -> Self {
        Self::with_notes()
    }

    /// Queues a new waiter at the back. One that was woken in vain goes to the front, where it was.
    #[inline(always)]
    pub(crate) fn wait(&mut self, place: &mut Place, waiter: Waiter, wakes: &mut Wakes) {
        self.wait_with(place, waiter, (), wakes);
    }
}

impl<N: Copy> WaitList<N> {
    pub(crate) const fn with_notes() -> Self {
        Self { entries: Vec::new(), unused: NIL, taken: 0, sparse_leaves: 0, first: NIL, last: NIL }
    }

    /// Whether any waiter has yet to be woken.
    #[inline]
    pub(crate) fn has_sleepers(&self) -> bool {
        self.first != NIL
    }

    /// The places taken, woken or not.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.taken as usize
    }

    /// Whether the operation has been woken since it last waited.
    #[inline]
    pub(crate) fn is_woken(&self, place: &Place) -> bool {
        place.key().is_some_and(|key| self.entries[key as usize].waiter.is_none())
    }

    /// The key of the waiter that is next to be woken.
    #[inline]
    pub(crate) fn first_sleeper(&self) -> Option<u32> {
        self.has_sleepers().then_some(self.first)
    }

    /// The same, but one that is frozen only if all are.
    pub(crate) fn first_that_can_act(&self) -> Option<u32> {
        let next = |&key: &u32| Some(self.entries[key as usize].next).filter(|&next| next != NIL);
        std::iter::successors(self.first_sleeper(), next)
            .find(|&key| !self.is_frozen(key))
            .or(self.first_sleeper())
    }

    #[inline]
    pub(crate) fn note(&mut self, key: u32) -> &mut N {
        &mut self.entries[key as usize].note
    }

    /// Whether the waiter sleeps, and could not act on a wake-up because its task is in a deeper wait.
    #[inline]
    pub(crate) fn is_frozen(&self, key: u32) -> bool {
        self.entries[key as usize].waiter.as_ref().is_some_and(Waiter::is_frozen)
    }

    /// Those that have yet to be woken, and could act on it.
    pub(crate) fn sleepers(&self) -> Vec<Sleeper> {
        let waiters = self.entries.iter().filter_map(|entry| entry.waiter.as_ref());
        waiters.filter(|waiter| !waiter.is_frozen()).map(Waiter::describe).collect()
    }

    /// As [`wait`](WaitList::wait). A waiter that already has a place keeps the note that it has.
    #[inline(always)]
    pub(crate) fn wait_with(&mut self, place: &mut Place, waiter: Waiter, note: N, wakes: &mut Wakes) {
        match place.key() {
            None => {
                let key = self.take_entry(note);
                // An unused entry has no waiter, so there is nothing to drop.
                std::mem::forget(self.entries[key as usize].waiter.replace(waiter));
                place.0 = NonZeroU32::new(key + 1);
                self.link(key, self.last, NIL);
            }
            Some(key) => match self.entries[key as usize].waiter.replace(waiter) {
                Some(outdated) => wakes.forget(outdated),
                None => self.link(key, NIL, self.first),
            },
        }
    }

    #[inline(always)]
    fn take_entry(&mut self, note: N) -> u32 {
        self.taken += 1;
        let key = self.unused;
        let Some(entry) = self.entries.get_mut(key as usize) else { return self.grow(note) };
        self.unused = entry.next;
        entry.note = note;
        key
    }

    #[cold]
    fn grow(&mut self, note: N) -> u32 {
        self.entries.push(Entry { waiter: None, previous: NIL, next: NIL, note });
        self.entries.len() as u32 - 1
    }

    /// Gives up the place. Returns whether it had been woken: an operation that leaves without using
    /// what it was woken for must wake another.
    #[inline(always)]
    pub(crate) fn leave(&mut self, place: &mut Place, wakes: &mut Wakes) -> bool {
        let Some(key) = place.key() else { return false };
        place.0 = None;
        let entry = &mut self.entries[key as usize];
        let (waiter, previous) = (entry.waiter.take(), entry.previous);
        let next = std::mem::replace(&mut entry.next, std::mem::replace(&mut self.unused, key));
        self.taken -= 1;
        let woken = waiter.is_none();
        if let Some(waiter) = waiter {
            self.join(previous, next);
            wakes.forget(waiter);
        }
        if is_sparse(self.taken as usize, self.entries.len()) {
            self.release_spare();
        }
        woken
    }

    /// Frees the entries above the highest in use, and has the lowest used first, so that the next call frees more.
    #[cold]
    fn release_spare(&mut self) {
        /// It walks all the entries, so it waits for one leave for each this many.
        const ENTRIES_A_LEAVE: usize = 8;
        self.sparse_leaves += 1;
        if self.taken != 0 && (self.sparse_leaves as usize) < self.entries.len() / ENTRIES_A_LEAVE {
            return;
        }
        let mut is_unused = vec![false; self.entries.len()];
        while let Some(entry) = self.entries.get(self.unused as usize) {
            is_unused[std::mem::replace(&mut self.unused, entry.next) as usize] = true;
        }
        self.entries.truncate(is_unused.iter().rposition(|unused| !unused).map_or(0, |last| last + 1));
        self.entries.shrink_to_fit();
        for key in (0..self.entries.len()).rev().filter(|&key| is_unused[key]) {
            self.entries[key].next = std::mem::replace(&mut self.unused, key as u32);
        }
        self.sparse_leaves = 0;
    }

    /// Wakes the first waiter that can act on it, and the frozen ones before that.
    #[inline(always)]
    pub(crate) fn wake_one(&mut self, wakes: &mut Wakes) {
        while let Some(waiter) = self.pop() {
            let frozen = self.has_sleepers() && waiter.is_frozen();
            wakes.push(waiter);
            if !frozen {
                break;
            }
        }
    }

    /// Wakes one waiter, wherever it is in the queue, unless it has been woken already.
    #[inline]
    pub(crate) fn wake(&mut self, key: u32, wakes: &mut Wakes) {
        let Entry { waiter, previous, next, .. } = &mut self.entries[key as usize];
        let (previous, next) = (*previous, *next);
        if let Some(waiter) = waiter.take() {
            self.join(previous, next);
            wakes.push(waiter);
        }
    }

    pub(crate) fn wake_all(&mut self, wakes: &mut Wakes) {
        while let Some(waiter) = self.pop() {
            wakes.push(waiter);
        }
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<Waiter> {
        let key = self.first_sleeper()?;
        let entry = &mut self.entries[key as usize];
        let (waiter, next) = (entry.waiter.take(), entry.next);
        self.join(NIL, next);
        waiter
    }

    #[inline(always)]
    fn link(&mut self, key: u32, previous: u32, next: u32) {
        self.join(previous, key);
        self.join(key, next);
    }

    /// Makes `next` follow `previous`, where `NIL` stands for an end of the queue.
    #[inline(always)]
    fn join(&mut self, previous: u32, next: u32) {
        match previous {
            NIL => self.first = next,
            _ => self.entries[previous as usize].next = next,
        }
        match next {
            NIL => self.last = previous,
            _ => self.entries[next as usize].previous = previous,
        }
    }
}

impl Default for WaitList {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests;
