//! Cycles that something will end. None may be called proved.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;

use futures::FutureExt;
use futures::stream::{FuturesUnordered, StreamExt};
use hueless::report::Report;
use hueless::sync::{Mutex, RwLock, WaitGroup};
use hueless::{Handle, JoinHandle, cancel, channel, prelude::*, time};

use crate::support::tasks::{COLOURS, Gate};
use crate::support::{FOR_EVER, Reports, run_with};
use crate::tools::{dump_when, only_possible, settled, watchful};

/// Starts `program` in each colour, and checks a dump of its `tasks` once they all wait.
fn is_never_proved<F: Future<Output: Send> + Send + 'static>(tasks: usize, program: fn() -> F) {
    for colour in COLOURS {
        let reports = Reports::default();
        run_with(watchful(&reports), move || {
            let _task = colour.start(program());
            let dump = settled(tasks);
            assert!(dump.deadlocks.iter().all(|deadlock| deadlock.doubt.is_some()), "{colour:?}: {dump}");
            assert!(!reports.all().iter().any(|report| matches!(report, Report::Deadlock { .. })));
        });
    }
}

#[test]
fn under_a_timeout() {
    is_never_proved(1, || async {
        let lock = Mutex::new(());
        let _held = lock.lock().await;
        time::timeout(FOR_EVER, lock.lock()).await.is_ok()
    });
}

#[test]
fn in_a_wait_under_a_timeout() {
    is_never_proved(1, || async {
        let lock = Mutex::new(());
        let _held = lock.lock().await;
        time::timeout(FOR_EVER, async { lock.lock().wait().is_ok() }).await
    });
}

#[test]
fn under_a_deadline() {
    is_never_proved(1, || async {
        let lock = Mutex::new(());
        let _held = lock.lock().await;
        cancel::with_timeout_async(FOR_EVER, lock.lock()).await.is_ok()
    });
}

#[test]
fn in_a_child_of_a_scope_with_a_deadline() {
    is_never_proved(2, || async {
        let lock = Mutex::new(());
        let twice = || (lock.lock().wait(), lock.lock().wait()).1.is_ok();
        cancel::with_timeout(FOR_EVER, || hueless::scope(|scope| drop(scope.go(twice))));
    });
}

#[test]
fn beside_another_branch_whichever_is_polled_last() {
    async fn race(lock_first: bool) {
        let (lock, gate) = (Mutex::new(()), Gate::new());
        let _held = lock.lock().await;
        let (mut locking, mut other) = (lock.lock().map(drop).boxed(), gate.opened().map(drop).boxed());
        if !lock_first {
            std::mem::swap(&mut locking, &mut other);
        }
        futures::future::select(locking, other).await;
    }
    is_never_proved(1, || race(true));
    is_never_proved(1, || race(false));
}

#[test]
fn behind_a_waker_that_stands_for_several() {
    is_never_proved(1, || async {
        let lock = Mutex::new(());
        let _held = lock.lock().await;
        let branches = [time::sleep(FOR_EVER).map(drop).boxed(), lock.lock().map(drop).boxed()];
        branches.into_iter().collect::<FuturesUnordered<_>>().next().await;
    });
}

#[test]
fn after_a_look_at_the_lock_that_was_given_up() {
    is_never_proved(1, || async {
        let (lock, gate) = (Mutex::new(()), Gate::new());
        let _held = lock.lock().await;
        assert!(futures::poll!(lock.lock()).is_pending());
        gate.opened().await;
    });
}

#[test]
fn after_a_look_at_a_handle_that_was_given_up() {
    is_never_proved(2, || async {
        let (give, take) = channel::bounded::<JoinHandle<()>>(1);
        let first = hueless::spawn(async move {
            let (mut second, gate) = (Some(take.recv().await.unwrap()), Gate::new());
            let mut opened = pin!(gate.opened());
            poll_fn(|cx| -> Poll<()> {
                assert!(second.take().is_none_or(|mut second| Pin::new(&mut second).poll(cx).is_pending()));
                opened.as_mut().poll(cx).map(drop)
            })
            .await;
        });
        give.try_send(hueless::spawn(async move { _ = first.await })).unwrap();
    });
}

