//! A branch that a `.wait()` keeps from running is reported as promptly as a stall.

use hueless::report::Report;
use hueless::time::sleep;
use hueless::{Builder, Runtime, cancel, prelude::*};

use crate::support::tasks::{COLOURS, Colour, Gate, own_waker};
use crate::support::{FOR_EVER, MS, Reports, run_with, waits_block};

fn prompt(reports: &Reports) -> Builder {
    reports.attach(Runtime::builder().workers(1).stall_threshold(20 * MS).long_wait_threshold(FOR_EVER))
}

fn is_frozen(report: &Report) -> bool {
    matches!(report, Report::FrozenBranch { .. })
}

#[test]
fn the_report_has_the_waits_line_and_the_remedy() {
    // An outer wait that blocks its thread has a waker of its own, which the task does not see.
    let colours = COLOURS.into_iter().filter(|colour| matches!(colour, Colour::Async) || !waits_block());
    for (colour, each_wait, is_woken_first) in
        colours.flat_map(|it| [(it, FOR_EVER, false), (it, MS, false), (it, FOR_EVER, true)])
    {
        let reports = Reports::default();
        run_with(prompt(&reports), move || {
            let gate = Gate::new();
            let opened = gate.opened();
            let other = async move { if is_woken_first { hueless::yield_now().await } else { opened.await } };
            let line = line!() + 7;
            let waits = async move {
                // A wake from outside counts only after the poll's first wait. The one worker runs it at the second.
                if !is_woken_first {
                    hueless::yield_now().wait();
                    hueless::spawn(async move { gate.open() });
                }
                while sleep(each_wait).wait().is_ok() {}
            };
            let task = colour.start(async { futures::join!(other, waits) });
            let report = reports.wait_for(is_frozen);
            assert!(matches!(&report, Report::FrozenBranch { task: info, site, duration, .. }
                if (info.id, site.file(), site.line()) == (task.id(), file!(), line) && *duration >= 20 * MS));
            assert!(report.to_string().contains("hueless::subtask"));
            task.cancel();
            task.wait().unwrap();
            assert_eq!(reports.all().iter().filter(|report| is_frozen(report)).count(), 1);
        });
    }
}

#[test]
fn a_branch_that_its_sibling_wakes_before_the_wait_counts_and_a_late_wake_does_not() {
    let reports = Reports::default();
    run_with(prompt(&reports), move || {
        let late = hueless::spawn(async {
            let waker = own_waker().await;
            std::thread::spawn(|| waker.wake()).join().unwrap();
            sleep(60 * MS).wait()
        });
        late.wait().unwrap().unwrap();
        let (sender, receiver) = hueless::channel::bounded(1);
        let wakes_and_waits = async move { (sender.try_send(()), sleep(FOR_EVER).wait()) };
        let task = hueless::spawn(async move { futures::join!(receiver.recv(), wakes_and_waits).0 });
        let report = reports.wait_for(is_frozen);
        assert!(matches!(report, Report::FrozenBranch { task: info, .. } if info.id == task.id()));
    });
}

#[test]
fn a_thread_that_waits_with_no_other_branch_sets_no_timer() {
    run_with(prompt(&Reports::default()), || {
        let (_sender, receiver) = hueless::channel::bounded::<()>(1);
        let wait = move || receiver.recv().wait();
        hueless::spawn_blocking(wait.clone());
        hueless::go(|| hueless::without_switching(wait));
        crate::tools::settled(2);
        assert_eq!(hueless::Handle::current().metrics().timers, 0);
    });
}

#[test]
fn a_long_wait_alone_or_after_a_cancel_or_in_a_subtask_is_not_reported() {
    let reports = Reports::default();
    run_with(prompt(&reports), || {
        let long = || sleep(60 * MS).wait();
        let alone = hueless::spawn(async move { sleep(MS).await.and_then(|()| long()) });
        let cancelled = hueless::go(move || cancel::shield(long));
        cancelled.cancel();
        let apart =
            hueless::spawn(
                async move { futures::join!(sleep(MS), hueless::subtask(async move { long() })).0 },
            );
        [alone, cancelled, apart].into_iter().for_each(|task| task.wait().unwrap().unwrap());
    });
    assert!(!reports.all().iter().any(is_frozen));
}
