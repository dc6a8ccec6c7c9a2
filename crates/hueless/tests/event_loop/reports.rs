//! Slow callbacks, starvation and panics.

use std::rc::Rc;

use hueless::Runtime;
use hueless::event_loop::{EventLoop, JobQueue, LocalHandle};
use hueless::report::Report;

use crate::support::{MS, Reports, run_with};

fn watched(test: impl FnOnce(EventLoop, Reports) + Send + 'static) {
    let reports = Reports::default();
    let builder = reports.attach(Runtime::builder().workers(1).stall_threshold(10 * MS));
    run_with(builder, || test(EventLoop::builder().name("ui").build().unwrap(), reports));
}

fn is_slow_at(report: &Report, line: u32) -> bool {
    matches!(report, Report::SlowCallback { event_loop, site, duration, .. }
        if &**event_loop == "ui" && (site.file(), site.line()) == (file!(), line) && *duration >= 10 * MS)
}

fn is_starved_at(reports: &Reports, line: u32) -> bool {
    let wanted = |report: &Report| {
        matches!(report, Report::StarvedLoop { site, count, duration, .. }
            if (site.file(), site.line()) == (file!(), line) && *count > 1 && *duration >= 10 * MS)
    };
    reports.all().iter().any(wanted)
}

#[test]
fn a_callback_is_reported_while_it_still_has_the_thread() {
    watched(|event_loop, reports| {
        let stuck_until_reported = |line| {
            let reports = reports.clone();
            move || _ = reports.wait_for(|report| is_slow_at(report, line))
        };
        event_loop.set_immediate(stuck_until_reported(line!()));
        event_loop.queue_microtask(stuck_until_reported(line!()));
        event_loop.remote().post(stuck_until_reported(line!())).unwrap();
        let stuck = stuck_until_reported(line!() + 1);
        event_loop.spawn(async move { stuck() });
        // By then the watchdog has gone to sleep with the loop.
        event_loop.set_timeout(200 * MS, stuck_until_reported(line!()));
        event_loop.run().unwrap();
        assert!(reports.all().len() >= 5);
    });
}

#[test]
fn a_site_that_is_slow_again_and_again_is_reported_once() {
    watched(|event_loop, reports| {
        let line = line!() + 3;
        for _ in 0..3 {
            let reports = reports.clone();
            event_loop.set_immediate(move || {
                reports.wait_for(|report| is_slow_at(report, line));
                std::thread::sleep(30 * MS);
            });
        }
        event_loop.run().unwrap();
        assert_eq!(reports.all().iter().filter(|report| is_slow_at(report, line)).count(), 1);
    });
}

#[test]
fn microtasks_that_starve_the_loop_are_reported() {
    fn again(reports: Reports) {
        if !is_starved_at(&reports, line!() + 1) {
            LocalHandle::current().unwrap().queue_microtask(|| again(reports));
        }
    }
    watched(|event_loop, reports| event_loop.enter(|| again(reports)));
}

#[test]
fn an_engines_jobs_that_starve_the_loop_are_reported() {
    struct Endless(Reports, u32);
    impl JobQueue for Endless {
        fn run_job(&self) -> bool {
            !is_starved_at(&self.0, self.1)
        }
    }
    watched(|event_loop, reports| {
        event_loop.set_job_queue(Rc::new(Endless(reports.clone(), line!())));
        event_loop.run().unwrap();
        let report = reports.wait_for(|report| matches!(report, Report::StarvedLoop { .. }));
        assert!(report.to_string().starts_with("microtasks have starved event loop \"ui\""), "{report}");
    });
}

#[test]
fn time_asleep_or_outside_the_loop_is_not_reported() {
    let reports = Reports::default();
    run_with(reports.attach(Runtime::builder().workers(1)), move || {
        let event_loop = EventLoop::builder().stall_threshold(500 * MS).build().unwrap();
        event_loop.set_timeout(800 * MS, || ());
        event_loop.run().unwrap();
        std::thread::sleep(800 * MS);
        assert!(reports.all().is_empty(), "{:?}", reports.all());
    });
}

#[test]
fn a_detached_tasks_panic_is_reported_and_the_loop_goes_on() {
    watched(|event_loop, reports| {
        event_loop.spawn(async { panic!("local") });
        event_loop.run().unwrap();
        reports.wait_for(
            |report| matches!(report, Report::UnobservedPanic { message, .. } if message == "local"),
        );
    });
}
