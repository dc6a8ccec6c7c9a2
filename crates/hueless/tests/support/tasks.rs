//! Tasks of either colour, and ways to watch them.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Wake, Waker};

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::Shared;
use hueless::{JoinHandle, prelude::*};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    Async,
    Plain,
}

pub const COLOURS: [Colour; 2] = [Colour::Async, Colour::Plain];

impl Colour {
    /// Starts a task that awaits `future`, or a closure that waits for it.
    #[track_caller]
    pub fn start<F: Future<Output: Send> + Send + 'static>(self, future: F) -> JoinHandle<F::Output> {
        match self {
            Self::Async => hueless::spawn(future),
            Self::Plain => hueless::go(|| future.wait()),
        }
    }

    /// As `start`, and returns once `future` has been pending.
    #[track_caller]
    pub fn park<F: Future<Output: Send> + Send + 'static>(self, future: F) -> JoinHandle<F::Output> {
        let pending = Gate::new();
        let task = self.start(pending.open_when_pending(future));
        pending.opened().wait();
        task
    }
}

/// A signal that stays given. It is no operation of ours, so a cancel does not end a wait for it.
#[derive(Clone)]
pub struct Gate {
    open: Arc<std::sync::Mutex<Option<oneshot::Sender<()>>>>,
    opened: Shared<oneshot::Receiver<()>>,
}

impl Gate {
    pub fn new() -> Self {
        let (open, opened) = oneshot::channel();
        Self { open: Arc::new(Some(open).into()), opened: opened.shared() }
    }

    pub fn open(&self) {
        let sender = self.open.lock().unwrap().take();
        drop(sender);
    }

    pub fn is_open(&self) -> bool {
        self.open.lock().unwrap().is_none()
    }

    pub fn opened(&self) -> impl Future<Output = ()> + Send + use<> {
        let gate = self.clone();
        async move { _ = gate.opened.clone().await }
    }

    /// Blocks the thread behind the runtime's back.
    pub fn block_until_open(&self) {
        futures::executor::block_on(self.opened());
    }

    pub fn open_when_pending<F: Future>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        let gate = self.clone();
        async move {
            let mut future = pin!(future);
            poll_fn(|cx| {
                let polled = future.as_mut().poll(cx);
                if polled.is_pending() {
                    gate.open();
                }
                polled
            })
            .await
        }
    }
}

/// A count that clones share.
#[derive(Clone, Default)]
pub struct Count(Arc<AtomicUsize>);

impl Count {
    /// Returns the new count.
    pub fn add(&self) -> usize {
        self.0.fetch_add(1, SeqCst) + 1
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// A value that counts its own drop.
    pub fn on_drop(&self) -> OnDrop<impl FnOnce() + Send + Sync + use<>> {
        let count = self.clone();
        on_drop(move || _ = count.add())
    }

    /// Awaits `future`, and counts its polls.
    pub async fn count_polls<F: Future>(&self, future: F) -> F::Output {
        let mut future = pin!(future);
        poll_fn(|cx| (future.as_mut().poll(cx), self.add()).0).await
    }

    /// A waker that counts its wakes.
    pub fn waker(&self) -> Waker {
        let count = self.clone();
        waker(move || _ = count.add())
    }
}

/// A flag that clones share, for loops that must not wait.
#[derive(Clone, Default)]
pub struct Flag(Arc<AtomicBool>);

impl Flag {
    pub fn set(&self) {
        self.0.store(true, SeqCst);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(SeqCst)
    }

    pub fn spin_until_set(&self) {
        while !self.is_set() {
            std::hint::spin_loop();
        }
    }
}

pub struct OnDrop<F: FnOnce()>(Option<F>);

pub fn on_drop<F: FnOnce()>(destructor: F) -> OnDrop<F> {
    OnDrop(Some(destructor))
}

impl<F: FnOnce()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

pub fn waker(wake: impl Fn() + Send + Sync + 'static) -> Waker {
    struct Calls<F>(F);
    impl<F: Fn()> Wake for Calls<F> {
        fn wake(self: Arc<Self>) {
            self.0();
        }
    }
    Arc::new(Calls(wake)).into()
}

/// The waker of whoever polls it.
pub fn own_waker() -> impl Future<Output = Waker> {
    poll_fn(|cx| cx.waker().clone().into())
}

/// Never ends, and keeps `value` until it is dropped.
pub async fn hold_for_ever<T>(_value: T) {
    std::future::pending().await
}

/// The results of all the tasks, none of which may fail.
pub fn join_all<T>(tasks: impl IntoIterator<Item = JoinHandle<T>>) -> Vec<T> {
    let started: Vec<_> = tasks.into_iter().collect();
    started.into_iter().map(|task| task.wait().unwrap()).collect()
}

pub fn thread_id() -> std::thread::ThreadId {
    std::thread::current().id()
}

/// Unlike [`thread_id`], it changes when a fiber moves.
#[cfg(target_os = "linux")]
pub fn kernel_thread() -> rustix::thread::Pid {
    rustix::thread::gettid()
}

/// Waits until the calling fiber is on another kernel thread. A task blocks the present one meanwhile.
#[cfg(target_os = "linux")]
pub fn change_thread() {
    let (before, moved) = (kernel_thread(), Gate::new());
    while kernel_thread() == before {
        let moved = moved.clone();
        hueless::spawn(async move {
            if kernel_thread() == before {
                moved.block_until_open();
            }
        });
        hueless::yield_now().wait();
    }
    moved.open();
}
