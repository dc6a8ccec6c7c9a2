//! loom models. There is no watchdog here and time stands still, so a lost wake-up is a deadlock, and a
//! waiter has the reservation as soon as it is passed over.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use loom::cell::Cell;
use loom::thread::{self, JoinHandle};

use super::{
    AcquireError, Barrier, Condvar, Event, Mutex, OnceCell, RwLock, RwLockWriteGuard, Semaphore, WaitGroup,
};
use crate::sys::Parker;

/// Stands in for the spin lock of each queue: loom cannot explore two threads that spin at once.
pub(super) struct Lock<T>(loom::sync::Mutex<T>);

impl<T> Lock<T> {
    pub(super) fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(super) fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}

fn model(body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(3);
    builder.check(body);
}

fn block_on<F: Future>(future: F) -> F::Output {
    let parker = Arc::new(Parker::default());
    let (waker, mut future) = (Waker::from(parker.clone()), pin!(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => while !parker.park(None) {},
        }
    }
}

fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    pin!(future).poll(&mut Context::from_waker(Waker::noop()))
}

fn share<S: 'static, T: 'static>(shared: &Arc<S>, body: impl FnOnce(&S) -> T + 'static) -> JoinHandle<T> {
    let shared = shared.clone();
    thread::spawn(move || body(&shared))
}

/// loom's cell checks that each access is ordered after the last.
fn increment(cell: &Cell<u32>) {
    cell.set(cell.get() + 1);
}

#[test]
fn a_mutex_excludes_and_wakes_even_when_taken_ahead_of_a_waiter() {
    model(|| {
        let mutex = Arc::new(Mutex::new(Cell::new(0)));
        let count = |mutex: &Mutex<_>| increment(&block_on(mutex.lock()).unwrap());
        let other = share(&mutex, count);
        (0..3).for_each(|_| count(&mutex));
        other.join().unwrap();
        assert_eq!(mutex.try_lock().unwrap().get(), 4);
    });
}

