//! A loop in its runtime's dumps and deadlock reports.

use std::rc::Rc;
use std::sync::mpsc;

use hueless::inspect::{Dump, TaskKind, TaskState, Thread, ThreadState};
use hueless::prelude::*;
use hueless::report::{Report, WaitKind};
use hueless::sync::{Barrier, Mutex};
use hueless::time::sleep;
use hueless::{Handle, Runtime};

use crate::fixtures::{quiet_loop, with_loop};
use crate::support::{FOR_EVER, MS, Reports, eventually, run, run_with};

fn the_loop(dump: &Dump) -> Option<&Thread> {
    dump.threads.iter().find(|thread| thread.event_loop.is_some())
}

/// The first dump in which the loop's description holds `words`.
fn dump_when(words: &str) -> Dump {
    let mut dump = None;
    eventually(|| {
        let described =
            the_loop(dump.insert(Handle::current().dump())).and_then(|thread| thread.event_loop.as_ref());
        described.is_some_and(|described| described.contains(words))
    });
    dump.unwrap()
}

#[test]
fn a_dump_shows_a_sleeping_loop_its_tasks_and_what_keeps_it_alive() {
    run(1, || {
        let line = line!() + 3;
        let thread = hueless::spawn_thread(|| {
            let event_loop = quiet_loop();
            (0..2).for_each(|_| _ = event_loop.spawn(sleep(FOR_EVER)));
            event_loop.set_timeout(FOR_EVER, || ());
            event_loop.set_timeout(FOR_EVER, || ()).set_referenced(false);
            let _alive = event_loop.keep_alive();
            (event_loop.run(), event_loop.remote())
        });
        let dump = dump_when("asleep in the poll phase; kept alive by 2 tasks, 1 timer, 1 guard");
        assert_eq!(
            the_loop(&dump).map(|thread| (&*thread.name, thread.state)),
            Some(("main", ThreadState::Idle))
        );

        let dump = Handle::current().dump();
        let tasks = dump.groups.iter().find(|group| group.kind == TaskKind::Local).unwrap();
        assert_eq!(
            (tasks.count, tasks.state, tasks.waits_for),
            (2, TaskState::Waiting, Some(WaitKind::Sleep))
        );
        assert_eq!(tasks.spawned_at.as_ref().unwrap().line, line);

        thread.cancel();
        let _handle_outlives_the_loop = thread.wait().unwrap();
        assert!(the_loop(&Handle::current().dump()).is_none());
    });
}

#[test]
fn a_dump_shows_the_task_that_has_a_stuck_loop_and_those_behind_it() {
    with_loop(|event_loop| {
        let (release, held) = mpsc::channel::<()>();
        let (line, stuck) = (line!(), event_loop.spawn(async move { held.recv() }));
        let behind = event_loop.spawn(async {});
        let observer = hueless::spawn_thread(move || {
            dump_when(&format!("in the pending phase, running code from {}:{line}:", file!()));
            eventually(|| the_loop(&Handle::current().dump()).unwrap().state == ThreadState::Blocked);
            (Handle::current().dump(), drop(release)).0
        });
        let dump = event_loop.block_on(observer).unwrap();
        let state_of =
            |id| dump.groups.iter().find(|group| group.tasks.iter().any(|task| task.id == id)).unwrap().state;
        assert_eq!(the_loop(&dump).unwrap().task, Some(stuck.id()));
        assert_eq!([state_of(stuck.id()), state_of(behind.id())], [TaskState::Running, TaskState::Ready]);
    });
}

#[test]
fn a_deadlock_among_local_tasks_is_reported_though_no_worker_has_run() {
    let reports = Reports::default();
    run_with(reports.attach(Runtime::builder().workers(1).long_wait_threshold(40 * MS)), move || {
        let (event_loop, locks) = (quiet_loop(), Rc::new([Mutex::new(()), Mutex::new(())]));
        let both_hold_one = Rc::new(Barrier::new(2));
        for first in 0..2 {
            let (locks, both_hold_one) = (locks.clone(), both_hold_one.clone());
            event_loop.spawn(async move {
                // Past the scan that the runtime's start has asked for.
                sleep(200 * MS).await.unwrap();
                let _first = locks[first].lock().await;
                both_hold_one.arrive().await.unwrap();
                let _second = locks[1 - first].lock().await;
            });
        }
        let remote = event_loop.remote();
        let observer = std::thread::spawn(move || {
            let report = reports.wait_for(|report| matches!(report, Report::Deadlock { .. }));
            remote.post(|| hueless::event_loop::LocalHandle::current().unwrap().stop()).unwrap();
            report
        });
        event_loop.run().unwrap();
        let report = observer.join().unwrap();
        assert!(
            matches!(&report, Report::Deadlock { deadlock, .. } if deadlock.cycle.len() == 2),
            "{report}"
        );
    });
}
