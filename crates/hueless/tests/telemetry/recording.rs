//! Starting, stopping and bounding the recorder.

use std::io;

use hueless::{Handle, Runtime, prelude::*, spawn, yield_now};

use crate::delays::settle;
use crate::events::start;
use crate::reading::Reading;
use crate::support::tasks::{COLOURS, Colour, Count, Flag, join_all};
use crate::support::{alone, eventually, one_thread, run, run_with, switching};
use crate::wedge::Wedge;

const LEAST: usize = 64 << 10;

fn leave_mark(name: &str) {
    start(Colour::Async, name, async {}).wait().unwrap();
    // A join returns before the turn that woke it has ended, and a recording would show that turn.
    settle();
}

fn marks<const N: usize>(names: [&str; N]) -> [usize; N] {
    let trace = Reading::take();
    names.map(|name| trace.named(name).len())
}

async fn churn(turns: usize) {
    for _ in 0..turns {
        yield_now().await;
    }
}

#[test]
fn it_records_only_between_a_start_and_a_stop() {
    run(2, || {
        let runtime = Handle::current();
        runtime.stop_recording();
        leave_mark("before");
        assert!(runtime.trace().is_none());

        runtime.start_recording();
        leave_mark("during");
        runtime.stop_recording();
        leave_mark("after");
        assert_eq!(marks(["before", "during", "after"]), [0, 1, 0]);
        assert_eq!(Reading::take().text, Reading::take().text);

        runtime.start_recording();
        leave_mark("again");
        assert_eq!(marks(["during", "again"]), [0, 1]);
    });
}

#[test]
fn a_recording_on_demand_leaves_a_standing_one_alone() {
    run_with(Runtime::builder().record(LEAST), || {
        leave_mark("before");
        Handle::current().start_recording();
        Handle::current().stop_recording();
        leave_mark("after");
        assert_eq!(marks(["before", "after"]), [1, 1]);
    });
}

#[test]
fn a_task_that_starts_it_sees_its_own_next_step() {
    run(1, || {
        let child = async {
            Handle::current().start_recording();
            start(Colour::Async, "child", async {}).await.unwrap();
        };
        start(Colour::Async, "starter", child).wait().unwrap();
        assert_eq!(Reading::take().story("child"), [("spawn", "starter")]);
    });
}

#[test]
fn a_worker_that_was_wedged_before_the_start_is_shown() {
    run_with(one_thread(), || {
        let wedge = Wedge::new("wedged");
        Handle::current().start_recording();
        assert_eq!(Reading::take().only("wedged").args["running"], true);

        drop(wedge);
        leave_mark("next");
        let trace = Reading::take();
        let wedged = trace.only("wedged");
        assert_eq!((wedged.start, &wedged.args["estimated"]), (0, &true.into()));
        assert!(wedged.args.get("running").is_none() && wedged.end <= trace.only("next").start);
    });
}

#[test]
fn a_full_recorder_keeps_the_latest_events_and_the_pieces_that_still_run() {
    run_with(switching(2).record(LEAST).on_report(|_| ()), || {
        Handle::current().stop_recording();
        let _early = Wedge::new("early");
        Handle::current().start_recording();
        start(Colour::Async, "old", async {}).wait().unwrap();
        let _quiet = Wedge::new("quiet");
        // The start of this one's turn is pushed out by its own spawns.
        let _prolific = Wedge::after("prolific", || (0..6000).for_each(|_| drop(spawn(async {}))));
        spawn(churn(5000)).wait().unwrap();
        start(Colour::Async, "new", async {}).wait().unwrap();

        let trace = Reading::take();
        assert_eq!(["old", "new"].map(|name| trace.named(name).len()), [0, 1]);
        assert!(["early", "quiet", "prolific"].iter().all(|name| trace.only(name).args["running"] == true));
        assert_eq!(trace.metadata["overflowed"], true);
        let pieces = trace.slices.iter().filter(|slice| slice.category == "task").count();
        assert!((100..LEAST / 16).contains(&pieces), "{pieces}");
    });
}

#[test]
fn traces_are_whole_while_workers_write_and_the_recorder_comes_and_goes() {
    run_with(switching(2).record(LEAST), || {
        let (runtime, done, rounds) = (Handle::current(), Flag::default(), Count::default());
        let tasks = [COLOURS, COLOURS].concat().into_iter().map(|colour| {
            let (done, rounds) = (done.clone(), rounds.clone());
            start(colour, "a task with a name of some length", async move {
                while !done.is_set() {
                    spawn(churn(2)).await.unwrap();
                    rounds.add();
                }
            })
        });
        let tasks: Vec<_> = tasks.collect();
        for round in 0..8 {
            let so_far = rounds.get();
            eventually(|| rounds.get() > so_far + 100);
            let trace = Reading::take();
            let mut pieces = trace.slices.iter().filter(|slice| slice.category == "task").peekable();
            assert!(pieces.peek().is_some());
            assert!(
                pieces.all(|piece| piece.name.ends_with("some length") || piece.name.starts_with(file!()))
            );
            if round % 2 == 1 {
                runtime.stop_recording();
                runtime.start_recording();
            }
        }
        done.set();
        join_all(tasks);
    });
}

#[test]
fn a_trace_can_be_taken_after_shutdown_and_a_failed_write_is_an_error() {
    let runtime = run_with(Runtime::builder().record(LEAST), || {
        leave_mark("last words");
        Handle::current()
    });
    runtime.run(|| assert_eq!(marks(["last words"]), [1]));
    let error = runtime.trace().unwrap().write_json(&mut [0; 50][..]).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::WriteZero);
}

#[test]
fn the_variable_turns_it_on_or_off_or_is_refused_by_name() {
    let (on, off) = (["on", " TRUE\r", "1", "64K", "2 MiB"], ["", "0", "off"]);
    let wrong = ["many", "-1", "2", "63K", "2G", "99999999999999999999999"];
    let outcomes = [(&on[..], "Ok(true)"), (&off, "Ok(false)"), (&wrong, "Err(\"HUELESS_RECORD is ")];
    for (value, outcome) in
        outcomes.iter().flat_map(|(values, outcome)| values.iter().map(move |v| (v, outcome)))
    {
        let said = alone(&[("HUELESS_RECORD", value)], || {
            let is_on = Runtime::new().map(|runtime| runtime.trace().is_some());
            eprintln!("{:?}", is_on.map_err(|error| error.to_string()));
            assert!(Runtime::builder().record(0).build().unwrap().trace().is_none(), "the builder wins");
        });
        assert!(said.starts_with(outcome), "{value:?}: {said}");
    }
    let error = Runtime::builder().record(100).build().unwrap_err().to_string();
    assert!(error.starts_with("record is 100, but must be a size from 64 KiB"), "{error}");
}
