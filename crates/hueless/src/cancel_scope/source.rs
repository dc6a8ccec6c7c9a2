//! The right to cancel.

use std::error::Error;
use std::time::{Duration, Instant};

use super::Token;
use crate::cancel::{Cause, Node, Reason};
use crate::driver::Moment;
use crate::park;
use crate::runtime::cancel_at_movable;

/// Cancels whatever listens to its [`Token`]s. Clones share one state, and dropping them cancels nothing.
///
/// ```
/// use hueless::{cancel, prelude::*};
///
/// let source = cancel::Source::new();
/// let token = source.token();
/// let worker = hueless::go(move || {
///     cancel::with_token(&token, || {
///         cancel::cancelled().wait();
///         cancel::cause()
///     })
/// });
/// source.cancel_with("the user has left");
/// assert_eq!(worker.wait()?.unwrap().to_string(), "cancelled: the user has left");
/// # Ok::<(), hueless::JoinError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Source {
    token: Token,
}

impl Source {
    /// A source that nothing else cancels.
    pub fn new() -> Self {
        Self::linked([])
    }

    /// A source that is also cancelled with the first of `tokens` to be, and takes its cause.
    ///
    /// Cancelling it does not cancel them. With [`Token::current`] among them it follows the caller's scope.
    pub fn linked<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> Self {
        let parents: Vec<_> = tokens.into_iter().map(|token| &token.node).collect();
        Self { token: Token { node: Node::under(&parents) } }
    }

    /// A handle that can listen and cannot cancel.
    pub fn token(&self) -> Token {
        self.token.clone()
    }

    /// Cancels, with [`Reason::Requested`]. Only the first cancel has any effect.
    pub fn cancel(&self) {
        self.token.node.cancel(Reason::Requested);
    }

    /// As [`cancel`](Self::cancel), with an error or a message for listeners to find in the [`Cause`].
    pub fn cancel_with(&self, error: impl Into<Box<dyn Error + Send + Sync>>) {
        self.token.node.cancel_with(&Cause::requested(error.into()));
    }

    /// Cancels once `span` has passed, with [`Reason::Deadline`]. It replaces any earlier such deadline.
    ///
    /// The deadline outlasts the source, for as long as anything listens.
    pub fn cancel_after(&self, span: Duration) {
        self.set_alarm(park::now() + span);
    }

    /// As [`cancel_after`](Self::cancel_after), at `deadline`.
    pub fn cancel_at(&self, deadline: Instant) {
        self.set_alarm(deadline.into());
    }

    fn set_alarm(&self, deadline: Moment) {
        if let Some(alarm) = cancel_at_movable(&self.token.node, deadline) {
            self.token.node.keep_alarm(Box::new(alarm));
        }
    }
}

impl Default for Source {
    fn default() -> Self {
        Self::new()
    }
}
