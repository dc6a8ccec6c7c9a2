//! A select whose arms are chosen at run time.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::arm::{Arm, Case, OnCancel};
use super::pick::{Pick, PickAny};
use super::selection::Selection;
use crate::cancel::{Cancelled, Cause, Token};
use crate::channel::{Receiver, RecvError, SendError, Sender};

/// A [`select!`](crate::select!) over arms that are added at run time, with the same rules.
///
/// It is a future of what the chosen arm's closure returns. Polling it with no arm and no default panics.
/// Once it has ended it is empty, and can be filled again.
///
/// ```
/// use hueless::{Select, channel, prelude::*};
///
/// let (senders, receivers): (Vec<_>, Vec<_>) = (0..10).map(|_| channel::bounded(1)).unzip();
/// senders[7].try_send("hello")?;
///
/// let mut select = Select::new();
/// for (index, receiver) in receivers.iter().enumerate() {
///     select.recv(receiver, move |received| (index, received));
/// }
/// assert_eq!(select.wait(), (7, Ok("hello")));
/// # Ok::<(), channel::TrySendError<&str>>(())
/// ```
#[must_use = "a select does nothing until `.await` or `.wait()`"]
pub struct Select<'a, R> {
    selection: Selection,
    arms: Vec<Pin<Box<dyn Arm<Output = Continuation<'a, R>> + Send + 'a>>>,
    default: Option<Box<dyn FnOnce() -> R + Send + 'a>>,
}

/// The chosen arm's closure and output. It is called after the other arms have left their queues, where
/// they could hold up other waiters for as long as it ran.
type Continuation<'a, R> = Box<dyn FnOnce() -> R + 'a>;

impl<'a, R> Select<'a, R> {
    /// A fair select with no arms yet.
    #[track_caller]
    pub fn new() -> Self {
        Self { selection: Selection::new(false, false), arms: Vec::new(), default: None }
    }

    /// Prefers arms in the order that they were added.
    pub fn biased(&mut self) -> &mut Self {
        self.selection.rules.biased = true;
        self
    }

    /// Adds a receive.
    pub fn recv<T: Send>(
        &mut self,
        receiver: &'a Receiver<T>,
        then: impl FnOnce(Result<T, RecvError>) -> R + Send + 'a,
    ) -> &mut Self {
        self.add(Pick(receiver.recv()).arm(), then)
    }

    /// Adds a send of the value in `slot`, where it stays unless it is sent.
    ///
    /// # Panics
    /// If `slot` is empty.
    #[track_caller]
    pub fn send_from<T: Send>(
        &mut self,
        sender: &'a Sender<T>,
        slot: &'a mut Option<T>,
        then: impl FnOnce(Result<(), SendError<()>>) -> R + Send + 'a,
    ) -> &mut Self {
        self.add(Pick(sender.send_from(slot)).arm(), then)
    }

    /// Adds any other future. It is dropped if another arm is chosen. Unlike the macros' timers, one that is added
    /// here does not reach a `.wait()` in another arm.
    pub fn future<F: IntoFuture<IntoFuture: Send + 'a>>(
        &mut self,
        future: F,
        then: impl FnOnce(F::Output) -> R + Send + 'a,
    ) -> &mut Self {
        self.add(Pick(future).arm(), then)
    }

    /// Adds an arm for the cancel of a token.
    #[track_caller]
    pub fn token(
        &mut self,
        token: &Token,
        then: impl FnOnce(Result<Cause, Cancelled>) -> R + Send + 'a,
    ) -> &mut Self {
        self.add(Pick(token.cancelled()).arm(), then)
    }

    /// Adds an arm for the cancel of the current scope.
    pub fn cancelled(&mut self, then: impl FnOnce(Cancelled) -> R + Send + 'a) -> &mut Self {
        self.add(OnCancel, then)
    }

    /// Sets the default, which is chosen if no arm is ready.
    pub fn otherwise(&mut self, then: impl FnOnce() -> R + Send + 'a) -> &mut Self {
        self.selection.rules.has_default = true;
        self.default = Some(Box::new(then));
        self
    }

    fn add<A: Arm + Send + 'a>(
        &mut self,
        arm: A,
        then: impl FnOnce(A::Output) -> R + Send + 'a,
    ) -> &mut Self {
        let continuation = |output| -> Continuation<'a, R> { Box::new(|| then(output)) };
        self.arms.push(Box::pin(Case::new(Some(arm), continuation)));
        self
    }
}

impl<R> Default for Select<'_, R> {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

impl<R> Future for Select<'_, R> {
    type Output = R;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<R> {
        let Self { selection, arms, default } = &mut *self;
        let chosen = ready!(selection.poll(cx, arms));
        arms.clear();
        selection.reset();
        let default = default.take();
        let continuation =
            chosen.unwrap_or_else(|| default.expect("only a select with a default chooses it"));
        Poll::Ready(continuation())
    }
}

impl<R> fmt::Debug for Select<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Select").field("arms", &self.arms.len()).finish_non_exhaustive()
    }
}
