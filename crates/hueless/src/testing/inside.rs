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

/// Runs `start`. The tasks that it starts, and all that those start, are aborted when the test's body returns.
///
/// So a server needs no shutdown, and other tasks are still checked for leaks.
///
/// ```
/// use hueless::{prelude::*, testing, time::sleep};
/// use std::time::Duration;
///
/// fn heartbeat() {
///     while sleep(Duration::from_secs(1)).wait().is_ok() {}
/// }
///
/// testing::Test::new().check(|| {
///     testing::background(|| hueless::go(heartbeat));
/// })?;
/// # Ok::<(), testing::Failure>(())
/// ```
///
/// # Panics
/// Outside a test.
#[track_caller]
pub fn background<T>(start: impl FnOnce() -> T) -> T {
    current("background").background.enter(start)
}

/// Keeps the clock from jumping until the guard is dropped, for a wait on a slow thread or peer.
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
    RealTime { _held: current("real_time").outside.hold_clock() }
}

/// The guard of [`real_time`]. It can be sent to the thread that the test waits for.
#[must_use = "the clock jumps again as soon as this is dropped"]
pub struct RealTime {
    _held: Arc<()>,
}

impl fmt::Debug for RealTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RealTime").finish_non_exhaustive()
    }
}
