//! No message is lost, repeated or out of order.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};

use hueless::channel::{self, Receiver, RecvError, RecvTimeoutError, SendTimeoutError, Sender};
use hueless::channel::{broadcast, oneshot, watch};
use hueless::{Select, cancel, prelude::*, select};

use crate::client::Client;
use crate::harness::{Harness, Outcome, reclaim};

const MESSAGES: usize = 100;

/// A message, which its sender keeps a clone of.
#[derive(Debug, Default)]
struct Parcel {
    sender: usize,
    serial: usize,
    accepted: AtomicBool,
    receipts: AtomicUsize,
}

type Ledger = Arc<Mutex<Vec<Arc<Parcel>>>>;

fn any_channel<T>(harness: &Harness) -> (Sender<T>, Receiver<T>) {
    let capacity = harness.random.pick(&[Some(0), Some(0), Some(1), Some(2), Some(64), None]);
    capacity.map_or_else(channel::unbounded, channel::bounded)
}

/// Many to many over two channels, with selects on both sides.
pub fn queues(harness: &Harness) {
    let ((left_in, left_out), (right_in, right_out)) = (any_channel(harness), any_channel(harness));
    let (outlets, ledger) = ([left_out, right_out], Ledger::default());
    let producers =
        harness.spawn_clients(harness.random.within(1..=6), &([left_in, right_in], ledger.clone()), produce);
    let count = harness.random.within(1..=6);
    // At a rendezvous, a value handed to a select that is then dropped goes to another receiver, late.
    let keeps_order =
        |outlet: &Receiver<_>| outlet.capacity() != Some(0) || count == 1 || !harness.drops_waits();
    let consumers =
        harness.spawn_clients(count, &(outlets.clone(), outlets.each_ref().map(keeps_order)), consume);
    harness.join([consumers]);
    // If the consumers have died, the producers still need somebody.
    let sweep = |outlet: &Receiver<Arc<Parcel>>| {
        outlet
            .iter()
            .for_each(|parcel| _ = parcel.expect("a scenario is shielded").receipts.fetch_add(1, Relaxed));
    };
    hueless::scope(|scope| {
        outlets.iter().for_each(|outlet| _ = scope.go(|| cancel::shield(|| sweep(outlet))))
    });
    harness.join([producers]);
    for parcel in reclaim(ledger).into_inner().unwrap() {
        let parcel = Arc::into_inner(parcel).expect("an empty channel holds no message");
        // A send that is dropped at a rendezvous may have been taken.
        let least = usize::from(parcel.accepted.load(Relaxed));
        assert!((least..=1).contains(&parcel.receipts.load(Relaxed)), "lost or repeated: {parcel:?}");
    }
}

async fn produce(client: Client, (inlets, ledger): ([Sender<Arc<Parcel>>; 2], Ledger)) -> Outcome {
    for serial in 0..MESSAGES {
        client.maybe_fault().await?;
        let parcel = Arc::new(Parcel { sender: client.number, serial, ..Parcel::default() });
        ledger.lock().unwrap().push(parcel.clone());
        let mut slot = Some(parcel.clone());
        while slot.is_some() {
            offer(&client, &inlets, &mut slot).await?;
        }
        parcel.accepted.store(true, Relaxed);
    }
    Ok(())
}

/// Tries one way to send, and leaves the parcel in the slot if it has not gone.
async fn offer(
    client: &Client,
    inlets: &[Sender<Arc<Parcel>>; 2],
    slot: &mut Option<Arc<Parcel>>,
) -> Outcome {
    let inlet = &inlets[client.random.below(2)];
    match client.random.below(5) {
        0 => *slot = inlet.try_send(slot.take().unwrap()).err().map(|error| error.into_inner()),
        1 => client.finish(inlet.send(slot.take().unwrap())).await?,
        2 if client.faults.timeouts => {
            match client.finish(inlet.send_timeout(slot.take().unwrap(), client.random.delay())).await {
                Err(SendTimeoutError::TimedOut(parcel)) => *slot = Some(parcel),
                sent => sent?,
            }
        }
        3 => {
            let mut twin = slot.clone();
            let either = async {
                select! {
                    sent = inlets[0].send_from(slot) => sent,
                    sent = inlets[1].send_from(&mut twin) => sent,
                }
            };
            client.attempt(either).await.transpose()?;
            slot.take_if(|_| twin.is_none());
        }
        _ => _ = client.attempt(inlet.send_from(slot)).await.transpose()?,
    }
    Ok(())
}

async fn consume(client: Client, (outlets, keep_order): ([Receiver<Arc<Parcel>>; 2], [bool; 2])) -> Outcome {
    let (mut open, mut latest) = (vec![0, 1], HashMap::new());
    while !open.is_empty() {
        client.maybe_fault().await?;
        match take(&client, &outlets, &open).await {
            Some((side, Ok(parcel))) => {
                parcel.receipts.fetch_add(1, Relaxed);
                let previous = latest.insert((side, parcel.sender), parcel.serial);
                assert!(
                    previous < Some(parcel.serial) || !keep_order[side],
                    "{parcel:?} came after {previous:?}"
                );
            }
            Some((side, Err(RecvError::Closed))) => open.retain(|&other| other != side),
            Some((_, Err(error))) => return Err(error.into()),
            None => {}
        }
    }
    Ok(())
}

