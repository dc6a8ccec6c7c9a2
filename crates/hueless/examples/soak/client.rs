//! A task that uses a primitive: how it waits, and the faults that it injects.

use std::panic::resume_unwind;
use std::thread;
use std::time::{Duration, Instant};

use hueless::time::{sleep, timeout};
use hueless::{Cancelled, blocking, prelude::*, without_switching, yield_now};

use crate::random::Random;

pub const PLANNED_PANIC: &str = "a planned panic";

/// The faults to inject. Each can hide a bug, as a timeout hides a lost wake-up, so each is often off.
#[derive(Clone, Copy)]
pub struct Faults {
    /// Clients are cancelled and aborted, and panic.
    pub kills: bool,
    /// Clients give up on waits, and try again.
    pub timeouts: bool,
    /// Clients block and compute without saying so.
    pub stalls: bool,
}

pub struct Client {
    /// Its index among the clients that were started with it.
    pub number: usize,
    pub random: Random,
    pub faults: Faults,
    /// It may call `.wait()`. Otherwise it never takes a stack, and can run on an event loop.
    pub may_wait: bool,
}

impl Client {
    /// Waits for `operation` in either colour.
    pub async fn finish<F: Future>(&self, operation: F) -> F::Output {
        if self.may_wait && self.random.one_in(2) { operation.wait() } else { operation.await }
    }

    /// The same, but it may drop the operation unfinished.
    pub async fn attempt<F: Future>(&self, operation: F) -> Option<F::Output> {
        if self.faults.timeouts && self.random.one_in(3) {
            self.finish(timeout(self.random.delay(), operation)).await.ok()
        } else {
            Some(self.finish(operation).await)
        }
    }

    /// Attempts an operation until one attempt finishes.
    pub async fn retry<F: Future>(&self, mut operation: impl FnMut() -> F) -> F::Output {
        loop {
            if let Some(output) = self.attempt(operation()).await {
                return output;
            }
        }
    }

    /// Mostly does nothing. Scenarios call it wherever a delay or a panic should do no harm.
    pub async fn maybe_fault(&self) -> Result<(), Cancelled> {
        let Faults { kills, stalls, .. } = self.faults;
        match self.random.below(200) {
            0..20 => self.finish(yield_now()).await,
            20..24 => self.finish(sleep(self.random.delay())).await?,
            24 if self.may_wait => blocking(|| thread::sleep(self.random.delay())),
            25 if self.may_wait => without_switching(|| sleep(self.random.delay()).wait())?,
            26 if stalls => thread::sleep(self.stall()),
            27 if stalls => spin(self.stall()),
            28 if kills && cfg!(panic = "unwind") => {
                let _unwound = self.may_wait.then(|| SleepOnDrop(self.random.delay()));
                resume_unwind(Box::new(PLANNED_PANIC));
            }
            _ => {}
        }
        Ok(())
    }

    /// One in eight is longer than the stall threshold, so that it is reported.
    fn stall(&self) -> Duration {
        if self.random.one_in(8) { Duration::from_millis(13) } else { self.random.delay() }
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
