//! The channel of capacity zero, in which one side has to commit for both.
//!
//! A sender that waits leaves an *offer*, which a receiver takes in its own poll. So a receiver that goes
//! away has taken nothing, and a sender that gives up learns under the lock whether it was too late.
//!
//! A sender that does not wait *hands over* instead, to a receiver that is waiting. For a plain receiver
//! the value goes in the buffer, where a receiver that gives up looks last, and where it outlasts one that
//! is dropped. For a select it goes in that select's *request*.
//!
//! A select's offers and requests share one [`Claim`], which a peer must win to complete any of them. The
//! select withdraws them all before it tries an arm itself. So one arm takes effect, and a select never
//! finds its own offer.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Poll, Waker};

use super::attempt::attempt;
use super::queue::{Queue, State, take_unsent};
pub(super) use super::ticketed::Ticket;
use super::ticketed::Ticketed;
use crate::park::{Place, Waiter, Wakes};
use crate::sys::sync::atomic::AtomicBool;
use crate::sys::sync::atomic::Ordering::Relaxed;
use crate::task;

/// The right to complete one arm of a waiting select. It orders nothing: values move under the locks.
#[derive(Clone, Debug, Default)]
pub struct Claim(Arc<AtomicBool>);

impl Claim {
    fn win(&self) -> bool {
        !self.0.swap(true, Relaxed)
    }

    fn could_be_won_by(&self, other: &Self) -> bool {
        !Arc::ptr_eq(&self.0, &other.0) && !self.0.load(Relaxed)
    }
}

pub(super) struct Rendezvous<T> {
    /// A receiver removes the offer that it takes, which is how the sender knows.
    offers: Ticketed<Offer<T>>,
    /// Each has a place in `receiving` too, for exactly as long.
    requests: BTreeMap<Ticket, Request<T>>,
    /// Streams whose latest try found nothing. Their list has another lock, so it cannot tell in time.
    waiting_streams: usize,
    last_ticket: Ticket,
}

struct Offer<T> {
    value: T,
    waker: Option<Waker>,
    claim: Option<Claim>,
}

struct Request<T> {
    handed: Option<T>,
    /// Its entry in `receiving`.
    key: u32,
    claim: Claim,
}

impl<T> Default for Rendezvous<T> {
    fn default() -> Self {
        Self {
            offers: Ticketed::new(),
            requests: BTreeMap::new(),
            waiting_streams: 0,
            last_ticket: Ticket::MIN,
        }
    }
}

impl<T> Rendezvous<T> {
    pub(super) fn has_offers(&self) -> bool {
        !self.offers.is_empty()
    }

    pub(super) fn take_senders_wakers(&mut self) -> Vec<Waker> {
        self.offers.values_mut().filter_map(|offer| offer.waker.take()).collect()
    }

    fn new_ticket(&mut self) -> Ticket {
        self.last_ticket = self.last_ticket.saturating_add(1);
        self.last_ticket
    }

    #[inline(always)]
    fn take_offer(&mut self) -> Option<Offer<T>> {
        self.offers.take_first(|offer| offer.claim.as_ref().is_none_or(Claim::win))
    }
}

impl<T> State<T> {
    fn rendezvous(&mut self) -> &mut Rendezvous<T> {
        self.rendezvous.as_mut().expect("the channel is a rendezvous")
    }

    /// A receiver's try. The caller must wake `sender` once it has released the lock.
    #[inline(always)]
    fn take_from_sender(&mut self, sender: &mut Option<Waker>) -> Option<Option<T>> {
        if self.closed || !self.values.is_empty() {
            return Some(self.values.pop_front());
        }
        let offer = self.rendezvous().take_offer()?;
        *sender = offer.waker;
        Some(Some(offer.value))
    }

    fn count_stream(&mut self, is_counted: &mut bool, waits: bool) {
        let streams = &mut self.rendezvous().waiting_streams;
        *streams = *streams + usize::from(waits) - usize::from(std::mem::replace(is_counted, waits));
    }
}

/// The sender's side. `Ready` with the value in its slot means that the channel is closed.
impl<T> Queue<T> {
    #[inline(never)]
    pub(super) fn meet_receiver(
        &self,
        value: &mut Option<T>,
        ticket: &mut Option<Ticket>,
        waker: Option<&Waker>,
    ) -> Poll<()> {
        match (*ticket, waker) {
            (None, None) => self.hand_over(value),
            (None, Some(waker)) => {
                *ticket = self.offer(value, waker, None);
                if ticket.is_some() { Poll::Pending } else { Poll::Ready(()) }
            }
            (Some(offered), _) => {
                let polled = self.revisit_offer(value, offered, waker);
                ticket.take_if(|_| polled.is_ready() || waker.is_none());
                polled
            }
        }
    }

