//! The wait between two attempts of a call.

use std::os::fd::RawFd;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use hueless::__std_calls::{Call, Outcome, Wait};
use hueless::report::WaitKind;

use super::descriptor::{self, Direction};
use super::waiters::{self, Role, Waiter};

/// A descriptor can be ready for good and yet of no use to a call, as with an error that it does not take.
/// After this many wake-ups in vain, the call asks on a timer.
const VAIN_WAKES: u32 = 3;
const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
/// Little for a person to wait, and little work for a thousand calls that ask so often.
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Retry<'a> {
    call: &'a Call,
    wait: Wait,
    waiters: Vec<Waiter>,
    /// No event need come when the call could go ahead.
    is_blind: bool,
    wakes: u32,
}

impl<'a> Retry<'a> {
    /// Waits for the descriptors that are then added.
    pub(super) fn new(call: &'a Call, kind: WaitKind, deadline: Option<Instant>) -> Self {
        Self { call, wait: Wait::new(kind, deadline), waiters: Vec::new(), is_blind: false, wakes: 0 }
    }

    /// Only pauses.
    pub(super) fn on_a_timer(call: &'a Call, kind: WaitKind) -> Self {
        Self { is_blind: true, ..Self::new(call, kind, None) }
    }

    /// Waits as a blocking call on `fd` would, within a socket's timeout.
    pub(super) fn on(call: &'a Call, kind: WaitKind, fd: RawFd, direction: Direction) -> Self {
        let deadline = descriptor::timeout(fd, direction).and_then(|limit| call.after(limit));
        let mut retry = Self::new(call, kind, deadline);
        let role = if direction == Direction::Read { Role::Reader } else { Role::Writer };
        retry.add(fd, role, direction.events() as u32);
        retry
    }

    pub(super) fn add(&mut self, fd: RawFd, role: Role, events: u32) {
        self.waiters.push(Waiter::new(fd, role, events));
    }

    /// For a call that can fail with no event to say so.
    pub(super) fn also_look_now_and_then(&mut self) {
        self.wait.retry_after = Some(5 * LONGEST_PAUSE);
    }

    pub(super) fn set_cancellable(&mut self, is_cancellable: bool) {
        self.wait.is_cancellable = is_cancellable;
    }

    /// The descriptor for the next attempt, which differs from the program's if that has been closed.
    pub(super) fn fd(&mut self) -> RawFd {
        self.waiters[0].fd()
    }

    /// As [`fd`](Self::fd). Call one of the two after each wait, so that the next finds the duplicates.
    pub(super) fn fds(&mut self) -> impl Iterator<Item = RawFd> {
        self.waiters.iter_mut().map(Waiter::fd)
    }

    pub(super) fn note_progress(&mut self) {
        self.wakes = 0;
    }

    /// Parks until another attempt is worth making.
    pub(super) fn wait(&mut self) -> Outcome {
        // A pause needs this too: it tells a test that something outside may yet answer.
        let is_watched = waiters::watch(self.call);
        self.wakes = self.wakes.saturating_add(1);
        if self.is_blind || !is_watched {
            return self.pause(self.wakes - 1);
        }
        if let Some(pauses) = self.wakes.checked_sub(VAIN_WAKES + 1) {
            match self.pause(pauses) {
                Outcome::Ready => {}
                ended => return ended,
            }
        }
        let (waiters, mut is_armed, mut has_failed) = (&self.waiters, false, false);
        let outcome = self.call.wait(self.wait, &mut |waker: &Waker| {
            if is_armed && !waiters.iter().all(Waiter::is_asleep) {
                return Poll::Ready(());
            }
            // If one has been woken since that look, it is still ready, and so fires again.
            is_armed = true;
            has_failed = waiters.iter().any(|waiter| waiter.sleep(Some(waker)).is_err());
            if has_failed { Poll::Ready(()) } else { Poll::Pending }
        });
        if self.wait.retry_after.is_some() && waiters.iter().all(Waiter::is_asleep) {
            self.wakes = 0;
        }
        if has_failed && outcome == Outcome::Ready { self.pause(0) } else { outcome }
    }

    fn pause(&self, earlier_pauses: u32) -> Outcome {
        self.waiters.iter().for_each(|waiter| _ = waiter.sleep(None));
        let span = LONGEST_PAUSE.min(SHORTEST_PAUSE * 2u32.pow(earlier_pauses.min(16)));
        self.call.wait(Wait { retry_after: Some(span), ..self.wait }, &mut |_| Poll::Pending)
    }
}
