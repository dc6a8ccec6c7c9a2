//! What is reported unasked, apart from cycles.

use std::collections::HashSet;
use std::sync::mpsc;

use hueless::inspect::{Group, TaskState};
use hueless::report::{Report, WaitKind};
use hueless::sync::WaitGroup;
use hueless::{channel, net, prelude::*, time};

use crate::deadlocks::{ring, ticker};
use crate::support::tasks::{COLOURS, Count, Gate};
use crate::support::{FOR_EVER, MS, Reports, in_child, run_with};
use crate::tools::{count, dump_when, proved, watchful};

fn long_waits(reports: &Reports) -> Vec<Group> {
    let group = |report| if let Report::LongWait { tasks, .. } = report { Some(tasks) } else { None };
    reports.all().into_iter().filter_map(group).collect()
}

fn wait_for_long(reports: &Reports, kind: WaitKind) {
    reports
        .wait_for(|report| matches!(report, Report::LongWait { tasks, .. } if tasks.waits_for == Some(kind)));
}

#[test]
fn the_stuck_are_told_from_the_idle() {
    for colour in COLOURS {
        let reports = Reports::default();
        run_with(watchful(&reports), move || {
            let listener = net::TcpListener::bind("127.0.0.1:0").wait().unwrap();
            let _idle = colour.start(async move { listener.accept().await.is_ok() });
            let (feed, fed) = channel::bounded(1);
            let fed = colour.start(async move { fed.recv().await });
            dump_when(|dump| count(dump, WaitKind::Accept) + count(dump, WaitKind::Receive) == 2);

            let (_ticker, _cycle) = (ticker(), ring(&[colour; 2]));
            let (sender, _receiver) = channel::bounded(0);
            colour.start(async move { sender.send(()).await });
            let group = WaitGroup::new();
            let _never_leaves = group.enter();
            colour.start(async move { group.join().await });

            proved(&reports);
            wait_for_long(&reports, WaitKind::Send);
            wait_for_long(&reports, WaitKind::WaitGroup);
            let kinds: Vec<_> = long_waits(&reports).iter().filter_map(|group| group.waits_for).collect();
            assert!(!kinds.contains(&WaitKind::Accept) && !kinds.contains(&WaitKind::Receive), "{kinds:?}");
            assert_eq!(kinds.iter().filter(|&&kind| kind == WaitKind::Send).count(), 1);
            std::thread::spawn(move || feed.try_send(7));
            assert_eq!(fed.wait().unwrap(), Ok(7));
        });
    }
}

#[test]
fn a_long_wait_is_reported_though_nothing_else_runs() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let (sender, _receiver) = channel::bounded(0);
        let line = line!() + 1;
        hueless::go(move || sender.send(()).wait());
        wait_for_long(&reports, WaitKind::Send);
        let group = &long_waits(&reports)[0];
        assert_eq!((group.count, group.waits_at.as_ref().unwrap().line), (1, line));
        assert!(group.tasks[0].waited_ms >= Some(80));
    });
}

#[test]
fn a_long_wait_that_ends_a_stalled_turn_is_reported() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let (sender, _receiver) = channel::bounded(0);
        hueless::go(move || {
            // Past the scans that the start of the turn has asked for.
            std::thread::sleep(300 * MS);
            sender.send(()).wait()
        });
        wait_for_long(&reports, WaitKind::Send);
    });
}

#[test]
fn a_count_that_keeps_growing_is_a_leak() {
    let reports = Reports::default();
    run_with(watchful(&reports), move || {
        let (_sender, receiver) = channel::bounded::<()>(0);
        let is_leak = |report: &Report| matches!(report, Report::Leak { at_shutdown: false, .. });
        let mut leaked = 0;
        while !reports.all().iter().any(is_leak) {
            let receiver = receiver.clone();
            hueless::spawn(async move { receiver.recv().await });
            leaked += 1;
            time::sleep(MS).wait().unwrap();
        }
        let Report::Leak { tasks, .. } = reports.wait_for(is_leak) else { unreachable!() };
        assert!((100..=leaked).contains(&tasks.count) && tasks.waits_for == Some(WaitKind::Receive));
    });
}

