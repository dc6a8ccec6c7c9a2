use futures::StreamExt;
use hueless::channel::{
    self, Receiver, RecvError, SendError, SendTimeoutError, Sender, TryRecvError, TrySendError,
};
use hueless::prelude::*;
use hueless::select;

use crate::by_hand::waiting;
use crate::support::{self, MS};

#[derive(Debug, PartialEq)]
enum Did {
    Send,
    Receive(u32),
}

async fn send_or_receive(sender: &Sender<u32>, value: u32, receiver: &Receiver<u32>) -> Did {
    select! {
        sent = sender.send(value) => sent.map(|()| Did::Send).unwrap(),
        received = receiver.recv() => Did::Receive(received.unwrap()),
    }
}

#[test]
fn a_send_ends_only_when_a_receiver_has_the_value() {
    let (sender, receiver) = channel::bounded(0);
    let receive = waiting(receiver.recv());
    let mut send = waiting(sender.send(1));
    assert!(receive.is_woken());
    drop(receive);
    assert!(send.poll().is_pending());
    assert_eq!(receiver.try_recv(), Ok(1));
    assert_eq!(send.finish(), Ok(()));
}

#[test]
fn senders_are_served_in_order() {
    let (sender, receiver) = channel::bounded(0);
    let _sends = [1, 2, 3].map(|value| waiting(sender.send(value)));
    assert!(receiver.try_iter().eq([1, 2, 3]));
}

#[test]
fn try_send_needs_a_waiting_receiver_for_each_value() {
    let (sender, receiver) = channel::bounded(0);
    assert_eq!(sender.try_send(1), Err(TrySendError::Full(1)));
    let receive = waiting(receiver.recv());
    assert_eq!([sender.try_send(2), sender.try_send(3)], [Ok(()), Err(TrySendError::Full(3))]);
    assert_eq!(receive.finish(), Ok(2));

    let mut stream = receiver.into_stream();
    let next = waiting(stream.next());
    sender.try_send(4).unwrap();
    assert_eq!(next.finish(), Some(Ok(4)));
}

#[test]
fn a_cancelled_receiver_gets_what_was_handed_to_it() {
    let (sender, receiver) = channel::bounded(0);
    let receive = waiting(receiver.recv());
    receive.cancel();
    sender.try_send(1).unwrap();
    assert_eq!(receive.finish(), Ok(1));
}

#[test]
fn what_was_handed_to_a_dropped_receiver_goes_to_the_next() {
    let (sender, receiver) = channel::bounded(0);
    let plain = waiting(receiver.recv());
    sender.try_send(1).unwrap();
    drop(plain);
    assert_eq!(receiver.try_recv(), Ok(1));

    let selecting = waiting(async {
        select! { received = receiver.recv() => received }
    });
    sender.try_send(2).unwrap();
    let next = waiting(receiver.recv());
    drop(selecting);
    assert_eq!(next.finish(), Ok(2));
}

#[test]
fn a_cancel_that_comes_too_late_leaves_the_send_done() {
    let (sender, receiver) = channel::bounded(0);
    let send = waiting(sender.send(1));
    send.cancel();
    assert_eq!(receiver.try_recv(), Ok(1));
    assert_eq!(send.finish(), Ok(()));
}

#[test]
fn the_slot_of_a_dropped_send_tells_whether_it_was_taken() {
    let (sender, receiver) = channel::bounded(0);
    let mut slot = Some(1);
    drop(waiting(sender.send_from(&mut slot)));
    assert_eq!((slot, receiver.try_recv()), (Some(1), Err(TryRecvError::Empty)));

    let send = waiting(sender.send_from(&mut slot));
    assert_eq!(receiver.try_recv(), Ok(1));
    drop(send);
    assert_eq!(slot, None);
}

#[test]
fn a_close_gives_offers_back() {
    let (sender, receiver) = channel::bounded(0);
    let send = waiting(sender.send(1));
    receiver.close();
    assert_eq!(receiver.recv().wait(), Err(RecvError::Closed));
    assert_eq!(send.finish(), Err(SendError::Closed(1)));
}

#[test]
fn a_timeout_takes_the_offer_back() {
    support::run(1, || {
        let (sender, receiver) = channel::bounded(0);
        assert_eq!(sender.send_timeout(1, MS).wait(), Err(SendTimeoutError::TimedOut(1)));
        assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    });
}

#[test]
fn a_select_does_not_meet_or_wake_itself() {
    let (sender, receiver) = channel::bounded(0);
    let mut select = waiting(send_or_receive(&sender, 1, &receiver));
    assert!(select.poll().is_pending() && !select.is_woken());
}

#[test]
fn two_selects_meet_once() {
    let (sender, receiver) = channel::bounded(0);
    for _ in 0..20 {
        let first = waiting(send_or_receive(&sender, 1, &receiver));
        let second = send_or_receive(&sender, 2, &receiver).wait();
        let outcome = (first.finish(), second);
        assert!(
            matches!(outcome, (Did::Send, Did::Receive(1)) | (Did::Receive(2), Did::Send)),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_peer_completes_only_one_arm_of_a_waiting_select() {
    let ((a_sender, a), (b_sender, b)) = (channel::bounded(0), channel::bounded(0));
    let select = waiting(send_or_receive(&a_sender, 1, &b));
    assert_eq!((a.try_recv(), b_sender.try_send(2)), (Ok(1), Err(TrySendError::Full(2))));
    assert_eq!(select.finish(), Did::Send);

    let select = waiting(send_or_receive(&a_sender, 3, &b));
    assert_eq!((b_sender.try_send(4), a.try_recv()), (Ok(()), Err(TryRecvError::Empty)));
    select.cancel();
    assert_eq!(select.finish(), Did::Receive(4));
}

#[test]
fn a_send_arm_is_ready_when_a_receiver_waits() {
    let (sender, receiver) = channel::bounded(0);
    let receive = waiting(receiver.recv());
    hueless::select_wait! {
        sent = sender.send(1) => sent.unwrap(),
        default => panic!("a receiver is waiting"),
    }
    assert_eq!(receive.finish(), Ok(1));
}
