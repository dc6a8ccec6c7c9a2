//! loom models of the wait queues and the rendezvous. A lost wake-up shows as a deadlock.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use futures_core::Stream;
use loom::sync::{Condvar, Mutex};
use loom::thread;

use super::{RecvError, SendError, TryRecvError, bounded, broadcast, oneshot, watch};

pub(crate) fn model(body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(2);
    builder.check(body);
}

#[derive(Default)]
struct Signal {
    woken: Mutex<bool>,
    changed: Condvar,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        *self.woken.lock().unwrap() = true;
        self.changed.notify_one();
    }
}

pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    let signal = Arc::new(Signal::default());
    let (waker, mut future) = (Waker::from(signal.clone()), pin!(future));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        let mut woken = signal.woken.lock().unwrap();
        while !std::mem::take(&mut *woken) {
            woken = signal.changed.wait(woken).unwrap();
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

#[test]
fn a_send_wakes_a_receiver_and_a_stream_with_no_help_from_the_close() {
    for capacity in [0, 1] {
        model(move || {
            let (sender, receiver) = bounded(capacity);
            let producer = thread::spawn(move || ([1, 2].map(|value| block_on(sender.send(value))), sender));
            assert_eq!(block_on(receiver.recv()), Ok(1));
            let mut stream = receiver.into_stream();
            assert_eq!(block_on(poll_fn(|cx| Pin::new(&mut stream).poll_next(cx))), Some(Ok(2)));
            assert_eq!(producer.join().unwrap().0, [Ok(()), Ok(())]);
        });
    }
}

#[test]
fn a_stream_that_waits_for_one_value_is_handed_only_one() {
    model(|| {
        let (sender, receiver) = bounded(0);
        let mut stream = receiver.into_stream();
        assert!(poll_once(poll_fn(|cx| Pin::new(&mut stream).poll_next(cx))).is_pending());
        sender.try_send(1).unwrap();
        let producer = thread::spawn(move || (sender.try_send(2), sender));
        assert_eq!(block_on(poll_fn(|cx| Pin::new(&mut stream).poll_next(cx))), Some(Ok(1)));
        assert!(producer.join().unwrap().0.is_err());
    });
}

#[test]
fn the_close_ends_a_waiting_stream() {
    model(|| {
        let (sender, receiver) = bounded::<u8>(1);
        let producer = thread::spawn(move || drop(sender));
        let mut stream = receiver.into_stream();
        assert_eq!(block_on(poll_fn(|cx| Pin::new(&mut stream).poll_next(cx))), None);
        producer.join().unwrap();
    });
}

#[test]
fn a_value_that_races_the_close_is_refused_or_comes_before_it() {
    model(|| {
        let (sender, receiver) = bounded(1);
        let producer = thread::spawn(move || sender.try_send(1).is_ok());
        receiver.close();
        assert_eq!(receiver.try_recv().is_ok(), producer.join().unwrap());
    });
}

#[test]
fn a_waiter_that_acts_out_of_turn_leaves_its_queue() {
    // The futures outlive their operations, so their drops pass nothing on.
    model(|| {
        let (sender, receiver) = bounded(1);
        let (mut called, mut ahead) = (receiver.recv(), receiver.recv());
        assert!(poll_once(&mut called).is_pending() && poll_once(&mut ahead).is_pending());
        sender.try_send(1).unwrap();
        assert_eq!(poll_once(&mut ahead), Poll::Ready(Ok(1)));
        let producer = thread::spawn(move || (sender.try_send(2), sender));
        assert_eq!(block_on(receiver.recv()), Ok(2));
        producer.join().unwrap().0.unwrap();
    });
    model(|| {
        let (sender, receiver) = bounded(1);
        sender.try_send(0).unwrap();
        let (mut called, mut ahead) = (sender.send(1), sender.send(2));
        assert!(poll_once(&mut called).is_pending() && poll_once(&mut ahead).is_pending());
        receiver.try_recv().unwrap();
        assert_eq!(poll_once(&mut ahead), Poll::Ready(Ok(())));
        let consumer = thread::spawn(move || (receiver.try_recv(), receiver));
        assert_eq!(block_on(sender.send(3)), Ok(()));
        assert_eq!(consumer.join().unwrap().0, Ok(2));
    });
}

#[test]
fn a_sender_is_woken_when_its_receiver_goes() {
    model(|| {
        let (sender, receiver) = bounded(1);
        sender.try_send(0).unwrap();
        thread::spawn(|| drop(receiver));
        assert_eq!(block_on(sender.send(1)), Err(SendError::Closed(1)));
    });
    model(|| {
        let (sender, receiver) = bounded::<()>(1);
        thread::spawn(|| drop(receiver));
        assert_eq!(block_on(sender.closed()), Ok(()));
    });
    model(|| {
        let (mut sender, receiver) = oneshot::channel::<()>();
        thread::spawn(|| drop(receiver));
        assert_eq!(block_on(sender.closed()), Ok(()));
    });
}
