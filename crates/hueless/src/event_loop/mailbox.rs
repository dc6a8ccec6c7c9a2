//! How other threads reach a loop, and wake it.
//!
//! One lock covers both the `notified` and the `asleep` flag. So either the loop sees the notification
//! before it sleeps, or the sender sees that it sleeps and interrupts its poller.

use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

use crate::driver::Poller;
use crate::report::Site;
use crate::sys::Lock;
use crate::task::Runnable;

pub(super) enum Message {
    Woken(Runnable),
    Spawned(Runnable),
    Posted(Box<dyn FnOnce() + Send>, Site),
}

pub(super) struct Mailbox {
    inner: Lock<Inner>,
    poller: Arc<Poller>,
}

#[derive(Default)]
struct Inner {
    messages: Vec<Message>,
    /// Whether any of the messages is new work, as opposed to a task that the loop has counted already.
    has_work: bool,
    guards: usize,
    /// Something has changed since the loop last collected.
    notified: bool,
    asleep: bool,
    /// Whether the thread does nothing else while the loop is asleep.
    idle: bool,
    sleeps: u64,
    closed: bool,
}

impl Mailbox {
    pub(super) fn new(poller: Arc<Poller>) -> Self {
        Self { inner: Lock::default(), poller }
    }

    fn update_and_notify<R>(&self, change: impl FnOnce(&mut Inner) -> R) -> R {
        let mut inner = self.inner.lock();
        let result = change(&mut inner);
        inner.notified = true;
        let was_asleep = std::mem::take(&mut inner.asleep);
        drop(inner);
        if was_asleep {
            self.poller.interrupt();
        }
        result
    }

    /// Gives new work back once the loop is closed. A woken task is always taken: the loop waits for it.
    pub(super) fn send(&self, message: Message) -> Result<(), Message> {
        let is_work = !matches!(message, Message::Woken(_));
        self.update_and_notify(|inner| {
            if is_work && inner.closed {
                return Err(message);
            }
            inner.has_work |= is_work;
            inner.messages.push(message);
            Ok(())
        })
    }

    /// Ends the current or the next sleep.
    pub(super) fn notify(&self) {
        self.update_and_notify(|_| ());
    }

    pub(super) fn add_guard(&self) {
        self.inner.lock().guards += 1;
    }

    pub(super) fn remove_guard(&self) {
        let mut inner = self.inner.lock();
        inner.guards -= 1;
        if inner.guards == 0 {
            drop(inner);
            self.notify();
        }
    }

    pub(super) fn guards(&self) -> usize {
        self.inner.lock().guards
    }

    /// Both are read at once, so that a post followed by the drop of a guard leaves no gap.
    pub(super) fn keeps_alive(&self) -> bool {
        let inner = self.inner.lock();
        inner.guards > 0 || inner.has_work
    }

    pub(super) fn is_notified(&self) -> bool {
        self.inner.lock().notified
    }

    /// Notes that the loop sleeps from now on, unless it has been notified.
    pub(super) fn try_sleep(&self, idle: bool) -> bool {
        let mut inner = self.inner.lock();
        (inner.asleep, inner.idle) = (!inner.notified, idle);
        inner.sleeps += 1;
        inner.asleep
    }

    /// Notes that the loop is awake.
    pub(super) fn mark_awake(&self) {
        self.inner.lock().asleep = false;
    }

    /// Swaps the messages for `empty`. This clears `notified`, so the loop must check for every kind of
    /// work before it sleeps again.
    pub(super) fn collect(&self, empty: &mut Vec<Message>) {
        let mut inner = self.inner.lock();
        (inner.notified, inner.has_work, inner.asleep) = (false, false, false);
        std::mem::swap(&mut inner.messages, empty);
    }

    /// While the loop sleeps with no wake-up on the way, a number that differs for each sleep.
    pub(super) fn idle_epoch(&self) -> Option<u64> {
        let inner = self.inner.lock();
        (inner.asleep && inner.idle).then_some(inner.sleeps)
    }

    /// Whether the poller holds an event that the loop has yet to take.
    pub(super) fn has_event(&self) -> bool {
        self.poller.peek(Some(Duration::ZERO))
    }

    pub(super) fn close(&self) {
        self.inner.lock().closed = true;
    }
}

impl Wake for Mailbox {
    fn wake(self: Arc<Self>) {
        self.notify();
    }
}
