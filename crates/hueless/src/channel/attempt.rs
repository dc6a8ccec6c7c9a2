//! The step that every channel operation takes: act, or join a queue, in one hold of the lock.

use std::task::{Poll, Waker};

use crate::park::{Place, WaitList, Waiter, Wakes};
use crate::sys::{Guard, Lock};

/// Runs `act`, and if it gives nothing, waits in `list`. The caller has taken the lock, so that it can
/// first try what is quick.
///
/// Without a waker this is a first or a last try, after which `place` is not in the list. Leaving then
/// owes nobody a wake-up: either the operation has acted, or there is nothing to act on.
#[inline(always)]
pub(super) fn attempt<S, R>(
    held: Guard<'_, S>,
    list: impl Fn(&mut S) -> &mut WaitList,
    place: &mut Place,
    waker: Option<&Waker>,
    mut act: impl FnMut(&mut S, &mut Wakes) -> Option<R>,
) -> Poll<R> {
    let mut wakes = Wakes::default();
    let mut foreign = None;
    // Declared last, so that it is released first.
    let mut state = held;
    loop {
        let outcome = act(&mut state, &mut wakes);
        let (None, Some(waker)) = (&outcome, waker) else {
            list(&mut state).leave(place, &mut wakes);
            return outcome.map_or(Poll::Pending, Poll::Ready);
        };
        if let Some(waiter) = Waiter::if_ours(waker).or_else(|| foreign.take()) {
            list(&mut state).wait(place, waiter, &mut wakes);
            return Poll::Pending;
        }
        // Cloning a foreign waker runs code that is not ours.
        let lock = Guard::unlock(state);
        foreign = Some(Waiter::new(waker));
        state = lock.lock();
    }
}

/// Leaves a list whose waiters are all woken together, so that there is no wake-up to pass on.
pub(super) fn leave<S>(lock: &Lock<S>, list: impl Fn(&mut S) -> &mut WaitList, place: &mut Place) {
    if place.is_taken() {
        let mut wakes = Wakes::default();
        list(&mut lock.lock()).leave(place, &mut wakes);
    }
}

/// How reports tell one channel from another.
#[inline]
pub(super) fn address<S>(lock: &Lock<S>) -> usize {
    std::ptr::from_ref(lock).addr()
}
