use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use hueless::prelude::*;
use hueless::sync::Event;

use crate::tools::{PARTIES, in_every_colour, parked};

#[test]
fn it_releases_waiters_of_every_colour() {
    static ALL_HERE: Event = Event::new();
    static HERE: AtomicUsize = AtomicUsize::new(0);
    in_every_colour(async || {
        if HERE.fetch_add(1, SeqCst) + 1 == PARTIES {
            ALL_HERE.set();
        }
        ALL_HERE.until_set().await.unwrap();
        assert_eq!(HERE.load(SeqCst), PARTIES);
    });
}

#[test]
fn it_stays_set_until_it_is_reset() {
    let event = Event::new();
    event.set();
    assert_eq!([event.until_set().wait(), event.until_set().wait()], [Ok(()); 2]);
    assert!(event.is_set());
    event.reset();
    assert!(!event.is_set() && parked(event.until_set()).poll().is_pending());
}

#[test]
fn a_reset_does_not_take_back_a_wake_up() {
    let event = Event::new();
    let waiter = parked(event.until_set());
    event.set();
    event.reset();
    assert_eq!(waiter.finish(), Ok(()));
}
