//! No message is lost, repeated or out of order.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};

use hueless::channel::{self, Receiver, RecvError, RecvTimeoutError, SendTimeoutError, Sender};
use hueless::channel::{broadcast, oneshot, watch};
use hueless::{Select, cancel, prelude::*, select};

use crate::actor::Actor;
use crate::stage::{Outcome, Stage, reclaim};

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

fn any_channel<T>(stage: &Stage) -> (Sender<T>, Receiver<T>) {
    let capacity = stage.dice.pick(&[Some(0), Some(0), Some(1), Some(2), Some(64), None]);
    capacity.map_or_else(channel::unbounded, channel::bounded)
}

/// Many to many over two channels, with selects on both sides.
pub fn queues(stage: &Stage) {
    let ((left_in, left_out), (right_in, right_out)) = (any_channel(stage), any_channel(stage));
    let (outlets, ledger) = ([left_out, right_out], Ledger::default());
    let producers = stage.cast(stage.dice.within(1..=6), &([left_in, right_in], ledger.clone()), produce);
    let count = stage.dice.within(1..=6);
    // At a rendezvous, a value handed to a select that is then dropped goes to another receiver, late.
    let keeps_order =
        |outlet: &Receiver<_>| outlet.capacity() != Some(0) || count == 1 || !stage.drops_waits();
    let consumers = stage.cast(count, &(outlets.clone(), outlets.each_ref().map(keeps_order)), consume);
    stage.join([consumers]);
    // If the consumers have died, the producers still need somebody.
    let sweep = |outlet: &Receiver<Arc<Parcel>>| {
        outlet
            .iter()
            .for_each(|parcel| _ = parcel.expect("a scene is shielded").receipts.fetch_add(1, Relaxed));
    };
    hueless::scope(|scope| {
        outlets.iter().for_each(|outlet| _ = scope.go(|| cancel::shield(|| sweep(outlet))))
    });
    stage.join([producers]);
    for parcel in reclaim(ledger).into_inner().unwrap() {
        let parcel = Arc::into_inner(parcel).expect("an empty channel holds no message");
        // A send that is dropped at a rendezvous may have been taken.
        let least = usize::from(parcel.accepted.load(Relaxed));
        assert!((least..=1).contains(&parcel.receipts.load(Relaxed)), "lost or repeated: {parcel:?}");
    }
}

async fn produce(actor: Actor, (inlets, ledger): ([Sender<Arc<Parcel>>; 2], Ledger)) -> Outcome {
    for serial in 0..MESSAGES {
        actor.dawdle().await?;
        let parcel = Arc::new(Parcel { sender: actor.number, serial, ..Parcel::default() });
        ledger.lock().unwrap().push(parcel.clone());
        let mut slot = Some(parcel.clone());
        while slot.is_some() {
            offer(&actor, &inlets, &mut slot).await?;
        }
        parcel.accepted.store(true, Relaxed);
    }
    Ok(())
}

