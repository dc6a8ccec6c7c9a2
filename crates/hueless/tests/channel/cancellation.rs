use futures::StreamExt;
use futures::future::join_all;
use hueless::channel::{self, RecvError, SendError};
use hueless::prelude::*;
use hueless::{Cancelled, Select, cancel, select, select_wait, time};

use crate::by_hand::{waiting, when_cancelled};
use crate::support::{self, FOR_EVER};

#[test]
fn a_cancelled_send_gives_its_value_back() {
    for capacity in [0, 1] {
        let (sender, receiver) = channel::bounded(capacity);
        (0..capacity).for_each(|_| sender.try_send(0).unwrap());
        let send = waiting(sender.send(1));
        send.cancel();
        assert!(matches!(send.finish(), Err(SendError::Cancelled(1, _))));
        assert_eq!(receiver.try_iter().count(), capacity);
    }
}

#[test]
fn in_a_cancelled_scope_only_the_try_forms_work() {
    let (sender, receiver) = channel::bounded(2);
    when_cancelled(|| {
        sender.try_send(1).unwrap();
        assert!(matches!(sender.send(2).wait(), Err(SendError::Cancelled(2, _))));
        let error = receiver.recv().wait().unwrap_err();
        assert!(Cancelled::from_io(&error.into()).is_some());
        select_wait! {
            received = receiver.recv() => assert!(matches!(received, Err(RecvError::Cancelled(_)))),
            default => panic!("the cancel was passed over"),
        }
        assert_eq!(receiver.try_recv(), Ok(1));
    });
}

#[test]
fn iterators_and_streams_give_a_cancel_once_and_end() {
    let (_sender, receiver) = channel::bounded::<u8>(1);
    when_cancelled(|| assert!(matches!(receiver.iter().collect::<Vec<_>>()[..], [Err(_)])));
    let collect = waiting(receiver.into_stream().collect::<Vec<_>>());
    collect.cancel();
    assert!(matches!(collect.finish()[..], [Err(_)]));
}

#[test]
fn a_value_that_comes_with_the_cancel_is_kept_and_the_next_wait_fails() {
    async fn receive(receiver: &channel::Receiver<u8>, selects: bool) -> Result<u8, RecvError> {
        if !selects {
            return receiver.recv().await;
        }
        select! {
            cancelled = cancel::cancelled() => Err(cancelled.into()),
            received = receiver.recv() => received,
        }
    }
    for (capacity, selects, is_fiber) in (0..8).map(|case| (case & 1, case & 2 != 0, case & 4 != 0)) {
        support::run(2, move || {
            let (sender, receiver) = channel::bounded(capacity);
            let (entering, entered) = channel::bounded(1);
            let twice = async move {
                let signal = async { entering.try_send(()).unwrap() };
                let (first, ()) = futures::join!(receive(&receiver, selects), signal);
                cancel::cancelled().await;
                (first, receive(&receiver, selects).await)
            };
            let task = if is_fiber { hueless::go(|| twice.wait()) } else { hueless::spawn(twice) };
            entered.recv().wait().unwrap();
            sender.try_send(7).unwrap();
            task.cancel();
            let outcome = task.wait().unwrap();
            assert!(matches!(outcome, (Ok(7), Err(RecvError::Cancelled(_)))), "{outcome:?}");
        });
    }
}

#[test]
fn a_value_is_kept_when_it_and_the_cancel_both_come_before_the_next_poll() {
    let (sender, receiver) = channel::bounded(2);
    let twice = waiting(async {
        let first = select! {
            _ = cancel::cancelled() => None,
            received = receiver.recv() => received.ok(),
        };
        (first, receiver.recv().await)
    });
    twice.cancel();
    (1..=2).for_each(|value| sender.try_send(value).unwrap());
    assert!(matches!(twice.finish(), (Some(1), Err(RecvError::Cancelled(_)))));
    assert_eq!(receiver.try_recv(), Ok(2));
}

#[test]
fn a_cancel_ends_a_hundred_joined_sends_and_receives() {
    for is_fiber in [false, true] {
        support::run(2, move || {
            let (entering, entered) = channel::bounded(1);
            let all = async move {
                let ((sender, _deaf), (_mute, receiver)) = (channel::bounded(0), channel::bounded::<u8>(1));
                let sends = join_all((0..100).map(|value| sender.send(value)));
                let receives = join_all((0..100).map(|_| receiver.recv()));
                let signal = async {
                    for _ in 0..10 {
                        hueless::yield_now().await;
                    }
                    entering.try_send(()).unwrap();
                };
                futures::join!(sends, receives, signal)
            };
            let task = if is_fiber { hueless::go(|| all.wait()) } else { hueless::spawn(all) };
            entered.recv().wait().unwrap();
            task.cancel();
            let (sends, receives, ()) = task.wait().unwrap();
            assert!(sends.into_iter().map(|sent| sent.unwrap_err().into_inner()).eq(0..100));
            assert!(receives.iter().all(|received| matches!(received, Err(RecvError::Cancelled(_)))));
        });
    }
}

#[test]
fn a_cancel_goes_to_the_cancel_arm_then_a_token_then_a_channel_then_a_timer() {
    support::run(1, || {
        let (_sender, receiver) = channel::bounded::<u8>(1);
        let token = cancel::Source::new().token();
        for (rank, expected) in ["cancel", "token", "channel", "timer"].into_iter().enumerate() {
            let choose = || async {
                select! {
                    _ = time::sleep(FOR_EVER) => "timer",
                    _ = receiver.recv(), if rank <= 2 => "channel",
                    _ = token.cancelled(), if rank <= 1 => "token",
                    _ = cancel::cancelled(), if rank == 0 => "cancel",
                }
            };
            for _ in 0..20 {
                assert_eq!(when_cancelled(|| choose().wait()), expected);
                let select = waiting(choose());
                select.cancel();
                assert_eq!(select.finish(), expected);
            }
        }
    });
}

#[test]
fn a_run_time_select_also_tells_a_token_before_a_channel() {
    let (_sender, receiver) = channel::bounded::<u8>(1);
    let token = cancel::Source::new().token();
    let mut select = hueless::Select::new();
    select.biased().recv(&receiver, |_| "channel").token(&token, |_| "token");
    assert_eq!(when_cancelled(|| select.wait()), "token");
}

#[test]
fn another_token_is_an_ordinary_arm() {
    let (_sender, receiver) = channel::bounded::<u8>(1);
    let source = cancel::Source::new();
    let select = waiting(async {
        select! {
            _ = receiver.recv() => false,
            _ = source.token().cancelled() => true,
        }
    });
    source.cancel();
    assert!(select.finish());
}

#[test]
fn a_select_of_foreign_futures_ignores_a_cancel_as_they_do() {
    let (sender, receiver) = futures::channel::oneshot::channel();
    let mut select = waiting(async {
        select! { received = receiver => received }
    });
    select.cancel();
    assert!(select.poll().is_pending() && !select.is_woken());
    sender.send(1).unwrap();
    assert_eq!(select.finish(), Ok(1));
}

#[test]
fn a_run_time_select_has_a_cancel_arm() {
    let (_sender, receiver) = channel::bounded::<u8>(0);
    let mut select = Select::new();
    select.recv(&receiver, |_| "channel").cancelled(|_| "cancel");
    let select = waiting(select);
    select.cancel();
    assert_eq!(select.finish(), "cancel");
}
