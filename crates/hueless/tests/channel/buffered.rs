use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use hueless::channel::{
    self, RecvError, RecvTimeoutError, SendError, SendTimeoutError, TryRecvError, TrySendError,
};
use hueless::prelude::*;

use crate::by_hand::waiting;
use crate::support::{self, FOR_EVER, MS};

#[test]
fn values_arrive_in_order_up_to_the_capacity() {
    let (sender, receiver) = channel::bounded(2);
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    assert_eq!([1, 2, 3].map(|value| sender.try_send(value)), [Ok(()), Ok(()), Err(TrySendError::Full(3))]);
    assert_eq!((sender.len(), sender.capacity()), (2, Some(2)));
    assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [1, 2]);
    assert!(receiver.is_empty());
}

#[test]
fn an_unbounded_channel_takes_a_burst_and_works_after_it() {
    let (sender, receiver) = channel::unbounded();
    assert_eq!(receiver.capacity(), None);
    for _ in 0..2 {
        (0..200_000_u64).for_each(|value| sender.try_send(value).unwrap());
        assert!(receiver.try_iter().eq(0..200_000));
    }
}

#[test]
fn a_huge_capacity_takes_no_memory_in_advance() {
    let (sender, receiver) = channel::bounded(usize::MAX / 2);
    sender.try_send([7_u8; 64]).unwrap();
    assert_eq!(receiver.try_recv(), Ok([7; 64]));
}

#[test]
fn the_last_sender_closes_the_channel_and_what_it_holds_is_still_received() {
    let (sender, receiver) = channel::bounded(1);
    let clone = sender.clone();
    drop(sender);
    assert!(!receiver.is_closed());
    clone.try_send(1).unwrap();
    drop(clone);
    assert_eq!([receiver.recv().wait(), receiver.recv().wait()], [Ok(1), Err(RecvError::Closed)]);
}

#[test]
fn the_last_receiver_drops_the_values_and_fails_the_waiting_senders() {
    let (sender, receiver) = channel::bounded(1);
    let held = Arc::new(1);
    sender.try_send(held.clone()).unwrap();
    let send = waiting(sender.send(Arc::new(2)));
    drop(receiver);
    assert_eq!(Arc::strong_count(&held), 1);
    assert_eq!(send.finish(), Err(SendError::Closed(Arc::new(2))));
}

