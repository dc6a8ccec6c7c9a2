//! Chooses which of a thread's ready tasks have their delay measured.
//!
//! Each is chosen with a probability that was fixed before it became ready, and is then counted as the
//! inverse of that. So the estimate has no bias, however the probability follows the load. The gaps
//! between choices are geometric, which keeps them out of step with any pattern in the program, and
//! means that a gap may be drawn afresh at any time.

use std::cell::Cell;

use crate::driver::Moment;

/// The mean time between one thread's samples under load. Each costs about a thousandth of this.
const SPACING_NANOS: u64 = 250_000;
/// After a quiet time, this many in a row are all measured.
const BURST: u64 = 256;
/// With no sample for this long, the load has fallen.
const QUIET_NANOS: u64 = 16 * SPACING_NANOS;

pub(super) struct Sampler {
    /// One in two to the power of this is chosen.
    rarity: Cell<u32>,
    most_rarity: u32,
    /// Time that has passed and has not been spent on samples, as of `paid_until`.
    credit: Cell<u64>,
    paid_until: Cell<Moment>,
    /// The generator's state. Zero until it is first needed.
    random: Cell<u64>,
}

impl Sampler {
    pub(super) const fn new(most_rarity: u32) -> Self {
        Self {
            rarity: Cell::new(0),
            most_rarity,
            credit: Cell::new(BURST * SPACING_NANOS),
            paid_until: Cell::new(Moment(0)),
            random: Cell::new(0),
        }
    }

    /// How many tasks to pass over before the next that is chosen.
    pub(super) fn draw_gap(&self) -> i64 {
        match self.rarity.get() {
            0 => 0,
            rarity => (self.uniform().ln() / (-1.0 / f64::from(1u32 << rarity)).ln_1p()) as i64,
        }
    }

    /// Returns how many tasks the one just chosen stands for. A new gap must then be drawn.
    pub(super) fn choose(&self, now: Moment) -> u64 {
        let rarity = self.rarity.get();
        let left = self.earn(now).checked_sub(SPACING_NANOS);
        self.credit.set(left.unwrap_or(0));
        self.rarity.set(match left {
            None => (rarity + 1).min(self.most_rarity),
            Some(0..SPACING_NANOS) => rarity,
            Some(_) => rarity.saturating_sub(1),
        });
        1 << rarity
    }

    /// Chooses more often after a quiet time. Returns whether a new gap must be drawn.
    #[inline]
    pub(super) fn review(&self, now: Moment) -> bool {
        let is_quiet = self.rarity.get() > 0 && now.0 > self.paid_until.get().0 + QUIET_NANOS;
        if is_quiet {
            self.credit.set(self.earn(now));
            self.rarity.set(self.rarity.get() / 2);
        }
        is_quiet
    }

    fn earn(&self, now: Moment) -> u64 {
        let passed = now.0.saturating_sub(self.paid_until.replace(now).0);
        (self.credit.get() + passed).min(BURST * SPACING_NANOS)
    }

    /// Above zero, and at most one.
    fn uniform(&self) -> f64 {
        let seed = Some(self.random.get()).filter(|&state| state != 0).unwrap_or(self.paid_until.get().0);
        let mut random = fastrand::Rng::with_seed(seed);
        let uniform = 1.0 - random.f64();
        self.random.set(random.get_seed());
        uniform
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use super::*;

    /// Gives each event a class and the nanoseconds since the one before. Returns the estimated number
    /// in each class, and the number of samples.
    fn estimate(events: impl Iterator<Item = (usize, u64)>) -> ([f64; 2], u64) {
        let (sampler, mut now) = (Sampler::new(14), Moment(1));
        let (mut gap, mut classes, mut samples) = (0, [0.0; 2], 0);
        for (class, pause) in events {
            now.0 += pause;
            if sampler.review(now) {
                gap = sampler.draw_gap();
            }
            gap -= 1;
            if gap < 0 {
                classes[class] += sampler.choose(now) as f64;
                samples += 1;
                gap = sampler.draw_gap();
            }
        }
        (classes, samples)
    }

    #[track_caller]
    fn assert_near(estimates: [f64; 2], truths: [f64; 2]) {
        for (estimate, truth) in estimates.into_iter().zip(truths) {
            assert!((estimate / truth - 1.0).abs() < 0.1, "{estimates:?} for {truths:?}");
        }
    }

    #[test]
    fn a_quiet_thread_measures_everything() {
        let events = (0..1000).map(|event| (event % 2, if event % 100 == 0 { 30_000_000 } else { 50 }));
        assert_eq!(estimate(events), ([500.0; 2], 1000));
    }

    #[test]
    fn a_pattern_in_the_program_is_not_followed() {
        let (classes, samples) = estimate((0..2_000_000).map(|event| (usize::from(event % 4 == 0), 2000)));
        assert_near(classes, [1_500_000.0, 500_000.0]);
        assert!(samples < 25_000, "{samples}");
    }

    #[test]
    fn busy_and_quiet_times_count_by_their_events() {
        let busy_then_quiet = |event| if event % 10_000 < 9000 { (0, 500) } else { (1, 20_000) };
        assert_near(estimate((0..5_000_000).map(busy_then_quiet)).0, [4_500_000.0, 500_000.0]);
    }
}
