//! Random sends, receives and selects on two channels, polled, cancelled and dropped in a random order.
//!
//! A buffered channel must act exactly as a queue. At a rendezvous every value must be accounted for, and
//! a completed send must have reached a receiver. Once all wake-ups are served, nothing that could go on
//! may still be waiting.

use std::collections::VecDeque;
use std::task::Poll;

use hueless::Select;
use hueless::channel::{self, Receiver, RecvError, SendError, Sender, TryRecvError, TrySendError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::by_hand::Stepped;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Arm {
    channel: usize,
    sends: bool,
}

#[derive(Clone, Debug)]
enum Step {
    Plain(Arm),
    Try(Arm),
    Select { arms: Vec<Arm>, has_default: bool },
    Poll(usize),
    Cancel(usize),
    Drop(usize),
    Close(usize),
    Settle,
}

fn step() -> impl Strategy<Value = Step> {
    let arm = || (0..2_usize, any::<bool>()).prop_map(|(channel, sends)| Arm { channel, sends });
    prop_oneof![
        12 => arm().prop_map(Step::Plain),
        6 => arm().prop_map(Step::Try),
        12 => (prop::collection::vec(arm(), 1..4), prop::bool::weighted(0.1))
            .prop_map(|(arms, has_default)| Step::Select { arms, has_default }),
        6 => any::<usize>().prop_map(Step::Poll),
        4 => any::<usize>().prop_map(Step::Cancel),
        6 => any::<usize>().prop_map(Step::Drop),
        1 => (0..2_usize).prop_map(Step::Close),
        6 => Just(Step::Settle),
    ]
}

/// A value is the index of its slot.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Sent { channel: usize, value: usize },
    Received { channel: usize, value: usize },
    Closed(Arm),
    Cancelled,
    Default,
}

fn sent(channel: usize, value: usize, result: Result<(), SendError<()>>) -> Outcome {
    match result {
        Ok(()) => Outcome::Sent { channel, value },
        Err(SendError::Closed(())) => Outcome::Closed(Arm { channel, sends: true }),
        Err(_) => Outcome::Cancelled,
    }
}

fn received(channel: usize, result: Result<usize, RecvError>) -> Outcome {
    match result {
        Ok(value) => Outcome::Received { channel, value },
        Err(RecvError::Closed) => Outcome::Closed(Arm { channel, sends: false }),
        Err(_) => Outcome::Cancelled,
    }
}

#[derive(Default)]
struct ModelChannel {
    capacity: usize,
    values: VecDeque<usize>,
    closed: bool,
}

struct Model {
    channels: [ModelChannel; 2],
    sent: Vec<usize>,
    received: Vec<usize>,
    /// The offers of each operation that was dropped, of which a receiver may have taken one.
    abandoned: Vec<Vec<usize>>,
}

impl Model {
    fn is_ready(&self, arm: Arm) -> bool {
        let ModelChannel { capacity, values, closed } = &self.channels[arm.channel];
        *closed || if arm.sends { values.len() < *capacity } else { !values.is_empty() }
    }

    fn apply(&mut self, outcome: Outcome, arms: &[Arm]) {
        match outcome {
            Outcome::Sent { channel, value } => {
                self.sent.push(value);
                let channel = &mut self.channels[channel];
                if channel.capacity > 0 {
                    assert!(!channel.closed && channel.values.len() < channel.capacity);
                    channel.values.push_back(value);
                }
            }
            Outcome::Received { channel, value } => {
                self.received.push(value);
                let channel = &mut self.channels[channel];
                assert_eq!(channel.values.pop_front(), (channel.capacity > 0).then_some(value));
            }
            Outcome::Closed(arm) => {
                let channel = &self.channels[arm.channel];
                assert!(channel.closed && (arm.sends || channel.values.is_empty()));
            }
            Outcome::Default => assert!(!arms.iter().any(|&arm| self.is_ready(arm))),
            Outcome::Cancelled => {}
        }
    }
}

struct Operation<'a> {
    future: Stepped<'a, Outcome>,
    arms: Vec<Arm>,
    offers: Vec<usize>,
    is_cancelled: bool,
}

struct World<'a> {
    ends: &'a [(Sender<usize>, Receiver<usize>); 2],
    slots: std::slice::IterMut<'a, Option<usize>>,
    pending: Vec<Operation<'a>>,
    model: Model,
}

impl<'a> World<'a> {
    fn take(&mut self, step: Step) {
        let count = self.pending.len();
        match step {
            Step::Plain(arm) => self.start_plain(arm),
            Step::Try(arm) => self.try_once(arm),
            Step::Select { arms, has_default } => self.start_select(arms, has_default),
            Step::Poll(_) | Step::Cancel(_) | Step::Drop(_) if count == 0 => {}
            Step::Poll(which) => self.poll(which % count),
            Step::Cancel(which) => {
                self.pending[which % count].future.cancel();
                self.pending[which % count].is_cancelled = true;
            }
            Step::Drop(which) => self.model.abandoned.push(self.pending.remove(which % count).offers),
            Step::Close(channel) => {
                let was_closed = std::mem::replace(&mut self.model.channels[channel].closed, true);
                assert_eq!(self.ends[channel].0.close(), !was_closed);
            }
            Step::Settle => self.settle(),
        }
    }

