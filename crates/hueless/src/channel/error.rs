//! Why a send or a receive failed. A failed send always gives its value back.

use std::{fmt, io};

use crate::cancel::Cancelled;

/// Why a value was not sent.
#[derive(Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SendError<T> {
    /// The channel is closed.
    Closed(T),
    /// The sender's scope is cancelled.
    Cancelled(T, Cancelled),
}

/// Why a value could not be sent at once.
#[derive(Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum TrySendError<T> {
    /// There is no room.
    Full(T),
    /// The channel is closed.
    Closed(T),
}

/// Why a value was not sent in time.
#[derive(Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SendTimeoutError<T> {
    /// The time limit passed.
    TimedOut(T),
    /// The channel is closed.
    Closed(T),
    /// The sender's scope is cancelled.
    Cancelled(T, Cancelled),
}

/// Why nothing was received.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecvError {
    /// The channel is closed, and everything in it has been received.
    Closed,
    /// The receiver's scope is cancelled.
    Cancelled(Cancelled),
}

/// Why nothing could be received at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TryRecvError {
    /// There is nothing yet.
    Empty,
    /// The channel is closed, and everything in it has been received.
    Closed,
}

/// Why nothing was received in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecvTimeoutError {
    /// The time limit passed.
    TimedOut,
    /// The channel is closed, and everything in it has been received.
    Closed,
    /// The receiver's scope is cancelled.
    Cancelled(Cancelled),
}

/// What the errors have in common, which decides their text and their `io::Error`.
#[derive(Clone, Copy, Debug)]
pub(super) enum Cause {
    Closed,
    Cancelled(Cancelled),
    Full,
    Empty,
    TimedOut,
    Lagged(u64),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Closed => f.write_str("the channel is closed"),
            Self::Cancelled(cancelled) => cancelled.fmt(f),
            Self::Full => f.write_str("the channel is full"),
            Self::Empty => f.write_str("the channel is empty"),
            Self::TimedOut => f.write_str("timed out waiting on the channel"),
            Self::Lagged(missed) => write!(f, "the receiver fell behind and missed {missed} of the values"),
        }
    }
}

impl From<Cause> for io::Error {
    fn from(cause: Cause) -> Self {
        let kind = match cause {
            Cause::Cancelled(cancelled) => return cancelled.into(),
            Cause::Closed => io::ErrorKind::BrokenPipe,
            Cause::Full | Cause::Empty => io::ErrorKind::WouldBlock,
            Cause::TimedOut => io::ErrorKind::TimedOut,
            Cause::Lagged(_) => io::ErrorKind::Other,
        };
        Self::new(kind, cause.to_string())
    }
}

macro_rules! errors {
    ($($name:ident $(<$value:ident>)? { $($variant:pat => $cause:expr,)* })*) => {$(
        impl$(<$value>)? $name$(<$value>)? {
            fn cause(&self) -> Cause {
                match *self { $($variant => $cause,)* }
            }
        }

        impl$(<$value>)? std::fmt::Display for $name$(<$value>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&self.cause(), f)
            }
        }

        impl$(<$value>)? std::error::Error for $name$(<$value>)? {
            fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
                if let Cause::Cancelled(cancelled) = self.cause() { Some(cancelled.as_source()) } else { None }
            }
        }

        impl$(<$value>)? From<$name$(<$value>)?> for std::io::Error {
            fn from(error: $name$(<$value>)?) -> Self {
                error.cause().into()
            }
        }

        $(
            /// Leaves the value out, so that `unwrap` works whatever its type.
            impl<$value> std::fmt::Debug for $name<$value> {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    std::fmt::Debug::fmt(&self.cause(), f)
                }
            }
        )?
    )*};
}
pub(super) use errors;

errors! {
    SendError<T> {
        Self::Closed(_) => Cause::Closed,
        Self::Cancelled(_, cancelled) => Cause::Cancelled(cancelled),
    }
    TrySendError<T> {
        Self::Full(_) => Cause::Full,
        Self::Closed(_) => Cause::Closed,
    }
    SendTimeoutError<T> {
        Self::TimedOut(_) => Cause::TimedOut,
        Self::Closed(_) => Cause::Closed,
        Self::Cancelled(_, cancelled) => Cause::Cancelled(cancelled),
    }
    RecvTimeoutError {
        Self::TimedOut => Cause::TimedOut,
        Self::Closed => Cause::Closed,
        Self::Cancelled(cancelled) => Cause::Cancelled(cancelled),
    }
    RecvError {
        Self::Closed => Cause::Closed,
        Self::Cancelled(cancelled) => Cause::Cancelled(cancelled),
    }
    TryRecvError {
        Self::Empty => Cause::Empty,
        Self::Closed => Cause::Closed,
    }
}

impl<T> SendError<T> {
    /// The outcome of a send that has stopped waiting. If the value has gone, a cancel came too late.
    #[inline]
    pub(crate) fn if_unsent(value: Option<T>, waited: Result<(), Cancelled>) -> Result<(), Self> {
        match (value, waited) {
            (None, _) => Ok(()),
            (Some(value), Ok(())) => Err(Self::Closed(value)),
            (Some(value), Err(cancelled)) => Err(Self::Cancelled(value, cancelled)),
        }
    }

    /// The value that was not sent.
    pub fn into_inner(self) -> T {
        let (Self::Closed(value) | Self::Cancelled(value, _)) = self;
        value
    }
}

impl<T> TrySendError<T> {
    /// The value that was not sent.
    pub fn into_inner(self) -> T {
        let (Self::Full(value) | Self::Closed(value)) = self;
        value
    }
}

impl<T> SendTimeoutError<T> {
    /// The value that was not sent.
    pub fn into_inner(self) -> T {
        let (Self::TimedOut(value) | Self::Closed(value) | Self::Cancelled(value, _)) = self;
        value
    }
}

impl<T> From<SendError<T>> for SendTimeoutError<T> {
    fn from(error: SendError<T>) -> Self {
        match error {
            SendError::Closed(value) => Self::Closed(value),
            SendError::Cancelled(value, cancelled) => Self::Cancelled(value, cancelled),
        }
    }
}

impl From<RecvError> for RecvTimeoutError {
    fn from(error: RecvError) -> Self {
        match error {
            RecvError::Closed => Self::Closed,
            RecvError::Cancelled(cancelled) => Self::Cancelled(cancelled),
        }
    }
}

impl From<Cancelled> for RecvError {
    fn from(cancelled: Cancelled) -> Self {
        Self::Cancelled(cancelled)
    }
}

impl From<Cancelled> for RecvTimeoutError {
    fn from(cancelled: Cancelled) -> Self {
        Self::Cancelled(cancelled)
    }
}
