use std::sync::Arc;

use hueless::channel::{RecvError, SendError, TryRecvError, oneshot};
use hueless::prelude::*;

use crate::by_hand::waiting;

#[test]
fn the_value_wakes_the_latest_waker() {
    let (sender, mut receiver) = oneshot::channel();
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    let mut receive = waiting(receiver);
    assert!(receive.poll().is_pending());
    sender.send(1).unwrap();
    assert_eq!(receive.finish(), Ok(1));
}

#[test]
fn an_unused_sender_closes_the_channel() {
    let (sender, receiver) = oneshot::channel::<u8>();
    let receive = waiting(receiver);
    drop(sender);
    assert_eq!(receive.finish(), Err(RecvError::Closed));
}

#[test]
fn a_send_after_a_close_gives_the_value_back() {
    let (sender, mut receiver) = oneshot::channel();
    assert!(!sender.is_closed());
    receiver.close();
    assert!(sender.is_closed());
    assert_eq!((sender.send(1), receiver.try_recv()), (Err(SendError::Closed(1)), Err(TryRecvError::Closed)));
}

#[test]
fn a_borrowed_receiver_outlives_a_cancel() {
    let (sender, mut receiver) = oneshot::channel();
    let receive = waiting(&mut receiver);
    receive.cancel();
    assert!(matches!(receive.finish(), Err(RecvError::Cancelled(_))));
    sender.send(1).unwrap();
    assert_eq!(receiver.wait(), Ok(1));
}

#[test]
fn an_unreceived_value_is_dropped_with_the_receiver() {
    let ((sender, receiver), value) = (oneshot::channel(), Arc::new(()));
    sender.send(value.clone()).unwrap();
    drop(receiver);
    assert_eq!(Arc::strong_count(&value), 1);
}

#[test]
fn the_sender_can_wait_for_the_receiver_to_close_or_go() {
    for is_dropped in [false, true] {
        let (mut sender, mut receiver) = oneshot::channel::<u8>();
        let cancelled = waiting(sender.closed());
        cancelled.cancel();
        assert!(cancelled.finish().is_err());
        let mut closed = waiting(sender.closed());
        assert!(closed.poll().is_pending());
        if is_dropped {
            drop(receiver)
        } else {
            receiver.close()
        }
        assert_eq!(closed.finish(), Ok(()));
        assert_eq!(sender.closed().wait(), Ok(()));
    }
}
