//! The wheel against a sorted list.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Moment, Wheel};

#[derive(Clone, Debug)]
enum Step {
    After(u64),
    Before(u64),
    /// With the deadline of an entry that is there already.
    Tie(usize),
    Remove(usize),
    /// Moves on, and takes at most so many of those that are due.
    Advance(u64, usize),
    /// Moves to where `earliest` says, as a sleeping worker does.
    Wake,
    /// Fires at a time that has passed, as a thread does that was held up after reading the clock.
    Lag(u64),
    Evict,
}

/// Spans of every magnitude, so that all levels are used, and often just beside a slot's edge.
fn span(most_bits: u32) -> impl Strategy<Value = u64> {
    let any_size = (any::<u64>(), 1..=most_bits).prop_map(|(bits, kept)| bits >> (64 - kept));
    let edge = (0..most_bits, 0..3u64).prop_map(|(bit, nudge)| (1 << bit) + nudge - 1);
    prop_oneof![any_size, edge]
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        20 => span(36).prop_map(Step::After),
        8 => span(64).prop_map(Step::After),
        1 => Just(Step::After(u64::MAX)),
        2 => span(30).prop_map(Step::Before),
        6 => any::<usize>().prop_map(Step::Tie),
        14 => any::<usize>().prop_map(Step::Remove),
        8 => (span(34), 0..20usize).prop_map(|(span, most)| Step::Advance(span, most)),
        1 => span(62).prop_map(|span| Step::Advance(span, usize::MAX)),
        4 => Just(Step::Wake),
        2 => span(30).prop_map(Step::Lag),
        1 => Just(Step::Evict),
    ]
}

/// A wheel and what it should hold. An entry's value is its serial number.
struct Pair {
    wheel: Wheel<usize>,
    now: u64,
    serial: usize,
    /// Deadline and value, in order.
    pending: Vec<(Moment, usize)>,
    /// Key, deadline and value of all that have not been removed.
    entries: Vec<(u32, Moment, usize)>,
}

impl Pair {
    fn new(now: u64) -> Self {
        Self { wheel: Wheel::new(), now, serial: 0, pending: Vec::new(), entries: Vec::new() }
    }

    fn insert(&mut self, deadline: Moment) {
        self.serial += 1;
        self.entries.push((self.wheel.insert(deadline, self.serial), deadline, self.serial));
        let place = self.pending.partition_point(|&(other, _)| other <= deadline);
        self.pending.insert(place, (deadline, self.serial));
    }

    fn remove(&mut self, index: usize) {
        let (key, deadline, value) = self.entries.swap_remove(index);
        let expected =
            self.pending.binary_search(&(deadline, value)).ok().map(|at| self.pending.remove(at).1);
        let (found_deadline, found) = self.wheel.get(key);
        assert_eq!((found_deadline, found.copied()), (deadline, expected));
        assert_eq!(self.wheel.remove(key), expected);
    }

    fn fire(&mut self, now: u64, most: usize) {
        for _ in 0..most {
            let is_due = self.pending.first().is_some_and(|&(deadline, _)| deadline.0 <= now);
            assert_eq!(self.wheel.pop(Moment(now)), is_due.then(|| self.pending.remove(0).1));
            if !is_due {
                let earliest = self.wheel.earliest();
                return assert!(earliest.0 > now || earliest == Moment::NEVER, "a worker would spin");
            }
        }
    }

    fn take(&mut self, step: Step) {
        let count = self.entries.len();
        match step {
            Step::After(span) => self.insert(Moment(self.now.saturating_add(span))),
            Step::Before(span) => self.insert(Moment(self.now.saturating_sub(span))),
            Step::Tie(_) | Step::Remove(_) if count == 0 => {}
            Step::Tie(index) => self.insert(self.entries[index % count].1),
            Step::Remove(index) => self.remove(index % count),
            Step::Advance(span, most) => {
                self.now = self.now.saturating_add(span);
                self.fire(self.now, most);
            }
            Step::Wake if self.wheel.earliest() == Moment::NEVER => {}
            Step::Wake => {
                self.now = self.now.max(self.wheel.earliest().0);
                self.fire(self.now, usize::MAX);
            }
            Step::Lag(span) => self.fire(self.now.saturating_sub(span), usize::MAX),
            Step::Evict => {
                let mut evicted = self.wheel.evict();
                let mut expected: Vec<_> = self.pending.drain(..).map(|(_, value)| value).collect();
                evicted.sort_unstable();
                expected.sort_unstable();
                assert_eq!(evicted, expected);
            }
        }
        assert!(self.pending.first().is_none_or(|&(first, _)| self.wheel.earliest() <= first));
        assert_eq!(self.wheel.is_empty(), self.entries.is_empty());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn it_agrees_with_a_sorted_list(start in span(60), steps in prop::collection::vec(step(), 0..300)) {
        let mut pair = Pair::new(start);
        steps.into_iter().for_each(|step| pair.take(step));
        pair.fire(u64::MAX, usize::MAX);
        prop_assert!(pair.pending.is_empty());
    }
}

#[test]
fn it_gives_back_the_memory_of_a_burst_and_still_works() {
    let mut pair = Pair::new(0);
    (0..10_000).for_each(|number| pair.take(Step::After(number << 12)));
    pair.take(Step::Advance(5000 << 12, usize::MAX));
    (0..10_000).for_each(|_| pair.take(Step::Remove(0)));
    assert!(pair.wheel.entries.capacity().max(pair.wheel.near.capacity()) <= 1024);
    pair.take(Step::After(1));
    pair.take(Step::Wake);
    assert!(pair.pending.is_empty());
}
