//! Cycles that are proved, while the rest of the program goes on.

use std::sync::Arc;

use hueless::inspect::{DeadlockKind, TaskKind};
use hueless::report::{Report, WaitKind};
use hueless::sync::{Barrier, Mutex, RwLock};
use hueless::{Handle, JoinHandle, cancel, channel, prelude::*, time};

use crate::support::tasks::{COLOURS, Colour, Gate, on_drop};
use crate::support::{MS, Reports, run_with};
use crate::tools::{count, dump_when, only_possible, proved, settled, watchful};

pub fn ticker() -> JoinHandle<()> {
    hueless::spawn(async { while time::sleep(MS).await.is_ok() {} })
}

/// Each task takes its own lock, and then the next one's.
pub fn ring(colours: &[Colour]) -> Vec<JoinHandle<Option<()>>> {
    let locks: Arc<[Mutex<()>]> = colours.iter().map(|_| Mutex::new(())).collect();
    let all_hold = Arc::new(Barrier::new(colours.len()));
    let start = |(own, colour): (usize, &Colour)| {
        let (locks, all_hold) = (locks.clone(), all_hold.clone());
        colour.start(async move {
            let _own = locks[own].lock().await.ok()?;
            all_hold.arrive().await.ok()?;
            locks[(own + 1) % locks.len()].lock().await.ok().map(drop)
        })
    };
    colours.iter().enumerate().map(start).collect()
}

#[test]
fn a_lock_cycle_is_proved_beside_a_live_ticker() {
    for colours in
        [&[Colour::Async; 2][..], &[Colour::Plain; 2], &[Colour::Async, Colour::Plain, Colour::Async]]
    {
        let reports = Reports::default();
        run_with(watchful(&reports), move || {
            let (_ticker, tasks) = (ticker(), ring(colours));
            let deadlock = proved(&reports);
            assert_eq!(deadlock.kind, DeadlockKind::LockCycle);
            let mut order: Vec<_> = deadlock.cycle.iter().map(|link| link.task).collect();
            let first = order.iter().position(|&id| id == tasks[0].id()).unwrap();
            order.rotate_left(first);
            assert_eq!(order, tasks.iter().map(JoinHandle::id).collect::<Vec<_>>());
            assert!(deadlock.cycle.iter().all(|link| link.waits_at.as_ref().unwrap().file == file!()));
            dump_when(|dump| dump.deadlocks.iter().any(|deadlock| deadlock.doubt.is_none()));

            tasks[0].cancel();
            assert_eq!(tasks.into_iter().filter_map(|task| task.wait().unwrap()).count(), colours.len() - 1);
        });
    }
}

#[test]
fn many_like_deadlocks_are_one_report() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let _rings: Vec<_> = (0..20).map(|_| ring(&[Colour::Async; 2])).collect();
        dump_when(|dump| dump.deadlocks.iter().filter(|deadlock| deadlock.doubt.is_none()).count() == 20);
        proved(&reports);
        // Its report comes from a later scan than the one that found them.
        let (sender, _receiver) = channel::bounded(0);
        hueless::spawn(async move { sender.send(()).await });
        reports.wait_for(|report| matches!(report, Report::LongWait { tasks, .. } if tasks.waits_for == Some(WaitKind::Send)));
        assert_eq!(
            reports.all().iter().filter(|report| matches!(report, Report::Deadlock { .. })).count(),
            1
        );
    });
}

#[test]
fn a_lock_taken_twice_is_proved() {
    for colour in COLOURS {
        let reports = Reports::default();
        run_with(watchful(&reports), move || {
            let task = colour.start(async {
                let lock = RwLock::new(());
                let _first = lock.try_write().unwrap();
                lock.read().await.is_ok()
            });
            let deadlock = proved(&reports);
            assert_eq!((deadlock.kind, deadlock.cycle[0].task), (DeadlockKind::LockTakenTwice, task.id()));
        });
    }
}

#[test]
fn a_thread_outside_any_task_can_be_in_a_cycle() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let lock = Arc::new(Mutex::new(()));
        let ((go, went), lock_there) = (channel::bounded(1), lock.clone());
        let source = cancel::Source::new();
        let locking = async move { went.recv().await.is_ok() && lock_there.lock().await.is_ok() };
        let task = hueless::spawn(cancel::with_token_async(&source.token(), locking));
        let _held = lock.lock().wait().unwrap();
        go.try_send(()).unwrap();
        // A join ignores cancels, so the task is the one to give way.
        let (runtime, source) = (Handle::current(), &source);
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let _cancel = on_drop(|| source.cancel());
                let deadlock = proved(&reports);
                assert_eq!(deadlock.kind, DeadlockKind::LockCycle);
                assert_eq!(deadlock.cycle.iter().filter(|link| link.spawned_at.is_none()).count(), 1);
                assert!(runtime.dump().groups.iter().any(|group| group.kind == TaskKind::Thread));
            });
            assert!(!task.wait().unwrap());
        });
    });
}

#[test]
fn a_join_cycle_is_proved() {
    for colour in COLOURS {
        let reports = Reports::default();
        run_with(watchful(&reports), move || {
            let (give, take) = channel::bounded::<JoinHandle<()>>(1);
            let first = colour.start(async move { _ = take.recv().await.unwrap().await });
            give.try_send(colour.start(async move { _ = first.await })).unwrap();
            let deadlock = proved(&reports);
            assert_eq!((deadlock.kind, deadlock.cycle.len()), (DeadlockKind::JoinCycle, 2));
        });
    }
}