    fn hand_over(&self, value: &mut Option<T>) -> Poll<()> {
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        if state.closed {
            return Poll::Ready(());
        }
        let streams = state.rendezvous().waiting_streams;
        let plain_receivers = state.receiving.len() + streams - state.rendezvous().requests.len();
        if state.values.len() < plain_receivers {
            state.values.push_back(take_unsent(value));
            state.wake_receiver(&mut wakes);
            return Poll::Ready(());
        }
        let Some(request) = state.rendezvous().requests.values_mut().find(|request| request.claim.win())
        else {
            return Poll::Pending;
        };
        request.handed = Some(take_unsent(value));
        let key = request.key;
        state.receiving.wake(key, &mut wakes);
        Poll::Ready(())
    }

    /// Gives no ticket if the channel is closed.
    pub(super) fn offer(
        &self,
        value: &mut Option<T>,
        waker: &Waker,
        claim: Option<&Claim>,
    ) -> Option<Ticket> {
        let (waker, claim) = (Some(waker.clone()), claim.cloned());
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        if state.closed {
            return None;
        }
        let ticket = state.rendezvous().new_ticket();
        state.rendezvous().offers.insert(ticket, Offer { value: take_unsent(value), waker, claim });
        state.wake_receiver(&mut wakes);
        Some(ticket)
    }

    /// The offer stands afterwards only if this is pending and there is a waker.
    fn revisit_offer(&self, value: &mut Option<T>, ticket: Ticket, waker: Option<&Waker>) -> Poll<()> {
        let mut spare_waker = None;
        loop {
            let mut state = self.state.lock();
            let closed = state.closed;
            let offers = &mut state.rendezvous().offers;
            let Some(offer) = offers.get_mut(ticket) else { return Poll::Ready(()) };
            let Some(waker) = waker.filter(|_| !closed) else {
                let offer = offers.remove(ticket);
                drop(state);
                *value = offer.map(|offer| offer.value);
                return if closed { Poll::Ready(()) } else { Poll::Pending };
            };
            if spare_waker.is_some() {
                std::mem::swap(&mut offer.waker, &mut spare_waker);
                return Poll::Pending;
            }
            if offer.waker.as_ref().is_some_and(|known| known.will_wake(waker)) {
                return Poll::Pending;
            }
            drop(state);
            spare_waker = Some(waker.clone());
        }
    }
}

/// The receiver's side.
impl<T> Queue<T> {
    #[inline(never)]
    pub(super) fn meet_sender(&self, place: &mut Place, waker: Option<&Waker>) -> Poll<Option<T>> {
        let mut sender = None;
        let act = |state: &mut State<T>, _: &mut Wakes| state.take_from_sender(&mut sender);
        let polled = attempt(self.state.lock(), |state| &mut state.receiving, place, waker, act);
        sender.into_iter().for_each(task::wake);
        polled
    }

    /// A stream's try. If it finds nothing and the stream `stays`, senders may hand it a value.
    pub(super) fn meet_sender_as_stream(&self, is_counted: &mut bool, stays: bool) -> Poll<Option<T>> {
        let (mut sender, mut state) = (None, self.state.lock());
        let taken = state.take_from_sender(&mut sender);
        state.count_stream(is_counted, stays && taken.is_none());
        drop(state);
        sender.into_iter().for_each(task::wake);
        taken.map_or(Poll::Pending, Poll::Ready)
    }

    pub(super) fn forget_stream(&self, is_counted: &mut bool) {
        if *is_counted {
            self.state.lock().count_stream(is_counted, false);
        }
    }

    /// Waits on a select's behalf. It gives no ticket if the select should try again instead.
    pub(super) fn request(&self, place: &mut Place, waker: &Waker, claim: &Claim) -> Option<Ticket> {
        let waiter = Waiter::new(waker);
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        let is_open = |offer: &Offer<T>| offer.claim.as_ref().is_none_or(|own| own.could_be_won_by(claim));
        if state.closed
            || !state.values.is_empty()
            || state.rendezvous().offers.values_mut().any(|offer| is_open(offer))
        {
            return None;
        }
        state.receiving.wait(place, waiter, &mut wakes);
        let key = place.key().expect("it has just taken a place");
        let ticket = state.rendezvous().new_ticket();
        state.rendezvous().requests.insert(ticket, Request { handed: None, key, claim: claim.clone() });
        Some(ticket)
    }

    /// Gives what a sender has handed over.
    pub(super) fn withdraw_request(&self, place: &mut Place, ticket: Ticket) -> Option<T> {
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        let request = state.rendezvous().requests.remove(&ticket);
        state.stop_receiving(place, &mut wakes);
        request?.handed
    }

    /// Leaves what a sender has handed over to the next receiver.
    pub(super) fn abandon_request(&self, place: &mut Place, ticket: Ticket) {
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        let request = state.rendezvous().requests.remove(&ticket);
        state.stop_receiving(place, &mut wakes);
        if let Some(value) = request.and_then(|request| request.handed) {
            state.values.push_front(value);
            state.wake_receiver(&mut wakes);
        }
    }
}
