//! Seeded choices.

use std::ops::RangeInclusive;
use std::sync::Mutex;
use std::time::Duration;

use fastrand::Rng;

/// A generator that the futures of one client can share.
pub struct Random(Mutex<Rng>);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Mutex::new(Rng::with_seed(seed)))
    }

    /// A generator for another task, whose choices then do not depend on who runs first.
    pub fn fork(&self) -> Self {
        Self(Mutex::new(self.0.lock().unwrap().fork()))
    }

    pub fn within(&self, range: RangeInclusive<usize>) -> usize {
        self.0.lock().unwrap().usize(range)
    }

    pub fn below(&self, bound: usize) -> usize {
        self.within(0..=bound - 1)
    }

    pub fn one_in(&self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Up to 2 ms, with each order of magnitude as likely as the next, since races come at every scale.
    pub fn delay(&self) -> Duration {
        Duration::from_micros(self.below(2 << self.below(11)) as u64)
    }
}
