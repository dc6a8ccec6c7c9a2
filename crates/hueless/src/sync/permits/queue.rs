//! Whom to wake when permits are free.
//!
//! Waiters are *called* (woken) in order of arrival, as many as the free permits will do for. A call
//! gives no right: any running task may take the permits first, and the waiter goes back to the front.
//! Two rules keep that fair and live.
//!
//! - A first waiter that has been passed over for [`PATIENCE`] gets the *reservation*. Until it has had
//!   its permits nobody else may take any, but for those that were called before it, who get one try.
//! - A waiter may never be polled again, so nothing waits long for one that has been called. Its
//!   reservation lapses at a deadline, and its call after a round of the watchdog.

use std::time::Duration;

use super::watchdog::now;
use crate::driver::Moment;
use crate::park::{Place, WaitList, Waiter, Wakes};
use crate::sync::Lock;
use crate::task::claim::{Claim, ClaimCell, Contended, Sleeper};

/// Long enough for thousands of operations between two reservations, each of which idles the lock.
const PATIENCE: Duration = if cfg!(hueless_loom) { Duration::ZERO } else { Duration::from_millis(1) };
/// How long a waiter has to use its first reservation, once it has been called.
const GRACE: Duration = Duration::from_millis(1);
/// The grace doubles with each lapse, up to about a second, so that a waiter which is slow to be
/// scheduled still gets its turn.
const MOST_DOUBLINGS: u8 = 10;

/// No release needs to look at the queue.
pub(super) const NO_THRESHOLD: usize = usize::MAX;

#[derive(Clone, Copy)]
struct Request {
    wanted: usize,
    /// The round in which it was called, until it comes.
    called_in: Option<u64>,
    passed_over_since: Option<Moment>,
    lapses: u8,
}

#[derive(Clone, Copy)]
struct Reservation {
    key: u32,
    /// `None` while its holder sleeps, for want of permits.
    lapses_at: Option<Moment>,
}

/// When an operation may try for permits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Turn {
    Now,
    /// The reservation is about to be used or to lapse, so a newcomer yields rather than sleeps.
    Soon,
    Later,
}

pub(super) struct Queue {
    list: WaitList<Request>,
    reservation: Option<Reservation>,
    round: u64,
    /// The permits wanted by those that have yet to come, and were called in this round or the last.
    expected: [usize; 2],
    watched: bool,
    /// The lock's claim, while the end of that is sure to bring somebody here.
    claim: Option<Claim>,
    posted: bool,
}

impl Queue {
    pub(super) fn new() -> Self {
        Self {
            list: WaitList::with_notes(),
            reservation: None,
            round: 0,
            expected: [0; 2],
            watched: false,
            claim: None,
            posted: false,
        }
    }

    pub(super) fn is_reserved(&self) -> bool {
        self.reservation.is_some()
    }

    pub(super) fn turn(&mut self, place: &Place) -> Turn {
        let Some(reservation) = self.reservation else { return Turn::Now };
        if place.key().is_some_and(|key| key == reservation.key || self.list.note(key).called_in.is_some()) {
            return Turn::Now;
        }
        match self.lapse_if_due() {
            Some(left) if left <= PATIENCE && !place.is_taken() => Turn::Soon,
            _ if self.is_reserved() => Turn::Later,
            _ => Turn::Now,
        }
    }

    pub(super) fn wait(&mut self, place: &mut Place, wanted: usize, waiter: Waiter, wakes: &mut Wakes) {
        if let Some(key) = place.key().filter(|_| self.list.is_woken(place)) {
            self.answer(key);
            self.list.note(key).passed_over_since.get_or_insert_with(now);
            if let Some(reservation) = self.reservation.as_mut().filter(|reservation| reservation.key == key)
            {
                reservation.lapses_at = None;
            }
        }
        let request = Request { wanted, called_in: None, passed_over_since: None, lapses: 0 };
        self.list.wait_with(place, waiter, request, wakes);
    }

    pub(super) fn leave(&mut self, place: &mut Place, wakes: &mut Wakes) {
        if let Some(key) = place.key() {
            self.answer(key);
            self.reservation.take_if(|reservation| reservation.key == key);
            self.list.leave(place, wakes);
        }
    }

    pub(super) fn close(&mut self, wakes: &mut Wakes) {
        self.reservation = None;
        self.list.wake_all(wakes);
    }

