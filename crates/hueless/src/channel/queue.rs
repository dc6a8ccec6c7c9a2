//! A buffer and its two queues of waiters, under one lock.
//!
//! Each value that comes wakes one receiver, and each that goes wakes one sender. The woken one tries
//! again; if it leaves without having acted, it wakes the next.

use std::collections::VecDeque;
use std::task::{Poll, Waker};

use crate::park::{Place, WaitList, Waiter, Wakes};
use crate::sys::Lock;

pub(super) struct Queue<T> {
    state: Lock<State<T>>,
}

struct State<T> {
    values: VecDeque<T>,
    capacity: usize,
    closed: bool,
    sending: WaitList,
    receiving: WaitList,
    senders: usize,
    receivers: usize,
}

impl<T> Queue<T> {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            state: Lock::new(State {
                values: VecDeque::new(),
                capacity,
                closed: false,
                sending: WaitList::new(),
                receiving: WaitList::new(),
                senders: 1,
                receivers: 1,
            }),
        }
    }

    pub(super) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Takes `value` unless the channel is closed. Without a waker it leaves nothing behind.
    #[inline]
    pub(super) fn send(&self, value: &mut Option<T>, place: &mut Place, waker: Option<&Waker>) -> Poll<()> {
        let mut wakes = Wakes::default();
        let mut foreign = None;
        loop {
            let mut state = self.state.lock();
            if state.closed || state.values.len() < state.capacity {
                if !state.closed {
                    state.values.push_back(value.take().expect("a send was polled after it had ended"));
                    state.receiving.wake_one(&mut wakes);
                }
                state.sending.leave(place, &mut wakes);
                return Poll::Ready(());
            }
            let Some(waker) = waker else { return Poll::Pending };
            if let Some(waiter) = Waiter::if_ours(waker).or_else(|| foreign.take()) {
                state.sending.wait(place, waiter, &mut wakes);
                return Poll::Pending;
            }
            drop(state);
            foreign = Some(Waiter::new(waker));
        }
    }

    /// Gives `None` once the channel is closed and empty.
    #[inline]
    pub(super) fn receive(&self, place: &mut Place, waker: Option<&Waker>) -> Poll<Option<T>> {
        let mut wakes = Wakes::default();
        let mut foreign = None;
        loop {
            let mut state = self.state.lock();
            let value = state.values.pop_front();
            if value.is_some() || state.closed {
                state.sending.wake_one(&mut wakes);
                state.receiving.leave(place, &mut wakes);
                return Poll::Ready(value);
            }
            let Some(waker) = waker else { return Poll::Pending };
            if let Some(waiter) = Waiter::if_ours(waker).or_else(|| foreign.take()) {
                state.receiving.wait(place, waiter, &mut wakes);
                return Poll::Pending;
            }
            drop(state);
            foreign = Some(Waiter::new(waker));
        }
    }

    pub(super) fn stop_sending(&self, place: &mut Place) {
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        if state.sending.leave(place, &mut wakes) && state.values.len() < state.capacity {
            state.sending.wake_one(&mut wakes);
        }
    }

    pub(super) fn stop_receiving(&self, place: &mut Place) {
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        if state.receiving.leave(place, &mut wakes) && !state.values.is_empty() {
            state.receiving.wake_one(&mut wakes);
        }
    }

    pub(super) fn add_sender(&self) {
        self.state.lock().senders += 1;
    }

    pub(super) fn add_receiver(&self) {
        self.state.lock().receivers += 1;
    }

    pub(super) fn remove_sender(&self) {
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        state.senders -= 1;
        if state.senders == 0 {
            state.close(&mut wakes);
        }
    }

    pub(super) fn remove_receiver(&self) {
        let _unreceived;
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        state.receivers -= 1;
        if state.receivers == 0 {
            state.close(&mut wakes);
            _unreceived = std::mem::take(&mut state.values);
        }
    }
}

impl<T> State<T> {
    fn close(&mut self, wakes: &mut Wakes) {
        self.closed = true;
        self.sending.wake_all(wakes);
        self.receiving.wake_all(wakes);
    }
}
