//! loom models of selects that race their peers. They are biased, since a model must be repeatable.

use std::sync::Arc;

use loom::thread;

use super::Select;
use crate::channel::models::{block_on, model, poll_once};
use crate::channel::{Receiver, Sender, bounded};

type Ends = (Sender<u8>, Receiver<u8>);

/// Sends `value` to one channel or receives from another. Returns what it kept and what it received.
fn trade(to: &Ends, value: u8, from: &Ends) -> (Option<u8>, Option<u8>) {
    let mut slot = Some(value);
    let mut select = Select::new();
    select.biased().send_from(&to.0, &mut slot, |_| None).recv(&from.1, Result::ok);
    let received = block_on(select);
    (slot, received)
}

#[test]
fn two_selects_meet_exactly_once() {
    // On one channel each could also meet itself.
    for second in [0, 1] {
        model(move || {
            let ends = Arc::new([bounded(0), bounded(0)]);
            let theirs = ends.clone();
            let peer = thread::spawn(move || trade(&theirs[second], 2, &theirs[0]));
            let outcome = (trade(&ends[0], 1, &ends[second]), peer.join().unwrap());
            assert!(matches!(
                outcome,
                ((None, None), (Some(2), Some(1))) | ((Some(1), Some(2)), (None, None))
            ));
        });
    }
}

#[test]
fn of_two_peers_only_one_completes_an_arm() {
    for capacity in [0, 1] {
        model(move || {
            let ends = Arc::new([bounded(0), bounded(capacity)]);
            let (taker, giver) = (ends.clone(), ends.clone());
            let taker = thread::spawn(move || taker[0].1.try_recv().ok());
            let giver = thread::spawn(move || {
                let given = giver[1].0.try_send(2).is_ok();
                giver[1].0.close();
                given
            });
            let (kept, received) = trade(&ends[0], 1, &ends[1]);
            assert_eq!(kept.xor(taker.join().unwrap()), Some(1));
            assert!(kept.is_some() || received.is_none());
            let given = giver.join().unwrap();
            let left = ends[1].1.try_recv().ok();
            assert_eq!(received.xor(left), given.then_some(2));
            assert!(capacity > 0 || left.is_none());
        });
    }
}

#[test]
fn a_select_that_is_dropped_leaves_a_handed_value_to_the_next_receiver() {
    model(|| {
        let (sender, receiver) = bounded(0);
        let mut select = Select::new();
        select.biased().recv(&receiver, Result::ok);
        assert!(poll_once(&mut select).is_pending());
        let producer = sender.clone();
        let producer =
            thread::spawn(move || producer.try_send(1).is_ok() || block_on(producer.send(1)).is_ok());
        let next = receiver.clone();
        let next = thread::spawn(move || block_on(next.recv()));
        drop(select);
        assert_eq!((producer.join().unwrap(), next.join().unwrap()), (true, Ok(1)));
    });
}

#[test]
fn a_select_is_woken_by_a_value_or_by_room() {
    for gives in [true, false] {
        model(move || {
            let ends = Arc::new([bounded(1), bounded(1)]);
            ends[0].0.try_send(0).unwrap();
            let theirs = ends.clone();
            thread::spawn(move || {
                assert!(if gives { theirs[1].0.try_send(2).is_ok() } else { theirs[0].1.try_recv().is_ok() });
            });
            assert_eq!(trade(&ends[0], 1, &ends[1]), if gives { (Some(1), Some(2)) } else { (None, None) });
        });
    }
}