    fn slot(&mut self, channel: usize, offers: &mut Vec<usize>) -> (usize, &'a mut Option<usize>) {
        let slot = self.slots.next().unwrap();
        offers.extend(slot.filter(|_| self.model.channels[channel].capacity == 0));
        (slot.unwrap(), slot)
    }

    fn start_plain(&mut self, arm: Arm) {
        let ((sender, receiver), mut offers) = (&self.ends[arm.channel], Vec::new());
        let future = if arm.sends {
            let (value, slot) = self.slot(arm.channel, &mut offers);
            Stepped::new(async move { sent(arm.channel, value, sender.send_from(slot).await) })
        } else {
            Stepped::new(async move { received(arm.channel, receiver.recv().await) })
        };
        self.start(Operation { future, arms: vec![arm], offers, is_cancelled: false });
    }

    fn start_select(&mut self, arms: Vec<Arm>, has_default: bool) {
        let (mut select, mut offers) = (Select::new(), Vec::new());
        // The arms are in a random order already, and this makes a failure repeatable.
        select.biased();
        for &Arm { channel, sends } in &arms {
            let (sender, receiver) = &self.ends[channel];
            if sends {
                let (value, slot) = self.slot(channel, &mut offers);
                select.send_from(sender, slot, move |result| sent(channel, value, result));
            } else {
                select.recv(receiver, move |result| received(channel, result));
            }
        }
        if has_default {
            select.otherwise(|| Outcome::Default);
        }
        self.start(Operation { future: Stepped::new(select), arms, offers, is_cancelled: false });
    }

    fn start(&mut self, operation: Operation<'a>) {
        self.pending.push(operation);
        self.poll(self.pending.len() - 1);
    }

    fn try_once(&mut self, arm @ Arm { channel, sends }: Arm) {
        let (sender, receiver) = &self.ends[channel];
        let outcome = if sends {
            let (value, slot) = self.slot(channel, &mut Vec::new());
            match sender.try_send(value).inspect(|()| *slot = None) {
                Ok(()) => Outcome::Sent { channel, value },
                Err(TrySendError::Full(_)) => Outcome::Default,
                Err(_) => Outcome::Closed(arm),
            }
        } else {
            match receiver.try_recv() {
                Ok(value) => Outcome::Received { channel, value },
                Err(TryRecvError::Empty) => Outcome::Default,
                Err(_) => Outcome::Closed(arm),
            }
        };
        self.model.apply(outcome, &[arm]);
    }

    fn poll(&mut self, which: usize) {
        let operation = &mut self.pending[which];
        let could_go_on = operation.arms.iter().any(|&arm| self.model.is_ready(arm));
        let Poll::Ready(outcome) = operation.future.poll() else {
            return assert!(!could_go_on && !operation.is_cancelled);
        };
        assert!(outcome != Outcome::Cancelled || (operation.is_cancelled && !could_go_on));
        self.model.apply(outcome, &self.pending.remove(which).arms);
    }

    fn settle(&mut self) {
        let mut polls = 0..1000;
        while let Some(which) = self.pending.iter().position(|operation| operation.future.is_woken()) {
            polls.next().expect("the operations wake each other for ever");
            self.poll(which);
        }
        for (index, Operation { arms, is_cancelled, .. }) in self.pending.iter().enumerate() {
            assert!(!is_cancelled);
            for &arm in arms {
                assert!(!self.model.is_ready(arm) && (arm.sends || self.ends[arm.channel].1.is_empty()));
                let partner = Arm { sends: !arm.sends, ..arm };
                assert!(!self.pending[..index].iter().any(|other| other.arms.contains(&partner)));
            }
        }
        // With no receiver dropped or still to run, nothing may be left in a rendezvous.
        if self.model.abandoned.is_empty() {
            let is_held = |value| self.model.channels.iter().any(|channel| channel.values.contains(value));
            assert!(
                self.model.sent.iter().all(|value| self.model.received.contains(value) || is_held(value))
            );
        }
    }
}

fn check(capacities: [usize; 2], steps: Vec<Step>) {
    let ends = capacities.map(channel::bounded);
    let mut slots: Vec<_> = (0..3 * steps.len()).map(Some).collect();
    let channels = capacities.map(|capacity| ModelChannel { capacity, ..Default::default() });
    let model = Model { channels, sent: Vec::new(), received: Vec::new(), abandoned: Vec::new() };
    let mut world = World { ends: &ends, slots: slots.iter_mut(), pending: Vec::new(), model };
    steps.into_iter().for_each(|step| world.take(step));
    world.settle();
    let World { pending, model: Model { sent, mut received, abandoned, .. }, .. } = { world };
    drop(pending);

    received.extend(ends.iter().flat_map(|(_, receiver)| receiver.try_iter()));
    received.sort_unstable();
    let gone: Vec<_> = (0..slots.len()).filter(|&value| slots[value].is_none()).collect();
    assert_eq!(received, gone, "each value is received once or stays with its sender");
    assert!(sent.iter().all(|value| gone.contains(value)));
    assert!(
        gone.iter()
            .all(|value| sent.contains(value) || abandoned.iter().any(|offers| offers.contains(value)))
    );
    assert!(abandoned.iter().all(|offers| offers.iter().filter(|value| gone.contains(value)).count() <= 1));
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn channels_and_selects_follow_the_model(
        capacities in prop::array::uniform2(prop::sample::select(&[0, 0, 1, 2][..])),
        steps in prop::collection::vec(step(), 0..50),
    ) {
        check(capacities, steps);
    }
}