/// Tries one way to send, and leaves the parcel in the slot if it has not gone.
async fn offer(actor: &Actor, inlets: &[Sender<Arc<Parcel>>; 2], slot: &mut Option<Arc<Parcel>>) -> Outcome {
    let inlet = &inlets[actor.dice.below(2)];
    match actor.dice.below(5) {
        0 => *slot = inlet.try_send(slot.take().unwrap()).err().map(|error| error.into_inner()),
        1 => actor.finish(inlet.send(slot.take().unwrap())).await?,
        2 if actor.weather.hasty => {
            match actor.finish(inlet.send_timeout(slot.take().unwrap(), actor.dice.moment())).await {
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
            actor.attempt(either).await.transpose()?;
            slot.take_if(|_| twin.is_none());
        }
        _ => _ = actor.attempt(inlet.send_from(slot)).await.transpose()?,
    }
    Ok(())
}

async fn consume(actor: Actor, (outlets, keep_order): ([Receiver<Arc<Parcel>>; 2], [bool; 2])) -> Outcome {
    let (mut open, mut latest) = (vec![0, 1], HashMap::new());
    while !open.is_empty() {
        actor.dawdle().await?;
        match take(&actor, &outlets, &open).await {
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
    actor: &Actor,
    outlets: &[Receiver<T>; 2],
    open: &[usize],
) -> Option<(usize, Result<T, RecvError>)> {
    let side = actor.dice.pick(open);
    match actor.dice.below(4) {
        0 => outlets[side].try_recv().ok().map(|value| (side, Ok(value))),
        1 if actor.weather.hasty => match actor.finish(outlets[side].recv_timeout(actor.dice.moment())).await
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
            actor.attempt(select.into_future()).await
        }
    }
}

/// Requests with oneshot replies, so that each side sleeps until the other wakes it.
pub fn requests(stage: &Stage) {
    type Request = (usize, oneshot::Sender<usize>);

    async fn ask(actor: Actor, requests: Sender<Request>) -> Outcome {
        for serial in 0..MESSAGES {
            let (question, (reply, mut answer)) = (actor.number * MESSAGES + serial, oneshot::channel());
            actor.finish(requests.send((question, reply))).await?;
            actor.dawdle().await?;
            let answer = loop {
                if let Some(answer) = actor.attempt(&mut answer).await {
                    break answer?;
                }
            };
            assert_eq!(answer, question);
        }
        Ok(())
    }

    async fn answer(actor: Actor, requests: Receiver<Request>) -> Outcome {
        loop {
            let (question, reply) = match actor.insist(|| requests.recv()).await {
                Err(RecvError::Closed) => return Ok(()),
                request => request?,
            };
            actor.dawdle().await?;
            let _asker_may_have_died = reply.send(question);
        }
    }

    let (sender, receiver) = any_channel(stage);
    let askers = stage.cast(stage.dice.within(1..=8), &sender, ask);
    let answerers = stage.cast(stage.dice.within(1..=4), &receiver, answer);
    drop((sender, receiver));
    stage.join([askers, answerers]);
}

/// Each listener gets every value, or is told how many it missed.
pub fn broadcast(stage: &Stage) {
    async fn listen(actor: Actor, mut values: broadcast::Receiver<(usize, Arc<()>)>) -> Outcome {
        let mut next = 0;
        loop {
            actor.dawdle().await?;
            match actor.attempt(values.recv()).await {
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

    let (sender, payload) = (broadcast::channel(stage.dice.pick(&[1, 4, MESSAGES])).0, Arc::new(()));
    let listeners = stage.cast(stage.dice.within(1..=8), &(), |actor, ()| listen(actor, sender.subscribe()));
    publish(stage, |serial| drop(sender.send((serial, payload.clone()))));
    drop(sender);
    stage.join([listeners]);
    reclaim(payload);
}

/// Each watcher sees values in order, and the last one, with no close to wake it.
pub fn watch(stage: &Stage) {
    async fn follow(actor: Actor, mut values: watch::Receiver<Option<usize>>) -> Outcome {
        let mut latest = None;
        while latest != Some(MESSAGES - 1) {
            actor.dawdle().await?;
            if let Some(value) = actor.attempt(values.changed()).await.transpose()? {
                assert!(*value > latest, "{value:?} came after {latest:?}");
                latest = *value;
            }
        }
        Ok(())
    }

    let (sender, _) = watch::channel(None);
    let watchers = stage.cast(stage.dice.within(1..=8), &(), |actor, ()| follow(actor, sender.subscribe()));
    publish(stage, |serial| sender.send(Some(serial)));
    stage.join([watchers]);
}

fn publish(stage: &Stage, send: impl Fn(usize)) {
    for serial in 0..MESSAGES {
        match stage.dice.below(8) {
            0 => stage.pause(),
            1..4 => hueless::yield_now().wait(),
            _ => {}
        }
        send(serial);
    }
}
