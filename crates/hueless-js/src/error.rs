//! What can go wrong between Rust and a script.

use std::fmt;

/// Why a call into JavaScript failed, or why an engine stopped.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    stack: Option<String>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The code threw, or its promise was rejected. That includes syntax errors and the stack limit.
    /// The engine goes on.
    Exception,
    /// A value does not have the type that the other side expects. The engine goes on.
    Conversion,
    /// The caller's cancel scope was cancelled. The engine goes on.
    Cancelled,
    /// A callback threw, or a promise was rejected, and nothing handled it. The engine has stopped.
    Uncaught,
    /// The script and its workers reached their memory limit. The engine has stopped.
    MemoryLimit,
    /// The script computed for longer than its limit. The engine has stopped.
    TimeLimit,
    /// The script called `process.exit` with this code. The engine has stopped.
    Exited(i32),
    /// The engine was told to stop, or there was a panic on its thread.
    Stopped,
    /// A setting cannot be used, a script cannot be read, or the system refused a thread.
    Setup,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), stack: None }
    }

    pub(crate) fn with_stack(self, stack: Option<String>) -> Self {
        Self { stack, ..self }
    }

    /// What happened, and so whether the engine goes on.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// For a thrown `Error`, its message and the places that it came through, one on each line.
    pub fn stack(&self) -> Option<&str> {
        self.stack.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// This is what `unwrap` and `main` print, so the stack keeps its lines.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.stack().unwrap_or(&self.message))
    }
}

impl std::error::Error for Error {}

impl From<hueless::Cancelled> for Error {
    fn from(cancelled: hueless::Cancelled) -> Self {
        Self::new(ErrorKind::Cancelled, cancelled)
    }
}