#[test]
fn a_dropped_waiter_passes_its_wake_up_on() {
    model(|| {
        let mutex = Arc::new(Mutex::new(()));
        let held = mutex.clone().try_lock_owned();
        let mut first = mutex.lock();
        assert!(poll_once(&mut first).is_pending());
        let second = share(&mutex, |mutex| drop(block_on(mutex.lock())));
        let holder = thread::spawn(|| drop(held));
        drop(first);
        [second, holder].into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn readers_and_a_writer_take_turns() {
    model(|| {
        let lock = Arc::new(RwLock::new(Cell::new(0)));
        let writer = share(&lock, |lock| increment(&block_on(lock.write()).unwrap()));
        let seen = [(); 2].map(|()| block_on(lock.read()).unwrap().get());
        writer.join().unwrap();
        assert!(seen.is_sorted());
        assert_eq!(lock.try_write().unwrap().get(), 1);
    });
}

#[test]
fn a_large_request_sees_releases_that_race() {
    model(|| {
        let semaphore = Arc::new(Semaphore::new(0));
        let giver = share(&semaphore, |semaphore| (0..3).for_each(|_| semaphore.add_permits(1)));
        block_on(semaphore.acquire_many(3)).unwrap().forget();
        giver.join().unwrap();
        assert_eq!(semaphore.available(), 0);
    });
}

#[test]
fn a_dropped_large_request_lets_a_small_one_in() {
    model(|| {
        let semaphore = Arc::new(Semaphore::new(1));
        let mut large = semaphore.acquire_many(3);
        assert!(poll_once(&mut large).is_pending());
        let small = share(&semaphore, |semaphore| block_on(semaphore.acquire_many(2)).is_ok());
        semaphore.add_permits(1);
        drop(large);
        assert!(small.join().unwrap());
    });
}

#[test]
fn closing_ends_a_wait_that_races_it() {
    model(|| {
        let semaphore = Arc::new(Semaphore::new(0));
        let closer = share(&semaphore, Semaphore::close);
        assert_eq!(block_on(semaphore.acquire()).unwrap_err(), AcquireError::Closed);
        closer.join().unwrap();
    });
}

#[test]
fn an_event_publishes_what_came_before_it() {
    model(|| {
        let shared = Arc::new((Event::new(), Cell::new(0)));
        let setter = share(&shared, |(event, cell)| {
            increment(cell);
            event.set();
        });
        block_on(shared.0.until_set()).unwrap();
        assert_eq!(shared.1.get(), 1);
        setter.join().unwrap();
    });
}

#[test]
fn a_wait_group_publishes_the_work_of_its_members() {
    model(|| {
        let (group, cell) = (WaitGroup::new(), Arc::new(Cell::new(0)));
        let (theirs, mine) = (group.enter(), group.enter());
        let member = share(&cell, |cell| {
            increment(cell);
            drop(theirs);
        });
        drop(mine);
        block_on(group.join()).unwrap();
        assert_eq!(cell.get(), 1);
        member.join().unwrap();
    });
}

#[test]
fn a_party_at_a_barrier_has_either_counted_or_withdrawn() {
    model(|| {
        let barrier = Arc::new(Barrier::new(2));
        let mut quitter = barrier.arrive();
        assert!(poll_once(&mut quitter).is_pending());
        let other = share(&barrier, |barrier| {
            let mut arrival = barrier.arrive();
            let opened = poll_once(&mut arrival).is_ready();
            (opened, if opened { None } else { Some(poll_once(&mut barrier.arrive()).is_ready()) })
        });
        drop(quitter);
        assert!(matches!(other.join().unwrap(), (true, None) | (false, Some(true))));
        // The second would meet the first, if that had not withdrawn.
        (0..2).for_each(|_| assert!(poll_once(&mut barrier.arrive()).is_pending()));
    });
}

#[test]
fn a_notification_is_not_lost_to_the_unlock_or_to_a_dropped_waiter() {
    model(|| {
        let shared = Arc::new((Mutex::new(false), Condvar::new()));
        let (ready, changed) = &*shared;
        let mut quitter = Box::pin(changed.notified(ready.try_lock().unwrap()));
        assert!(poll_once(&mut quitter).is_pending());
        let waiter = share(&shared, |(ready, changed)| {
            block_on(async { changed.until(ready.lock().await?, |ready| *ready).await.map(drop) })
        });
        *block_on(ready.lock()).unwrap() = true;
        changed.notify_one();
        drop(quitter);
        waiter.join().unwrap().unwrap();
    });
}

#[test]
fn a_second_initialiser_runs_only_if_the_first_is_dropped() {
    for finishes in [true, false] {
        model(move || {
            // All of loom's threads are one caller to the cell, so neither initialiser has a step of loom's.
            let (cell, second_ran) = (Arc::new(OnceCell::new()), std::cell::Cell::new(false));
            let (theirs, mut polls) = (cell.clone(), [Poll::Pending, Poll::Ready(1)].into_iter());
            let slow = poll_fn(move |_| polls.next().unwrap());
            let mut first = Box::pin(async move { theirs.get_or_init(|| slow).await.copied() });
            let mut second = Box::pin(cell.get_or_init(async || {
                second_ran.set(true);
                2
            }));
            assert!(poll_once(&mut first).is_pending() && poll_once(&mut second).is_pending());
            let other = thread::spawn(move || !finishes || poll_once(&mut first) == Poll::Ready(Ok(1)));
            assert_eq!(block_on(second), Ok(if finishes { &1 } else { &2 }));
            assert!(other.join().unwrap());
            assert_eq!(second_ran.get(), !finishes);
        });
    }
}

#[test]
fn a_downgrade_lets_a_reader_in_and_shows_it_the_write() {
    model(|| {
        let lock = Arc::new(RwLock::new(Cell::new(0)));
        let writing = lock.try_write().unwrap();
        let reader = share(&lock, |lock| block_on(lock.read()).unwrap().get());
        increment(&writing);
        let _reading = RwLockWriteGuard::downgrade(writing);
        assert_eq!(reader.join().unwrap(), 1);
        assert!(lock.try_write().is_none());
    });
}

#[test]
fn the_last_party_at_a_barrier_wakes_the_other_and_leads() {
    model(|| {
        let barrier = Arc::new(Barrier::new(2));
        let leads = |barrier: &Barrier| block_on(barrier.arrive()).unwrap().is_leader();
        let other = share(&barrier, leads);
        assert_ne!(leads(&barrier), other.join().unwrap());
    });
}

#[test]
fn a_notification_of_all_reaches_a_waiter_behind_another() {
    model(|| {
        let shared = Arc::new((Mutex::new(false), Condvar::new()));
        let (ready, changed) = &*shared;
        let mut first = Box::pin(changed.notified(ready.try_lock().unwrap()));
        assert!(poll_once(&mut first).is_pending());
        let notifier = share(&shared, |(ready, changed)| {
            *block_on(ready.lock()).unwrap() = true;
            changed.notify_all();
        });
        block_on(async { changed.until(ready.lock().await?, |ready| *ready).await.map(drop) }).unwrap();
        notifier.join().unwrap();
    });
}
