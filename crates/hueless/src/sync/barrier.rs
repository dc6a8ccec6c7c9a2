//! A meeting point for a fixed number of parties.

use std::fmt;

use super::gate::{Gate, Rule};
use crate::cancel::Cancelled;
use crate::park::{WaitList, Wakes};
use crate::report::WaitKind;
use crate::sys::sync::const_unless_loom;

/// Holds back those who arrive until there are enough, lets them all go, and begins again.
///
/// ```
/// use hueless::{prelude::*, sync::Barrier};
///
/// static START: Barrier = Barrier::new(2);
///
/// let other = hueless::spawn(START.arrive());
/// let (mine, theirs) = (START.arrive().wait()?, other.wait()??);
/// assert_ne!(mine.is_leader(), theirs.is_leader());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Barrier(Gate<Round>);

struct Round {
    parties: usize,
    waiting: usize,
}

impl Rule for Round {
    const KIND: WaitKind = WaitKind::Barrier;
    type Output = BarrierWaitResult;

    fn arrive(&mut self, waiters: &mut WaitList, wakes: &mut Wakes) -> bool {
        self.waiting += 1;
        let is_full = self.waiting >= self.parties;
        if is_full {
            self.waiting = 0;
            waiters.wake_all(wakes);
        }
        is_full
    }

    fn withdraw(&mut self) {
        self.waiting -= 1;
    }

    fn output(at_once: bool) -> BarrierWaitResult {
        BarrierWaitResult { is_leader: at_once }
    }
}

impl Barrier {
    const_unless_loom! {
        /// A barrier that opens for each `parties` arrivals. Zero is taken as one.
        pub fn new(parties: usize) -> Self {
            Self(Gate::new(Round { parties, waiting: 0 }))
        }
    }

    /// Arrives, and waits for the others.
    ///
    /// A wait that is cancelled or dropped before the last party has come withdraws: it no longer
    /// counts, and the others wait for a replacement. From then on it has counted, and gives `Ok`.
    #[track_caller]
    pub fn arrive(&self) -> impl Future<Output = Result<BarrierWaitResult, Cancelled>> + Unpin {
        self.0.pass()
    }
}

impl fmt::Debug for Barrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parties, waiting) = self.0.read(|round| (round.parties, round.waiting));
        f.debug_struct("Barrier").field("parties", &parties).field("waiting", &waiting).finish()
    }
}

/// What a party learns as it passes a [`Barrier`].
#[derive(Clone, Copy, Debug)]
pub struct BarrierWaitResult {
    is_leader: bool,
}

impl BarrierWaitResult {
    /// True for one party in each round: the last to arrive.
    pub fn is_leader(&self) -> bool {
        self.is_leader
    }
}
