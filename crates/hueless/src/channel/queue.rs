//! A buffer and its queues of waiters, under one lock.
//!
//! Each value that comes wakes one receiver, and each that goes wakes one sender. The woken one tries
//! again; if it leaves without having acted, it wakes the next.

use std::mem;
use std::sync::Arc;
use std::task::{Poll, Waker};

use crossbeam_utils::CachePadded;

use super::attempt::{address, attempt};
use super::buffer::Buffer;
use super::ends::{End, Ends};
use super::rendezvous::Rendezvous;
use crate::park::{Place, SharedWaitList, WaitList, Wakes};
use crate::sys::{Guard, Lock};
use crate::task;

pub(super) const UNBOUNDED: usize = usize::MAX;

pub(super) struct Queue<T> {
    pub(super) capacity: usize,
    pub(super) ends: Arc<Ends>,
    /// A cache line apart from `capacity`, which is read first and would otherwise fetch it twice.
    pub(super) state: CachePadded<Lock<State<T>>>,
}

/// What every operation writes comes first, beside the lock.
#[repr(C)]
pub(super) struct State<T> {
    pub(super) values: Buffer<T>,
    /// The capacity, less the room that permits hold.
    room: usize,
    pub(super) closed: bool,
    sending: WaitList,
    pub(super) receiving: WaitList,
    /// A stream is not told when its caller stops waiting, so it could swallow a wake-up meant for one
    /// receiver. So a value wakes a stream too, from a list that allows for that.
    pub(super) streams: Option<Arc<SharedWaitList>>,
    /// Present if the capacity is zero.
    pub(super) rendezvous: Option<Box<Rendezvous<T>>>,
    /// Senders that wait only for the close.
    pub(super) closing: WaitList,
}

impl<T> Queue<T> {
    pub(super) fn new(capacity: usize) -> Self {
        let state = State {
            values: Buffer::default(),
            room: capacity,
            closed: false,
            sending: WaitList::new(),
            receiving: WaitList::new(),
            streams: None,
            rendezvous: (capacity == 0).then(Box::default),
            closing: WaitList::new(),
        };
        Self { capacity, ends: Ends::new(), state: CachePadded::new(Lock::new(state)) }
    }

    #[inline]
    pub(super) fn address(&self) -> usize {
        address(&self.state)
    }

    #[inline]
    pub(super) fn is_rendezvous(&self) -> bool {
        self.capacity == 0
    }

    /// Moves `value` into the buffer. It is ready with `value` left in place if the channel is closed.
    ///
    /// Here and in `receive`, only the case in which nobody waits is inlined.
    #[inline(always)]
    pub(super) fn push(&self, value: &mut Option<T>, place: &mut Place, waker: Option<&Waker>) -> Poll<()> {
        let mut state = self.state.lock();
        let is_awaited = state.receiving.has_sleepers() || state.streams.is_some();
        if is_awaited || place.is_taken() || state.closed || state.is_full() {
            return self.push_among_waiters(state, value, place, waker);
        }
        state.values.push_back(take_unsent(value));
        Poll::Ready(())
    }

    #[inline(never)]
    fn push_among_waiters(
        &self,
        held: Guard<'_, State<T>>,
        value: &mut Option<T>,
        place: &mut Place,
        waker: Option<&Waker>,
    ) -> Poll<()> {
        let act = |state: &mut State<T>, wakes: &mut Wakes| {
            if !state.closed {
                if state.is_full() {
                    return None;
                }
                state.values.push_back(take_unsent(value));
                state.wake_receiver(wakes);
            }
            Some(())
        };
        attempt(held, |state| &mut state.sending, place, waker, act)
    }

    /// Sets room aside for one value. Gives false if the channel is closed.
    pub(super) fn reserve(&self, place: &mut Place, waker: Option<&Waker>) -> Poll<bool> {
        let act = |state: &mut State<T>, _: &mut Wakes| {
            let is_reserved = !state.closed && !state.is_full();
            state.room -= usize::from(is_reserved);
            (is_reserved || state.closed).then_some(is_reserved)
        };
        attempt(self.state.lock(), |state| &mut state.sending, place, waker, act)
    }

