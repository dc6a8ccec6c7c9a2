//! What a stall report says, and when there is none.

use hueless::report::{Report, StallKind};
use hueless::time::sleep;
use hueless::{Runtime, TaskBuilder, blocking, go, prelude::*, spawn, spawn_blocking, without_switching};

use crate::offender::{KINDS, Offence, stall_of};
use crate::support::tasks::{COLOURS, join_all};
use crate::support::{HANG, MS, Reports, one_thread, run_with};

fn stalls(reports: &Reports) -> Vec<Report> {
    reports.all().into_iter().filter(|report| matches!(report, Report::Stall { .. })).collect()
}

#[test]
fn a_report_gives_the_task_the_kind_and_the_length() {
    for expected in KINDS {
        let reports = Reports::default();
        run_with(reports.attach(one_thread().stall_threshold(30 * MS)), move || {
            let offence = Offence::new(expected);
            let (offender, line) = (TaskBuilder::new().name("resize").go(offence.job()), line!());
            let report = reports.wait_for(stall_of(offender.id()));
            offence.release();

            let Report::Stall { task, kind, system_call, duration, .. } = &report else { unreachable!() };
            assert_eq!(
                (task.name.as_deref(), task.site.file(), task.site.line()),
                (Some("resize"), file!(), line)
            );
            assert!(*kind == expected && *duration >= 30 * MS, "{report}");
            let is_told = expected == StallKind::Blocked && std::fs::read("/proc/self/syscall").is_ok();
            assert_eq!(system_call.as_deref(), is_told.then_some("futex"));
            for part in ["\"resize\"", &format!("{}:{line}", file!()), "hueless::blocking"] {
                assert!(report.to_string().contains(part), "no {part} in {report}");
            }
        });
    }
}

#[test]
fn a_site_is_reported_once_however_often_it_stalls_and_another_still_is() {
    let reports = Reports::default();
    let so_far = reports.clone();
    let ids = run_with(reports.attach(Runtime::builder().workers(1).stall_threshold(10 * MS)), move || {
        let repeat_offender = |job: Box<dyn FnOnce() + Send>| go(job);
        let (first, other) = (Offence::blocking(), Offence::blocking());
        let reported = repeat_offender(Box::new(first.job()));
        so_far.wait_for(stall_of(reported.id()));
        first.release();
        join_all((0..5).map(|_| repeat_offender(Box::new(|| std::thread::sleep(50 * MS)))));

        let stranger = go(other.job());
        so_far.wait_for(stall_of(stranger.id()));
        other.release();
        [reported.id(), stranger.id()]
    });
    let stalls = stalls(&reports);
    assert!(stalls.len() == 2 && stall_of(ids[0])(&stalls[0]) && stall_of(ids[1])(&stalls[1]), "{stalls:?}");
}

#[test]
fn a_stall_below_the_threshold_is_rescued_and_not_reported() {
    let reports = Reports::default();
    run_with(reports.attach(Runtime::builder().workers(1).stall_threshold(HANG)), || {
        let offence = Offence::blocking();
        let offender = go(offence.job());
        offence.wait_for_offenders(1);
        spawn(sleep(150 * MS)).wait().unwrap().unwrap();
        offence.release();
        offender.wait().unwrap();
    });
    assert!(reports.all().is_empty(), "{:?}", reports.all());
}

#[test]
fn waiting_through_the_runtime_is_no_stall() {
    const LONG: std::time::Duration = std::time::Duration::from_millis(900);
    let reports = Reports::default();
    run_with(reports.attach(Runtime::builder().workers(2).stall_threshold(LONG * 2 / 3)), || {
        let mut tasks = Vec::from(COLOURS.map(|colour| colour.start(async { sleep(LONG).await.unwrap() })));
        tasks.push(go(|| blocking(|| std::thread::sleep(LONG))));
        tasks.push(go(|| without_switching(|| sleep(LONG).wait().unwrap())));
        tasks.push(spawn_blocking(|| std::thread::sleep(LONG)));
        join_all(tasks);
    });
    assert!(stalls(&reports).is_empty(), "{:?}", reports.all());
}

#[test]
fn a_hook_that_blocks_does_not_stop_the_rescues() {
    let in_hook = Offence::blocking();
    let hook = in_hook.clone();
    run_with(
        Runtime::builder().workers(1).stall_threshold(10 * MS).on_report(move |_| hook.commit()),
        move || {
            let offence = Offence::blocking();
            let first = go(offence.job());
            in_hook.wait_for_offenders(1);
            let second = go(offence.job());
            offence.wait_for_offenders(2);
            go(move || offence.release());
            join_all([first, second]);
            in_hook.release();
        },
    );
}
