//! loom models of the wait queues and the rendezvous. A lost wake-up shows as a deadlock.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use loom::sync::{Condvar, Mutex};
use loom::thread;

use super::{RecvError, SendError, TryRecvError, bounded, broadcast, oneshot, watch};

pub(crate) fn model(body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(2);
    builder.check(body);
}

#[derive(Default)]
struct Bell {
    rung: Mutex<bool>,
    changed: Condvar,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        *self.rung.lock().unwrap() = true;
        self.changed.notify_one();
    }
}

pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    let bell = Arc::new(Bell::default());
    let (waker, mut future) = (Waker::from(bell.clone()), pin!(future));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        let mut rung = bell.rung.lock().unwrap();
        while !std::mem::take(&mut *rung) {
            rung = bell.changed.wait(rung).unwrap();
        }
    }
}

/// Polls once, and drops the future.
pub(crate) fn poll_once<F: Future>(future: F) -> Poll<F::Output> {
    pin!(future).poll(&mut Context::from_waker(Waker::noop()))
}

#[test]
fn values_and_the_close_reach_a_receiver_in_order() {
    for capacity in [0, 1] {
        model(move || {
            let (sender, receiver) = bounded(capacity);
            thread::spawn(move || (1..=2).for_each(|value| block_on(sender.send(value)).unwrap()));
            assert_eq!([(); 3].map(|()| block_on(receiver.recv())), [Ok(1), Ok(2), Err(RecvError::Closed)]);
        });
    }
}

#[test]
fn a_receiver_that_leaves_passes_its_wake_up_on() {
    for capacity in [0, 1] {
        model(move || {
            let (sender, receiver) = bounded(capacity);
            let mut leaver = receiver.recv();
            assert!(poll_once(&mut leaver).is_pending());
            let (stayer, producer) = (receiver.clone(), sender.clone());
            let stayer = thread::spawn(move || (block_on(stayer.recv()), stayer));
            let producer = thread::spawn(move || (block_on(producer.send(1)), producer));
            drop(leaver);
            assert_eq!((stayer.join().unwrap().0, producer.join().unwrap().0), (Ok(1), Ok(())));
        });
    }
}

#[test]
fn a_sender_that_leaves_passes_its_wake_up_on() {
    model(|| {
        let (sender, receiver) = bounded(1);
        sender.try_send(0).unwrap();
        let mut leaver = sender.send(1);
        assert!(poll_once(&mut leaver).is_pending());
        let stayer = sender.clone();
        let stayer = thread::spawn(move || (block_on(stayer.send(2)), stayer));
        let consumer = thread::spawn(move || (receiver.try_recv(), receiver));
        drop(leaver);
        assert_eq!(stayer.join().unwrap().0, Ok(()));
        assert!(consumer.join().unwrap().1.try_iter().eq([2]));
    });
}

#[test]
fn an_offer_is_taken_or_taken_back() {
    model(|| {
        let (sender, receiver) = bounded(0);
        let consumer = thread::spawn(move || receiver.try_recv().ok());
        let mut slot = Some(1);
        let _ = poll_once(sender.send_from(&mut slot));
        assert_eq!(slot.xor(consumer.join().unwrap()), Some(1));
    });
}

#[test]
fn a_send_that_races_the_last_receiver_says_what_happened() {
    model(|| {
        let (sender, receiver) = bounded(0);
        let consumer = thread::spawn(move || poll_once(receiver.recv()));
        let outcome = (block_on(sender.send(1)), consumer.join().unwrap());
        assert!(matches!(outcome, (Ok(()), Poll::Ready(Ok(1))) | (Err(SendError::Closed(1)), Poll::Pending)));
    });
}

#[test]
fn a_value_handed_to_a_receiver_that_leaves_is_not_lost() {
    model(|| {
        let (sender, receiver) = bounded(0);
        let producer = thread::spawn(move || sender.try_send(1).is_ok());
        assert_ne!(poll_once(receiver.recv()), Poll::Ready(Ok(1)));
        let expected = if producer.join().unwrap() { Ok(1) } else { Err(TryRecvError::Closed) };
        assert_eq!(receiver.try_recv(), expected);
    });
}

#[test]
fn oneshot_watch_and_broadcast_receivers_are_woken() {
    model(|| {
        let (sender, receiver) = oneshot::channel();
        thread::spawn(move || sender.send(1));
        assert_eq!(block_on(receiver), Ok(1));
    });
    model(|| {
        let (sender, mut receiver) = watch::channel(0);
        // The sender is kept, since its drop would make up for a wake-up that the send had lost.
        let sending = thread::spawn(move || (sender.send(1), sender));
        assert_eq!(block_on(receiver.changed()), Ok(Arc::new(1)));
        thread::spawn(|| drop(sending.join()));
        assert_eq!(block_on(receiver.changed()), Err(RecvError::Closed));
    });
    model(|| {
        let (sender, mut receiver) = broadcast::channel(1);
        let sending = thread::spawn(move || (sender.send(1), sender));
        assert_eq!(block_on(receiver.recv()), Ok(1));
        thread::spawn(|| drop(sending.join()));
        assert_eq!(block_on(receiver.recv()), Err(broadcast::RecvError::Closed));
    });
}
