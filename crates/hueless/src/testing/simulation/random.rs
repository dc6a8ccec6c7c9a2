//! All the chance in a simulation.

/// One draw in so many has no bias, so that a task which spins cannot starve the one it waits for.
const ODDS_OF_AN_EVEN_DRAW: usize = 32;

/// Which of a few ready tasks, picked at random, gets the turn.
#[derive(Clone, Copy)]
enum Bias {
    /// The one that has waited longest, so that tasks interleave closely.
    Stalest,
    /// The one of highest rank. Some then get far ahead of others, which even chances would almost
    /// never allow.
    Highest,
}

#[derive(Clone, Copy)]
struct Style {
    /// A turn ends at one operation in so many. Short turns find a gap between two neighbouring
    /// operations, and long ones a gap that only opens late.
    odds_of_a_switch: usize,
    contenders: usize,
    bias: Bias,
}

/// Seeds take these in turn, so that a few in a row try them all.
const STYLES: [Style; 6] = {
    const fn style(odds_of_a_switch: usize, contenders: usize, bias: Bias) -> Style {
        Style { odds_of_a_switch, contenders, bias }
    }
    [
        style(2, 4, Bias::Stalest),
        style(2, 1, Bias::Stalest),
        style(4, 12, Bias::Highest),
        style(3, 4, Bias::Stalest),
        style(2, 3, Bias::Highest),
        style(12, 2, Bias::Stalest),
    ]
};

/// What a draw goes by.
#[derive(Clone, Copy)]
pub(super) struct Priority {
    pub(super) rank: u64,
    /// The number of the latest draw that it has won, or zero.
    pub(super) drawn: u64,
}

/// A generator, and the style of schedule that its seed has chosen.
pub(super) struct Random {
    generator: fastrand::Rng,
    style: Style,
}

impl Random {
    pub(super) fn new(seed: u64) -> Self {
        Self {
            generator: fastrand::Rng::with_seed(seed),
            style: STYLES[(seed % STYLES.len() as u64) as usize],
        }
    }

    pub(super) fn next(&mut self) -> u64 {
        self.generator.u64(..)
    }

    /// Drawn as a `u64`, so that a seed gives the same schedule on every machine.
    fn below(&mut self, bound: usize) -> usize {
        self.generator.u64(..bound as u64) as usize
    }

    /// How many operations a turn may complete.
    pub(super) fn operations(&mut self) -> u8 {
        (0..u8::MAX).find(|_| self.below(self.style.odds_of_a_switch) == 0).unwrap_or(u8::MAX)
    }

    /// One of `count` places.
    pub(super) fn place(&mut self, count: usize, priority: impl Fn(usize) -> Priority) -> usize {
        let Style { contenders, bias, .. } = self.style;
        let is_even = count == 1 || self.below(ODDS_OF_AN_EVEN_DRAW) == 0;
        let merit = |&place: &usize| match bias {
            Bias::Stalest => !priority(place).drawn,
            Bias::Highest => priority(place).rank,
        };
        (0..if is_even { 1 } else { contenders }).map(|_| self.below(count)).max_by_key(merit).unwrap_or(0)
    }
}
