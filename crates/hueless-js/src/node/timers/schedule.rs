//! The armed timers of an engine, all behind one timer of the loop.

use std::time::Duration;

use hueless::event_loop::Scheduled;

use super::lists::{Key, Lists, Time};
use crate::host;

pub(super) struct Schedule<T> {
    lists: Lists<T>,
    /// How many of the timers keep the loop alive.
    referenced: usize,
    /// While there are timers, it is set for no later than their next turn, or else is ringing.
    alarm: Option<(Time, Scheduled)>,
    /// Calls `pop` until that gives nothing.
    ring: fn(),
}

/// The clock is read afresh, since a delay counts from the call however long the callback has run.
pub(super) fn now() -> Time {
    let host = host::current();
    host.event_loop.update_time();
    (host.event_loop.now() - host.started).as_nanos() as Time
}

impl<T> Schedule<T> {
    pub(super) fn new(ring: fn()) -> Self {
        Self { lists: Lists::new(), referenced: 0, alarm: None, ring }
    }

    pub(super) fn add(&mut self, millis: u32, start: Time, timer: T) -> Key {
        let deadline = start + Time::from(millis) * 1_000_000;
        let key = self.lists.push(millis, deadline, timer);
        if self.alarm.as_ref().is_none_or(|(time, _)| deadline < *time) {
            self.reset_alarm();
        }
        key
    }

    pub(super) fn remove(&mut self, millis: u32, key: Key) -> T {
        let timer = self.lists.remove(millis, key);
        if self.lists.next_turn().is_none() {
            self.reset_alarm();
        }
        timer
    }

    pub(super) fn pop(&mut self, now: Time) -> Option<T> {
        let timer = self.lists.pop(now);
        if timer.is_none() {
            self.reset_alarm();
        }
        timer
    }

    /// The timers that are likely to fire next.
    pub(super) fn upcoming(&self) -> impl Iterator<Item = &T> {
        self.lists.upcoming()
    }

    /// Notes that one more timer keeps the loop alive, or one fewer.
    pub(super) fn count_referenced(&mut self, is_more: bool) {
        let was_referenced = self.referenced > 0;
        self.referenced = if is_more { self.referenced + 1 } else { self.referenced - 1 };
        if let Some((_, alarm)) = self.alarm.as_ref().filter(|_| was_referenced != (self.referenced > 0)) {
            alarm.set_referenced(is_more);
        }
    }

    fn reset_alarm(&mut self) {
        self.alarm.take().inspect(|(_, alarm)| alarm.cancel());
        let Some(time) = self.lists.next_turn() else { return };
        let host = host::current();
        let delay = host.started + Duration::from_nanos(time) - host.event_loop.now();
        let alarm = host.event_loop.set_timeout(delay, self.ring);
        alarm.set_referenced(self.referenced > 0);
        self.alarm = Some((time, alarm));
    }
}
