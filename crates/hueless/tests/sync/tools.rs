//! Ways to run a future one step at a time, in each colour, or cancelled.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::Instant;

use futures::channel::oneshot;
use hueless::prelude::*;
use hueless::{JoinHandle, go, spawn, time};

use crate::support::{HANG, MS, run};

#[derive(Default)]
struct Bell(AtomicBool);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// A future that has had to wait, and is polled only when the test says so.
pub struct Parked<F> {
    future: Pin<Box<F>>,
    bell: Arc<Bell>,
}

#[track_caller]
pub fn parked<F: Future>(future: F) -> Parked<F> {
    let mut parked = Parked { future: Box::pin(future), bell: Arc::default() };
    assert!(parked.poll().is_pending(), "it did not wait");
    parked
}

impl<F: Future> Parked<F> {
    pub fn poll(&mut self) -> Poll<F::Output> {
        self.bell.0.store(false, SeqCst);
        self.future.as_mut().poll(&mut Context::from_waker(&Waker::from(self.bell.clone())))
    }

    pub fn is_woken(&self) -> bool {
        self.bell.0.load(SeqCst)
    }

    /// The output of a future that must have been woken, and must now be ready.
    #[track_caller]
    pub fn finish(mut self) -> F::Output {
        // The watchdog may have taken it from the queue, and be about to wake it.
        let start = Instant::now();
        while !self.is_woken() {
            assert!(start.elapsed() < HANG, "it was not woken");
            thread::yield_now();
        }
        let Poll::Ready(output) = self.poll() else { panic!("it still waits") };
        output
    }
}

/// Spawns `future`, and returns once it has had to wait.
pub fn spawn_parked<F: Future<Output: Send> + Send + 'static>(future: F) -> JoinHandle<F::Output> {
    let (tell, told) = oneshot::channel::<()>();
    let task = spawn(async {
        let (mut future, mut tell) = (pin!(future), Some(tell));
        poll_fn(|cx| {
            let polled = future.as_mut().poll(cx);
            tell.take_if(|_| polled.is_pending()).map(|tell| tell.send(()));
            polled
        })
        .await
    });
    told.wait().expect("it did not wait");
    task
}

/// Waits for `future` in a scope that is soon cancelled.
pub fn with_deadline<F: Future>(future: F) -> F::Output {
    time::timeout(MS, async { future.wait() }).wait().expect("a nested wait is not dropped")
}

/// Lets a waiter's patience run out.
pub fn outlast_patience() {
    thread::sleep(2 * MS);
}

/// How many parties [`in_every_colour`] runs.
pub const PARTIES: usize = 8;

/// Runs the future of `party` as async tasks, as fibers, on plain threads and on another executor.
pub fn in_every_colour<F: Future<Output = ()> + Send + 'static>(party: impl Fn() -> F + Send + 'static) {
    run(2, move || {
        let (mut tasks, mut threads) = (Vec::new(), Vec::new());
        for _ in 0..PARTIES / 4 {
            let [a, b, c, d] = std::array::from_fn(|_| party());
            tasks.extend([spawn(a), go(|| b.wait())]);
            threads.extend([thread::spawn(|| c.wait()), thread::spawn(|| futures::executor::block_on(d))]);
        }
        tasks.into_iter().for_each(|task| task.wait().unwrap());
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}
