//! The wakers of those who wait for one direction of a source.

use std::task::Waker;

use slab::Slab;

/// One operation's place among a source's waiters. Give it back with [`Source::leave`](super::Source::leave).
#[derive(Default)]
pub(crate) struct Ticket(Option<u32>);

impl Ticket {
    #[inline]
    pub(super) fn is_taken(&self) -> bool {
        self.0.is_some()
    }

    /// Low if there were few other waiters when it was taken.
    #[inline]
    pub(crate) fn rank(&self) -> u32 {
        self.0.unwrap_or(0)
    }
}

/// Where a waker is left.
pub(crate) enum Slot<'a> {
    /// For a poll-style trait, which has nowhere to keep a ticket. The latest caller wins.
    Latest,
    Ticket(&'a mut Ticket),
    /// For one waker that stands for many waiters.
    Shared,
}

/// A socket usually has one waiter, which takes no allocation and so no further cache miss.
#[derive(Default)]
pub(super) struct Wakers {
    latest: Option<Waker>,
    /// That of ticket 0.
    first: Option<Waker>,
    is_first_taken: bool,
    rare: Option<Box<Rare>>,
}

#[derive(Default)]
struct Rare {
    /// By ticket, less one.
    ticketed: Slab<Option<Waker>>,
    shared: Option<Waker>,
}

impl Wakers {
    /// The place that `slot` stands for. A ticket that has none is given one.
    #[inline]
    pub(super) fn place(&mut self, slot: &mut Slot<'_>) -> &mut Option<Waker> {
        match slot {
            Slot::Latest => &mut self.latest,
            Slot::Shared => &mut self.rare().shared,
            Slot::Ticket(Ticket(key)) => match *key.get_or_insert_with(|| self.new_key()) {
                0 => &mut self.first,
                key => &mut self.rare().ticketed[key as usize - 1],
            },
        }
    }

    #[inline]
    fn new_key(&mut self) -> u32 {
        let is_taken = std::mem::replace(&mut self.is_first_taken, true);
        if is_taken { self.rare().ticketed.insert(None) as u32 + 1 } else { 0 }
    }

    fn rare(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }

    /// Frees the ticket's place, and returns what was in it.
    #[inline]
    pub(super) fn leave(&mut self, ticket: &mut Ticket) -> Option<Waker> {
        match ticket.0.take()? {
            0 => {
                self.is_first_taken = false;
                self.first.take()
            }
            key => self.rare().ticketed.remove(key as usize - 1),
        }
    }

    /// Takes every waker. Tickets keep their places.
    #[inline]
    pub(super) fn take_all(&mut self, woken: &mut Vec<Waker>) {
        woken.extend(self.latest.take());
        woken.extend(self.first.take());
        if let Some(rare) = &mut self.rare {
            woken.extend(rare.ticketed.iter_mut().filter_map(|(_, waker)| waker.take()));
            woken.extend(rare.shared.take());
        }
    }
}