    /// Fills room that was set aside, or frees it. `value` stays if the channel is closed.
    pub(super) fn end_reservation(&self, value: &mut Option<T>) {
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        state.room += 1;
        if let Some(value) = value.take_if(|_| !state.closed) {
            state.values.push_back(value);
            state.wake_receiver(&mut wakes);
        } else {
            state.sending.wake_one(&mut wakes);
        }
    }

    /// Gives `None` once the channel is closed and empty.
    #[inline(always)]
    pub(super) fn receive(&self, place: &mut Place, waker: Option<&Waker>) -> Poll<Option<T>> {
        if self.is_rendezvous() {
            return self.meet_sender(place, waker);
        }
        let mut state = self.state.lock();
        if !place.is_taken()
            && !state.sending.has_sleepers()
            && let Some(value) = state.values.pop_front()
        {
            return Poll::Ready(Some(value));
        }
        Self::receive_among_waiters(state, place, waker)
    }

    #[inline(never)]
    fn receive_among_waiters(
        held: Guard<'_, State<T>>,
        place: &mut Place,
        waker: Option<&Waker>,
    ) -> Poll<Option<T>> {
        let act = |state: &mut State<T>, wakes: &mut Wakes| {
            if let Some(value) = state.values.pop_front() {
                state.sending.wake_one(wakes);
                return Some(Some(value));
            }
            state.closed.then_some(None)
        };
        attempt(held, |state| &mut state.receiving, place, waker, act)
    }

    pub(super) fn stop_sending(&self, place: &mut Place) {
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        if state.sending.leave(place, &mut wakes) && !state.is_full() {
            state.sending.wake_one(&mut wakes);
        }
    }

    pub(super) fn stop_receiving(&self, place: &mut Place) {
        let mut wakes = Wakes::default();
        self.state.lock().stop_receiving(place, &mut wakes);
    }

    /// Where streams wait.
    pub(super) fn streams(&self) -> Arc<SharedWaitList> {
        self.state.lock().streams.get_or_insert_default().clone()
    }

    pub(super) fn len(&self) -> usize {
        self.state.lock().values.len()
    }

    pub(super) fn limit(&self) -> Option<usize> {
        (self.capacity != UNBOUNDED).then_some(self.capacity)
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.lock().closed
    }

    /// Returns whether it was open.
    pub(super) fn close(&self) -> bool {
        let mut wakes = Wakes::default();
        let mut state = self.state.lock();
        let was_open = !mem::replace(&mut state.closed, true);
        state.sending.wake_all(&mut wakes);
        state.receiving.wake_all(&mut wakes);
        state.closing.wake_all(&mut wakes);
        let offering = state.rendezvous.as_mut().map(|rendezvous| rendezvous.take_senders_wakers());
        let streams = state.streams.clone();
        drop(state);
        streams.inspect(|streams| streams.wake_all());
        offering.into_iter().flatten().for_each(task::wake);
        was_open
    }

    pub(super) fn remove_sender(&self, end: &End) {
        if self.ends.remove(end) {
            self.close();
        }
    }

    pub(super) fn remove_receiver(&self, end: &End) {
        if self.ends.remove(end) {
            self.close();
            // Somebody may be waiting for one of these to go, as with a request that holds a reply's sender.
            let unreceived = mem::take(&mut self.state.lock().values);
            drop(unreceived);
        }
    }
}

impl<T> State<T> {
    #[inline(always)]
    fn is_full(&self) -> bool {
        self.values.len() >= self.room
    }

    #[inline]
    pub(super) fn wake_receiver(&mut self, wakes: &mut Wakes) {
        self.receiving.wake_one(wakes);
        if let Some(streams) = &self.streams {
            wakes.push_waker(streams.clone().into());
        }
    }

    pub(super) fn stop_receiving(&mut self, place: &mut Place, wakes: &mut Wakes) {
        let is_offered = self.rendezvous.as_ref().is_some_and(|rendezvous| rendezvous.has_offers());
        if self.receiving.leave(place, wakes) && (is_offered || !self.values.is_empty()) {
            self.receiving.wake_one(wakes);
        }
    }
}

#[inline]
pub(super) fn take_unsent<T>(value: &mut Option<T>) -> T {
    value.take().expect("a send was polled after it had ended")
}
