//! Ways to bring a runtime to a known state and look at it.

use std::time::Duration;

use hueless::inspect::{Deadlock, Dump, Group, TaskKind, TaskState};
use hueless::report::{Report, WaitKind};
use hueless::sync::Semaphore;
use hueless::{Builder, Handle, Runtime};

use crate::support::{Reports, eventually};

pub const THRESHOLD: Duration = Duration::from_millis(80);

/// A runtime that scans every 20 ms.
pub fn watchful(reports: &Reports) -> Builder {
    // A loaded machine stalls threads, and that is not what these tests are about.
    let builder = Runtime::builder().workers(2).stall_threshold(Duration::MAX);
    reports.attach(builder.long_wait_threshold(THRESHOLD).grace_period(THRESHOLD))
}

/// The first dump of the current runtime that `wanted` accepts.
#[track_caller]
pub fn dump_when(mut wanted: impl FnMut(&Dump) -> bool) -> Dump {
    let mut dump = Handle::current().dump();
    eventually(|| {
        dump = Handle::current().dump();
        wanted(&dump)
    });
    dump
}

pub fn waiting_for(dump: &Dump, kind: WaitKind) -> impl Iterator<Item = &Group> {
    dump.groups.iter().filter(move |group| group.waits_for == Some(kind))
}

pub fn count(dump: &Dump, kind: WaitKind) -> usize {
    waiting_for(dump, kind).map(|group| group.count).sum()
}

/// A dump in which exactly so many tasks exist, all waiting, and have done so for a few ticks.
#[track_caller]
pub fn settled(tasks: usize) -> Dump {
    dump_when(|dump| {
        let groups = || dump.groups.iter().filter(|group| group.kind != TaskKind::Thread);
        let has_stood = |group: &Group| group.tasks.iter().all(|task| task.waited_ms >= Some(20));
        groups().map(|group| group.count).sum::<usize>() == tasks
            && groups().all(|group| group.state == TaskState::Waiting && has_stood(group))
    })
}

/// Returns once a scan has seen that the waits which have begun by now have lasted for the threshold. Call it once.
pub fn await_a_later_scan(reports: &Reports) {
    let marker = hueless::spawn(marker());
    reports.wait_for(is_marker);
    marker.cancel();
}

/// A long wait, whose report shows that a scan has come.
pub async fn marker() {
    let _ = Semaphore::new(0).acquire().await;
}

pub fn is_marker(report: &Report) -> bool {
    matches!(report, Report::LongWait { tasks, .. } if tasks.waits_at.as_ref().is_some_and(|place| place.file == file!()))
}

#[track_caller]
pub fn proved(reports: &Reports) -> Deadlock {
    let Report::Deadlock { deadlock, .. } =
        reports.wait_for(|report| matches!(report, Report::Deadlock { .. }))
    else {
        unreachable!()
    };
    assert_eq!(deadlock.doubt, None);
    deadlock
}

/// Waits for a possible deadlock, and checks that none was called proved before it.
#[track_caller]
pub fn only_possible(reports: &Reports) -> Deadlock {
    let first = reports
        .wait_for(|report| matches!(report, Report::Deadlock { .. } | Report::PossibleDeadlock { .. }));
    let Report::PossibleDeadlock { deadlock, .. } = first else { panic!("a false proof: {first}") };
    deadlock
}
