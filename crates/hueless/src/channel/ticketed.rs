//! Values in the order of their tickets. The usual single one needs no tree.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

/// Names one offer or request of a rendezvous. Later ones are greater.
pub(super) type Ticket = NonZeroU64;

pub(super) struct Ticketed<V> {
    /// Older than all of `rest`.
    first: Option<V>,
    first_ticket: Ticket,
    rest: BTreeMap<Ticket, V>,
}

impl<V> Ticketed<V> {
    pub(super) fn new() -> Self {
        Self { first: None, first_ticket: Ticket::MIN, rest: BTreeMap::new() }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.first.is_none() && self.rest.is_empty()
    }

    /// `ticket` is greater than any before it.
    #[inline(always)]
    pub(super) fn insert(&mut self, ticket: Ticket, value: V) {
        if self.is_empty() {
            self.first_ticket = ticket;
            self.first.get_or_insert(value);
        } else {
            self.rest.insert(ticket, value);
        }
    }

    #[inline]
    pub(super) fn get_mut(&mut self, ticket: Ticket) -> Option<&mut V> {
        if ticket == self.first_ticket { self.first.as_mut() } else { self.rest.get_mut(&ticket) }
    }

    pub(super) fn remove(&mut self, ticket: Ticket) -> Option<V> {
        if ticket == self.first_ticket { self.first.take() } else { self.rest.remove(&ticket) }
    }

    /// Removes the oldest value that `wanted` picks, and asks about no later one.
    #[inline(always)]
    pub(super) fn take_first(&mut self, mut wanted: impl FnMut(&V) -> bool) -> Option<V> {
        if self.first.as_ref().is_some_and(&mut wanted) {
            self.first.take()
        } else if self.rest.is_empty() {
            None
        } else {
            self.rest.extract_if(.., |_, value| wanted(value)).next().map(|(_, value)| value)
        }
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.first.iter_mut().chain(self.rest.values_mut())
    }
}
