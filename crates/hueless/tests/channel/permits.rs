//! `reserve`.

use std::pin::pin;

use futures::FutureExt;
use hueless::channel::{self, SendError, TrySendError};
use hueless::prelude::*;

use crate::support::run;
use crate::support::tasks::{COLOURS, join_all};

#[test]
fn a_permit_holds_room_until_it_is_used_or_dropped() {
    for colour in COLOURS {
        run(2, move || {
            let (sender, receiver) = channel::bounded(2);
            let (first, second) = (sender.reserve().wait().unwrap(), sender.try_reserve().unwrap());
            assert!(matches!(sender.try_reserve(), Err(TrySendError::Full(()))));
            let waiting = colour.park(async move { sender.send("waited").await });
            first.send("reserved").unwrap();
            assert_eq!(receiver.len(), 1);
            drop(second);
            waiting.wait().unwrap().unwrap();
            assert_eq!(Vec::from_iter(receiver.into_iter().flatten()), ["reserved", "waited"]);
        });
    }
}

#[test]
fn a_permit_counts_as_a_sender_and_gives_its_value_back_after_a_close() {
    let (sender, receiver) = channel::bounded(2);
    let (first, second) = (sender.try_reserve().unwrap(), sender.try_reserve().unwrap());
    drop(sender);
    first.send(1).unwrap();
    receiver.close();
    assert_eq!(second.send(2), Err(SendError::Closed(2)));
    assert_eq!(Vec::from_iter(receiver.try_iter()), [1]);
}

#[test]
fn a_reserve_that_is_dropped_passes_its_turn_on() {
    run(1, || {
        let (sender, receiver) = channel::bounded(1);
        sender.try_send(0).unwrap();
        let other = sender.clone();
        let later = {
            let mut first = pin!(sender.reserve());
            assert!(first.as_mut().now_or_never().is_none());
            let later = COLOURS[0]
                .park(async move { other.reserve().await?.send(1).map_err(|_| SendError::Closed(())) });
            assert_eq!(receiver.try_recv(), Ok(0));
            later
        };
        assert_eq!(join_all([later]), [Ok(())]);
    });
}