#[test]
fn a_crowd_left_at_shutdown_is_one_report_and_a_few_workers_are_none() {
    let reports = Reports::default();
    let (sender, _receiver) = channel::bounded(0);
    let (_jobs, queue) = channel::bounded::<()>(0);
    run_with(watchful(&reports).long_wait_threshold(FOR_EVER), move || {
        for sender in vec![sender; 100] {
            hueless::spawn(async move { sender.send(()).await });
        }
        for queue in vec![queue; 16] {
            hueless::spawn(async move { queue.recv().await });
        }
        dump_when(|dump| count(dump, WaitKind::Send) + count(dump, WaitKind::Receive) == 116);
    });
    let leaks: Vec<_> =
        reports.all().into_iter().filter(|report| matches!(report, Report::Leak { .. })).collect();
    let [Report::Leak { tasks, at_shutdown: true, .. }] = &leaks[..] else { panic!("{leaks:?}") };
    assert_eq!((tasks.count, tasks.waits_for), (100, Some(WaitKind::Send)));
}

#[test]
fn jobs_that_wait_for_jobs_starve_the_pool() {
    let reports = Reports::default();
    run_with(watchful(&reports).max_blocking_threads(2), move || {
        let (release, released) = channel::bounded::<()>(0);
        let hold = |released: channel::Receiver<()>| hueless::spawn_blocking(move || released.recv().wait());
        let _jobs = [hold(released.clone()), hold(released)];
        let queued = hueless::spawn_blocking(|| 7);
        let report = reports.wait_for(|report| matches!(report, Report::StarvedPool { .. }));
        let Report::StarvedPool { threads: 2, queued: 1, holders, .. } = &report else { panic!("{report}") };
        assert_eq!(holders.iter().map(|group| group.count).sum::<usize>(), 2);
        assert!(holders.iter().all(|group| group.state != TaskState::Unstarted));
        drop(release);
        assert_eq!(queued.wait().unwrap(), 7);
    });
}

#[test]
fn a_dump_misses_no_job_that_stays_queued_while_the_queue_moves() {
    const JOBS: usize = 3000;
    run_with(watchful(&Reports::default()).max_blocking_threads(1), move || {
        let (gate, started) = (Gate::new(), Count::default());
        let job = |_| {
            let (gate, started) = (gate.clone(), started.clone());
            hueless::spawn_blocking(move || (started.add(), gate.block_until_open())).id()
        };
        let jobs: Vec<_> = (0..JOBS).map(job).collect();
        gate.open();
        while started.get() < JOBS {
            let dump = hueless::Handle::current().dump();
            let listed: HashSet<_> =
                dump.groups.iter().flat_map(|group| &group.tasks).map(|task| task.id).collect();
            // One more may have left the queue, and not yet have counted itself.
            assert!(jobs.iter().skip(started.get() + 1).all(|job| listed.contains(job)));
        }
    });
}

#[test]
fn an_error_is_reported_on_request_unless_it_follows_a_cancel() {
    let reports = Reports::default();
    run_with(watchful(&reports), {
        let reports = reports.clone();
        move || {
            let cancelled = hueless::go(|| time::sleep(FOR_EVER).wait());
            cancelled.cancel();
            cancelled.report_error();
            hueless::go(|| time::sleep(FOR_EVER).wait()).report_error();
            hueless::go(|| Ok::<_, &str>(())).report_error();
            hueless::go(|| Err::<(), _>("the disk is full")).report_error();
            reports.wait_for(|report| matches!(report, Report::UnobservedError { .. }));
        }
    });
    let errors: Vec<_> =
        reports.all().iter().map(Report::to_string).filter(|text| text.contains("failed")).collect();
    assert!(errors.len() == 1 && errors[0].ends_with("\"the disk is full\""), "{errors:?}");
}

/// The harness's own threads are awake for all that we can prove, so the sleep must be the whole process's.
#[test]
fn all_asleep_is_not_said_while_a_foreign_thread_lives() {
    let output = in_child(&[], || {
        let reports = Reports::default();
        run_with(watchful(&reports), move || {
            let (sender, receiver) = channel::bounded(0);
            let (told, tell) = mpsc::channel();
            let waiting = hueless::go(move || sender.send(()).wait());
            let reports_there = reports.clone();
            std::thread::spawn(move || {
                // Which it is depends on whether the join has begun. Nothing shows that the receiver is here.
                reports_there
                    .wait_for(|it| matches!(it, Report::LongWait { .. } | Report::PossibleDeadlock { .. }));
                told.send(receiver.try_recv()).unwrap();
            });
            waiting.wait().unwrap().unwrap();
            assert_eq!(tell.recv().unwrap(), Ok(()));
            assert!(!reports.all().iter().any(|report| matches!(report, Report::AllAsleep { .. })));
        });
    });
    assert!(output.status.success(), "{output:?}");
}
