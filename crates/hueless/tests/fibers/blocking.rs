//! `blocking` runs in place, as the kernel's thread.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Context;

use hueless::report::Report;
use hueless::time::sleep;
use hueless::{Handle, blocking, go, prelude::*, spawn_blocking};

use crate::support::process::switches_if_asleep;
use crate::support::tasks::{Flag, Gate, join_all, kernel_thread, waker};
use crate::support::{MS, Reports, alone, eventually, one_thread, run_with, switching};

#[test]
fn it_runs_on_the_callers_kernel_thread_with_that_threads_own_locals() {
    thread_local!(static MARK: Cell<bool> = const { Cell::new(false) });
    run_with(switching(1), || {
        let caller = go(|| {
            MARK.set(true);
            let before = kernel_thread();
            let inside = blocking(|| (kernel_thread(), MARK.get(), std::thread::current().name().is_some()));
            assert_eq!((inside, MARK.take()), ((before, false, true), true));
        });
        caller.wait().unwrap();
        assert_eq!(Handle::current().metrics().threads.pool_idle, 0);
    });
}

#[test]
fn it_sees_the_callers_task_locals() {
    hueless::task_local!(static USER: u32);
    let seen =
        run_with(switching(1), || go(|| USER.scope(7, async { blocking(|| USER.get()) }).wait()).wait());
    assert_eq!(seen.unwrap(), 7);
}

#[test]
fn calls_in_place_and_jobs_share_one_cap() {
    run_with(switching(4).max_blocking_threads(3), || {
        let (inside, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
        let seen = most.clone();
        let call = move || {
            most.fetch_max(inside.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(2 * MS);
            inside.fetch_sub(1, SeqCst);
        };
        let start =
            |(number, call)| if number % 3 == 0 { spawn_blocking(call) } else { go(|| blocking(call)) };
        join_all(std::iter::repeat_n(call, 150).enumerate().map(start));
        assert!(seen.load(SeqCst) <= 3, "{seen:?}");
    });
}

#[test]
fn a_job_that_waits_for_the_cap_starts_when_a_call_in_place_ends() {
    run_with(switching(1).max_blocking_threads(1), || {
        let (inside, release) = (Flag::default(), Gate::new());
        let (entered, released) = (inside.clone(), release.clone());
        go(move || blocking(|| (entered.set(), released.block_until_open())));
        eventually(|| inside.is_set());
        let job = spawn_blocking(|| 7);
        assert_eq!(Handle::current().metrics().queues.pool, 1);
        release.open();
        assert_eq!(job.wait().unwrap(), 7);
    });
}

#[test]
fn a_loop_of_short_calls_lets_others_run_and_is_no_stall() {
    let reports = Reports::default();
    run_with(reports.attach(one_thread().stall_threshold(200 * MS)), || {
        let done = Flag::default();
        let stop = done.clone();
        let looping = go(move || {
            while !stop.is_set() {
                blocking(|| ());
            }
        });
        go(move || (sleep(400 * MS).wait(), done.set()));
        looping.wait().unwrap();
    });
    assert!(
        !reports.all().iter().any(|report| matches!(report, Report::Stall { .. })),
        "{:?}",
        reports.all()
    );
}

#[test]
fn a_dump_shows_the_caller_as_blocking() {
    run_with(switching(1), || {
        let (inside, release) = (Flag::default(), Gate::new());
        let (entered, released) = (inside.clone(), release.clone());
        let caller =
            go(move || (sleep(MS).wait(), blocking(|| (entered.set(), released.block_until_open()))));
        eventually(|| inside.is_set());
        let dump = Handle::current().dump();
        let group = dump.groups.iter().find(|group| group.tasks[0].id == caller.id()).unwrap();
        use hueless::inspect::{TaskKind, TaskState};
        assert_eq!((group.kind, group.state), (TaskKind::Blocking, TaskState::Running));
        release.open();
    });
}

#[test]
fn in_an_eager_task_it_lets_the_parent_go_on() {
    run_with(switching(1), || {
        let parent = go(|| {
            let release = Gate::new();
            let released = release.clone();
            let child = hueless::go_now(move || blocking(|| released.block_until_open()));
            release.open();
            child.wait().unwrap();
        });
        parent.wait().unwrap();
    });
}

#[test]
fn in_a_timers_waker_it_does_not_hold_up_other_tasks() {
    run_with(switching(1), || {
        let (inside, release) = (Flag::default(), Gate::new());
        let (entered, released) = (inside.clone(), release.clone());
        let waker = waker(move || blocking(|| (entered.set(), released.block_until_open()).1));
        let _armed = go(move || {
            let mut timer = Box::pin(sleep(20 * MS));
            if timer.as_mut().poll(&mut Context::from_waker(&waker)).is_ready() {
                waker.wake();
            }
            timer
        });
        eventually(|| inside.is_set());
        go(move || release.open()).wait().unwrap();
    });
}

#[test]
fn a_long_call_leaves_the_runtime_asleep_and_a_stall_after_it_is_reported() {
    alone(&[], || {
        let reports = Reports::default();
        run_with(reports.attach(switching(1).stall_threshold(20 * MS)), move || {
            let (end_call, end_stall) = (Gate::new(), Gate::new());
            let (call_ends, stall_ends) = (end_call.clone(), end_stall.clone());
            go(move || (blocking(|| call_ends.block_until_open()), stall_ends.block_until_open()));
            eventually(|| {
                let switches = switches_if_asleep();
                std::thread::sleep(200 * MS);
                switches.is_some() && switches == switches_if_asleep()
            });
            end_call.open();
            reports.wait_for(|report| matches!(report, Report::Stall { .. }));
            end_stall.open();
        });
    });
}
