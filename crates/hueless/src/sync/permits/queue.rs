//! Whom to wake when permits are free.
//!
//! Waiters are notified in order of arrival, as many as the free permits can serve. That reserves
//! nothing: any running task may take the permits first, and the waiter goes back to the front.
//! Two rules keep that fair and live.
//!
//! - A first waiter that has been passed over for [`PATIENCE`] gets the *reservation*. Until it has had
//!   its permits nobody else may take any, except waiters notified before it, which get one try.
//! - A waiter may never be polled again, so nothing waits long for one that has been notified. Its
//!   reservation lapses at a deadline, and its notification after a round of the watchdog.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use super::readers::{SLOTS, reader_in};
use crate::driver::Moment;
use crate::park::{self, watchdog::Watched};
use crate::park::{Place, WaitList, Waiter, Wakes};
use crate::report::TaskId;
use crate::sync::Lock;
use crate::task::claim::{Claim, ClaimCell, Contended, Sleeper};

/// Long enough for thousands of operations between two reservations, each of which idles the lock.
const PATIENCE: Duration = if cfg!(hueless_loom) { Duration::ZERO } else { Duration::from_millis(1) };
/// How long a waiter has to use its first reservation, once it has been notified.
const GRACE: Duration = Duration::from_millis(1);
/// The grace doubles with each lapse, up to about a second, so that a waiter which is slow to be
/// scheduled still gets its turn.
const MOST_DOUBLINGS: u8 = 10;

/// No release needs to look at the queue.
pub(super) const NO_THRESHOLD: usize = usize::MAX;

