//! Many futures in one task. Each has a waker of its own, so a wake-up costs one poll, not one each.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::AcqRel;
use std::task::{Context, Poll, Wake, Waker};

use slab::Slab;

use crate::sys::Lock;
use crate::task::context;

/// Polls before the set lets other tasks run, however many of its futures are ready.
const POLLS_A_TURN: u32 = 128;

pub(super) struct Set<F> {
    entries: Slab<Entry<F>>,
    pushed: usize,
    /// Keys to poll. One may be stale, which costs at worst a needless poll.
    due: VecDeque<usize>,
    woken: Arc<Lock<Woken>>,
    /// In this turn.
    polls: u32,
    any_finished: bool,
}

struct Entry<F> {
    future: Pin<Box<F>>,
    /// How many were pushed before it.
    index: usize,
    signal: Arc<Signal>,
    waker: Waker,
}

#[derive(Default)]
struct Woken {
    keys: VecDeque<usize>,
    owner: Option<Waker>,
}

struct Signal {
    key: usize,
    /// Stays set once the future has finished.
    queued: AtomicBool,
    woken: Arc<Lock<Woken>>,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        // Pairs with the swap before a poll, so that the poll sees what a wake that is skipped was for.
        if !self.queued.swap(true, AcqRel) {
            let mut woken = self.woken.lock();
            woken.keys.push_back(self.key);
            let owner = woken.owner.take();
            drop(woken);
            owner.into_iter().for_each(Waker::wake);
        }
    }
}

impl<F: Future> Set<F> {
    pub(super) fn new() -> Self {
        Self {
            entries: Slab::new(),
            pushed: 0,
            due: VecDeque::new(),
            woken: Arc::default(),
            polls: 0,
            any_finished: false,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn push(&mut self, future: F) {
        let key = self.entries.vacant_key();
        let signal = Arc::new(Signal { key, queued: AtomicBool::new(true), woken: self.woken.clone() });
        let waker = signal.clone().into();
        self.entries.insert(Entry { future: Box::pin(future), index: self.pushed, signal, waker });
        self.pushed += 1;
        self.due.push_back(key);
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
    }

    /// The next output and the index of its future, or `None` if the set is empty.
    pub(super) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<(usize, F::Output)>> {
        while !self.entries.is_empty() {
            if self.polls == POLLS_A_TURN {
                cx.waker().wake_by_ref();
                // Futures that only wake themselves may be waiting for another task on this thread.
                return self.end_turn(self.any_finished);
            }
            let Some(key) = self.next_due(cx.waker()) else { return self.end_turn(false) };
            let Some(entry) = self.entries.get_mut(key) else { continue };
            self.polls += 1;
            entry.signal.queued.swap(false, AcqRel);
            if let Poll::Ready(output) = entry.future.as_mut().poll(&mut Context::from_waker(&entry.waker)) {
                entry.signal.queued.swap(true, AcqRel);
                self.any_finished = true;
                return Poll::Ready(Some((self.entries.remove(key).index, output)));
            }
        }
        Poll::Ready(None)
    }

    fn end_turn<T>(&mut self, only_for_fairness: bool) -> Poll<T> {
        (self.polls, self.any_finished) = (0, false);
        context::with(|context| context.preempted.set(only_for_fairness));
        Poll::Pending
    }

    /// With nothing due, it has `owner` woken when something is.
    fn next_due(&mut self, owner: &Waker) -> Option<usize> {
        if self.due.is_empty() {
            let owner = owner.clone();
            let mut woken = self.woken.lock();
            std::mem::swap(&mut self.due, &mut woken.keys);
            let _dropped_unlocked =
                if self.due.is_empty() { woken.owner.replace(owner) } else { Some(owner) };
            drop(woken);
        }
        self.due.pop_front()
    }
}

/// Puts values that come in any order back in that of their indices, which count from zero.
pub(super) struct InOrder<T> {
    in_order: Vec<T>,
    /// From the first index that has not come.
    early: VecDeque<Option<T>>,
}

impl<T> InOrder<T> {
    pub(super) fn new() -> Self {
        Self { in_order: Vec::new(), early: VecDeque::new() }
    }

    pub(super) fn put(&mut self, index: usize, value: T) {
        let offset = index - self.in_order.len();
        self.early.resize_with(self.early.len().max(offset + 1), || None);
        self.early[offset] = Some(value);
        while let Some(next) = self.early.front_mut().and_then(Option::take) {
            self.early.pop_front();
            self.in_order.push(next);
        }
    }

    /// The values up to the first that has not come.
    pub(super) fn take(&mut self) -> Vec<T> {
        std::mem::replace(self, Self::new()).in_order
    }
}
