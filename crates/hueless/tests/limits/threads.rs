//! A thread that cannot be started delays work, and loses none.

use hueless::cancel::Reason;
use hueless::report::Report;
use hueless::time::sleep;
use hueless::{Runtime, blocking, go, prelude::*, spawn_blocking, spawn_thread};

use crate::faults::allow_threads;
use crate::support::process::{descriptors, threads};
use crate::support::tasks::{COLOURS, Gate, join_all};
use crate::support::{FOR_EVER, MS, Reports, alone, eventually, run_with, switching};

/// Runs `test` in a runtime that can start no more threads, and expects a report of that.
fn without_new_threads(workers: usize, test: impl FnOnce(&Reports) + Send + 'static) {
    alone(&[], move || {
        let reports = Reports::default();
        run_with(reports.attach(switching(workers).stall_threshold(5 * MS)), move || {
            allow_threads(0);
            test(&reports);
            let report = reports.wait_for(is_no_thread);
            assert!(report.to_string().contains(&format!("os error {}", libc::EAGAIN)), "{report}");
        });
    });
}

fn is_no_thread(report: &Report) -> bool {
    matches!(report, Report::NoThread { .. })
}

#[test]
fn a_runtime_that_cannot_start_all_its_threads_is_an_error_and_leaves_nothing() {
    alone(&[], || {
        let before = (threads(), descriptors());
        for allowed in 0..=3 {
            allow_threads(allowed);
            let error = Runtime::builder().workers(3).build().unwrap_err();
            assert_eq!(std::io::Error::from(error).raw_os_error(), Some(libc::EAGAIN));
            eventually(|| (threads(), descriptors()) == before);
        }
    });
}

#[test]
fn blockers_all_finish_when_no_thread_can_be_started() {
    without_new_threads(2, |_| {
        let blocker = |number: usize| {
            COLOURS[number % 2].start(async {
                std::thread::sleep(30 * MS);
                sleep(MS).await
            })
        };
        assert_eq!(join_all((0..30).map(blocker)), [Ok(()); 30]);
    });
}

#[test]
fn the_rescue_comes_once_a_thread_can_be_started_again() {
    without_new_threads(1, |reports| {
        let blocker = go(|| {
            let release = Gate::new();
            let rescued = release.clone();
            go(move || rescued.open());
            release.block_until_open();
        });
        reports.wait_for(is_no_thread);
        allow_threads(usize::MAX);
        blocker.wait().unwrap();
    });
}

#[test]
fn closures_for_the_pool_still_run() {
    without_new_threads(1, |_| {
        let mut lent = 0;
        blocking(|| lent += 1);
        assert_eq!(lent, 1);
        let jobs = [spawn_blocking(|| blocking(|| 1)), spawn_thread(|| 2), go(|| blocking(|| 3))];
        assert_eq!(join_all(jobs), [1, 2, 3]);
    });
}

#[test]
fn a_pool_that_cannot_grow_makes_do_with_the_thread_it_has() {
    without_new_threads(1, |_| {
        allow_threads(1);
        let release = Gate::new();
        let job = |release: Gate| spawn_blocking(move || release.block_until_open());
        let jobs: Vec<_> = std::iter::repeat_n(release.clone(), 10).map(job).collect();
        release.open();
        assert_eq!(join_all(jobs).len(), 10);
    });
}

#[test]
fn a_runtime_dropped_by_its_own_task_shuts_down_with_no_thread_to_help() {
    alone(&[], || {
        let runtime = switching(1).grace_period(10 * MS).build().unwrap();
        allow_threads(0);
        let last_act = runtime.handle().clone().go(move || {
            drop(runtime);
            sleep(FOR_EVER).wait()
        });
        assert_eq!(last_act.wait().unwrap().unwrap_err().reason(), Reason::Shutdown);
    });
}
