//! The queue's rules, with no watchdog to cover for a mistake in them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Wake, Waker};
use std::thread::sleep;
use std::time::Duration;

use super::queue::{Admission, NO_THRESHOLD, Queue};
use crate::Wait;
use crate::park::{Place, Waiter, Wakes};

/// Longer than the queue's patience, and than its first grace.
const A_WHILE: Duration = Duration::from_millis(2);

#[derive(Default)]
struct Signal(AtomicBool);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

struct Sleeper {
    wanted: usize,
    place: Place,
    signal: Arc<Signal>,
}

impl Sleeper {
    fn new(queue: &mut Queue, wanted: usize) -> Self {
        let mut sleeper = Self { wanted, place: Place::default(), signal: Arc::default() };
        sleeper.wait(queue);
        sleeper
    }

    fn wait(&mut self, queue: &mut Queue) {
        self.signal.0.store(false, Relaxed);
        let waiter = Waiter::new(&Waker::from(self.signal.clone()));
        queue.wait(&mut self.place, self.wanted, waiter, &mut Wakes::default());
    }

    fn leave(&mut self, queue: &mut Queue) {
        queue.leave(&mut self.place, &mut Wakes::default());
    }

    fn is_notified(&self) -> bool {
        self.signal.0.load(Relaxed)
    }
}

fn dispatch(queue: &mut Queue, available: usize) -> usize {
    queue.dispatch(available, &mut Wakes::default())
}

/// A queue whose only waiter wants one permit, sleeps, and has the reservation.
fn reserved() -> (Queue, Sleeper) {
    let mut queue = Queue::new();
    let mut starved = Sleeper::new(&mut queue, 1);
    dispatch(&mut queue, 1);
    starved.wait(&mut queue);
    sleep(A_WHILE);
    assert_eq!(dispatch(&mut queue, 0), 1);
    assert!(queue.is_reserved());
    (queue, starved)
}

#[test]
fn only_as_many_are_notified_as_the_permits_can_serve() {
    let mut queue = Queue::new();
    let mut sleepers = [2, 1, 1].map(|wanted| Sleeper::new(&mut queue, wanted));
    for _ in 0..2 {
        assert_eq!(dispatch(&mut queue, 3), 4);
        assert_eq!(sleepers.each_ref().map(Sleeper::is_notified), [true, true, false]);
    }
    sleepers[1].leave(&mut queue);
    assert_eq!(dispatch(&mut queue, 3), NO_THRESHOLD);
    assert!(sleepers[2].is_notified());
}

#[test]
fn a_frozen_waiter_is_woken_and_not_counted() {
    let mut queue = Queue::new();
    let frozen = Sleeper::new(&mut queue, 5);
    let in_a_deeper_wait = async {
        let next = Sleeper::new(&mut queue, 1);
        dispatch(&mut queue, 1);
        assert!(frozen.is_notified() && next.is_notified());
    };
    in_a_deeper_wait.wait();
}

#[test]
fn a_notification_that_is_ignored_for_a_whole_round_goes_to_the_next() {
    let mut queue = Queue::new();
    let [mut deaf, mut next] = [1, 1].map(|wanted| Sleeper::new(&mut queue, wanted));
    dispatch(&mut queue, 0);
    assert!(!queue.starts_watch());
    dispatch(&mut queue, 1);
    assert!(queue.starts_watch() && !queue.starts_watch());
    assert!(queue.next_round(&mut Wakes::default()) && !next.is_notified());
    assert!(!queue.next_round(&mut Wakes::default()) && next.is_notified());

    // Neither is expected once it has left, whichever round it was notified in.
    deaf.leave(&mut queue);
    next.leave(&mut queue);
    let _last = Sleeper::new(&mut queue, 1);
    assert_eq!(dispatch(&mut queue, 0), 1);
}

#[test]
fn a_reservation_lasts_while_its_holder_has_to_wait() {
    let (mut queue, mut starved) = reserved();
    sleep(A_WHILE);
    assert!(queue.admission(&Place::default()) == Admission::Later);
    assert!(queue.admission(&starved.place) == Admission::Now);
    starved.leave(&mut queue);
    assert!(!queue.is_reserved());
}

#[test]
fn a_reservation_lapses_if_its_holder_does_not_come() {
    let (mut queue, starved) = reserved();
    let behind = Sleeper::new(&mut queue, 1);
    dispatch(&mut queue, 1);
    assert!(starved.is_notified() && !behind.is_notified());
    assert!(queue.admission(&Place::default()) != Admission::Later, "a newcomer does not sleep meanwhile");
    sleep(A_WHILE);
    assert!(queue.admission(&Place::default()) == Admission::Now);
}

#[test]
fn a_sleeper_is_notified_when_the_reservation_before_it_is_overdue() {
    let (mut queue, _starved) = reserved();
    let behind = Sleeper::new(&mut queue, 1);
    dispatch(&mut queue, 1);
    assert!(queue.starts_watch());
    sleep(A_WHILE);
    queue.next_round(&mut Wakes::default());
    assert!(behind.is_notified() && queue.admission(&behind.place) == Admission::Now);
}

#[test]
fn a_reservation_lapses_at_once_if_its_holder_is_frozen() {
    let (mut queue, _starved) = reserved();
    assert!(async { queue.admission(&Place::default()) }.wait() == Admission::Now);
}
