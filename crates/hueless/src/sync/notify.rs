//! A signal that carries no value.

use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::{fmt, mem, ptr};

use super::Lock;
use crate::cancel::Cancelled;
use crate::park::{Op, Place, WaitList, Waiter, Wakes};
use crate::report::WaitKind;
use crate::sys::sync::const_unless_loom;

/// Wakes one waiter or all, as tokio's `Notify` does.
///
/// ```
/// use hueless::{prelude::*, sync::Notify};
///
/// static WORK: Notify = Notify::new();
///
/// let worker = hueless::spawn(WORK.notified());
/// WORK.notify_one();
/// worker.wait()??;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Notify(Lock<State>);

struct State {
    /// A `notify_one` has found no waiter.
    is_stored: bool,
    /// Counts the calls of `notify_waiters`.
    generation: u64,
    /// A waiter's note says that `notify_one` has chosen it.
    waiters: WaitList<bool>,
}

impl State {
    fn notify_one(&mut self, wakes: &mut Wakes) {
        match self.waiters.first_that_can_act() {
            Some(key) => {
                *self.waiters.note(key) = true;
                self.waiters.wake(key, wakes);
            }
            None => self.is_stored = true,
        }
    }
}

impl Notify {
    const_unless_loom! {
        /// One with no notification stored.
        pub fn new() -> Self {
            Self(Lock::new(State { is_stored: false, generation: 0, waiters: WaitList::with_notes() }))
        }
    }

    /// Waits for a notification. Cancelled or dropped, it passes on one that was meant for it alone.
    #[track_caller]
    pub fn notified(&self) -> Notified<'_> {
        let generation = self.0.lock().generation;
        let listener = Listener { notify: self, generation, place: Place::default(), has_stored: false };
        Notified { listener: Some(listener), op: Op::new() }
    }

    /// Wakes the longest waiter. If there is none, the next passes at once; only one such notification is kept.
    pub fn notify_one(&self) {
        self.update(State::notify_one);
    }

    /// Ends every [`notified`](Self::notified) that has been called, polled or not. Nothing is kept for later ones.
    pub fn notify_waiters(&self) {
        self.update(|state, wakes| {
            state.generation += 1;
            state.waiters.wake_all(wakes);
        });
    }

    fn update<T>(&self, change: impl FnOnce(&mut State, &mut Wakes) -> T) -> T {
        let mut wakes = Wakes::default();
        let mut state = self.0.lock();
        change(&mut state, &mut wakes)
    }
}

impl Default for Notify {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Notify {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notify").finish_non_exhaustive()
    }
}

/// The future of [`Notify::notified`].
#[must_use = "a wait does nothing until `.await` or `.wait()`"]
pub struct Notified<'a> {
    /// `None` once it has ended.
    listener: Option<Listener<'a>>,
    op: Op,
}

impl Notified<'_> {
    /// Joins the queue now, so that a `notify_one` before the first poll counts it. Returns whether it has been notified.
    pub fn enable(&mut self) -> bool {
        self.listener.as_mut().is_none_or(|listener| listener.poll(None).is_ready())
    }
}

impl Future for Notified<'_> {
    type Output = Result<(), Cancelled>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { listener: slot, op } = &mut *self;
        let listener = slot.as_mut().expect("a `Notified` was polled after its end");
        let address = ptr::from_ref(listener.notify).addr();
        let result = ready!(op.poll(cx, WaitKind::Event, address, |cx| listener.poll(Some(cx.waker()))));
        if result.is_ok() {
            listener.leave();
        }
        *slot = None;
        Poll::Ready(result)
    }
}

impl fmt::Debug for Notified<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notified").finish_non_exhaustive()
    }
}

/// It keeps its place after it has been notified, so that a drop can still pass the notification on.
struct Listener<'a> {
    notify: &'a Notify,
    generation: u64,
    place: Place,
    /// It has taken the notification that was stored.
    has_stored: bool,
}

impl Listener<'_> {
    /// Without a waker it keeps any that it has.
    fn poll(&mut self, waker: Option<&Waker>) -> Poll<()> {
        // Made and, if unused, dropped outside the lock.
        let mut waiter = waker.or((!self.place.is_taken()).then(Waker::noop)).map(Waiter::new);
        self.notify.update(|state, wakes| {
            if self.has_stored || state.generation != self.generation || state.waiters.is_woken(&self.place) {
                return Poll::Ready(());
            }
            if mem::take(&mut state.is_stored) {
                self.has_stored = true;
                return Poll::Ready(());
            }
            if let Some(waiter) = waiter.take() {
                state.waiters.wait_with(&mut self.place, waiter, false, wakes);
            }
            Poll::Pending
        })
    }

    /// Returns whether it had a notification that was meant for one waiter.
    fn leave(&mut self) -> bool {
        let Some(key) = self.place.key() else { return mem::take(&mut self.has_stored) };
        self.notify.update(|state, wakes| {
            let was_chosen = *state.waiters.note(key);
            state.waiters.leave(&mut self.place, wakes);
            was_chosen
        })
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        if self.leave() {
            self.notify.notify_one();
        }
    }
}
