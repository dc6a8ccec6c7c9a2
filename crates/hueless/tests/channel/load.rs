//! Many values through real tasks, fibers and threads.

use std::time::Duration;

use hueless::channel::{self, Receiver, RecvError, RecvTimeoutError, SendTimeoutError, Sender};
use hueless::prelude::*;
use hueless::{JoinHandle, select, time};

use crate::support;

/// Short enough to win many races, and to lose many.
const BRIEFLY: Duration = Duration::from_micros(20);

/// Runs `future` as a task, a fiber or a thread.
fn start<T: Send + 'static>(host: usize, future: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    match host % 3 {
        0 => hueless::spawn(future),
        1 => hueless::go(|| future.wait()),
        _ => hueless::spawn_blocking(|| future.wait()),
    }
}

fn assert_each_once(parts: impl IntoIterator<Item = Vec<usize>>, total: usize) {
    let mut seen = vec![0_u8; total];
    parts.into_iter().flatten().for_each(|value| seen[value] += 1);
    assert_eq!(seen.iter().position(|&count| count != 1), None);
}

/// Returns the values that stayed with it.
async fn produce(values: std::ops::Range<usize>, [a, b]: [Sender<Box<usize>>; 2]) -> Vec<usize> {
    let mut kept = Vec::new();
    let mut values = values.map(Box::new);
    let (mut for_a, mut for_b) = (values.next(), values.next());
    while for_a.is_some() || for_b.is_some() {
        let before = [for_a.is_some(), for_b.is_some()];
        let expected = select! {
            sent = a.send_from(&mut for_a), if before[0] => sent.map(|()| [false, before[1]]).unwrap(),
            sent = b.send_from(&mut for_b), if before[1] => sent.map(|()| [before[0], false]).unwrap(),
            _ = time::sleep(BRIEFLY) => before,
        };
        assert_eq!([for_a.is_some(), for_b.is_some()], expected, "exactly one arm takes effect");
        if expected == before {
            kept.extend(for_a.take().map(|value| *value));
        }
        for_a = for_a.or_else(|| values.next());
        for_b = for_b.or_else(|| values.next());
    }
    kept
}

async fn consume(receivers: [Receiver<Box<usize>>; 2]) -> Vec<usize> {
    let (mut got, mut open) = (Vec::new(), [true; 2]);
    while open != [false; 2] {
        let (which, received) = select! {
            received = receivers[0].recv(), if open[0] => (0, received),
            received = receivers[1].recv(), if open[1] => (1, received),
            _ = time::sleep(BRIEFLY) => continue,
        };
        match received {
            Ok(value) => got.push(*value),
            Err(error) => open[which] = error != RecvError::Closed,
        }
    }
    got
}

fn assert_each_value_is_received_once_or_kept(capacity: usize, each: usize) {
    support::run(2, move || {
        let ((a_sender, a), (b_sender, b)) = (channel::bounded(capacity), channel::bounded(capacity));
        let mut hosts = Vec::new();
        for host in 0..3 {
            hosts.push(start(
                host,
                produce(host * each..(host + 1) * each, [a_sender.clone(), b_sender.clone()]),
            ));
            hosts.push(start(host, consume([a.clone(), b.clone()])));
        }
        drop((a_sender, b_sender));
        let parts: Vec<_> = hosts.into_iter().map(|host| host.wait().unwrap()).collect();
        assert!(parts.iter().skip(1).step_by(2).any(|received| !received.is_empty()));
        assert_each_once(parts, 3 * each);
    });
}

// A million values in all.
#[test]
fn each_value_is_received_once_or_kept_at_a_rendezvous() {
    assert_each_value_is_received_once_or_kept(0, 50_000);
}

#[test]
fn each_value_is_received_once_or_kept_at_capacity_1() {
    assert_each_value_is_received_once_or_kept(1, 50_000);
}

#[test]
fn each_value_is_received_once_or_kept_at_capacity_64() {
    assert_each_value_is_received_once_or_kept(64, 233_334);
}

#[test]
fn with_no_timer_to_rescue_them_no_wake_up_is_lost_and_each_senders_order_is_kept() {
    const EACH: usize = 5000;
    for capacity in [0, 1, 128] {
        support::run(2, move || {
            let (sender, receiver) = channel::bounded(capacity);
            let consumers = [0, 1, 2].map(|host| {
                let (sender, receiver) = (sender.clone(), receiver.clone());
                start(host, async move {
                    for value in host * EACH..(host + 1) * EACH {
                        sender.send(value).await.unwrap();
                    }
                });
                start(host, async move {
                    let mut got = Vec::new();
                    while let Ok(value) = receiver.recv().await {
                        got.push(value);
                    }
                    got
                })
            });
            drop(sender);
            let parts = consumers.map(|consumer| consumer.wait().unwrap());
            for host in 0..3 {
                assert!(parts.iter().all(|got| got.iter().filter(|&value| value / EACH == host).is_sorted()));
            }
            assert_each_once(parts, 3 * EACH);
        });
    }
}

#[test]
fn two_selects_keep_meeting_and_agree_on_each_meeting() {
    async fn trade(sender: Sender<usize>, receiver: Receiver<usize>) -> Vec<bool> {
        let mut did_send = Vec::new();
        for round in 0..5000 {
            did_send.push(select! {
                sent = sender.send(round) => sent.is_ok(),
                received = receiver.recv() => {
                    assert_eq!(received, Ok(round));
                    false
                }
            });
        }
        did_send
    }
    for host in 0..3 {
        support::run(2, move || {
            let (sender, receiver) = channel::bounded(0);
            let traders = [host, 2].map(|host| start(host, trade(sender.clone(), receiver.clone())));
            let [left, right] = traders.map(|trader| trader.wait().unwrap());
            assert!(left.iter().zip(right).all(|(&left, right)| left != right));
        });
    }
}

#[test]
fn timeouts_on_both_sides_of_a_rendezvous_lose_and_repeat_nothing() {
    const TOTAL: usize = 10_000;
    support::run(2, || {
        let (sender, receiver) = channel::bounded(0);
        let consumer = start(2, async move {
            let mut got = Vec::new();
            loop {
                match receiver.recv_timeout(BRIEFLY).await {
                    Ok(value) => got.push(value),
                    Err(RecvTimeoutError::TimedOut) => {}
                    Err(_) => return got,
                }
            }
        });
        let producer = start(0, async move {
            let mut kept = Vec::new();
            for value in 0..TOTAL {
                if let Err(SendTimeoutError::TimedOut(value)) = sender.send_timeout(value, BRIEFLY).await {
                    kept.push(value);
                }
            }
            kept
        });
        assert_each_once([producer, consumer].map(|host| host.wait().unwrap()), TOTAL);
    });
}
