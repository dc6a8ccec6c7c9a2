//! How a test has failed.

use std::time::Duration;
use std::{error, fmt};

use super::environment;
use crate::inspect::Dump;

/// A test has failed. `Display` and `Debug` both say why, how to replay it, and what the tasks were doing.
pub struct Failure(Box<Details>);

struct Details {
    kind: FailureKind,
    cause: String,
    /// The seed, and the time that had passed on the test's clock.
    run: Option<(u64, Duration)>,
    /// What took part that the seed does not govern.
    unseeded: Vec<&'static str>,
    dump: Option<Dump>,
}

/// What made a test fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// The body panicked.
    Panic,
    /// The body returned an error, which has been printed as `#[test]` prints it.
    Error,
    /// The body waits, and nothing is left that could wake it.
    Deadlock,
    /// Timers kept firing for [`max_jumps`](super::Test::max_jumps), and the body has not returned.
    Livelock,
    /// The run took longer than its [`timeout`](super::Test::timeout).
    Timeout,
    /// Tasks were left when the body had returned.
    Leak,
    /// A task panicked and nobody joined it, or a waker panicked.
    UnobservedPanic,
    /// A setting is wrong, or the runtime could not start.
    Setup,
}

impl Failure {
    pub(super) fn setup(cause: String) -> Self {
        Self(Box::new(Details {
            kind: FailureKind::Setup,
            cause,
            run: None,
            unseeded: Vec::new(),
            dump: None,
        }))
    }

    pub(super) fn new(
        kind: FailureKind,
        cause: String,
        seed: u64,
        elapsed: Duration,
        unseeded: Vec<&'static str>,
        dump: Option<Dump>,
    ) -> Self {
        Self(Box::new(Details { kind, cause, run: Some((seed, elapsed)), unseeded, dump }))
    }

    /// What went wrong.
    pub fn kind(&self) -> FailureKind {
        self.0.kind
    }

    /// The seed that replays it; `None` if nothing was run.
    pub fn seed(&self) -> Option<u64> {
        self.0.run.map(|(seed, _)| seed)
    }

    /// False if the seed may not replay it, because the run used a real socket, another thread or a child process.
    pub fn is_replayable(&self) -> bool {
        self.0.unseeded.is_empty()
    }

    /// The tasks as they were then. There is none if the body itself failed, or nothing was run.
    pub fn dump(&self) -> Option<&Dump> {
        self.0.dump.as_ref()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { cause, run, unseeded, dump, .. } = &*self.0;
        f.write_str(cause)?;
        if let Some((seed, elapsed)) = run {
            write!(f, "\n  It failed with seed {seed}, after {elapsed:?} on the test's clock.")?;
            write!(
                f,
                "\n  Replay it with {}={seed}, or with the setting `seed = {seed}`.",
                environment::SEED
            )?;
        }
        if !unseeded.is_empty() {
            write!(f, "\n  The seed may not replay it, since the test used {}.", unseeded.join(" and "))?;
        }
        dump.iter().try_for_each(|dump| write!(f, "\n\n{dump}"))
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl error::Error for Failure {}