#[derive(Clone, Copy)]
struct Request {
    wanted: usize,
    /// The round in which it was notified, until it is polled.
    notified_in: Option<u64>,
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
pub(super) enum Admission {
    Now,
    /// The reservation is about to be used or to lapse, so a newcomer yields rather than sleeps.
    Soon,
    Later,
}

pub(super) struct Queue {
    list: WaitList<Request>,
    reservation: Option<Reservation>,
    round: u64,
    /// The permits wanted by waiters that were notified in this round or the last, and not yet polled.
    expected: [usize; 2],
    watched: bool,
    /// The lock's claim, but only while its release is sure to lock this queue.
    claim: Option<Claim>,
    /// Its readers, on the same terms.
    readers: [Option<TaskId>; SLOTS],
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
            readers: [None; SLOTS],
            posted: false,
        }
    }

    pub(super) fn is_reserved(&self) -> bool {
        self.reservation.is_some()
    }

    pub(super) fn admission(&mut self, place: &Place) -> Admission {
        let Some(reservation) = self.reservation else { return Admission::Now };
        if place.key().is_some_and(|key| key == reservation.key || self.list.note(key).notified_in.is_some())
        {
            return Admission::Now;
        }
        match self.lapse_if_due() {
            Some(left) if left <= PATIENCE && !place.is_taken() => Admission::Soon,
            _ if self.is_reserved() => Admission::Later,
            _ => Admission::Now,
        }
    }

    pub(super) fn wait(&mut self, place: &mut Place, wanted: usize, waiter: Waiter, wakes: &mut Wakes) {
        if let Some(key) = place.key().filter(|_| self.list.is_woken(place)) {
            self.mark_polled(key);
            self.list.note(key).passed_over_since.get_or_insert_with(now);
            if let Some(reservation) = self.reservation.as_mut().filter(|reservation| reservation.key == key)
            {
                reservation.lapses_at = None;
            }
        }
        let request = Request { wanted, notified_in: None, passed_over_since: None, lapses: 0 };
        self.list.wait_with(place, waiter, request, wakes);
    }

    pub(super) fn leave(&mut self, place: &mut Place, wakes: &mut Wakes) {
        if let Some(key) = place.key() {
            self.mark_polled(key);
            self.reservation.take_if(|reservation| reservation.key == key);
            self.list.leave(place, wakes);
        }
    }

    pub(super) fn close(&mut self, wakes: &mut Wakes) {
        self.reservation = None;
        self.list.wake_all(wakes);
    }

    /// Notifies the waiters that `available` permits can serve. Returns how many must be free before it
    /// is worth asking again.
    pub(super) fn dispatch(&mut self, available: usize, wakes: &mut Wakes) -> usize {
        loop {
            self.lapse_if_due();
            if let Some(Reservation { key, lapses_at }) = &mut self.reservation {
                let request = self.list.note(*key);
                if lapses_at.is_none() && available < request.wanted {
                    // Every release, so that the copy of the readers stays true. No new ones come meanwhile.
                    return 1;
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
                // It sees the wake-up when its inner wait ends. No permits are counted for it until then.
                self.list.wake(first, wakes);
            } else if spare >= request.wanted {
                self.notify(first, wakes);
            } else {
                // Smaller requests can take what it cannot, so each release must look at its age.
                request.passed_over_since.get_or_insert_with(now);
                return expected + 1;
            }
        }
    }

    /// Copies the lock's claim and readers, given what [`dispatch`](Self::dispatch) has just been told and returned.
    #[inline]
    pub(super) fn mirror(
        &mut self,
        claim: &ClaimCell,
        readers: &[AtomicU64],
        available: usize,
        threshold: usize,
    ) {
        let release_comes_here = threshold != NO_THRESHOLD
            && self.expected == [0; 2]
            && (available == 0 || available + 1 >= threshold);
        self.claim = claim.get().filter(|_| release_comes_here);
        for (copy, slot) in self.readers.iter_mut().zip(readers) {
            *copy = reader_in(slot).filter(|_| release_comes_here);
        }
    }

    fn claims(&self) -> impl Iterator<Item = Claim> {
        self.claim.into_iter().chain(self.readers.into_iter().flatten().map(Claim::of_reader))
    }

    /// Whether the caller must register the queue for deadlock detection. It is true only once.
    pub(super) fn starts_posting(&mut self) -> bool {
        let starts = !self.posted && self.claims().next().is_some();
        self.posted |= starts;
        starts
    }

    /// Whether the caller must give the queue to the watchdog. If so, it is marked as watched.
    pub(super) fn starts_watch(&mut self) -> bool {
        let starts = !self.watched && self.relies_on_a_notified_waiter();
        self.watched |= starts;
        starts
    }

    /// Stops expecting waiters notified before the round that now ends. It cannot see the permits,
    /// so it notifies the first sleeper, which checks them. Returns whether to go on watching.
    pub(super) fn next_round(&mut self, wakes: &mut Wakes) -> bool {
        let [recent, overdue] = self.expected;
        self.expected = [0, recent];
        self.round += 1;
        let held_up = match self.reservation {
            Some(reservation) => reservation.lapses_at.is_some_and(|deadline| now() >= deadline),
            None => overdue > 0,
        };
        if let Some(first) = self.list.first_sleeper().filter(|_| held_up) {
            self.notify(first, wakes);
        }
        self.watched = self.relies_on_a_notified_waiter();
        self.watched
    }

    /// Whether some waiters sleep only because another has been notified.
    fn relies_on_a_notified_waiter(&self) -> bool {
        let reserver_notified = self.reservation.is_some_and(|reservation| reservation.lapses_at.is_some());
        self.list.has_sleepers() && (self.expected != [0; 2] || reserver_notified)
    }

    fn notify(&mut self, key: u32, wakes: &mut Wakes) {
        let request = self.list.note(key);
        request.notified_in = Some(self.round);
        self.expected[0] += request.wanted;
        self.list.wake(key, wakes);
    }

    /// Stops counting permits for a notified waiter, which has now been polled or dropped.
    fn mark_polled(&mut self, key: u32) {
        let request = self.list.note(key);
        let age = request.notified_in.take().and_then(|round| usize::try_from(self.round - round).ok());
        if let Some(expected) = age.and_then(|age| self.expected.get_mut(age)) {
            *expected -= request.wanted;
        }
    }

    /// Ends a reservation whose holder is late or frozen. Returns the time left to one that is neither,
    /// and has been notified.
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
    fn claims(&self) -> Vec<Claim> {
        self.lock().claims().collect()
    }

    fn holders_and_waiters(&self) -> Option<(Vec<Claim>, Vec<Sleeper>)> {
        let queue = self.lock();
        let claims: Vec<_> = queue.claims().collect();
        (!claims.is_empty()).then(|| (claims, queue.list.sleepers()))
    }
}

impl Watched for Lock<Queue> {
    fn next_round(&self) -> bool {
        let mut wakes = Wakes::default();
        let mut queue = self.lock();
        queue.next_round(&mut wakes)
    }
}

/// The queues' clock: real time, since a runtime's may stand still. Loom and seeded tests replace it.
fn now() -> Moment {
    if cfg!(hueless_loom) {
        return Moment(0);
    }
    park::with_schedule(|schedule| schedule.lock_time()).flatten().unwrap_or_else(Moment::now)
}
