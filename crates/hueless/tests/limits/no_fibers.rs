//! Where the self-test fails, waits block threads.

use hueless::report::Report;
use hueless::{Handle, go, prelude::*};

use crate::faults::refuse_handler_for_set_id;
use crate::support::tasks::{Count, Gate, join_all};
use crate::support::{Reports, alone, run_with, switching};

#[test]
fn every_task_still_finishes_and_the_program_is_told_once() {
    const TASKS: usize = 50;
    alone(&[], || {
        refuse_handler_for_set_id();
        let reports = Reports::default();
        for _ in 0..2 {
            run_with(reports.attach(switching(2).max_threads(8)), || {
                let (arrived, all_wait) = (Count::default(), Gate::new());
                let task = move || {
                    if arrived.add() == TASKS {
                        all_wait.open();
                    }
                    all_wait.opened().wait();
                };
                join_all(std::iter::repeat_n(task, TASKS).map(go));
                assert_eq!(Handle::current().metrics().stacks.allocated, 0);
            });
        }
        let is_it = |report: &Report| matches!(report, Report::NoFibers { .. });
        assert!(reports.wait_for(is_it).to_string().contains("setuid"));
        assert_eq!(reports.all().iter().filter(|report| is_it(report)).count(), 1);
    });
}
