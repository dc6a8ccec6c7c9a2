//! Maps with a concurrency limit.

use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{error, fmt, io};

use super::limited::Limited;
use super::set::InOrder;
use crate::cancel::Cancelled;
use crate::runtime::wait_at;
use crate::scope::{scope, try_scope};

/// Calls `work` on each item in a task of its own, at most `limit` at a time, and gives the results in
/// input order. `work` may borrow and may wait.
///
/// An item is taken only when there is room for it, so memory follows the limit and the results, not the
/// input. After a cancel no more are taken, and the error holds the results of those that were. A panic
/// cancels the rest and is resumed, as in a [`scope`](crate::scope()).
///
/// ```
/// use hueless::{combine, prelude::*, time::sleep};
/// use std::time::Duration;
///
/// let lengths = combine::map(["a", "bb", "ccc"], 2, |word| {
///     sleep(Duration::from_millis(1)).wait().map(|()| word.len())
/// })?;
/// assert_eq!(lengths, [Ok(1), Ok(2), Ok(3)]);
/// # Ok::<(), hueless::Cancelled>(())
/// ```
///
/// # Panics
/// If `limit` is zero.
#[track_caller]
pub fn map<I, T>(items: I, limit: usize, work: impl Fn(I::Item) -> T + Sync) -> Result<Vec<T>, Stopped<T>>
where
    I: IntoIterator<Item: Send>,
    T: Send,
{
    let (site, work) = (Location::caller(), &work);
    scope(|s| {
        let start = |item| s.go_at(move || work(item), site);
        let mut joins = try_map_async(items, limit, start);
        wait_at(&mut joins, site).map_err(|cancelled| Stopped { cancelled, results: joins.results.take() })
    })
}

/// As [`map`], but the first error cancels the rest, and is returned when they have ended.
#[track_caller]
pub fn try_map<I, T, E>(
    items: I,
    limit: usize,
    work: impl Fn(I::Item) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E>
where
    I: IntoIterator<Item: Send>,
    T: Send,
    E: From<Cancelled> + Send,
{
    let (site, work) = (Location::caller(), &work);
    try_scope(|s| Ok(wait_at(try_map_async(items, limit, |item| s.go_at(move || work(item), site)), site)?))
}

/// As [`map`], with futures that run inside the caller's task.
#[track_caller]
pub fn map_async<I, M, F>(items: I, limit: usize, work: M) -> Map<I::IntoIter, M, F>
where
    I: IntoIterator,
    M: FnMut(I::Item) -> F,
    F: Future,
{
    Map { limited: Limited::new(items.into_iter(), limit, work), results: InOrder::new() }
}

/// As [`map_async`], but the first error is returned at once, and drops the futures that are running.
#[track_caller]
pub fn try_map_async<I, M, F, T, E>(items: I, limit: usize, work: M) -> TryMap<I::IntoIter, M, F, T>
where
    I: IntoIterator,
    M: FnMut(I::Item) -> F,
    F: Future<Output = Result<T, E>>,
    E: From<Cancelled>,
{
    TryMap { limited: Limited::new(items.into_iter(), limit, work), results: InOrder::new() }
}

/// The future of [`map_async`].
#[must_use = "a map does nothing until `.await` or `.wait()`"]
pub struct Map<I, M, F: Future> {
    limited: Limited<I, M, F>,
    results: InOrder<F::Output>,
}

impl<I, M, F: Future> Unpin for Map<I, M, F> {}

impl<I: Iterator, M: FnMut(I::Item) -> F, F: Future> Future for Map<I, M, F> {
    type Output = Result<Vec<F::Output>, Stopped<F::Output>>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        while let Some((index, output)) = ready!(self.limited.poll_next(cx)) {
            self.results.put(index, output);
        }
        let results = self.results.take();
        Poll::Ready(match self.limited.stopped {
            None => Ok(results),
            Some(cancelled) => Err(Stopped { cancelled, results }),
        })
    }
}

impl<I, M, F: Future> fmt::Debug for Map<I, M, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Map").finish_non_exhaustive()
    }
}

/// The future of [`try_map_async`].
#[must_use = "a map does nothing until `.await` or `.wait()`"]
pub struct TryMap<I, M, F, T> {
    limited: Limited<I, M, F>,
    results: InOrder<T>,
}

impl<I, M, F, T> Unpin for TryMap<I, M, F, T> {}

impl<I, M, F, T, E> Future for TryMap<I, M, F, T>
where
    I: Iterator,
    M: FnMut(I::Item) -> F,
    F: Future<Output = Result<T, E>>,
    E: From<Cancelled>,
{
    type Output = Result<Vec<T>, E>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        while let Some((index, result)) = ready!(self.limited.poll_next(cx)) {
            let value = result.inspect_err(|_| self.limited.abandon())?;
            self.results.put(index, value);
        }
        self.limited.stopped.map_or(Ok(()), Err)?;
        Poll::Ready(Ok(self.results.take()))
    }
}

impl<I, M, F, T> fmt::Debug for TryMap<I, M, F, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TryMap").finish_non_exhaustive()
    }
}

/// A map was cancelled before it had seen the end of its input.
pub struct Stopped<T> {
    cancelled: Cancelled,
    results: Vec<T>,
}

impl<T> Stopped<T> {
    /// The cancel that stopped it.
    pub fn cancelled(&self) -> Cancelled {
        self.cancelled
    }

    /// The results of the items that had been started, in input order.
    pub fn into_results(self) -> Vec<T> {
        self.results
    }
}

impl<T> fmt::Display for Stopped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a map stopped after {} items, {}", self.results.len(), self.cancelled)
    }
}

impl<T> fmt::Debug for Stopped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stopped")
            .field("cancelled", &self.cancelled)
            .field("len", &self.results.len())
            .finish()
    }
}

impl<T> error::Error for Stopped<T> {}

impl<T> From<Stopped<T>> for Cancelled {
    fn from(stopped: Stopped<T>) -> Self {
        stopped.cancelled
    }
}

impl<T> From<Stopped<T>> for io::Error {
    fn from(stopped: Stopped<T>) -> Self {
        stopped.cancelled.into()
    }
}
