//! The semaphore against a plain count, with a cancel or a drop possible at every step.

use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use super::{AcquireError, Semaphore, SemaphorePermit, TryAcquireError};
use crate::cancel::{Node, Reason};
use crate::task::context;

#[derive(Clone, Debug)]
enum Step {
    Start(usize),
    Try(usize),
    Poll(Index),
    PollWoken,
    Cancel(Index),
    Drop(Index),
    Release(Index),
    Forget(Index),
    Add(usize),
    /// Lets reservations come and go.
    Pause,
    Close,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        40 => (0..4usize).prop_map(Step::Start),
        15 => (0..4usize).prop_map(Step::Try),
        15 => any::<Index>().prop_map(Step::Poll),
        25 => Just(Step::PollWoken),
        10 => any::<Index>().prop_map(Step::Cancel),
        10 => any::<Index>().prop_map(Step::Drop),
        40 => any::<Index>().prop_map(Step::Release),
        3 => any::<Index>().prop_map(Step::Forget),
        4 => (0..3usize).prop_map(Step::Add),
        6 => Just(Step::Pause),
        1 => Just(Step::Close),
    ]
}

/// The requests that have been woken since they were last polled.
#[derive(Default)]
struct Woken(Mutex<Vec<usize>>, Condvar);

struct Signal(Arc<Woken>, usize);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.0.0.lock().unwrap().push(self.1);
        self.0.1.notify_one();
    }
}

struct Request<'a> {
    id: usize,
    wanted: usize,
    scope: Arc<Node>,
    future: Pin<Box<dyn Future<Output = Result<SemaphorePermit<'a>, AcquireError>> + 'a>>,
}

struct Model<'a> {
    semaphore: &'a Semaphore,
    free: usize,
    closed: bool,
    requests: Vec<Request<'a>>,
    held: Vec<SemaphorePermit<'a>>,
    woken: Arc<Woken>,
}

fn pick<T>(items: &mut Vec<T>, which: Index) -> Option<T> {
    (!items.is_empty()).then(|| items.remove(which.index(items.len())))
}

impl<'a> Model<'a> {
    fn run(&mut self, id: usize, step: Step) {
        match step {
            Step::Start(wanted) => {
                let future = Box::pin(self.semaphore.acquire_many(wanted));
                self.poll(Request { id, wanted, scope: Node::new(None), future });
            }
            Step::Try(wanted) => match self.semaphore.try_acquire_many(wanted) {
                Ok(permit) => self.grant(permit, wanted),
                Err(TryAcquireError::Closed) => assert!(self.closed),
                Err(TryAcquireError::NoPermits) => self.refuse(wanted),
            },
            Step::Poll(which) => pick(&mut self.requests, which).into_iter().for_each(|one| self.poll(one)),
            Step::PollWoken => {
                let woken = self.woken.0.lock().unwrap().clone();
                for id in woken {
                    if let Some(at) = self.requests.iter().position(|request| request.id == id) {
                        let request = self.requests.remove(at);
                        self.poll(request);
                    }
                }
            }
            Step::Cancel(which) => {
                if let Some(request) = pick(&mut self.requests, which) {
                    request.scope.cancel(Reason::Requested);
                    self.requests.push(request);
                }
            }
            Step::Drop(which) => drop(pick(&mut self.requests, which)),
            Step::Release(which) => {
                self.free += pick(&mut self.held, which).map_or(0, |permit| permit.count())
            }
            Step::Forget(which) => pick(&mut self.held, which).into_iter().for_each(SemaphorePermit::forget),
            Step::Add(count) => {
                self.semaphore.add_permits(count);
                self.free += count;
            }
            Step::Pause => std::thread::sleep(Duration::from_millis(1)),
            Step::Close => {
                self.semaphore.close();
                self.closed = true;
            }
        }
        assert_eq!((self.semaphore.available(), self.semaphore.is_closed()), (self.free, self.closed));
        self.check_that_no_wake_up_is_lost();
    }

    fn poll(&mut self, mut request: Request<'a>) {
        self.woken.0.lock().unwrap().retain(|&id| id != request.id);
        let waker = Waker::from(Arc::new(Signal(self.woken.clone(), request.id)));
        let cancelled = request.scope.reason().is_some();
        let poll = || request.future.as_mut().poll(&mut Context::from_waker(&waker));
        match context::in_scope(&request.scope, poll) {
            Poll::Ready(Ok(permit)) => self.grant(permit, request.wanted),
            Poll::Ready(Err(AcquireError::Closed)) => assert!(self.closed),
            Poll::Ready(Err(AcquireError::Cancelled(_))) => assert!(cancelled),
            Poll::Pending => {
                assert!(!cancelled);
                self.refuse(request.wanted);
                self.requests.push(request);
            }
        }
    }

    fn grant(&mut self, permit: SemaphorePermit<'a>, wanted: usize) {
        assert!(!self.closed && wanted <= self.free && permit.count() == wanted);
        self.free -= wanted;
        self.held.push(permit);
    }

    /// Free permits may be refused only for the sake of a waiter.
    fn refuse(&self, wanted: usize) {
        assert!(!self.closed && wanted > 0);
        assert!(wanted > self.free || !self.requests.is_empty());
    }

    fn check_that_no_wake_up_is_lost(&self) {
        let is_lost = |woken: &mut Vec<usize>| {
            let is_woken = |request: &Request<'_>| woken.contains(&request.id);
            let must_end = |request: &&Request<'_>| self.closed || request.scope.reason().is_some();
            let is_explained = |request: &Request<'_>| is_woken(request) || request.wanted > self.free;
            !self.requests.iter().filter(must_end).all(is_woken)
                || !(self.requests.is_empty() || self.requests.iter().any(is_explained))
        };
        // The watchdog may have taken a waiter from the queue, and be about to wake it.
        let Woken(woken, changed) = &*self.woken;
        let waited = changed.wait_timeout_while(woken.lock().unwrap(), Duration::from_secs(60), is_lost);
        let timed_out = waited.unwrap().1.timed_out();
        assert!(!timed_out, "a wake-up is lost");
    }
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_time: 10_000,
        ..Config::default()
    })]

    #[test]
    fn a_semaphore_loses_no_permit_and_no_wake_up(free in 0..5usize, steps in prop::collection::vec(step(), 0..100)) {
        let semaphore = &Semaphore::new(free);
        let (requests, held, woken) = Default::default();
        let mut model = Model { semaphore, free, closed: false, requests, held, woken };
        for (id, step) in steps.into_iter().enumerate() {
            model.run(id, step);
        }
        // Those that leave take any reservation with them.
        model.requests.clear();
        prop_assert_eq!(semaphore.try_acquire_many(model.free).is_ok(), !model.closed);
    }
}
