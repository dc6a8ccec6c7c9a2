//! The errors of acquiring permits.

use std::{error, fmt, io};

use crate::cancel::Cancelled;

/// A wait for permits ended without any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AcquireError {
    /// The semaphore is closed.
    Closed,
    /// The scope that the wait ran in is cancelled.
    Cancelled(Cancelled),
}

/// The permits could not be had at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TryAcquireError {
    /// The semaphore is closed.
    Closed,
    /// Too few are free, or they are reserved for a waiter.
    NoPermits,
}

const CLOSED: &str = "the semaphore is closed";

impl AcquireError {
    /// For the locks, whose permits are never closed.
    pub(super) fn into_cancelled(self) -> Cancelled {
        match self {
            Self::Cancelled(cancelled) => cancelled,
            Self::Closed => unreachable!("only a semaphore can be closed"),
        }
    }
}

impl fmt::Display for AcquireError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Closed => f.write_str(CLOSED),
            Self::Cancelled(cancelled) => cancelled.fmt(f),
        }
    }
}

impl fmt::Display for TryAcquireError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Closed => CLOSED,
            Self::NoPermits => "the semaphore has too few permits",
        })
    }
}

impl error::Error for AcquireError {}

impl error::Error for TryAcquireError {}

impl From<Cancelled> for AcquireError {
    fn from(cancelled: Cancelled) -> Self {
        Self::Cancelled(cancelled)
    }
}

/// The kind is `BrokenPipe` if the semaphore is closed. A cancel converts as [`Cancelled`] does.
impl From<AcquireError> for io::Error {
    fn from(error: AcquireError) -> Self {
        match error {
            AcquireError::Closed => Self::new(io::ErrorKind::BrokenPipe, error),
            AcquireError::Cancelled(cancelled) => cancelled.into(),
        }
    }
}

/// The kind is `BrokenPipe` if the semaphore is closed, and otherwise `WouldBlock`.
impl From<TryAcquireError> for io::Error {
    fn from(error: TryAcquireError) -> Self {
        let kind = match error {
            TryAcquireError::Closed => io::ErrorKind::BrokenPipe,
            TryAcquireError::NoPermits => io::ErrorKind::WouldBlock,
        };
        Self::new(kind, error)
    }
}
