//! The ways in which one actor waits, and wastes time.

use std::panic::resume_unwind;
use std::thread;
use std::time::{Duration, Instant};

use hueless::time::{sleep, timeout};
use hueless::{Cancelled, blocking, prelude::*, without_switching, yield_now};

use crate::dice::Dice;

pub const PLANNED_PANIC: &str = "a planned panic";

/// What may happen in a scene. Each hides some faults, as a timeout does a lost wake-up, so each is often off.
#[derive(Clone, Copy)]
pub struct Weather {
    /// Actors are cancelled and aborted, and panic.
    pub deadly: bool,
    /// Actors give up on waits, and try again.
    pub hasty: bool,
    /// Actors block and compute without saying so.
    pub stalling: bool,
}

pub struct Actor {
    /// Counts from 0 in its cast.
    pub number: usize,
    pub dice: Dice,
    pub weather: Weather,
    /// It may call `.wait()`. Otherwise it never takes a stack, and can run on an event loop.
    pub may_wait: bool,
}

impl Actor {
    /// Waits for `operation` in either colour.
    pub async fn finish<F: Future>(&self, operation: F) -> F::Output {
        if self.may_wait && self.dice.one_in(2) { operation.wait() } else { operation.await }
    }

    /// The same, but it may drop the operation unfinished.
    pub async fn attempt<F: Future>(&self, operation: F) -> Option<F::Output> {
        if self.weather.hasty && self.dice.one_in(3) {
            self.finish(timeout(self.dice.moment(), operation)).await.ok()
        } else {
            Some(self.finish(operation).await)
        }
    }

    /// Attempts an operation until one attempt finishes.
    pub async fn insist<F: Future>(&self, mut operation: impl FnMut() -> F) -> F::Output {
        loop {
            if let Some(output) = self.attempt(operation()).await {
                return output;
            }
        }
    }

    /// Mostly does nothing. Scenes call it wherever a delay or a death should do no harm.
    pub async fn dawdle(&self) -> Result<(), Cancelled> {
        let Weather { deadly, stalling, .. } = self.weather;
        match self.dice.below(200) {
            0..20 => self.finish(yield_now()).await,
            20..24 => self.finish(sleep(self.dice.moment())).await?,
            24 if self.may_wait => blocking(|| thread::sleep(self.dice.moment())),
            25 if self.may_wait => without_switching(|| sleep(self.dice.moment()).wait())?,
            26 if stalling => thread::sleep(self.stall()),
            27 if stalling => spin(self.stall()),
            28 if deadly && cfg!(panic = "unwind") => {
                let _unwound = self.may_wait.then(|| SleepOnDrop(self.dice.moment()));
                resume_unwind(Box::new(PLANNED_PANIC));
            }
            _ => {}
        }
        Ok(())
    }

    /// Now and then long enough for its site to be marked.
    fn stall(&self) -> Duration {
        if self.dice.one_in(8) { Duration::from_millis(13) } else { self.dice.moment() }
    }
}

fn spin(span: Duration) {
    let start = Instant::now();
    while start.elapsed() < span {}
}

struct SleepOnDrop(Duration);

impl Drop for SleepOnDrop {
    fn drop(&mut self) {
        let _may_be_cancelled = sleep(self.0).wait();
    }
}
