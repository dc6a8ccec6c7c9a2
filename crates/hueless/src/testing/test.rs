//! A test's settings, and the run of all its seeds.

use std::future::poll_fn;
use std::panic::Location;
use std::pin::pin;
use std::process::{ExitCode, Termination};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use super::Failure;
use super::environment::Environment;
use super::simulation::Rules;
use super::trial::{Body, Trial};
use crate::runtime::Builder;
use crate::runtime::wait_at;

/// The settings of a test. In `#[hueless::test(name = value)]`, each name is one of these methods.
///
/// An environment variable wins over its setting, so that any test can be replayed without an edit.
///
/// ```
/// use hueless::testing::{FailureKind, Test};
///
/// let failure = Test::new().check(|| _ = hueless::spawn(std::future::pending::<()>())).unwrap_err();
/// assert_eq!(failure.kind(), FailureKind::Leak);
/// ```
#[derive(Clone, Debug)]
#[must_use = "a test does nothing until `check`"]
pub struct Test {
    rules: Rules,
    seeds: u64,
    timeout: Duration,
    runtime: Builder,
}

impl Default for Test {
    fn default() -> Self {
        let patience = Duration::from_secs(5);
        let (allow_leaks, simulate_network) = (false, false);
        let rules =
            Rules { seed: 0, preempt: true, allow_leaks, simulate_network, patience, max_jumps: 500_000 };
        Self { rules, seeds: 1, timeout: Duration::from_secs(60), runtime: Builder::default() }
    }
}

impl Test {
    /// A test with the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The first seed. The default is 0.
    ///
    /// `HUELESS_TEST_SEED` runs the one seed that it names, unless `HUELESS_TEST_SEEDS` is set as well.
    pub fn seed(mut self, seed: u64) -> Self {
        self.rules.seed = seed;
        self
    }

    /// How many seeds to try, counting up from the first (`HUELESS_TEST_SEEDS`). The default is 1.
    pub fn seeds(mut self, count: u64) -> Self {
        self.seeds = count;
        self
    }

    /// Whether TCP, UDP and name look-ups run in memory, on the test's clock and seed. The default is false.
    ///
    /// Each seed has a network of its own, so any port is free. [`Host`](super::Host) adds machines, and
    /// [`Network`](super::Network) faults. Unix sockets, and sockets from std, stay real.
    pub fn simulate_network(mut self, simulate: bool) -> Self {
        self.rules.simulate_network = simulate;
        self
    }

    /// Whether a task may be made to yield before any of our operations, even one that need not wait.
    ///
    /// The default is true. Turn it off to poll a future by hand and expect it to be ready.
    pub fn preempt(mut self, preempt: bool) -> Self {
        self.rules.preempt = preempt;
        self
    }

    /// Whether tasks may outlive the body. They are then aborted. The default is false.
    pub fn allow_leaks(mut self, allow: bool) -> Self {
        self.rules.allow_leaks = allow;
        self
    }

    /// How often the clock may jump to a timer before the test counts as stuck. The default is 500,000.
    pub fn max_jumps(mut self, jumps: u64) -> Self {
        self.rules.max_jumps = jumps;
        self
    }

    /// How long, in real time, a test in which all wait is given for another thread or a new connection
    /// to wake it. The default is 5 s. Where there can be none, it fails at once.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.rules.patience = patience;
        self
    }

    /// The most real time for each seed (`HUELESS_TEST_TIMEOUT`). The default is 60 s.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = limit;
        self
    }

    /// The settings of the runtime, but for its clock and its number of workers.
    pub fn runtime(mut self, builder: Builder) -> Self {
        self.runtime = builder;
        self
    }

    /// Runs `body` as a task once for each seed, each time in a new runtime, and stops at the first failure.
    ///
    /// It may return whatever a `#[test]` may. It cannot borrow, since a stuck body is left behind.
    #[track_caller]
    pub fn check<T: Termination>(&self, body: impl Fn() -> T + Send + Sync + 'static) -> Result<(), Failure> {
        self.try_seeds(Arc::new(move |_| body().report()))
    }

    /// As [`check`](Self::check), for an async body. Its future need not be `Send`.
    #[track_caller]
    pub fn check_async<F>(&self, body: impl Fn() -> F + Send + Sync + 'static) -> Result<(), Failure>
    where
        F: IntoFuture<Output: Termination>,
    {
        let site = Location::caller();
        self.try_seeds(Arc::new(move |simulation| {
            let mut future = pin!(body().into_future());
            // The task is in a `.wait()`, where an abort would not drop the future.
            let until_aborted = poll_fn(|cx| {
                if simulation.is_over() {
                    return Poll::Ready(ExitCode::FAILURE);
                }
                future.as_mut().poll(cx).map(Termination::report)
            });
            wait_at(until_aborted, site)
        }))
    }

    #[track_caller]
    fn try_seeds(&self, body: Body) -> Result<(), Failure> {
        if self.seeds == 0 {
            return Err(Failure::setup("seeds is 0, but must be 1 or more".into()));
        }
        if self.timeout.is_zero() {
            return Err(Failure::setup("timeout is 0, but must be above zero".into()));
        }
        let environment = Environment::read().map_err(Failure::setup)?;
        let first = environment.seed.unwrap_or(self.rules.seed);
        let seeds = environment.seeds.or(environment.seed.map(|_| 1)).unwrap_or(self.seeds);
        let (timeout, site) = (environment.timeout.unwrap_or(self.timeout), Location::caller());
        (0..seeds).try_for_each(|offset| {
            let rules = Rules { seed: first.wrapping_add(offset), ..self.rules };
            Trial::start(self.runtime.clone(), rules, timeout)?.run(body.clone(), site)
        })
    }
}