#[test]
fn a_cycle_through_a_scope_is_proved() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let (give, take) = channel::bounded::<JoinHandle<()>>(1);
        let parent = hueless::go(move || {
            hueless::scope(|scope| {
                scope.spawn(async { time::sleep(crate::support::FOR_EVER).await });
                scope.go(|| take.recv().wait().unwrap().wait());
            });
        });
        give.try_send(parent).unwrap();
        let waits: Vec<_> = proved(&reports).cycle.iter().map(|link| link.waits_for).collect();
        assert!(waits.len() == 2 && waits.contains(&WaitKind::Scope) && waits.contains(&WaitKind::Join));
    });
}

#[test]
fn children_of_a_scope_are_proved_deadlocked() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let (locks, both_hold) = ([Mutex::new(()), Mutex::new(())], Barrier::new(2));
        hueless::scope(|scope| {
            let children = [0, 1].map(|own| {
                let (locks, both_hold) = (&locks, &both_hold);
                scope.go(move || {
                    let _own = locks[own].lock().wait();
                    let _ = both_hold.arrive().wait();
                    locks[1 - own].lock().wait().is_ok()
                })
            });
            assert_eq!(proved(&reports).kind, DeadlockKind::LockCycle);
            children[0].cancel();
        });
    });
}

#[test]
fn the_holder_is_followed_as_a_lock_changes_hands() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let lock = Arc::new(Mutex::new(()));
        let held = lock.lock().wait().unwrap();
        let twice = || {
            let lock = lock.clone();
            hueless::spawn(async move { (lock.lock().await.ok(), lock.lock().await.ok()).1.is_some() })
        };
        let tasks = [twice(), twice(), twice()];
        dump_when(|dump| count(dump, WaitKind::Mutex) == 3);
        drop(held);
        let holder = proved(&reports).cycle[0].task;
        assert!(tasks.iter().any(|task| task.id() == holder));
        let dump = dump_when(|dump| count(dump, WaitKind::Mutex) == 3);
        assert!(dump.groups.iter().flat_map(|group| &group.tasks).all(|task| task.holder == Some(holder)));
    });
}

#[test]
fn a_wait_that_froze_the_holder_of_its_lock_is_proved() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        hueless::spawn(async {
            let lock = Mutex::new(());
            let holder = async {
                let _held = lock.lock().await;
                hueless::yield_now().await;
            };
            futures::join!(holder, async { lock.lock().wait().is_ok() });
        });
        assert_eq!(proved(&reports).kind, DeadlockKind::FrozenSibling);
    });
}

#[test]
fn a_wait_that_froze_the_sender_it_needs_is_possible() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let may_send = Gate::new();
        let opened = may_send.opened();
        hueless::spawn(async {
            let (sender, receiver) = channel::bounded(1);
            let sending = async { (opened.await, sender.send(()).await) };
            futures::join!(sending, async { receiver.recv().wait() })
        });
        // A wake from outside counts only once the wait has begun.
        settled(1);
        may_send.open();
        // Scans come only while something runs.
        let _ticker = ticker();
        let deadlock = only_possible(&reports);
        assert_eq!(
            (deadlock.kind, deadlock.cycle[0].waits_for),
            (DeadlockKind::FrozenSibling, WaitKind::Receive)
        );
    });
}

#[test]
fn a_parent_that_holds_the_lock_its_child_needs_is_possible() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        hueless::go(|| {
            let lock = Mutex::new(());
            let _held = lock.lock().wait();
            hueless::scope(|scope| drop(scope.go(|| lock.lock().wait().is_ok())));
        });
        assert_eq!(only_possible(&reports).kind, DeadlockKind::LockCycle);
    });
}

#[test]
fn the_text_says_who_waits_where_and_what_to_do() {
    let reports = Reports::default();
    let text = run_with(watchful(&reports), move || {
        let _tasks = ring(&COLOURS);
        reports.wait_for(|report| matches!(report, Report::Deadlock { .. })).to_string()
    });
    assert!(text.contains("deadlock, proved: a cycle of locks"), "{text}");
    assert_eq!(text.matches(concat!("waits for a mutex at ", file!())).count(), 2, "{text}");
    assert!(text.contains("Take locks in one order"), "{text}");
}

#[test]
fn a_hundred_alike_do_not_hide_another() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let _rings: Vec<_> = (0..110).map(|_| ring(&[Colour::Async; 2])).collect();
        hueless::spawn(async {
            let lock = Mutex::new(());
            (lock.lock().await.ok(), lock.lock().await.ok()).1.is_some()
        });
        let is_it = |deadlock: &hueless::inspect::Deadlock| deadlock.kind == DeadlockKind::LockTakenTwice;
        dump_when(|dump| dump.deadlocks.len() == 100 && dump.deadlocks.iter().any(is_it));
        reports.wait_for(|report| matches!(report, Report::Deadlock { deadlock, .. } if is_it(deadlock)));
    });
}

#[test]
fn the_thread_that_built_the_runtime_is_watched_outside_it() {
    crate::support::guarded(|| {
        let (reports, source) = (Reports::default(), cancel::Source::new());
        let _runtime = watchful(&reports).build().unwrap();
        let lock = Mutex::new(());
        let _held = lock.try_lock();
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let _cancel = on_drop(|| source.cancel());
                assert_eq!(proved(&reports).kind, DeadlockKind::LockTakenTwice);
            });
            assert!(cancel::with_token(&source.token(), || lock.lock().wait()).is_err());
        });
    });
}

#[test]
fn a_scope_on_a_thread_has_edges_to_its_children() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let (lock, source) = (Mutex::new(()), cancel::Source::new());
        let _held = lock.try_lock();
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let _cancel = on_drop(|| source.cancel());
                assert_eq!(only_possible(&reports).kind, DeadlockKind::LockCycle);
            });
            cancel::with_token(&source.token(), || {
                hueless::scope(|scope| drop(scope.go(|| lock.lock().wait().is_ok())))
            });
        });
    });
}
