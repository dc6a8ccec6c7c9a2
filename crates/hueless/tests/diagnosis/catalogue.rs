//! What the live detector says of each of the [`patterns`](crate::patterns).

use std::time::Duration;

use hueless::inspect::{DeadlockKind, Group};
use hueless::report::{Report, WaitKind};
use hueless::{JoinHandle, Runtime};

use crate::patterns::{Done, PATTERNS, Pattern, Steps, Verdict};
use crate::support::tasks::Gate;
use crate::support::{Reports, eventually, guarded};
use crate::tools::{is_marker, marker, watchful};

fn verdict(report: &Report) -> Option<Verdict> {
    match report {
        Report::Deadlock { .. } => Some(Verdict::Proved),
        Report::PossibleDeadlock { .. } => Some(Verdict::Possible),
        Report::Leak { .. } => Some(Verdict::Leak),
        Report::LongWait { .. } if !is_marker(report) => Some(Verdict::LongWait),
        _ => None,
    }
}

/// One pattern, on a runtime of its own.
struct Run {
    pattern: &'static Pattern,
    reports: Reports,
    steps: Steps,
    program: JoinHandle<Done>,
    runtime: Runtime,
}

impl Run {
    fn start(pattern: &'static Pattern) -> Self {
        let (reports, steps) = (Reports::default(), Steps((0..Steps::MOST).map(|_| Gate::new()).collect()));
        // Waits for the next step then seldom cause reports, whose backtraces are slow.
        let runtime = watchful(&reports).long_wait_threshold(Duration::from_secs(2)).build().unwrap();
        let steps_there = steps.clone();
        let program = runtime.spawn(async move { (pattern.program)(&steps_there) });
        Self { pattern, reports, steps, program, runtime }
    }

    /// Takes the step once every task has waited for longer than a lock's patience.
    fn take_step(&self, step: usize) {
        let is_at_rest = |group: &Group| group.tasks.iter().all(|task| task.waited_ms >= Some(20));
        eventually(|| {
            let dump = self.runtime.dump();
            dump.unlisted == 0 && dump.groups.iter().all(is_at_rest)
        });
        self.steps.0[step].open();
    }

    /// The first report that has the expected verdict.
    fn finish(self) -> Option<Report> {
        let Pattern { name, verdict: expected, .. } = *self.pattern;
        let is_expected = |report: &Report| verdict(report) == Some(expected);
        let report = (expected != Verdict::Silent).then(|| self.reports.wait_for(is_expected));
        self.reports.wait_for(is_marker);
        assert!(!self.program.is_finished(), "{name} is not stuck");
        for other in self.reports.all().iter().filter(|report| !is_expected(report)) {
            // Those who wait behind a deadlock, or for the next step, may be reported too.
            let is_lesser = verdict(other) == Some(Verdict::LongWait) && expected != Verdict::Silent;
            assert!(verdict(other).is_none() || is_lesser, "{name}: {other}");
        }
        report
    }
}

#[test]
fn each_pattern_gets_its_verdict() {
    use WaitKind::*;
    let reports: Vec<_> = guarded(|| {
        let runs: Vec<_> = PATTERNS.iter().map(Run::start).collect();
        (0..Steps::MOST).for_each(|step| runs.iter().for_each(|run| run.take_step(step)));
        runs.iter().for_each(|run| drop(run.runtime.spawn(marker())));
        runs.into_iter().map(Run::finish).collect()
    });
    let cycles: [(_, _, &[WaitKind]); 9] = [
        ("wait_group_under_a_lock", DeadlockKind::WaitCycle, &[Mutex, WaitGroup]),
        ("recursive_read_beside_one_writer", DeadlockKind::LockTakenTwice, &[ReadLock]),
        ("read_lock_against_a_mutex", DeadlockKind::LockCycle, &[Mutex, WriteLock]),
        ("once_cell_against_a_mutex", DeadlockKind::WaitCycle, &[Mutex, Once]),
        ("initialiser_joins_a_user_of_its_cell", DeadlockKind::WaitCycle, &[Join, Once]),
        ("lock_held_across_a_receive", DeadlockKind::WaitCycle, &[Receive, Mutex]),
        ("wait_group_guard_behind_a_lock", DeadlockKind::WaitCycle, &[Mutex, WaitGroup]),
        ("actors_with_full_inboxes", DeadlockKind::WaitCycle, &[Send, Send]),
        ("both_peers_listen", DeadlockKind::WaitCycle, &[Receive, Receive]),
    ];
    for (name, kind, waits) in cycles {
        let report = &reports[PATTERNS.iter().position(|pattern| pattern.name == name).unwrap()];
        let Some(Report::Deadlock { deadlock, .. } | Report::PossibleDeadlock { deadlock, .. }) = report
        else {
            panic!("{name}: {report:?}")
        };
        let mut found: Vec<_> = deadlock.cycle.iter().map(|link| link.waits_for).collect();
        found.sort_by_key(|&wait| wait as u8);
        assert_eq!((deadlock.kind, &found[..]), (kind, waits), "{name}: {deadlock}");
    }
}
