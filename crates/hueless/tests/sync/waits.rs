//! What holds for every wait in the module.

use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use hueless::prelude::*;
use hueless::sync::{Barrier, Condvar, Event, Mutex, OnceCell, RwLock, Semaphore, WaitGroup};
use hueless::{spawn, time};

use crate::support::{FOR_EVER, guarded, run, waits_block};
use crate::tools::{parked, spawn_parked, with_deadline};

#[test]
fn a_cancel_ends_every_kind_of_wait() {
    fn fails<T, E>(wait: impl Future<Output = Result<T, E>> + Send + 'static) -> BoxFuture<'static, bool> {
        wait.map(|outcome| outcome.is_err()).boxed()
    }
    static MUTEX: Mutex<()> = Mutex::new(());
    static GUARDED: Mutex<()> = Mutex::new(());
    static LOCK: RwLock<()> = RwLock::new(());
    static SEMAPHORE: Semaphore = Semaphore::new(0);
    static CONDVAR: Condvar = Condvar::new();
    static EVENT: Event = Event::new();
    static BARRIER: Barrier = Barrier::new(2);
    static CELL: OnceCell<()> = OnceCell::new();
    run(2, || {
        let group = WaitGroup::new();
        let _held = (
            MUTEX.try_lock(),
            LOCK.try_write(),
            group.enter(),
            parked(CELL.get_or_init(std::future::pending)),
        );
        let tasks = [
            fails(MUTEX.lock()),
            fails(LOCK.read()),
            fails(LOCK.write()),
            fails(SEMAPHORE.acquire()),
            fails(CONDVAR.notified(GUARDED.try_lock().unwrap())),
            fails(EVENT.until_set()),
            fails(BARRIER.arrive()),
            fails(CELL.get_or_init(async || ())),
            fails(async move { group.join().await }),
        ]
        .map(spawn_parked);
        tasks.iter().for_each(|task| task.cancel());
        assert_eq!(tasks.map(|task| task.wait().unwrap()), [true; 9]);
    });
}

#[test]
fn in_a_cancelled_scope_even_a_wait_that_need_not_wait_fails() {
    run(1, || {
        with_deadline(async {
            assert!(time::sleep(FOR_EVER).await.is_err());
            let (mutex, lock, semaphore) = (Mutex::new(()), RwLock::new(()), Semaphore::new(1));
            let event = Event::new();
            event.set();
            assert!(mutex.lock().await.is_err() && mutex.try_lock().is_some());
            assert!(lock.read().await.is_err() && lock.write().await.is_err() && lock.try_write().is_some());
            assert!(semaphore.acquire().await.is_err() && semaphore.try_acquire().is_ok());
            assert!(event.until_set().await.is_err() && WaitGroup::new().join().await.is_err());
            assert!(Barrier::new(1).arrive().await.is_err());
            assert!(OnceCell::from(1).get_or_init(async || 2).await.is_err());
        });
    });
}

#[test]
fn a_waker_may_use_what_woke_it() {
    static SEMAPHORE: Semaphore = Semaphore::new(0);
    static EVENT: Event = Event::new();
    struct Meddler;
    impl Wake for Meddler {
        fn wake(self: Arc<Self>) {
            SEMAPHORE.close();
            EVENT.reset();
        }
    }
    impl Drop for Meddler {
        fn drop(&mut self) {
            SEMAPHORE.close();
            EVENT.reset();
        }
    }
    guarded(|| {
        let (mut permit, mut set) = (SEMAPHORE.acquire(), EVENT.until_set());
        let waker = Waker::from(Arc::new(Meddler));
        assert!(permit.poll_unpin(&mut Context::from_waker(&waker)).is_pending());
        assert!(set.poll_unpin(&mut Context::from_waker(&waker)).is_pending());
        drop(waker);
        SEMAPHORE.add_permits(1);
        EVENT.set();
        assert!(permit.wait().is_err() && set.wait().is_ok() && !EVENT.is_set());
    });
}

#[test]
fn a_long_queue_drains() {
    const WAITERS: usize = 20_000;
    static TOTAL: Mutex<usize> = Mutex::new(0);
    static QUEUED: Barrier = Barrier::new(WAITERS + 1);
    if waits_block() {
        return;
    }
    run(2, || {
        let held = TOTAL.try_lock();
        let count = async || *futures::future::join(TOTAL.lock(), QUEUED.arrive()).await.0.unwrap() += 1;
        let tasks: Vec<_> = (0..WAITERS).map(|_| spawn(count())).collect();
        QUEUED.arrive().wait().unwrap();
        drop(held);
        assert!(join_all(tasks).wait().iter().all(Result::is_ok));
        assert_eq!(*TOTAL.try_lock().unwrap(), WAITERS);
    });
}
