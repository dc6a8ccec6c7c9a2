//! Without `/proc`, only some detail is missing.

use hueless::report::{Report, StallKind};
use hueless::{go, prelude::*};

use crate::faults::{hide_proc, refuse_guard_advice};
use crate::support::tasks::Gate;
use crate::support::{MS, Reports, alone, run_with, switching};
use crate::waiters::Waiters;

#[test]
fn without_proc_a_blocked_worker_is_still_rescued_and_reported() {
    alone(&[], || {
        hide_proc();
        let reports = Reports::default();
        run_with(reports.attach(switching(1).stall_threshold(20 * MS)), move || {
            let release = Gate::new();
            let released = release.clone();
            let blocker = go(move || released.block_until_open());
            let is_its =
                |report: &Report| matches!(report, Report::Stall { task, .. } if task.id == blocker.id());
            let report = reports.wait_for(is_its);
            assert!(
                matches!(report, Report::Stall { kind: StallKind::Blocked, system_call: None, .. }),
                "{report}"
            );
            go(move || release.open());
            blocker.wait().unwrap();
        });
    });
}

#[test]
fn without_proc_waits_and_guarded_stacks_work() {
    alone(&[], || {
        hide_proc();
        // These guards are the ones that need a limit from there.
        refuse_guard_advice();
        let reports = Reports::default();
        run_with(reports.attach(switching(2)), || {
            Waiters::start().finish();
        });
        assert!(!reports.all().iter().any(|report| matches!(report, Report::NoStack { .. })));
    });
}
