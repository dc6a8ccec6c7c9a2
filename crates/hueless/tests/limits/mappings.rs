//! With no address space for stacks, waits block their threads until there is some.

use std::sync::Arc;

use hueless::report::Report;
use hueless::sync::Barrier;
use hueless::time::sleep;
use hueless::{Handle, go, go_now, prelude::*};

use crate::faults::allow_mappings;
use crate::support::tasks::{Colour, Gate, join_all};
use crate::support::{MS, Reports, alone, eventually, run_with, switching};

/// More than the stacks of one mapping.
const PARTIES: usize = 80;

/// All wait at once, and so need a stack or a thread each.
fn meet() {
    let barrier = Arc::new(Barrier::new(PARTIES));
    let attend = |barrier: Arc<Barrier>| go(move || go_now(move || barrier.arrive().wait()).wait().unwrap());
    let arrivals = join_all(std::iter::repeat_n(barrier, PARTIES).map(attend));
    assert_eq!(arrivals.iter().filter(|arrival| arrival.as_ref().unwrap().is_leader()).count(), 1);
}

fn assert_that_a_report_gives_the_cure(reports: &Reports) {
    let report = reports.wait_for(|report| matches!(report, Report::NoStack { .. })).to_string();
    assert!(
        report.contains(&format!("os error {}", libc::ENOMEM)) && report.contains("ulimit -v"),
        "{report}"
    );
}

fn fibers() -> usize {
    Handle::current().metrics().stacks.fibers
}

#[test]
fn a_runtime_that_can_map_nothing_waits_on_threads_and_later_on_stacks() {
    alone(&[], || {
        allow_mappings(false);
        let reports = Reports::default();
        run_with(reports.attach(switching(1)), move || {
            meet();
            assert_that_a_report_gives_the_cure(&reports);
            assert_eq!(Handle::current().metrics().stacks.allocated, 0);

            allow_mappings(true);
            eventually(|| go(|| (sleep(MS).wait(), fibers()).1).wait().unwrap() > 0);
        });
    });
}

#[test]
fn fibers_go_on_when_no_more_stacks_can_be_mapped() {
    alone(&[], || {
        let reports = Reports::default();
        run_with(reports.attach(switching(1)), move || {
            let release = Gate::new();
            let parked = [(); 10].map(|()| Colour::Plain.park(release.opened()));
            eventually(|| fibers() == parked.len());
            allow_mappings(false);
            meet();
            assert_that_a_report_gives_the_cure(&reports);
            release.open();
            assert_eq!(join_all(parked).len(), 10);
        });
    });
}
