//! A deadline that can be polled. It knows nothing of cancellation.

use std::task::{Poll, Waker};

use crate::driver::{Moment, Timer, TimerState};
use crate::park;

pub(crate) struct Countdown {
    pub(crate) deadline: Moment,
    timer: Option<Timer>,
}

impl Countdown {
    #[inline]
    pub(crate) fn new(deadline: Moment) -> Self {
        Self { deadline, timer: None }
    }

    /// Does not read the clock, so a deadline that has only just passed is pending until timers fire.
    #[inline]
    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<()> {
        self.timer = match self.timer.as_ref().map(|timer| timer.poll(waker)) {
            Some(TimerState::Pending) => return Poll::Pending,
            Some(TimerState::Expired) => None,
            Some(TimerState::Evicted) | None => park::arm(self.deadline, waker),
        };
        if self.timer.is_some() { Poll::Pending } else { Poll::Ready(()) }
    }

    /// The same, but reads the clock before it arms a timer.
    #[inline]
    pub(crate) fn poll_exactly(&mut self, waker: &Waker) -> Poll<()> {
        if self.timer.is_none() && park::now() >= self.deadline { Poll::Ready(()) } else { self.poll(waker) }
    }

    #[inline]
    pub(crate) fn disarm(&mut self) {
        self.timer = None;
    }
}