    /// Calls the waiters that `available` permits will do for. Returns how many must be free before it
    /// is worth asking again.
    pub(super) fn dispatch(&mut self, available: usize, wakes: &mut Wakes) -> usize {
        loop {
            self.lapse_if_due();
            if let Some(Reservation { key, lapses_at }) = &mut self.reservation {
                let request = self.list.note(*key);
                if lapses_at.is_none() && available < request.wanted {
                    return request.wanted;
                }
                lapses_at.get_or_insert_with(|| now() + GRACE * (1 << request.lapses));
                self.list.wake(*key, wakes);
                return NO_THRESHOLD;
            }

            let Some(first) = self.list.first_sleeper() else { return NO_THRESHOLD };
            let expected = self.expected[0] + self.expected[1];
            let spare = available.saturating_sub(expected);
            let frozen = self.list.is_frozen(first);
            let request = self.list.note(first);
            if !frozen && request.passed_over_since.is_some_and(|since| now() >= since + PATIENCE) {
                self.reservation = Some(Reservation { key: first, lapses_at: None });
            } else if spare == 0 {
                return expected + 1;
            } else if frozen {
                // It finds the wake-up when it thaws, and is not expected meanwhile.
                self.list.wake(first, wakes);
            } else if spare >= request.wanted {
                self.call(first, wakes);
            } else {
                // Smaller requests can take what it cannot, so each release must look at its age.
                request.passed_over_since.get_or_insert_with(now);
                return expected + 1;
            }
        }
    }

    /// Copies the lock's claim, given what [`dispatch`](Self::dispatch) has just been told and returned.
    pub(super) fn mirror(&mut self, claim: &ClaimCell, available: usize, threshold: usize) {
        let release_comes_here = threshold != NO_THRESHOLD
            && self.expected == [0; 2]
            && (available == 0 || available + 1 >= threshold);
        self.claim = claim.get().filter(|_| release_comes_here);
    }

    /// Whether the queue must be put on the board, which from here on counts as done.
    pub(super) fn starts_posting(&mut self) -> bool {
        self.claim.is_some() && !std::mem::replace(&mut self.posted, true)
    }

    /// Whether the queue must be given to the watchdog, which from here on counts as having it.
    pub(super) fn starts_watch(&mut self) -> bool {
        let starts = !self.watched && self.relies_on_a_call();
        self.watched |= starts;
        starts
    }

    /// Stops expecting those that were called before the round that now ends. It cannot see the permits,
    /// so it calls the first sleeper, who looks for itself. Returns whether to go on watching.
    pub(super) fn next_round(&mut self, wakes: &mut Wakes) -> bool {
        let [recent, overdue] = self.expected;
        self.expected = [0, recent];
        self.round += 1;
        let held_up = match self.reservation {
            Some(reservation) => reservation.lapses_at.is_some_and(|deadline| now() >= deadline),
            None => overdue > 0,
        };
        if let Some(first) = self.list.first_sleeper().filter(|_| held_up) {
            self.call(first, wakes);
        }
        self.watched = self.relies_on_a_call();
        self.watched
    }

    /// Whether some sleep because another has been called.
    fn relies_on_a_call(&self) -> bool {
        let reserver_called = self.reservation.is_some_and(|reservation| reservation.lapses_at.is_some());
        self.list.has_sleepers() && (self.expected != [0; 2] || reserver_called)
    }

    fn call(&mut self, key: u32, wakes: &mut Wakes) {
        let request = self.list.note(key);
        request.called_in = Some(self.round);
        self.expected[0] += request.wanted;
        self.list.wake(key, wakes);
    }

    /// Notes that the waiter has come, if it was called.
    fn answer(&mut self, key: u32) {
        let request = self.list.note(key);
        let age = request.called_in.take().and_then(|round| usize::try_from(self.round - round).ok());
        if let Some(expected) = age.and_then(|age| self.expected.get_mut(age)) {
            *expected -= request.wanted;
        }
    }

    /// Ends a reservation whose holder is late or frozen. Returns the time left to one that is neither,
    /// and has been called.
    fn lapse_if_due(&mut self) -> Option<Duration> {
        let Reservation { key, lapses_at } = self.reservation?;
        let left = lapses_at.map(|deadline| deadline - now());
        if left != Some(Duration::ZERO) && !self.list.is_frozen(key) {
            return left;
        }
        let lapses = &mut self.list.note(key).lapses;
        *lapses = MOST_DOUBLINGS.min(*lapses + 1);
        self.reservation = None;
        None
    }
}

impl Contended for Lock<Queue> {
    fn claim(&self) -> Option<Claim> {
        self.lock().claim
    }

    fn standing(&self) -> Option<(Claim, Vec<Sleeper>)> {
        let queue = self.lock();
        Some((queue.claim?, queue.list.sleepers()))
    }
}
