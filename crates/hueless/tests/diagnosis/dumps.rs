//! What a dump says, and that it can be had whatever the workers are doing.

use std::sync::{Arc, mpsc};

use hueless::inspect::{Dump, Group, TaskKind, TaskState, ThreadState, Traced};
use hueless::report::WaitKind;
use hueless::sync::{Event, Mutex};
use hueless::{Handle, TaskBuilder, channel, prelude::*, time};

use crate::support::tasks::{COLOURS, Count};
use crate::support::{FOR_EVER, eventually, one_thread, run, run_with, switching};
use crate::tools::{count, dump_when, settled, waiting_for};

fn functions(group: &Group) -> Vec<&str> {
    group.backtrace.iter().map(|frame| frame.function.as_str()).collect()
}

fn has_frames(dump: &Dump, kind: TaskKind, inner: &str, outer: &str) -> bool {
    dump.groups.iter().filter(|group| group.kind == kind).any(|group| {
        let position = |name| functions(group).iter().position(|function| function.contains(name));
        position(inner) == Some(0) && position(outer) > Some(0)
    })
}

#[inline(never)]
fn inner_call(event: &Event) -> bool {
    std::hint::black_box(event.until_set().wait().is_ok())
}

#[inline(never)]
fn outer_call(event: &Event) -> bool {
    std::hint::black_box(inner_call(event))
}

