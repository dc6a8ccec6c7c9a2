//! Pairs each turn with the event that made its task ready, which may be on another thread.
//!
//! For one task the two strictly alternate, so they are paired by counting. Estimated times could not do
//! it. Times only show where one side is missing, as at the start of a recording.

use super::timeline::{Origin, Piece, Track};
use crate::driver::Moment;

/// Where and when an event is taken to have happened, and the stamps on either side of it.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) track: Track,
    pub(super) earliest: Moment,
    pub(super) at: Moment,
    pub(super) latest: Moment,
}

impl Span {
    fn surely_precedes(self, other: Self) -> bool {
        if self.track == other.track { self.at < other.at } else { self.latest < other.earliest }
    }
}

pub(super) struct Step<T> {
    pub(super) task: u64,
    pub(super) span: Span,
    pub(super) what: T,
}

#[derive(Default)]
pub(super) struct Links {
    pub(super) causes: Vec<Step<Origin>>,
    /// Each with the place of its piece.
    pub(super) turns: Vec<Step<usize>>,
}

impl Links {
    pub(super) fn resolve(mut self, pieces: &mut [Piece]) {
        self.causes.sort_unstable_by_key(|cause| (cause.task, cause.span.at));
        self.turns.sort_unstable_by_key(|turn| (turn.task, turn.span.at));
        let mut causes = self.causes.chunk_by(|a, b| a.task == b.task).peekable();
        for turns in self.turns.chunk_by(|a, b| a.task == b.task) {
            while causes.next_if(|causes| causes[0].task < turns[0].task).is_some() {}
            if let Some(causes) = causes.next_if(|causes| causes[0].task == turns[0].task) {
                pair(causes, turns, pieces);
            }
        }
    }
}

/// Both are of one task, and not empty.
fn pair(mut causes: &[Step<Origin>], turns: &[Step<usize>], pieces: &mut [Piece]) {
    let first_is_lost = causes.len() < turns.len() && turns[0].span.at < causes[0].span.at;
    for turn in &turns[first_is_lost.into()..] {
        while causes.get(1).is_some_and(|later| later.span.surely_precedes(turn.span)) {
            causes = &causes[1..];
        }
        if let [cause, rest @ ..] = causes
            && !turn.span.surely_precedes(cause.span)
        {
            pieces[turn.what].origin = Some(cause.what);
            causes = rest;
        }
    }
}
