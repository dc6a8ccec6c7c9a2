//! The error of a cancelled operation.

use std::{error, fmt, io};

/// Why a scope was cancelled. The first reason stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// Somebody asked for it.
    Requested = 1,
    /// A deadline passed.
    Deadline,
    /// Another child of the same scope failed or panicked.
    SiblingFailed,
    /// The runtime is shutting down.
    Shutdown,
}

impl Reason {
    /// The inverse of `as u8`, with zero for "not cancelled".
    #[inline]
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        match code {
            0 => None,
            1 => Some(Self::Requested),
            2 => Some(Self::Deadline),
            3 => Some(Self::SiblingFailed),
            _ => Some(Self::Shutdown),
        }
    }
}

/// The operation did nothing, because the scope it ran in is cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cancelled(pub(crate) Reason);

impl Cancelled {
    /// Why the scope was cancelled.
    pub fn reason(self) -> Reason {
        self.0
    }

    /// The cancel that an I/O error stands for, if it stands for one.
    pub fn from_io(error: &io::Error) -> Option<Self> {
        let inner: &(dyn error::Error + 'static) = error.get_ref()?;
        std::iter::successors(Some(inner), |error| error.source())
            .find_map(|error| error.downcast_ref().copied())
    }

    /// For the `source` of an error that has no `Cancelled` to lend.
    pub(crate) fn as_source(self) -> &'static (dyn error::Error + 'static) {
        match self.0 {
            Reason::Requested => &Self(Reason::Requested),
            Reason::Deadline => &Self(Reason::Deadline),
            Reason::SiblingFailed => &Self(Reason::SiblingFailed),
            Reason::Shutdown => &Self(Reason::Shutdown),
        }
    }
}

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Reason::Requested => "cancelled",
            Reason::Deadline => "cancelled: the deadline passed",
            Reason::SiblingFailed => "cancelled: a sibling task failed",
            Reason::Shutdown => "cancelled: the runtime is shutting down",
        })
    }
}

impl error::Error for Cancelled {}

/// The kind is `TimedOut` for a deadline and `Other` for the rest. It is never `Interrupted`, which
/// std's `read_exact` and `write_all` would retry for ever. The cancel is the error's `source`.
impl From<Cancelled> for io::Error {
    fn from(cancelled: Cancelled) -> Self {
        let kind =
            if cancelled.0 == Reason::Deadline { io::ErrorKind::TimedOut } else { io::ErrorKind::Other };
        Self::new(kind, Payload(cancelled))
    }
}

/// An `io::Error` leaves its payload out of the chain of sources, so the cancel goes one level further down.
struct Payload(Cancelled);

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl fmt::Display for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl error::Error for Payload {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        Some(&self.0)
    }
}
