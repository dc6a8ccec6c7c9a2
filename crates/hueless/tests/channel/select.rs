use std::future::{pending, ready};
use std::pin::pin;
use std::time::Duration;

use hueless::channel::{self, Receiver, RecvError, SendError, TryRecvError};
use hueless::prelude::*;
use hueless::{Select, select, select_wait, time};

use crate::by_hand::waiting;
use crate::support::{self, FOR_EVER, MS};

fn holding(count: u32) -> Receiver<u32> {
    let (sender, receiver) = channel::unbounded();
    (0..count).for_each(|value| sender.try_send(value).unwrap());
    receiver
}

#[test]
fn ready_arms_are_equally_likely_wherever_they_stand() {
    let (_sender, idle) = channel::bounded::<u32>(1);
    let [a, b, c] = [9000; 3].map(holding);
    let mut chosen = [0_usize; 3];
    for _ in 0..9000 {
        select_wait! {
            _ = idle.recv() => unreachable!(),
            _ = idle.recv() => unreachable!(),
            _ = a.recv() => chosen[0] += 1,
            _ = b.recv() => chosen[1] += 1,
            _ = c.recv() => chosen[2] += 1,
        }
    }
    assert!(chosen.iter().all(|count| count.abs_diff(3000) < 300), "{chosen:?}");
    assert_eq!([a, b, c].map(|receiver| 9000 - receiver.len()), chosen);
}

#[test]
fn neither_bias_nor_default_is_upset_by_a_spent_budget() {
    let all_first = async {
        let (first, second) = (holding(1000), holding(1000));
        for _ in 0..1000 {
            select! {
                biased;
                _ = first.recv() => {}
                _ = second.recv() => panic!("the first arm was ready"),
            }
        }
        for _ in 0..1000 {
            select! {
                _ = time::sleep(Duration::ZERO) => {}
                default => panic!("the timer was due"),
            }
        }
    };
    support::run(1, || hueless::spawn(all_first).wait().unwrap());
}

#[test]
fn a_loop_of_ready_selects_lets_other_tasks_run() {
    support::run(1, || {
        let task = hueless::spawn(async {
            let (sender, receiver) = channel::bounded(1);
            hueless::spawn(async move { sender.send(1).await });
            loop {
                select! {
                    received = receiver.recv() => break received,
                    default => {}
                }
            }
        });
        assert_eq!(task.wait().unwrap(), Ok(1));
    });
}

#[test]
fn an_arm_that_is_always_busy_does_not_starve_a_later_one() {
    support::run(1, || {
        let task = hueless::spawn(async {
            let busy = async { while time::sleep(Duration::ZERO).await.is_ok() {} };
            select! {
                biased;
                () = busy => false,
                _ = time::sleep(MS) => true,
            }
        });
        assert!(task.wait().unwrap());
    });
}

#[test]
fn an_unchosen_send_keeps_its_value() {
    support::run(1, || {
        for capacity in [0, 1] {
            let (sender, receiver) = channel::bounded(capacity);
            (0..capacity).for_each(|_| sender.try_send(String::new()).unwrap());
            let mut slot = Some("kept".to_owned());
            let kept = select_wait! {
                _ = sender.send_from(&mut slot) => None,
                _ = time::sleep(MS) => slot.take(),
            };
            assert_eq!((kept.unwrap().as_str(), receiver.try_iter().count()), ("kept", capacity));
        }
    });
}

#[test]
fn a_closed_channel_is_ready_with_an_error() {
    let (sender, receiver) = channel::bounded(1);
    sender.close();
    let mut slot = Some(1);
    assert_eq!(select_wait! { sent = sender.send_from(&mut slot) => sent }, Err(SendError::Closed(())));
    assert_eq!(slot, Some(1));
    assert_eq!(select_wait! { received = receiver.recv() => received }, Err(RecvError::Closed));
}

#[test]
fn a_false_guard_leaves_its_future_unevaluated() {
    let mut evaluated = Vec::new();
    let mut note = |number| {
        evaluated.push(number);
        ready(number)
    };
    let chosen = select_wait! {
        biased;
        number = note(1), if false => number,
        number = note(2), if true => number,
        number = note(3) => number,
    };
    assert_eq!((chosen, evaluated), (2, vec![2, 3]));
}

#[test]
#[should_panic(expected = "tests/channel/select.rs")]
fn a_select_that_could_never_end_panics_and_names_its_line() {
    select_wait! { () = pending::<()>(), if false => {} }
}

