//! All the chance in a simulation.

/// How likely a turn is to end at each operation: one in so many. Short turns find a gap between two
/// neighbouring operations, and long ones a gap that only opens late.
const ODDS_OF_A_SWITCH: [usize; 4] = [2, 2, 4, 16];
/// How many ready tasks are compared by rank. With more, some tasks get far ahead of others, which even
/// chances would almost never allow.
const CONTENDERS: [usize; 4] = [1, 1, 3, 12];
/// One draw in so many ignores rank, so that a task which spins cannot starve the one it waits for.
const ODDS_OF_AN_EVEN_DRAW: usize = 32;

/// A SplitMix64 generator, and the style of schedule that its seed has chosen.
pub(super) struct Dice {
    state: u64,
    odds_of_a_switch: usize,
    contenders: usize,
}

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        let mut dice = Self { state: seed, odds_of_a_switch: 1, contenders: 1 };
        dice.odds_of_a_switch = ODDS_OF_A_SWITCH[dice.below(ODDS_OF_A_SWITCH.len())];
        dice.contenders = CONTENDERS[dice.below(CONTENDERS.len())];
        dice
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
        (0..u8::MAX).find(|_| self.below(self.odds_of_a_switch) == 0).unwrap_or(u8::MAX)
    }

    /// One of `count` places, with a leaning to those of high rank.
    pub(super) fn place(&mut self, count: usize, rank: impl Fn(usize) -> u64) -> usize {
        let is_even = count == 1 || self.below(ODDS_OF_AN_EVEN_DRAW) == 0;
        let contenders = if is_even { 1 } else { self.contenders };
        (0..contenders).map(|_| self.below(count)).max_by_key(|&place| rank(place)).unwrap_or(0)
    }
}