#[test]
fn a_task_has_its_name_parent_sites_and_holder() {
    for colour in COLOURS {
        run(2, move || {
            let lock = Arc::new(Mutex::new(()));
            let lock_there = lock.clone();
            let line = line!();
            let parent = colour.start(async move {
                let _held = lock.lock().await;
                let child = TaskBuilder::new().name("upload 17").label("POST /upload");
                child.spawn(async move { lock_there.lock().await.is_ok() });
                time::sleep(FOR_EVER).await
            });
            let dump = settled(2);
            let group = waiting_for(&dump, WaitKind::Mutex).next().unwrap();
            assert_eq!((group.kind, group.label.as_deref()), (TaskKind::Async, Some("POST /upload")));
            let lines = [&group.spawned_at, &group.waits_at].map(|place| place.as_ref().unwrap().line);
            assert_eq!(lines, [line + 4; 2]);
            let task = &group.tasks[0];
            assert_eq!(task.name.as_deref(), Some("upload 17"));
            assert_eq!((task.parent, task.holder), (Some(parent.id()), Some(parent.id())));
            assert!(task.age_ms >= task.waited_ms);
            assert!(dump.to_string().contains(r#"1 task labelled "POST /upload" spawned at"#), "{dump}");
            assert_eq!(dump.unlisted, 0);
        });
    }
}

#[test]
fn a_join_has_its_line_and_its_task() {
    run(2, || {
        let sleeper = hueless::spawn(time::sleep(FOR_EVER));
        let (id, line) = (sleeper.id(), line!() + 1);
        let _joiner = hueless::spawn(async { sleeper.await.is_ok() });
        let dump = settled(2);
        let group = waiting_for(&dump, WaitKind::Join).next().unwrap();
        assert_eq!((group.waits_at.as_ref().unwrap().line, group.tasks[0].holder), (line, Some(id)));
    });
}

#[test]
fn a_wait_that_begins_after_a_rest_is_young() {
    run(2, || {
        let _first = hueless::spawn(time::sleep(FOR_EVER));
        // No dump is taken meanwhile, since one would read the clock.
        std::thread::sleep(std::time::Duration::from_millis(300));
        let began = std::time::Instant::now();
        let _second = hueless::spawn(async { Event::new().until_set().await });
        let dump = dump_when(|dump| count(dump, WaitKind::Event) == 1);
        let most = began.elapsed().as_millis() as u64 + 20;
        assert!(
            waiting_for(&dump, WaitKind::Event).all(|group| group.tasks[0].waited_ms <= Some(most)),
            "{dump}"
        );
        assert!(
            waiting_for(&dump, WaitKind::Sleep).all(|group| group.tasks[0].age_ms >= Some(280)),
            "{dump}"
        );
    });
}

#[test]
fn fibers_and_threads_have_backtraces_and_go_on_afterwards() {
    run_with(switching(2), || {
        let (event, runtime) = (Arc::new(Event::new()), Handle::current());
        let call = || {
            let event = event.clone();
            move || outer_call(&event)
        };
        let tasks = [hueless::go(call()), hueless::spawn_blocking(call())];
        let waiting = call();
        let thread = std::thread::spawn(move || runtime.run(waiting));
        let kinds = [TaskKind::Fiber, TaskKind::Blocking, TaskKind::Thread];
        let dump =
            dump_when(|dump| kinds.iter().all(|&kind| has_frames(dump, kind, "inner_call", "outer_call")));
        assert!(
            dump.groups.iter().flat_map(functions).all(|function| !function.starts_with("hueless::")),
            "{dump}"
        );
        event.set();
        assert!(tasks.into_iter().all(|task| task.wait().unwrap()) && thread.join().unwrap());
    });
}

#[test]
fn a_fiber_can_dump_its_neighbours() {
    run_with(one_thread(), || {
        let _neighbour = hueless::go(|| outer_call(&Event::new()));
        settled(1);
        let dumper = hueless::go(|| (hueless::yield_now().wait(), Handle::current().dump()).1);
        let id = dumper.id();
        let dump = dumper.wait().unwrap();
        assert!(has_frames(&dump, TaskKind::Fiber, "inner_call", "outer_call"), "{dump}");
        let own = dump.groups.iter().find(|group| group.tasks[0].id == id).unwrap();
        assert_eq!((own.state, own.backtrace.len()), (TaskState::Running, 0));
    });
}

#[test]
fn the_await_chain_is_a_tree_of_what_is_still_pending() {
    run(2, || {
        let request = async {
            async {}.traced("finished").await;
            let query = async { time::sleep(FOR_EVER).traced("socket").await };
            futures::join!(query.traced("query"), time::sleep(FOR_EVER).traced("cache"))
        };
        let _task = hueless::spawn(request.traced("request"));
        let dump = settled(1);
        let chain: Vec<_> = dump.groups[0].awaits.iter().map(|entry| (entry.depth, &*entry.name)).collect();
        assert_eq!(chain, [(0, "request"), (1, "query"), (2, "socket"), (1, "cache")]);
    });
}

#[test]
fn tasks_behind_a_wedged_worker_are_all_listed() {
    run_with(one_thread().on_report(|_| ()), || {
        let (wake, woken) = channel::bounded(1);
        let _ready = hueless::spawn(async move { woken.recv().await });
        settled(1);
        let (release, released) = mpsc::channel::<()>();
        let wedge = hueless::go(move || {
            (0..600).for_each(|_| drop(hueless::spawn(async {})));
            wake.try_send(()).unwrap();
            released.recv()
        });
        let in_state = |dump: &Dump, state| -> usize {
            dump.groups.iter().filter(|group| group.state == state).map(|group| group.count).sum()
        };
        let dump = dump_when(|dump| {
            dump.threads[0].state == ThreadState::Blocked
                && [TaskState::Unstarted, TaskState::Ready, TaskState::Running]
                    .map(|state| in_state(dump, state))
                    == [600, 1, 1]
        });
        assert_eq!((dump.threads[0].task, dump.unlisted), (Some(wedge.id()), 0));
        drop(release);
    });
}

#[test]
fn a_hundred_dumps_of_a_crowd_beside_a_wedged_worker_leave_scheduling_alive() {
    run_with(switching(2).on_report(|_| ()), || {
        let _crowd: Vec<_> =
            (0..10_000).map(|number| COLOURS[number % 2].start(time::sleep(FOR_EVER))).collect();
        dump_when(|dump| count(dump, WaitKind::Sleep) == 10_000);
        let (release, released) = mpsc::channel::<()>();
        let wedge = hueless::spawn(async move { released.recv() });
        let turns = Count::default();
        for round in 1..=100 {
            let turns_there = turns.clone();
            hueless::spawn(async move { turns_there.add() });
            let dump = Handle::current().dump();
            assert_eq!(count(&dump, WaitKind::Sleep), 10_000);
            assert!(dump.to_string().lines().count() < 50, "{dump}");
            eventually(|| turns.get() == round);
        }
        assert!(!wedge.is_finished());
        drop(release);
    });
}
