//! Polls a future one step at a time, so that a test decides the order of events.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Wake, Waker};

use hueless::cancel::{self, Source};

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// A future with a waker and a cancel scope of its own.
pub struct Stepped<'a, T> {
    future: Pin<Box<dyn Future<Output = T> + 'a>>,
    woken: Arc<Flag>,
    source: Source,
}

impl<'a, T> Stepped<'a, T> {
    pub fn new(future: impl Future<Output = T> + 'a) -> Self {
        let source = Source::new();
        let future = Box::pin(cancel::with_token_async(&source.token(), future));
        Self { future, woken: Arc::default(), source }
    }

    /// Each poll has a new waker, so a wake-up that goes to an outdated one is missed.
    pub fn poll(&mut self) -> Poll<T> {
        self.woken = Arc::default();
        self.future.as_mut().poll(&mut Context::from_waker(&Waker::from(self.woken.clone())))
    }

    pub fn is_woken(&self) -> bool {
        self.woken.0.load(SeqCst)
    }

    pub fn cancel(&self) {
        self.source.cancel();
    }

    /// The output of a future that has been woken.
    #[track_caller]
    pub fn finish(mut self) -> T {
        assert!(self.is_woken(), "it has not been woken");
        let Poll::Ready(output) = self.poll() else { panic!("it is still pending") };
        output
    }
}

/// Polls `future` once, and expects it to wait.
#[track_caller]
pub fn waiting<'a, T>(future: impl Future<Output = T> + 'a) -> Stepped<'a, T> {
    let mut stepped = Stepped::new(future);
    assert!(stepped.poll().is_pending(), "it did not wait");
    stepped
}

/// Runs `body` in a scope that is cancelled already.
pub fn when_cancelled<T>(body: impl FnOnce() -> T) -> T {
    let source = Source::new();
    source.cancel();
    cancel::with_token(&source.token(), body)
}