/// Tries one way to receive. A wait with no limit covers every open channel, or all could wait at the wrong one.
async fn take<T: Send>(
    client: &Client,
    outlets: &[Receiver<T>; 2],
    open: &[usize],
) -> Option<(usize, Result<T, RecvError>)> {
    let side = client.random.pick(open);
    match client.random.below(4) {
        0 => outlets[side].try_recv().ok().map(|value| (side, Ok(value))),
        1 if client.faults.timeouts => match client
            .finish(outlets[side].recv_timeout(client.random.delay()))
            .await
        {
            Ok(value) => Some((side, Ok(value))),
            Err(RecvTimeoutError::Cancelled(cancelled)) => Some((side, Err(RecvError::Cancelled(cancelled)))),
            Err(_) => None,
        },
        _ => {
            let mut select = Select::new();
            for &side in open {
                select.recv(&outlets[side], move |received| (side, received));
            }
            client.attempt(select.into_future()).await
        }
    }
}

/// Requests with oneshot replies, so that each side sleeps until the other wakes it.
pub fn requests(harness: &Harness) {
    type Request = (usize, oneshot::Sender<usize>);

    async fn ask(client: Client, requests: Sender<Request>) -> Outcome {
        for serial in 0..MESSAGES {
            let (question, (reply, mut answer)) = (client.number * MESSAGES + serial, oneshot::channel());
            client.finish(requests.send((question, reply))).await?;
            client.maybe_fault().await?;
            let answer = loop {
                if let Some(answer) = client.attempt(&mut answer).await {
                    break answer?;
                }
            };
            assert_eq!(answer, question);
        }
        Ok(())
    }

    async fn answer(client: Client, requests: Receiver<Request>) -> Outcome {
        loop {
            let (question, reply) = match client.retry(|| requests.recv()).await {
                Err(RecvError::Closed) => return Ok(()),
                request => request?,
            };
            client.maybe_fault().await?;
            let _asker_may_have_died = reply.send(question);
        }
    }

    let (sender, receiver) = any_channel(harness);
    let askers = harness.spawn_clients(harness.random.within(1..=8), &sender, ask);
    let answerers = harness.spawn_clients(harness.random.within(1..=4), &receiver, answer);
    drop((sender, receiver));
    harness.join([askers, answerers]);
}

/// Each listener gets every value, or is told how many it missed.
pub fn broadcast(harness: &Harness) {
    async fn listen(client: Client, mut values: broadcast::Receiver<(usize, Arc<()>)>) -> Outcome {
        let mut next = 0;
        loop {
            client.maybe_fault().await?;
            match client.attempt(values.recv()).await {
                Some(Err(broadcast::RecvError::Closed)) => break,
                Some(Err(broadcast::RecvError::Lagged(missed))) => next += missed as usize,
                Some(received) => {
                    assert_eq!(received?.0, next);
                    next += 1;
                }
                None => {}
            }
        }
        assert_eq!(next, MESSAGES, "the last values are lost");
        Ok(())
    }

    let (sender, payload) = (broadcast::channel(harness.random.pick(&[1, 4, MESSAGES])).0, Arc::new(()));
    let listeners = harness
        .spawn_clients(harness.random.within(1..=8), &(), |client, ()| listen(client, sender.subscribe()));
    publish(harness, |serial| drop(sender.send((serial, payload.clone()))));
    drop(sender);
    harness.join([listeners]);
    reclaim(payload);
}

/// Each watcher sees values in order, and the last one, with no close to wake it.
pub fn watch(harness: &Harness) {
    async fn follow(client: Client, mut values: watch::Receiver<Option<usize>>) -> Outcome {
        let mut latest = None;
        while latest != Some(MESSAGES - 1) {
            client.maybe_fault().await?;
            if let Some(value) = client.attempt(values.changed()).await.transpose()? {
                assert!(*value > latest, "{value:?} came after {latest:?}");
                latest = *value;
            }
        }
        Ok(())
    }

    let (sender, _) = watch::channel(None);
    let watchers = harness
        .spawn_clients(harness.random.within(1..=8), &(), |client, ()| follow(client, sender.subscribe()));
    publish(harness, |serial| sender.send(Some(serial)));
    harness.join([watchers]);
}

fn publish(harness: &Harness, send: impl Fn(usize)) {
    for serial in 0..MESSAGES {
        match harness.random.below(8) {
            0 => harness.pause(),
            1..4 => hueless::yield_now().wait(),
            _ => {}
        }
        send(serial);
    }
}