#[test]
fn control_flow_in_an_arm_acts_on_the_enclosing_code() {
    macro_rules! sum_of_odd {
        ($select:ident, $receiver:ident) => {{
            let mut sum = 0;
            loop {
                $select! {
                    received = $receiver.recv() => match received? {
                        4 if sum == 0 => return Ok(0),
                        6 => break,
                        even if even % 2 == 0 => continue,
                        odd => sum += odd,
                    },
                }
            }
            Ok(sum)
        }};
    }
    fn blocking(receiver: &Receiver<u32>) -> Result<u32, RecvError> {
        sum_of_odd!(select_wait, receiver)
    }
    async fn not_blocking(receiver: &Receiver<u32>) -> Result<u32, RecvError> {
        sum_of_odd!(select, receiver)
    }
    for sum in [blocking, |receiver: &_| not_blocking(receiver).wait()] {
        assert_eq!(sum(&holding(10)), Ok(9));
        assert_eq!(sum(&holding(3)), Err(RecvError::Closed));
        let from_four = holding(10);
        assert_eq!(from_four.try_iter().take(4).count(), 4);
        assert_eq!(sum(&from_four), Ok(0));
    }
}

#[test]
fn losing_arms_have_left_their_queues_when_the_body_runs() {
    let ((a_sender, a), (b_sender, b)) = (channel::bounded(1), channel::bounded(1));
    let select = waiting(async {
        select! {
            biased;
            _ = a.recv() => pending::<()>().await,
            _ = b.recv() => unreachable!(),
        }
    });
    let (mut select, behind) = (select, waiting(b.recv()));
    b_sender.try_send(2).unwrap();
    a_sender.try_send(1).unwrap();
    assert!(!behind.is_woken() && select.poll().is_pending());
    assert_eq!(behind.finish(), Ok(2));
}

#[test]
fn a_future_pinned_outside_goes_on_where_it_was() {
    let (sender, receiver) = channel::bounded(1);
    let mut pair = pin!(async { (receiver.recv().await, receiver.recv().await) });
    let mut next = 0;
    let both = loop {
        select_wait! {
            both = &mut pair => break both,
            default => {
                next += 1;
                sender.try_send(next).unwrap();
            }
        }
    };
    assert_eq!(both, (Ok(1), Ok(2)));
}

#[test]
fn timers_of_every_kind_are_arms() {
    support::run(1, || {
        let (mut never, mut ticks) = (time::sleep(FOR_EVER), time::interval(MS));
        for _ in 0..3 {
            select_wait! {
                _ = &mut never => panic!("it is not due"),
                tick = ticks.tick() => assert!(tick.is_ok()),
            }
        }
    });
}

#[test]
fn a_run_time_select_takes_one_arm_of_many() {
    let (senders, receivers): (Vec<_>, Vec<_>) = (0..100).map(|index| channel::bounded(index % 2)).unzip();
    let (outbox, unsent) = channel::bounded(0);
    for ready in [41, 42] {
        let mut slot = Some(5);
        let mut select = Select::new();
        for (index, receiver) in receivers.iter().enumerate() {
            select.recv(receiver, move |received| Some((index, received)));
        }
        select.send_from(&outbox, &mut slot, |_| None).future(pending::<()>(), |()| None);
        let select = waiting(select);
        senders[ready].try_send(7).unwrap();
        assert_eq!(select.finish(), Some((ready, Ok(7))));
        assert_eq!((slot, unsent.try_recv()), (Some(5), Err(TryRecvError::Empty)));
    }
}

#[test]
fn a_run_time_select_has_bias_and_a_default() {
    for _ in 0..20 {
        let mut select = Select::new();
        select.biased().future(ready(1), |one| one).future(ready(2), |two| two).otherwise(|| 3);
        assert_eq!(select.wait(), 1);
    }
    assert_eq!(Select::new().future(pending(), |never| never).otherwise(|| 3).wait(), 3);
}

#[test]
fn a_run_time_select_can_be_filled_again() {
    let (sender, receiver) = channel::bounded(0);
    let mut slots = [Some(1), Some(2)];
    let mut select = Select::new();
    select.otherwise(|| false);
    assert!(!(&mut select).wait());
    for (slot, value) in slots.iter_mut().zip(1..) {
        select.send_from(&sender, slot, |sent| sent.is_ok());
        let sending = waiting(&mut select);
        assert_eq!(receiver.try_recv(), Ok(value));
        assert!(sending.finish());
    }
}

#[test]
fn a_budget_spent_under_another_waker_does_not_strand_the_later_arms() {
    support::run(1, || {
        let select = hueless::spawn(async {
            let backlog = holding(1000);
            let drain = async {
                while futures::FutureExt::now_or_never(backlog.recv()).is_some() {}
                pending().await
            };
            select! {
                biased;
                () = drain => false,
                () = ready(()) => true,
            }
        });
        assert!(select.wait().unwrap());
    });
}
