//! Waits at channels that nothing can end, and cycles through channels and wait groups in each colour.

use std::sync::Arc;

use hueless::inspect::{DeadlockKind, Group, Link, TaskKind};
use hueless::report::{Report, WaitKind};
use hueless::sync::{Barrier, Mutex, WaitGroup};
use hueless::{cancel, channel, prelude::*};

use crate::deadlocks::ticker;
use crate::support::tasks::{COLOURS, Gate, on_drop};
use crate::support::{Reports, run_with};
use crate::tools::{await_a_later_scan, dump_when, only_possible, proved, watchful};

fn leak(reports: &Reports) -> (Group, Vec<Link>) {
    let report = reports.wait_for(|report| matches!(report, Report::Leak { .. }));
    let Report::Leak { tasks, holders, at_shutdown: false, .. } = report else { panic!("{report}") };
    (tasks, holders)
}

#[test]
fn a_receiver_that_has_kept_a_sender_is_a_leak_though_nothing_else_runs() {
    for colour in COLOURS {
        let reports = Reports::default();
        run_with(watchful(&reports), move || {
            let collect = async |inbox: channel::Receiver<()>| while inbox.recv().await.is_ok() {};
            let (_feed, fed) = channel::unbounded();
            let [_idle, stuck] = [Some(fed), None].map(|fed| {
                colour.start(async move {
                    let (results, collected) = channel::unbounded();
                    drop(results.clone());
                    collect(fed.unwrap_or(collected)).await;
                    drop(results);
                })
            });
            let (tasks, holders) = leak(&reports);
            assert_eq!((tasks.count, tasks.tasks[0].id), (1, stuck.id()), "the idle one is not counted");
            assert_eq!(holders.iter().map(|holder| holder.task).collect::<Vec<_>>(), [stuck.id()]);
            await_a_later_scan(&reports);
            let leaks: Vec<_> =
                reports.all().into_iter().filter(|it| matches!(it, Report::Leak { .. })).collect();
            assert!(leaks.len() == 1 && leaks[0].to_string().contains("Drop a sender"), "{leaks:?}");
        });
    }
}

#[test]
fn a_receiver_whose_senders_are_deadlocked_is_a_leak() {
    for (colour, have_sent) in COLOURS.into_iter().flat_map(|colour| [(colour, true), (colour, false)]) {
        let reports = Reports::default();
        run_with(watchful(&reports), move || {
            let consumer = colour.start(async move {
                let (results, collected) = channel::unbounded();
                let bank = Arc::new(([Mutex::new(()), Mutex::new(())], Barrier::new(2)));
                for (own, results) in vec![results; 2].into_iter().enumerate() {
                    let bank = bank.clone();
                    colour.start(async move {
                        if have_sent {
                            results.send(()).await.ok()?;
                        }
                        let _own = bank.0[own].lock().await.ok()?;
                        bank.1.arrive().await.ok()?;
                        drop(bank.0[1 - own].lock().await.ok()?);
                        results.send(()).await.ok()
                    });
                }
                while collected.recv().await.is_ok() {}
            });
            let (cycle, (tasks, holders)) = (proved(&reports).cycle, leak(&reports));
            assert_eq!((tasks.tasks[0].id, tasks.waits_for), (consumer.id(), Some(WaitKind::Receive)));
            assert!(holders.len() == 2 && holders.iter().all(|holder| cycle.contains(holder)), "{holders:?}");
        });
    }
}

#[test]
fn a_sender_whose_receiver_is_deadlocked_is_a_leak() {
    for colour in COLOURS {
        let reports = Reports::default();
        run_with(watchful(&reports), move || {
            let (events, inbox) = channel::bounded(1);
            colour.start(async move {
                let lock = Mutex::new(());
                inbox.recv().await.ok()?;
                (lock.lock().await.ok(), lock.lock().await.ok()).1.map(drop)
            });
            let producer = colour.start(async move { while events.send(()).await.is_ok() {} });
            let (tasks, holders) = leak(&reports);
            assert_eq!((tasks.tasks[0].id, tasks.waits_for), (producer.id(), Some(WaitKind::Send)));
            assert_eq!(holders, proved(&reports).cycle);
        });
    }
}

#[test]
fn a_cycle_through_a_channel_is_found_once_its_last_free_sender_has_gone() {
    for colour in COLOURS {
        let reports = Reports::default();
        run_with(watchful(&reports), move || {
            let (lock, (sender, receiver)) = (Arc::new(Mutex::new(())), channel::unbounded());
            let (lock_there, spare, is_held) = (lock.clone(), sender.clone(), Gate::new());
            let was_held = is_held.opened();
            colour.start(async move {
                let _held = lock_there.lock().await;
                is_held.open();
                while receiver.recv().await.is_ok() {}
            });
            colour.start(async move {
                was_held.await;
                sender.send(()).await.is_ok() && lock.lock().await.is_ok()
            });
            let first = reports.wait_for(|_| true);
            assert!(matches!(first, Report::LongWait { .. }), "{first}");
            assert_eq!(dump_when(|_| true).deadlocks, []);

            // Scans come only while something runs.
            let _ticker = ticker();
            drop(spare);
            let deadlock = only_possible(&reports);
            assert_eq!((deadlock.kind, deadlock.cycle.len()), (DeadlockKind::WaitCycle, 2));
            dump_when(|dump| dump.deadlocks == [deadlock.clone()]);
        });
    }
}

#[test]
fn a_task_that_waits_for_its_own_wait_group_is_proved() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let group = WaitGroup::new();
        let group_there = group.clone();
        let task = group.spawn(async move { group_there.join().await });
        let deadlock = proved(&reports);
        assert_eq!((deadlock.kind, deadlock.cycle[0].task), (DeadlockKind::WaitCycle, task.id()));
        task.cancel();
        group.wait().unwrap();
    });
}

#[test]
fn a_thread_that_has_kept_a_sender_is_a_leak() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let ((results, collected), source) = (channel::unbounded(), cancel::Source::new());
        let results_there = results.clone();
        hueless::go(move || results_there.send(()).wait());
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let _cancel = on_drop(|| source.cancel());
                assert_eq!(leak(&reports).0.kind, TaskKind::Thread);
            });
            assert_eq!(cancel::with_token(&source.token(), || collected.iter().flatten().count()), 1);
        });
    });
}
