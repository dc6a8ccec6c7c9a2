use hueless::channel::{RecvError, watch};
use hueless::prelude::*;

use crate::by_hand::waiting;

#[test]
fn every_receiver_sees_the_latest_value_once() {
    let (sender, mut first) = watch::channel(0);
    let mut second = first.clone();
    let changes = [waiting(first.changed()), waiting(second.changed())];
    (1..=2).for_each(|value| sender.send(value));
    assert_eq!(changes.map(|change| *change.finish().unwrap()), [2, 2]);
    assert!(!first.has_changed());
}

#[test]
fn neither_a_look_nor_a_dropped_wait_counts_as_seeing() {
    let (sender, mut receiver) = watch::channel(0);
    let change = waiting(receiver.changed());
    sender.send(1);
    drop(change);
    assert_eq!(*receiver.get(), 1);
    assert!(receiver.has_changed());
}

#[test]
fn the_last_value_comes_before_the_close() {
    let (sender, mut receiver) = watch::channel(0);
    let clone = sender.clone();
    drop(sender);
    let mut up_to_date = {
        clone.send(1);
        clone.subscribe()
    };
    let change = waiting(up_to_date.changed());
    drop(clone);
    assert_eq!(change.finish(), Err(RecvError::Closed));
    assert_eq!(*receiver.changed().wait().unwrap(), 1);
    assert_eq!(receiver.changed().wait(), Err(RecvError::Closed));
}

#[test]
fn a_value_is_kept_for_later_receivers() {
    let (sender, _) = watch::channel(0);
    assert_eq!(sender.receiver_count(), 0);
    sender.send(1);
    assert_eq!((*sender.get(), *sender.subscribe().get()), (1, 1));
}

#[test]
fn a_cancel_ends_the_wait() {
    let (_sender, mut receiver) = watch::channel(0);
    let change = waiting(receiver.changed());
    change.cancel();
    assert!(matches!(change.finish(), Err(RecvError::Cancelled(_))));
}
