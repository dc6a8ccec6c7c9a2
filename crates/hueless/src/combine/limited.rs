//! The engine of every map: it takes an item only when there is room for it to run.

use std::task::{Context, Poll};

use super::set::Set;
use crate::cancel::Cancelled;
use crate::task::context;

pub(super) struct Limited<I, M, F> {
    /// `None` once no more will be taken.
    items: Option<I>,
    make: M,
    limit: usize,
    running: Set<F>,
    /// The cancel that cut the input short.
    pub(super) stopped: Option<Cancelled>,
}

impl<I: Iterator, M: FnMut(I::Item) -> F, F: Future> Limited<I, M, F> {
    #[track_caller]
    pub(super) fn new(items: I, limit: usize, make: M) -> Self {
        assert!(limit > 0, "a map with a limit of zero could never run anything");
        Self { items: Some(items), make, limit, running: Set::new(), stopped: None }
    }

    /// The next output and the index of its item, or `None` when all that were started have ended.
    pub(super) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<(usize, F::Output)>> {
        while self.running.len() < self.limit
            && let Some(items) = &mut self.items
        {
            self.stopped = context::with(context::Context::cancel_reason).map(Cancelled);
            match self.stopped.is_none().then(|| items.next()).flatten() {
                Some(item) => self.running.push((self.make)(item)),
                None => self.items = None,
            }
        }
        self.running.poll_next(cx)
    }

    pub(super) fn abandon(&mut self) {
        self.items = None;
        self.running.clear();
    }
}
