//! Why a send or a receive failed. A failed send always gives its value back.

use std::{error, fmt, io};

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

/// What the errors have in common, which decides their text and their `io::Error`.
#[derive(Clone, Copy, Debug)]
enum Cause {
    Closed,
    Cancelled(Cancelled),
    Full,
    Empty,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Closed => f.write_str("the channel is closed"),
            Self::Cancelled(cancelled) => cancelled.fmt(f),
            Self::Full => f.write_str("the channel is full"),
            Self::Empty => f.write_str("the channel is empty"),
        }
    }
}

impl From<Cause> for io::Error {
    fn from(cause: Cause) -> Self {
        let kind = match cause {
            Cause::Cancelled(cancelled) => return cancelled.into(),
            Cause::Closed => io::ErrorKind::BrokenPipe,
            Cause::Full | Cause::Empty => io::ErrorKind::WouldBlock,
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

        impl$(<$value>)? fmt::Display for $name$(<$value>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.cause(), f)
            }
        }

        impl$(<$value>)? error::Error for $name$(<$value>)? {}

        impl$(<$value>)? From<$name$(<$value>)?> for io::Error {
            fn from(error: $name$(<$value>)?) -> Self {
                error.cause().into()
            }
        }

        $(
            /// Leaves the value out, so that `unwrap` works whatever its type.
            impl<$value> fmt::Debug for $name<$value> {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    fmt::Debug::fmt(&self.cause(), f)
                }
            }
        )?
    )*};
}

errors! {
    SendError<T> {
        Self::Closed(_) => Cause::Closed,
        Self::Cancelled(_, cancelled) => Cause::Cancelled(cancelled),
    }
    TrySendError<T> {
        Self::Full(_) => Cause::Full,
        Self::Closed(_) => Cause::Closed,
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
