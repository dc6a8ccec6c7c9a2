//! A small state and a list of waiters for it to change. Events, wait groups, barriers and condition
//! variables are built on it.
//!
//! A waiter that has been woken passes, whatever the state has become by the time that it runs.

use std::pin::Pin;
use std::ptr;
use std::task::{Context, Poll, Waker, ready};

use super::Lock;
use crate::cancel::Cancelled;
use crate::park::{Op, Place, WaitList, Waiter, Wakes};
use crate::report::WaitKind;
use crate::sys::sync::const_unless_loom;

/// A gate's state, and what it means. The methods that take it run under the gate's lock.
pub(super) trait Rule {
    const KIND: WaitKind;
    type Output;

    /// Whether a newcomer passes at once. If not, it sleeps.
    fn arrive(&mut self, waiters: &mut WaitList, wakes: &mut Wakes) -> bool;

    /// A waiter that had not been woken has left.
    fn withdraw(&mut self) {}

    fn output(at_once: bool) -> Self::Output;
}

pub(super) struct Gate<R>(Lock<(R, WaitList)>);

impl<R: Rule> Gate<R> {
    const_unless_loom! {
        pub(super) fn new(state: R) -> Self {
            Self(Lock::new((state, WaitList::new())))
        }
    }

    pub(super) fn update<T>(&self, change: impl FnOnce(&mut R, &mut WaitList, &mut Wakes) -> T) -> T {
        let mut wakes = Wakes::default();
        let mut guard = self.0.lock();
        let (state, waiters) = &mut *guard;
        change(state, waiters, &mut wakes)
    }

    pub(super) fn read<T>(&self, look: impl FnOnce(&R) -> T) -> T {
        look(&self.0.lock().0)
    }

    /// What its waiters note.
    pub(super) fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    #[track_caller]
    pub(super) fn pass(&self) -> Pass<'_, R> {
        Pass { gate: self, place: Place::default(), op: Op::new() }
    }

    /// Gives whether it passed at once.
    fn poll_pass(&self, place: &mut Place, waker: &Waker) -> Poll<bool> {
        // Made and, if unused, dropped outside the lock.
        let mut waiter = Some(Waiter::new(waker));
        self.update(|state, waiters, wakes| {
            if waiters.is_woken(place) {
                waiters.leave(place, wakes);
                return Poll::Ready(false);
            }
            if !place.is_taken() && state.arrive(waiters, wakes) {
                return Poll::Ready(true);
            }
            waiters.wait(place, waiter.take().expect("it is used once"), wakes);
            Poll::Pending
        })
    }
}

/// A wait at a gate. It can be used again once it has finished.
pub(super) struct Pass<'a, R: Rule> {
    gate: &'a Gate<R>,
    place: Place,
    op: Op,
}

impl<R: Rule> Pass<'_, R> {
    /// Whether it is in the queue. It can be pending without that, when the budget is spent.
    pub(super) fn has_arrived(&self) -> bool {
        self.place.is_taken()
    }

    /// Leaves the queue. Returns whether it had been woken.
    pub(super) fn leave(&mut self) -> bool {
        self.place.is_taken()
            && self.gate.update(|state, waiters, wakes| {
                let woken = waiters.leave(&mut self.place, wakes);
                if !woken {
                    state.withdraw();
                }
                woken
            })
    }
}

impl<R: Rule> Future for Pass<'_, R> {
    type Output = Result<R::Output, Cancelled>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { gate, place, op } = &mut *self;
        let passed = ready!(op.poll(cx, R::KIND, gate.address(), |cx| gate.poll_pass(place, cx.waker())));
        // One that was woken since its last attempt has been counted, so the cancel comes too late.
        Poll::Ready(
            passed.or_else(|cancelled| if self.leave() { Ok(false) } else { Err(cancelled) }).map(R::output),
        )
    }
}

impl<R: Rule> Drop for Pass<'_, R> {
    fn drop(&mut self) {
        self.leave();
    }
}
