//! Any number of futures of one type.
#![allow(missing_debug_implementations, reason = "the types cannot be named outside the crate")]

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::join::{Combine, Futures, Sealed, how};
use super::set::{InOrder, Set};

pub enum Collection {}

impl Sealed for Collection {}

pub struct Many<F: Future> {
    running: Set<F>,
    outputs: InOrder<F::Output>,
}

impl<F: Future> Unpin for Many<F> {}

impl<I: IntoIterator<Item: IntoFuture>> Futures<Collection> for I {
    type Running = Many<<I::Item as IntoFuture>::IntoFuture>;

    fn start(self) -> Self::Running {
        let mut running = Set::new();
        self.into_iter().for_each(|future| running.push(future.into_future()));
        Many { running, outputs: InOrder::new() }
    }
}

impl<F: Future> Many<F> {
    /// Every output in input order, or else only the first that `decides`.
    fn poll_until(
        &mut self,
        cx: &mut Context<'_>,
        decides: impl Fn(&F::Output) -> bool,
    ) -> Poll<Vec<F::Output>> {
        while let Some((index, output)) = ready!(self.running.poll_next(cx)) {
            if decides(&output) {
                return Poll::Ready(vec![output]);
            }
            self.outputs.put(index, output);
        }
        Poll::Ready(self.outputs.take())
    }
}

impl<T, E, F: Future<Output = Result<T, E>>> Combine<how::All> for Many<F> {
    type Output = Result<Vec<T>, E>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.poll_until(cx, Result::is_err).map(|results| results.into_iter().collect())
    }
}

impl<F: Future> Combine<how::AllSettled> for Many<F> {
    type Output = Vec<F::Output>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.poll_until(cx, |_| false)
    }
}

impl<F: Future> Combine<how::Race> for Many<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.running.poll_next(cx).map(|first| first.expect("a race of no futures would never end").1)
    }
}

impl<T, E, F: Future<Output = Result<T, E>>> Combine<how::FirstOk> for Many<F> {
    type Output = Result<T, Vec<E>>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut results = ready!(self.poll_until(cx, Result::is_ok));
        Poll::Ready(match results.pop_if(|last| last.is_ok()) {
            Some(Ok(value)) => Ok(value),
            _ => Err(results.into_iter().filter_map(Result::err).collect()),
        })
    }
}
