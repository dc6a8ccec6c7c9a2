//! All the chance in a simulation.
//!
//! Some seeds switch tasks often, which finds a bug that needs many tasks to move in step. The others follow PCT
//! (probabilistic concurrency testing): the ready task of highest rank always runs, and at a few points it drops to the lowest
//! rank. That finds a bug that needs one task to stand still at one place while another goes a long way.

use std::time::Duration;

/// One draw in so many has no bias, so that tasks which spin cannot starve the one they wait for.
const ODDS_OF_AN_EVEN_DRAW: usize = 32;
/// The same under PCT, which has these odds of an unplanned drop too. Those also reach the late part of a long run.
const ODDS_OF_AN_UPSET: usize = 512;
/// Some futures begin each poll with the same operations, as hyper's do, and get nowhere in turns of one. So one turn
/// in this many is not cut short. It is a prime, so that tasks which alternate each get one.
const TURNS_TO_A_WHOLE_ONE: usize = 31;
/// PCT spreads its drops over the length of the run, which is not known. So each seed guesses one of these.
const LENGTHS: [usize; 6] = [4, 8, 16, 32, 64, 256];
/// A draw looks at no more ready tasks than this, so that it takes constant time.
const MOST_CONTENDERS: usize = 32;
/// A task starts at this rank or above, and drops below it.
const FIRST_RANKS: u64 = 1 << 63;

/// Short enough that tasks overtake the waiter of a lock.
const SHORT_TURN: Duration = Duration::from_micros(50);
/// As when the thread loses its core. It is long enough for a waiter to get a lock's reservation.
const LONG_TURN: Duration = Duration::from_millis(1);
/// Of eight turns, how many are long. Seeds take these in turn, and their number has no factor in common with the styles'.
const LONG_TURNS: [usize; 5] = [0, 8, 4, 8, 1];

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
enum Style {
    /// A turn ends at one operation in `odds_of_a_switch`. Short turns find a gap between two neighbouring
    /// operations, and long ones a gap that only opens late.
    Mixed { odds_of_a_switch: usize, contenders: usize, bias: Bias },
    /// Each task in turn does one operation, so that copies of the same code all reach the same place together.
    Lockstep,
    /// So many drops in rank are spread over the first draws.
    Pct { drops: usize },
}

/// Seeds take these in turn, so that a few in a row try them all.
const STYLES: [Style; 12] = {
    const fn mixed(odds_of_a_switch: usize, contenders: usize, bias: Bias) -> Style {
        Style::Mixed { odds_of_a_switch, contenders, bias }
    }
    [
        mixed(2, 4, Bias::Stalest),
        Style::Pct { drops: 1 },
        mixed(2, 1, Bias::Stalest),
        Style::Lockstep,
        mixed(4, 12, Bias::Highest),
        Style::Pct { drops: 2 },
        mixed(3, 4, Bias::Stalest),
        Style::Pct { drops: 1 },
        mixed(2, 3, Bias::Highest),
        Style::Pct { drops: 3 },
        mixed(12, 2, Bias::Stalest),
        Style::Pct { drops: 2 },
    ]
};

/// What a draw goes by.
#[derive(Clone, Copy)]
pub(super) struct Priority {
    rank: u64,
    /// The number of the latest draw that it has won, or zero.
    pub(super) drawn: u64,
}

/// A generator, and the style of schedule that its seed has chosen.
pub(super) struct Random {
    generator: fastrand::Rng,
    style: Style,
    long_turns: usize,
    turns: usize,
    /// The draws so far that have had more than one task to choose from.
    choices: usize,
    /// The values of `choices` at which the winner has yet to drop in rank.
    drops: Vec<usize>,
}

impl Random {
    pub(super) fn new(seed: u64) -> Self {
        let mut random = Self {
            generator: fastrand::Rng::with_seed(seed),
            style: STYLES[(seed % STYLES.len() as u64) as usize],
            long_turns: LONG_TURNS[(seed % LONG_TURNS.len() as u64) as usize],
            turns: 0,
            choices: 0,
            drops: Vec::new(),
        };
        if let Style::Pct { drops } = random.style {
            let length = LENGTHS[random.below(LENGTHS.len())] * drops;
            random.drops = (0..drops).map(|_| 1 + random.below(length)).collect();
        }
        random
    }

    pub(super) fn next(&mut self) -> u64 {
        self.generator.u64(..)
    }

    /// Drawn as a `u64`, so that a seed gives the same schedule on every machine.
    fn below(&mut self, bound: usize) -> usize {
        self.generator.u64(..bound as u64) as usize
    }

    pub(super) fn first_priority(&mut self) -> Priority {
        Priority { rank: self.next() | FIRST_RANKS, drawn: 0 }
    }

    /// The priority of a task that has won the draw of this number.
    pub(super) fn after_draw(&mut self, priority: Priority, drawn: u64) -> Priority {
        let is_planned = self.drops.extract_if(.., |&mut at| at == self.choices).count() > 0;
        let drops =
            is_planned || (matches!(self.style, Style::Pct { .. }) && self.below(ODDS_OF_AN_UPSET) == 0);
        Priority { rank: if drops { FIRST_RANKS - drawn } else { priority.rank }, drawn }
    }

    /// How many operations a turn may begin.
    pub(super) fn operations(&mut self) -> u8 {
        self.turns += 1;
        match self.style {
            Style::Lockstep | Style::Pct { .. } if self.turns.is_multiple_of(TURNS_TO_A_WHOLE_ONE) => u8::MAX,
            Style::Mixed { odds_of_a_switch, .. } => {
                (0..u8::MAX).find(|_| self.below(odds_of_a_switch) == 0).unwrap_or(u8::MAX)
            }
            Style::Lockstep => 1,
            // A draw before every operation. With none, a task that has been woken stops before its next.
            Style::Pct { .. } => u8::from(self.below(8) != 0),
        }
    }

    /// How long a turn takes, as locks see it.
    pub(super) fn span(&mut self) -> Duration {
        if self.below(8) < self.long_turns { LONG_TURN } else { SHORT_TURN }
    }

    /// One of `count` places.
    pub(super) fn place(&mut self, count: usize, priority: impl Fn(usize) -> Priority) -> usize {
        self.choices += usize::from(count > 1);
        let (contenders, bias, odds_of_even) = match self.style {
            Style::Mixed { contenders, bias, .. } => (Some(contenders), bias, ODDS_OF_AN_EVEN_DRAW),
            Style::Lockstep => (None, Bias::Stalest, ODDS_OF_AN_EVEN_DRAW),
            Style::Pct { .. } => (None, Bias::Highest, ODDS_OF_AN_UPSET),
        };
        if count == 1 || self.below(odds_of_even) == 0 {
            return self.below(count);
        }
        let merit = |&place: &usize| match bias {
            Bias::Stalest => !priority(place).drawn,
            Bias::Highest => priority(place).rank,
        };
        let best = match contenders.or((count > MOST_CONTENDERS).then_some(MOST_CONTENDERS)) {
            Some(contenders) => (0..contenders).map(|_| self.below(count)).max_by_key(merit),
            None => (0..count).max_by_key(merit),
        };
        best.unwrap_or(0)
    }
}
