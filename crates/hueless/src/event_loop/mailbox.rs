//! How other threads reach a loop, and wake it.
//!
//! One lock covers both the news and the note that the loop sleeps. So either the loop sees the news
//! before it sleeps, or the sender sees that it sleeps and interrupts its poller.

use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

use crate::driver::Poller;
use crate::report::Site;
use crate::sys::Lock;
use crate::task::Runnable;

pub(super) enum Letter {
    Woken(Runnable),
    Spawned(Runnable),
    Posted(Box<dyn FnOnce() + Send>, Site),
}

pub(super) struct Mailbox {
    inside: Lock<Inside>,
    poller: Arc<Poller>,
}

#[derive(Default)]
struct Inside {
    letters: Vec<Letter>,
    /// Whether any of the letters is new work, as opposed to a task that the loop has counted already.
    has_work: bool,
    guards: usize,
    /// Something has changed since the loop last collected.
    news: bool,
    asleep: bool,
    /// Whether the thread does nothing else while the loop is asleep.
    resting: bool,
    sleeps: u64,
    closed: bool,
}

impl Mailbox {
    pub(super) fn new(poller: Arc<Poller>) -> Self {
        Self { inside: Lock::default(), poller }
    }

    fn tell<R>(&self, change: impl FnOnce(&mut Inside) -> R) -> R {
        let mut inside = self.inside.lock();
        let result = change(&mut inside);
        inside.news = true;
        let was_asleep = std::mem::take(&mut inside.asleep);
        drop(inside);
        if was_asleep {
            self.poller.interrupt();
        }
        result
    }

    /// Gives new work back once the loop is closed. A woken task is always taken: the loop waits for it.
    pub(super) fn send(&self, letter: Letter) -> Result<(), Letter> {
        let is_work = !matches!(letter, Letter::Woken(_));
        self.tell(|inside| {
            if is_work && inside.closed {
                return Err(letter);
            }
            inside.has_work |= is_work;
            inside.letters.push(letter);
            Ok(())
        })
    }

    /// Ends the current or the next sleep.
    pub(super) fn nudge(&self) {
        self.tell(|_| ());
    }

    pub(super) fn add_guard(&self) {
        self.inside.lock().guards += 1;
    }

    pub(super) fn remove_guard(&self) {
        let mut inside = self.inside.lock();
        inside.guards -= 1;
        if inside.guards == 0 {
            drop(inside);
            self.nudge();
        }
    }

    pub(super) fn guards(&self) -> usize {
        self.inside.lock().guards
    }

    /// Both are read at once, so that a post followed by the drop of a guard leaves no gap.
    pub(super) fn keeps_alive(&self) -> bool {
        let inside = self.inside.lock();
        inside.guards > 0 || inside.has_work
    }

    pub(super) fn has_news(&self) -> bool {
        self.inside.lock().news
    }

    /// Notes that the loop sleeps from now on, unless there is news.
    pub(super) fn try_sleep(&self, resting: bool) -> bool {
        let mut inside = self.inside.lock();
        (inside.asleep, inside.resting) = (!inside.news, resting);
        inside.sleeps += 1;
        inside.asleep
    }

    /// Notes that the loop is awake.
    pub(super) fn get_up(&self) {
        self.inside.lock().asleep = false;
    }

    /// Swaps the letters for `empty`. The loop must look at all that a nudge can mean before it sleeps again.
    pub(super) fn collect(&self, empty: &mut Vec<Letter>) {
        let mut inside = self.inside.lock();
        (inside.news, inside.has_work, inside.asleep) = (false, false, false);
        std::mem::swap(&mut inside.letters, empty);
    }

    /// While the loop sleeps with no wake-up on the way, a number that differs for each sleep.
    pub(super) fn rest(&self) -> Option<u64> {
        let inside = self.inside.lock();
        (inside.asleep && inside.resting).then_some(inside.sleeps)
    }

    /// Whether the poller holds an event that the loop has yet to take.
    pub(super) fn has_event(&self) -> bool {
        self.poller.peek(Some(Duration::ZERO))
    }

    pub(super) fn close(&self) {
        self.inside.lock().closed = true;
    }
}

impl Wake for Mailbox {
    fn wake(self: Arc<Self>) {
        self.nudge();
    }
}
