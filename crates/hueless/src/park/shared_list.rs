//! A list of waiters with a lock of its own, which wakes them one at a time even if some never come back.
//!
//! A waiter tries, joins the list, and tries again. One that leaves wakes the next, since there may be more to take. If
//! a woken one does not answer, as a stream whose caller has lost interest does not, the watchdog wakes others.

use std::sync::Arc;
use std::task::{Poll, Wake, Waker};

use super::watchdog::{self, Watched};
use super::{Place, WaitList, Waiter, Wakes};
use crate::sys::Lock;

/// So few are all woken, which costs little and needs no watchdog.
const FEW: usize = 4;

/// As a waker, it wakes one waiter.
pub(crate) struct SharedWaitList(Lock<State>);

struct State {
    list: WaitList,
    /// The watchdog's rounds since a wake-up that no waiter has answered.
    unanswered_for: Option<u32>,
    is_watched: bool,
}

impl Default for SharedWaitList {
    fn default() -> Self {
        Self(Lock::new(State { list: WaitList::new(), unanswered_for: None, is_watched: false }))
    }
}

impl SharedWaitList {
    /// Makes `attempt`, and keeps `place` in the list for as long as that is pending.
    pub(crate) fn poll<R>(
        self: &Arc<Self>,
        place: &mut Place,
        waker: &Waker,
        attempt: impl FnOnce() -> Poll<R>,
    ) -> Poll<R> {
        let (waiter, mut wakes) = (Waiter::new(waker), Wakes::default());
        let mut state = self.0.lock();
        state.unanswered_for = None;
        state.list.wait(place, waiter, &mut wakes);
        drop(state);
        drop(wakes);
        let polled = attempt();
        if polled.is_ready() {
            self.leave(place);
        }
        polled
    }

    pub(crate) fn leave(self: &Arc<Self>, place: &mut Place) {
        if place.is_taken() {
            let mut wakes = Wakes::default();
            self.0.lock().list.leave(place, &mut wakes);
            self.wake_by_ref();
        }
    }

    pub(crate) fn wake_all(&self) {
        let mut wakes = Wakes::default();
        self.0.lock().list.wake_all(&mut wakes);
    }
}

impl Wake for SharedWaitList {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut wakes = Wakes::default();
        let mut state = self.0.lock();
        if state.list.len() <= FEW {
            return state.list.wake_all(&mut wakes);
        }
        state.list.wake_one(&mut wakes);
        state.unanswered_for.get_or_insert(0);
        if state.list.has_sleepers() && !std::mem::replace(&mut state.is_watched, true) {
            drop(state);
            watchdog::watch(self.clone());
        }
    }
}

impl Watched for SharedWaitList {
    /// Each round without an answer wakes twice as many, so that any number of silent waiters is soon passed.
    fn next_round(&self) -> bool {
        let mut wakes = Wakes::default();
        let mut state = self.0.lock();
        let Some(rounds) = state.unanswered_for.filter(|_| state.list.has_sleepers()) else {
            (state.unanswered_for, state.is_watched) = (None, false);
            return false;
        };
        state.unanswered_for = Some(rounds + 1);
        // The first round may have come just after the wake-up, so it wakes none.
        for _ in 0..state.list.len().min(2usize.saturating_pow(rounds) - 1) {
            state.list.wake_one(&mut wakes);
        }
        true
    }
}
