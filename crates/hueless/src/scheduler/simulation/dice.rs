//! All the chance in a simulation.

/// One draw in so many has no leaning, so that a task which spins cannot starve the one it waits for.
const ODDS_OF_AN_EVEN_DRAW: usize = 32;

/// Which of a few ready tasks, picked at random, gets the turn.
#[derive(Clone, Copy)]
enum Leaning {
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
    leaning: Leaning,
}

/// Seeds take these in turn, so that a few in a row try them all.
const STYLES: [Style; 6] = {
    const fn style(odds_of_a_switch: usize, contenders: usize, leaning: Leaning) -> Style {
        Style { odds_of_a_switch, contenders, leaning }
    }
    [
        style(2, 4, Leaning::Stalest),
        style(2, 1, Leaning::Stalest),
        style(4, 12, Leaning::Highest),
        style(3, 4, Leaning::Stalest),
        style(2, 3, Leaning::Highest),
        style(12, 2, Leaning::Stalest),
    ]
};

/// What a draw goes by.
#[derive(Clone, Copy)]
pub(super) struct Standing {
    pub(super) rank: u64,
    /// The number of the latest draw that it has won, or zero.
    pub(super) drawn: u64,
}

/// A SplitMix64 generator, and the style of schedule that its seed has chosen.
pub(super) struct Dice {
    state: u64,
    style: Style,
}

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self { state: seed, style: STYLES[(seed % STYLES.len() as u64) as usize] }
    }

    pub(super) fn roll(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let bits = (self.state ^ (self.state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        bits ^ (bits >> 31)
    }

    fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.roll()) * bound as u128) >> 64) as usize
    }

    /// How many operations a turn may complete.
    pub(super) fn operations(&mut self) -> u8 {
        (0..u8::MAX).find(|_| self.below(self.style.odds_of_a_switch) == 0).unwrap_or(u8::MAX)
    }

    /// One of `count` places.
    pub(super) fn place(&mut self, count: usize, standing: impl Fn(usize) -> Standing) -> usize {
        let Style { contenders, leaning, .. } = self.style;
        let is_even = count == 1 || self.below(ODDS_OF_AN_EVEN_DRAW) == 0;
        let merit = |&place: &usize| match leaning {
            Leaning::Stalest => !standing(place).drawn,
            Leaning::Highest => standing(place).rank,
        };
        (0..if is_even { 1 } else { contenders }).map(|_| self.below(count)).max_by_key(merit).unwrap_or(0)
    }
}