#[test]
fn with_an_owned_guard_given_to_a_thread() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let (give, take) = std::sync::mpsc::channel();
        let task = hueless::go(move || {
            let lock = Arc::new(Mutex::new(()));
            give.send(lock.clone().lock_owned().wait().unwrap()).unwrap();
            lock.lock().wait().is_ok()
        });
        assert!(only_possible(&reports).doubt.unwrap().contains("owned guard"));
        drop(take.recv());
        assert!(task.wait().unwrap());
    });
}

#[test]
fn with_a_borrowed_guard_given_to_a_child() {
    is_never_proved(2, || async {
        let lock = Mutex::new(());
        let held = lock.lock().await;
        hueless::scope(|scope| {
            scope.go(move || (time::sleep(FOR_EVER).wait(), drop(held)));
            lock.lock().wait().is_ok()
        })
    });
}

#[test]
fn with_a_borrowed_guard_sent_away() {
    is_never_proved(1, || async {
        let lock = Mutex::new(());
        let (sender, _receiver) = channel::bounded(1);
        let _ = sender.send(lock.lock().await).await;
        lock.lock().await.is_ok()
    });
    is_never_proved(1, || async {
        let lock = Mutex::new(());
        let (sender, _receiver) = channel::oneshot::channel();
        let _ = sender.send(lock.lock().await);
        lock.lock().await.is_ok()
    });
}

#[test]
fn with_a_read_guard_after_a_downgrade() {
    is_never_proved(1, || async {
        let lock = RwLock::new(());
        let _reading = lock.write().await.map(hueless::sync::RwLockWriteGuard::downgrade);
        lock.write().await.is_ok()
    });
}

#[test]
fn in_a_wait_for_its_own_wait_group_under_a_timeout() {
    is_never_proved(1, || async {
        let group = WaitGroup::new();
        let group_there = group.clone();
        group.spawn(async move { time::timeout(FOR_EVER, group_there.join()).await });
    });
}

#[test]
fn after_a_look_at_its_own_wait_group_that_was_given_up() {
    is_never_proved(1, || async {
        let group = WaitGroup::new();
        let group_there = group.clone();
        group.spawn(async move {
            let gate = Gate::new();
            let mut opened = pin!(gate.opened());
            poll_fn(|cx| (opened.as_mut().poll(cx), pin!(group_there.join()).poll(cx)).0).await;
        });
    });
}

/// Dumps race with locks that change hands in one order, and with joins.
#[test]
fn locks_taken_in_order_are_never_a_cycle() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let locks: Arc<[Mutex<u32>; 3]> = Arc::default();
        let start = |number: usize| {
            let locks = locks.clone();
            COLOURS[number % 2].start(async move {
                for round in number.. {
                    let _outer = locks[round % 2].lock().await?;
                    hueless::yield_now().await;
                    *locks[round % 2 + 1].lock().await? += 1;
                }
                Ok::<(), hueless::Cancelled>(())
            })
        };
        let _tasks: Vec<_> = (0..8).map(start).collect();
        for _ in 0..100 {
            assert_eq!(Handle::current().dump().deadlocks, []);
        }
        assert!(*locks[2].lock().wait().unwrap() > 0);
        assert!(!reports.all().iter().any(|report| matches!(report, Report::Deadlock { .. })));
    });
}

#[test]
fn under_a_deadline_that_came_later() {
    for colour in COLOURS {
        run_with(watchful(&Reports::default()), move || {
            let source = cancel::Source::new();
            let twice = async {
                let lock = Mutex::new(());
                (lock.lock().await.ok(), lock.lock().await.ok()).1.is_some()
            };
            let token = source.token();
            let _task = colour.start(async move {
                cancel::with_token(&token, || hueless::scope(|scope| drop(scope.spawn(twice))))
            });
            dump_when(|dump| dump.deadlocks.iter().any(|deadlock| deadlock.doubt.is_none()));
            source.cancel_after(FOR_EVER);
            dump_when(|dump| {
                dump.deadlocks
                    .iter()
                    .any(|deadlock| deadlock.doubt.as_ref().is_some_and(|doubt| doubt.contains("deadline")))
            });
        });
    }
}

#[test]
fn beside_a_branch_that_leaves_another_waker_with_the_scope() {
    is_never_proved(1, || async {
        let (lock, gate) = (Mutex::new(()), Gate::new());
        let _held = lock.lock().await;
        let mut other: FuturesUnordered<_> = [cancel::cancellable(gate.opened())].into_iter().collect();
        futures::future::select(lock.lock(), other.next()).await;
    });
}
