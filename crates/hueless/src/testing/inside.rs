//! What a test's tasks can ask of its schedule.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::simulation::{Idler, Simulation};

#[track_caller]
fn current(function: &str) -> Arc<Simulation> {
    let Some(simulation) = Simulation::current() else {
        panic!(
            "hueless: `testing::{function}` works only in the tasks of `#[hueless::test]` or `testing::Test`"
        );
    };
    simulation
}

/// Waits until every other task has ended or waits, and so do the pool and the event loops.
///
/// The clock does not move meanwhile. It is not a cancellation point.
///
/// # Panics
/// Outside a test.
#[track_caller]
pub fn idle() -> Idle {
    Idle { simulation: current("idle"), idler: None }
}

/// The future of [`idle`].
#[must_use = "it does nothing until `.await` or `.wait()`"]
pub struct Idle {
    simulation: Arc<Simulation>,
    idler: Option<Arc<Idler>>,
}

impl Future for Idle {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { simulation, idler } = &mut *self;
        idler.get_or_insert_with(|| simulation.add_idler()).poll(cx.waker())
    }
}

impl fmt::Debug for Idle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Idle").finish_non_exhaustive()
    }
}

/// The seed of this run. Seed the test's own random numbers with it, and a replay repeats them too.
///
/// # Panics
/// Outside a test.
#[track_caller]
pub fn seed() -> u64 {
    current("seed").rules.seed
}

/// Keeps the clock from jumping until the guard is dropped, for a wait on a slow thread, peer or process.
///
/// While all tasks wait, the clock then follows real time, and that is never taken for a deadlock.
///
/// ```
/// use hueless::{channel, prelude::*, testing, time::timeout};
/// use std::time::Duration;
///
/// testing::Test::new().check(|| {
///     let (sender, receiver) = channel::unbounded();
///     let _real = testing::real_time();
///     std::thread::spawn(move || sender.try_send(7));
///     assert_eq!(timeout(Duration::from_secs(30), receiver.recv()).wait(), Ok(Ok(7)));
/// })?;
/// # Ok::<(), testing::Failure>(())
/// ```
///
/// # Panics
/// Outside a test.
#[track_caller]
pub fn real_time() -> RealTime {
    let simulation = current("real_time");
    simulation.outside.add_real_time_guard();
    RealTime(simulation)
}

/// The guard of [`real_time`]. It can be sent to the thread that the test waits for.
#[must_use = "the clock jumps again as soon as this is dropped"]
pub struct RealTime(Arc<Simulation>);

impl Drop for RealTime {
    fn drop(&mut self) {
        self.0.outside.remove_real_time_guard();
    }
}

impl fmt::Debug for RealTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RealTime").finish_non_exhaustive()
    }
}