#[test]
fn a_value_that_is_dropped_with_the_channel_may_use_it() {
    struct Holds(#[expect(dead_code, reason = "it is only dropped")] channel::Sender<Holds>);
    support::guarded(|| {
        let (sender, receiver) = channel::bounded(1);
        sender.try_send(Holds(sender.clone())).unwrap();
        drop(receiver);
        assert!(sender.is_closed() && sender.is_empty());
    });
}

#[test]
fn close_wakes_every_receiver() {
    let (sender, receiver) = channel::bounded::<u8>(1);
    let receives = [waiting(receiver.recv()), waiting(receiver.recv())];
    assert_eq!((sender.close(), receiver.close()), (true, false));
    assert_eq!(receives.map(|receive| receive.finish()), [Err(RecvError::Closed); 2]);
    assert_eq!(sender.try_send(1), Err(TrySendError::Closed(1)));
}

#[test]
fn a_value_wakes_only_the_first_receiver_which_passes_it_on_if_dropped() {
    let (sender, receiver) = channel::bounded(1);
    let (first, second) = (waiting(receiver.recv()), waiting(receiver.recv()));
    sender.try_send(1).unwrap();
    assert!(first.is_woken() && !second.is_woken());
    drop(first);
    assert_eq!(second.finish(), Ok(1));
}

#[test]
fn room_wakes_only_the_first_sender_which_passes_it_on_if_dropped() {
    let (sender, receiver) = channel::bounded(1);
    sender.try_send(1).unwrap();
    let (first, second) = (waiting(sender.send(2)), waiting(sender.send(3)));
    receiver.try_recv().unwrap();
    assert!(first.is_woken() && !second.is_woken());
    drop(first);
    assert_eq!((second.finish(), receiver.try_recv()), (Ok(()), Ok(3)));
}

#[test]
fn an_idle_stream_does_not_swallow_a_wake_up() {
    let (sender, receiver) = channel::bounded(1);
    let [mut idle, mut active] = [(); 2].map(|()| receiver.clone().into_stream());
    drop(waiting(idle.next()));
    let (next, receive) = (waiting(active.next()), waiting(receiver.recv()));
    sender.try_send(1).unwrap();
    assert!(receive.is_woken());
    assert_eq!(next.finish(), Some(Ok(1)));
}

#[test]
fn iterators_and_streams_end_at_a_close() {
    let filled = || {
        let (sender, receiver) = channel::unbounded();
        (1..=2).for_each(|value| sender.try_send(value).unwrap());
        receiver
    };
    assert!(filled().iter().eq([Ok(1), Ok(2)]));
    assert!(filled().into_iter().eq([Ok(1), Ok(2)]));
    assert_eq!(filled().into_stream().collect::<Vec<_>>().wait(), [Ok(1), Ok(2)]);
}

#[test]
fn timed_forms_time_out_and_give_the_value_back() {
    support::run(1, || {
        let (sender, receiver) = channel::bounded(1);
        assert_eq!(receiver.recv_timeout(MS).wait(), Err(RecvTimeoutError::TimedOut));
        assert_eq!(sender.send_timeout(1, FOR_EVER).wait(), Ok(()));
        assert_eq!(sender.send_timeout(2, MS).wait(), Err(SendTimeoutError::TimedOut(2)));
        sender.close();
        assert_eq!(sender.send_timeout(3, FOR_EVER).wait(), Err(SendTimeoutError::Closed(3)));
        assert_eq!(receiver.recv_timeout(FOR_EVER).wait(), Ok(1));
        assert_eq!(receiver.recv_timeout(FOR_EVER).wait(), Err(RecvTimeoutError::Closed));
    });
}

#[test]
fn a_spent_budget_is_not_a_timeout() {
    support::run(1, || {
        let task = hueless::spawn(async {
            let (sender, receiver) = channel::bounded(1);
            for value in 0..1000 {
                assert_eq!(sender.send_timeout(value, Duration::ZERO).await, Ok(()));
                assert_eq!(receiver.recv_timeout(Duration::ZERO).await, Ok(value));
            }
        });
        task.wait().unwrap();
    });
}

#[test]
fn errors_convert_to_io_errors_of_distinct_kinds() {
    assert_eq!(io::Error::from(SendError::Closed(1)).kind(), io::ErrorKind::BrokenPipe);
    assert_eq!(io::Error::from(TryRecvError::Empty).kind(), io::ErrorKind::WouldBlock);
    assert_eq!(io::Error::from(RecvTimeoutError::TimedOut).kind(), io::ErrorKind::TimedOut);
}

#[test]
fn channels_work_under_another_executor() {
    support::guarded(|| {
        for capacity in [0, 1] {
            let (sender, receiver) = channel::bounded(capacity);
            std::thread::spawn(move || {
                (0..1000).for_each(|value| futures::executor::block_on(sender.send(value)).unwrap());
            });
            assert!(futures::executor::block_on_stream(receiver.into_stream()).eq((0..1000).map(Ok)));
        }
    });
}

#[test]
fn a_foreign_block_on_inside_a_task_drains_ready_messages() {
    fn drain() -> u32 {
        let (sender, receiver) = channel::unbounded();
        (0..10_000).for_each(|_| sender.try_send(1).unwrap());
        drop(sender);
        futures::executor::block_on(async {
            let mut total = 0;
            while let Ok(value) = receiver.recv().await {
                total += value;
            }
            total
        })
    }
    support::run(1, || {
        assert_eq!(hueless::spawn(async { drain() }).wait().unwrap(), 10_000);
        assert_eq!(hueless::go(drain).wait().unwrap(), 10_000);
    });
}

#[test]
fn a_receive_joined_with_a_sync_call_on_the_same_channel_ends() {
    for capacity in [0, 1] {
        support::run(1, move || {
            let (sender, receiver) = channel::bounded(capacity);
            let (entering, entered) = channel::bounded(1);
            let (leaving, left) = channel::bounded(1);
            let task = hueless::spawn(async move {
                let sync_call = async {
                    // Sent from inside the wait, by which time the outer receive is frozen.
                    let signal = async { entering.try_send(()).unwrap() };
                    let (received, ()) = futures::future::join(receiver.recv(), signal).wait();
                    leaving.try_send(()).unwrap();
                    received
                };
                futures::join!(receiver.recv(), sync_call)
            });
            entered.recv().wait().unwrap();
            sender.send(1).wait().unwrap();
            left.recv().wait().unwrap();
            sender.send(2).wait().unwrap();
            assert_eq!(task.wait().unwrap(), (Ok(2), Ok(1)));
        });
    }
}

#[test]
fn a_wait_for_the_close_ignores_traffic_and_ends_with_the_last_receiver() {
    let (sender, receiver) = channel::bounded(1);
    let [first, second, cancelled] = [(); 3].map(|()| waiting(sender.closed()));
    cancelled.cancel();
    assert!(cancelled.finish().is_err());
    sender.try_send(1).unwrap();
    assert_eq!(receiver.clone().try_recv(), Ok(1));
    assert!(!first.is_woken());
    drop(receiver);
    assert_eq!([first.finish(), second.finish(), sender.closed().wait()], [Ok(()); 3]);
}
