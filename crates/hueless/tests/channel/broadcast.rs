use std::sync::Arc;

use hueless::channel::SendError;
use hueless::channel::broadcast::{self, RecvError, TryRecvError};
use proptest::prelude::*;

use crate::by_hand::waiting;

#[test]
fn a_value_wakes_every_receiver_and_so_does_the_close() {
    let (sender, first) = broadcast::channel(1);
    let mut receivers = [first, sender.subscribe()];
    let receives = receivers.each_mut().map(|receiver| waiting(receiver.recv()));
    sender.clone().send(1).unwrap();
    assert_eq!(receives.map(|receive| receive.finish()), [Ok(1); 2]);
    let receives = receivers.each_mut().map(|receiver| waiting(receiver.recv()));
    drop(sender);
    assert_eq!(receives.map(|receive| receive.finish()), [Err(RecvError::Closed); 2]);
}

#[test]
fn a_slow_receiver_is_told_how_many_it_missed() {
    let (sender, mut receiver) = broadcast::channel(2);
    (0..5).for_each(|value| assert_eq!(sender.send(value), Ok(sender.receiver_count())));
    drop(sender);
    let received = [(); 4].map(|()| receiver.try_recv());
    assert_eq!(received, [Err(TryRecvError::Lagged(3)), Ok(3), Ok(4), Err(TryRecvError::Closed)]);
}

#[test]
fn a_send_to_nobody_gives_the_value_back() {
    let (sender, _) = broadcast::channel(1);
    assert_eq!(sender.send(1), Err(SendError::Closed(1)));
}

#[test]
fn a_cancel_ends_the_wait() {
    let (_sender, mut receiver) = broadcast::channel::<u8>(1);
    let receive = waiting(receiver.recv());
    receive.cancel();
    assert!(matches!(receive.finish(), Err(RecvError::Cancelled(_))));
}

#[test]
#[should_panic(expected = "capacity must be more than zero")]
fn a_capacity_of_zero_is_refused() {
    let _ = broadcast::channel::<u8>(0);
}

proptest! {
    #![proptest_config(crate::properties::seeded(300))]

    /// The model is the list of all values sent, and an index into it for each receiver.
    #[test]
    fn a_value_is_kept_just_while_a_receiver_can_get_it(
        capacity in 1..4_usize,
        steps in prop::collection::vec((0..8, 0..8_usize), 0..60),
    ) {
        let (sender, first) = broadcast::channel(capacity);
        let (mut sent, mut receivers) = (Vec::new(), vec![(first, 0)]);
        for (step, which) in steps {
            let oldest = sent.len().saturating_sub(capacity);
            match (step, which.checked_rem(receivers.len())) {
                (0, _) | (_, None) => receivers.push((sender.subscribe(), sent.len())),
                (1, Some(which)) => receivers.push(receivers[which].clone()),
                (2, Some(which)) => drop(receivers.swap_remove(which)),
                (3..6, _) => {
                    sent.push(Arc::new(sent.len()));
                    sender.send(sent[sent.len() - 1].clone()).unwrap();
                }
                (_, Some(which)) => {
                    let (receiver, next) = &mut receivers[which];
                    let expected = if *next < oldest {
                        Err(TryRecvError::Lagged((oldest - std::mem::replace(next, oldest)) as u64))
                    } else {
                        sent.get(*next).cloned().ok_or(TryRecvError::Empty).inspect(|_| *next += 1)
                    };
                    prop_assert_eq!(receiver.try_recv(), expected);
                }
            }
            for (index, value) in sent.iter().enumerate() {
                let is_wanted = index + capacity >= sent.len() && receivers.iter().any(|(_, next)| *next <= index);
                prop_assert_eq!(Arc::strong_count(value) == 2, is_wanted);
            }
        }
    }
}
