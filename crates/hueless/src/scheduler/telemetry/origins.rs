//! Pairs each turn with the event that made its task ready, which may be on another thread.
//!
//! For one task the two strictly alternate. But estimated times may put a turn just before its cause.

use crate::driver::Moment;
use crate::inspect::timeline::{Origin, Piece, Track};

/// When an event is taken to have happened, and the stamps on either side of it.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) earliest: Moment,
    pub(super) at: Moment,
    pub(super) latest: Moment,
}

impl Span {
    pub(super) fn exactly(at: Moment) -> Self {
        Self { earliest: at, at, latest: at }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Link {
    Ready(Origin),
    /// The piece at this place.
    Begin(usize),
}

struct Step {
    task: u64,
    track: Track,
    span: Span,
    link: Link,
}

#[derive(Default)]
pub(super) struct Links(Vec<Step>);

impl Links {
    pub(super) fn push(&mut self, task: u64, track: Track, span: Span, link: Link) {
        self.0.push(Step { task, track, span, link });
    }

    pub(super) fn resolve(mut self, pieces: &mut [Piece]) {
        self.0.sort_by_key(|step| (step.task, step.span.at));
        for mut steps in self.0.chunk_by(|a, b| a.task == b.task) {
            while let [first, second, ..] = steps {
                let pair = match (first.link, second.link) {
                    (Link::Ready(origin), Link::Begin(piece)) => Some((origin, piece)),
                    (Link::Begin(piece), Link::Ready(origin)) if is_swapped(steps) => Some((origin, piece)),
                    _ => None,
                };
                pair.inspect(|&(origin, piece)| pieces[piece].origin = Some(origin));
                steps = &steps[if pair.is_some() { 2 } else { 1 }..];
            }
        }
    }
}

/// Whether a turn that has no cause before it may have come after the event that follows it.
///
/// If a turn comes next, the event may as well be the cause of that. A wrong guess would shift every
/// later pair by one, so it goes to the turn that it precedes.
fn is_swapped(steps: &[Step]) -> bool {
    let (turn, ready) = (&steps[0], &steps[1]);
    turn.track != ready.track
        && ready.span.earliest < turn.span.latest
        && !steps.get(2).is_some_and(|next| matches!(next.link, Link::Begin(_)))
}
