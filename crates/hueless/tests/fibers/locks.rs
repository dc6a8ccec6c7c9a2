//! std's locks may be held across a wait.

use std::io::Write;
use std::sync::{Arc, Barrier, LazyLock, Mutex, RwLock, mpsc};

use hueless::report::Report;
use hueless::time::sleep;
use hueless::{Builder, blocking, go, prelude::*, yield_now};

use crate::moving::side_by_side;
use crate::support::tasks::{Count, Gate, change_thread, join_all};
use crate::support::{MS, Reports, alone, eventually, run_with, switching};

#[test]
fn a_std_mutex_may_be_held_across_a_wait_and_across_blocking() {
    static TOTAL: Mutex<usize> = Mutex::new(0);
    side_by_side(|_| {
        let mut total = TOTAL.lock().unwrap();
        let before = *total;
        change_thread();
        blocking(|| std::thread::sleep(3 * MS));
        *total = before + 1;
    });
    assert_eq!(*TOTAL.lock().unwrap(), 4);
}

#[test]
fn a_std_rw_lock_may_be_held_across_a_wait() {
    static TOTAL: RwLock<usize> = RwLock::new(0);
    side_by_side(|_| {
        let seen = TOTAL.read().unwrap();
        let before = *seen;
        change_thread();
        assert_eq!(*seen, before);
        drop(seen);
        *TOTAL.write().unwrap() += 1;
    });
    assert_eq!(*TOTAL.read().unwrap(), 4);
}

#[test]
fn a_file_may_be_written_under_a_std_mutex() {
    let path = std::env::temp_dir().join(format!("hueless-under-a-mutex-{}", std::process::id()));
    let file = Arc::new(Mutex::new(hueless::fs::File::create(&path).wait().unwrap()));
    run_with(switching(1).on_report(|_| ()), move || {
        let write = move || (0..5).for_each(|_| file.lock().unwrap().write_all(b"line\n").unwrap());
        join_all(std::iter::repeat_n(write, 8).map(go));
    });
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "line\n".repeat(40));
    std::fs::remove_file(path).unwrap();
}

#[test]
fn a_lazy_lock_may_wait_while_neighbours_need_it() {
    static ANSWER: LazyLock<u32> = LazyLock::new(|| sleep(5 * MS).wait().map_or(0, |()| 42));
    assert_eq!(side_by_side(|_| *ANSWER), [42; 4]);
}

#[test]
fn a_std_channel_joins_two_fibers_of_one_worker() {
    run_with(switching(1).on_report(|_| ()), || {
        let (sender, receiver) = mpsc::sync_channel(0);
        go(move || {
            for number in 0..10 {
                yield_now().wait();
                sender.send(number).unwrap();
            }
        });
        assert_eq!(
            go(move || receiver.iter().inspect(|_| yield_now().wait()).sum::<u32>()).wait().unwrap(),
            45
        );
    });
}

#[test]
fn a_lock_that_is_re_entrant_by_thread_keeps_neighbours_out() {
    // It holds the lock of standard error, which other tests need.
    alone(&[], || {
        static INSIDE: LazyLock<Count> = LazyLock::new(Count::default);
        side_by_side(|_| {
            let _outer = std::io::stderr().lock();
            let entered = INSIDE.add();
            change_thread();
            let _inner = std::io::stderr().lock();
            assert_eq!(INSIDE.get(), entered);
        });
    });
}

/// Starts tasks that each want one mutex, which is held across a wait for `release`.
fn crowd_at_a_mutex(tasks: usize, release: &Gate) -> (Arc<Mutex<usize>>, Vec<hueless::JoinHandle<()>>) {
    let (mutex, release) = (Arc::new(Mutex::new(0)), release.clone());
    let shared = mutex.clone();
    let task = move || {
        let mut count = shared.lock().unwrap();
        release.opened().wait();
        yield_now().wait();
        *count += 1;
    };
    (mutex, std::iter::repeat_n(task, tasks).map(go).collect())
}

fn is_no_thread(report: &Report) -> bool {
    matches!(report, Report::NoThread { .. })
}

fn with_reports(builder: Builder, test: impl FnOnce(Reports) + Send + 'static) {
    let reports = Reports::default();
    run_with(reports.attach(builder), move || test(reports));
}

#[test]
fn the_default_thread_cap_does_not_turn_a_std_lock_into_a_deadlock() {
    with_reports(switching(2), |reports| {
        let release = Gate::new();
        let (mutex, tasks) = crowd_at_a_mutex(2000, &release);
        reports.wait_for(is_no_thread);
        release.open();
        join_all(tasks);
        assert_eq!(*mutex.lock().unwrap(), 2000);
    });
}

#[test]
fn the_default_thread_cap_rises_for_tasks_that_have_not_started_too() {
    with_reports(switching(2), |_| {
        let together = Arc::new(Barrier::new(600));
        let leaders =
            join_all(std::iter::repeat_n(together, 600).map(|all| go(move || all.wait().is_leader())));
        assert_eq!(leaders.into_iter().filter(|&leader| leader).count(), 1);
    });
}

#[test]
fn a_thread_cap_that_the_user_sets_stays_hard_and_is_reported() {
    // The tasks are deadlocked for good, so they get a process to take with them.
    alone(&[], || {
        with_reports(switching(2).max_threads(8).grace_period(MS).stall_threshold(600 * MS), |reports| {
            let _crowd = crowd_at_a_mutex(20, &Gate::new());
            let threads = || hueless::Handle::current().metrics().threads;
            eventually(|| threads().stuck == 8);
            // That is well after the default cap would have risen.
            let report = reports.wait_for(is_no_thread).to_string();
            assert!(report.contains("the cap is 8") && report.contains("max_threads"), "{report}");
            assert_eq!((threads().stuck, threads().running, threads().idle), (8, 0, 0));
        });
    });
}
