//! How a task can end without a result.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::{error, fmt, io};

use super::context;
use crate::cancel::{Cancelled, Reason};
use crate::report::{Report, Reporter, TaskInfo, panic_message};
use crate::sys::sync::unpoisoned;

/// A task panicked, or was aborted before it returned.
pub struct JoinError(Repr);

enum Repr {
    Aborted(Reason),
    Panicked(Box<Panic>),
}

struct Panic {
    /// The mutex makes the error `Sync`.
    payload: Mutex<Box<dyn Any + Send>>,
    message: String,
    task: TaskInfo,
    /// The handle may outlive the runtime.
    reporter: AssertUnwindSafe<Reporter>,
}

impl JoinError {
    pub(super) fn aborted(reason: Reason) -> Self {
        Self(Repr::Aborted(reason))
    }

    pub(super) fn panicked(payload: Box<dyn Any + Send>, task: TaskInfo, reporter: Reporter) -> Self {
        let (message, reporter) = (panic_message(&*payload), AssertUnwindSafe(reporter));
        Self(Repr::Panicked(Box::new(Panic { payload: Mutex::new(payload), message, task, reporter })))
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        matches!(self.0, Repr::Panicked(_))
    }

    /// Whether the task was dropped before it returned, by [`abort`](super::JoinHandle::abort) or a shutdown.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled().is_some()
    }

    /// The cancel that ended the task, unless it panicked.
    pub fn cancelled(&self) -> Option<Cancelled> {
        match self.0 {
            Repr::Aborted(reason) => Some(Cancelled(reason)),
            Repr::Panicked(_) => None,
        }
    }

    /// The panic's payload, for [`std::panic::resume_unwind`]; or the error back if it is not a panic.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        match self.0 {
            Repr::Panicked(panic) => Ok(unpoisoned(panic.payload.into_inner())),
            Repr::Aborted(_) => Err(self),
        }
    }

    /// Disposes of an error that nobody will look at, with a report if it is a panic. Never unwinds.
    #[cold]
    pub(crate) fn report_unobserved(self) {
        if let Repr::Panicked(panic) = self.0 {
            let Panic { payload, message, task, reporter } = *panic;
            context::without_switching(|| reporter.deliver(&Report::UnobservedPanic { task, message }));
            // A payload's destructor may panic, and so may that of its payload.
            std::mem::forget(catch_unwind(|| drop(payload)));
        }
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Aborted(reason) => write!(f, "the task was {}", Cancelled(*reason)),
            Repr::Panicked(panic) => write!(f, "{} panicked: {:?}", panic.task, panic.message),
        }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinError({self})")
    }
}

impl error::Error for JoinError {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        self.cancelled().map(Cancelled::as_source)
    }
}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        error.cancelled().map_or_else(|| Self::other(error), Self::from)
    }
}
