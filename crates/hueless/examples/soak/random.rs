//! Seeded choices.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub struct Dice {
    seed: u64,
    rolls: AtomicU64,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { seed, rolls: AtomicU64::new(0) }
    }

    /// Dice for another task, whose choices then do not depend on who runs first.
    pub fn fork(&self) -> Self {
        Self::new(self.roll())
    }

    pub fn roll(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.seed, self.rolls.fetch_add(1, Relaxed)).hash(&mut hasher);
        hasher.finish()
    }

    pub fn below(&self, bound: usize) -> usize {
        self.roll() as usize % bound
    }

    pub fn within(&self, range: RangeInclusive<usize>) -> usize {
        range.start() + self.below(range.end() - range.start() + 1)
    }

    pub fn one_in(&self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Up to 2 ms, with each order of magnitude as likely as the next, since races come at every scale.
    pub fn moment(&self) -> Duration {
        Duration::from_micros(self.below(2 << self.below(11)) as u64)
    }
}
