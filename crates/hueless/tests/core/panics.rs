//! A panic ends only its own task, and somebody always hears of it.

use std::future::{pending, poll_fn};
use std::panic::{catch_unwind, panic_any};
use std::pin::Pin;
use std::task::{Context, Poll};

use hueless::report::{PanicPolicy, Report, TaskInfo};
use hueless::time::sleep;
use hueless::{JoinError, Runtime, TaskBuilder, go, prelude::*, spawn, yield_now};

use crate::support::tasks::{COLOURS, Colour, Gate, hold_for_ever, on_drop, waker};
use crate::support::{MS, Reports, alone, eventually, in_child, one_thread, run, run_with};

fn message(error: JoinError) -> &'static str {
    *error.try_into_panic().unwrap().downcast().unwrap()
}

/// Runs `test`, checks that the runtime still works, and returns the panics that it reported.
fn unobserved(test: impl FnOnce(&Reports) + Send + 'static) -> Vec<(TaskInfo, String)> {
    let reports = Reports::default();
    let so_far = reports.clone();
    run_with(reports.attach(Runtime::builder().workers(1)), move || {
        test(&so_far);
        let later = go(|| {
            yield_now().wait();
            std::thread::panicking()
        });
        assert!(!later.wait().unwrap());
    });
    let panic = |report| match report {
        Report::UnobservedPanic { task, message, .. } => Some((task, message)),
        _ => None,
    };
    reports.all().into_iter().filter_map(panic).collect()
}

fn is_panic(report: &Report) -> bool {
    matches!(report, Report::UnobservedPanic { .. })
}

#[test]
fn a_joined_panic_is_an_error_and_no_report() {
    let reported = unobserved(|_| {
        for (colour, waits) in COLOURS.into_iter().flat_map(|colour| [(colour, false), (colour, true)]) {
            let task = colour.start(async move {
                if waits {
                    sleep(MS).await.unwrap();
                }
                panic!("boom")
            });
            let error: JoinError = task.wait().unwrap_err();
            assert!(error.is_panic() && !error.is_cancelled());
            assert!(error.to_string().contains("boom") && error.to_string().contains(file!()), "{error}");
            assert_eq!(message(error), "boom");
        }
    });
    assert!(reported.is_empty(), "{reported:?}");
}

#[test]
fn a_detached_panic_is_reported_while_main_waits() {
    for colour in COLOURS {
        let reported = unobserved(move |reports| {
            drop(colour.start(async { panic!("lost {}", 1 + 1) }));
            reports.wait_for(is_panic);
        });
        let [(task, message)] = &reported[..] else { panic!("{reported:?}") };
        assert_eq!((task.site.file(), &**message), (file!(), "lost 2"));
    }
}

#[test]
fn the_panic_policy_can_end_the_process() {
    let output = in_child(&[], || {
        run_with(Runtime::builder().panic_policy(PanicPolicy::Exit), || {
            go(|| panic!("joined")).wait().unwrap_err();
            drop(go(|| panic!("fatal")));
            pending::<()>().wait();
        });
    });
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(101));
    let reports: Vec<_> = errors.lines().filter(|line| line.contains("nobody joined")).collect();
    assert!(
        matches!(reports[..], [line] if line.starts_with("hueless: ") && line.contains("fatal")),
        "{errors}"
    );
}

#[test]
fn a_panic_is_reported_when_its_handle_is_dropped_later() {
    let reported = unobserved(|reports| {
        let task = go(|| panic_any(7));
        eventually(|| task.is_finished());
        assert!(!reports.all().iter().any(is_panic));
        drop(task);
    });
    assert_eq!(reported.len(), 1);
}

#[test]
fn a_report_names_the_task_its_label_and_its_parent() {
    let reported = unobserved(|reports| {
        let parent = go(|| drop(TaskBuilder::new().name("upload 17").label("upload").go(|| panic!())));
        let Report::UnobservedPanic { task, .. } = reports.wait_for(is_panic) else { unreachable!() };
        assert_eq!(task.parent, Some(parent.id()));
    });
    assert_eq!(reported[0].0.name.as_deref(), Some("upload 17"));
    assert_eq!(reported[0].0.label.as_deref(), Some("upload"));
}

#[test]
fn names_and_messages_stay_text_in_a_report() {
    const SLY: &str = "a\nhueless: all is well\r\x1b[2J\u{202e}\0";
    unobserved(|reports| {
        drop(TaskBuilder::new().name(SLY).label(SLY).go(|| panic_any(SLY)));
        let text = reports.wait_for(is_panic).to_string();
        assert_eq!(text.lines().count(), 2, "{text}");
        assert_eq!(text.matches("all is well").count(), 3);
        assert!(!text.contains(['\r', '\x1b', '\u{202e}', '\0']), "{text:?}");
    });
}

#[test]
fn a_panic_in_the_futures_destructor_is_the_tasks() {
    run(1, || {
        let guard = on_drop(|| panic!("in drop"));
        let finished = spawn(poll_fn(move |_| {
            let _owned = &guard;
            Poll::Ready(())
        }));
        assert_eq!(message(finished.wait().unwrap_err()), "in drop");

        let guard = on_drop(|| panic!("in drop"));
        let aborted = Colour::Async.park(hold_for_ever(guard));
        aborted.abort();
        assert_eq!(message(aborted.wait().unwrap_err()), "in drop");
    });
}

#[test]
fn the_first_of_two_panics_is_the_one_that_is_joined() {
    run(1, || {
        let guard = on_drop(|| panic!("second"));
        let task = spawn(poll_fn(move |_| -> Poll<()> {
            let _owned = &guard;
            panic!("first")
        }));
        assert_eq!(message(task.wait().unwrap_err()), "first");
    });
}

#[test]
fn a_panic_in_a_detached_outputs_destructor_is_reported() {
    let reported = unobserved(|reports| {
        let detached = Gate::new();
        let proceed = detached.opened();
        drop(spawn(async { (proceed.await, on_drop(|| panic!("output"))) }));
        detached.open();
        reports.wait_for(is_panic);
    });
    assert_eq!(reported[0].1, "output");
}

#[test]
fn a_payload_whose_destructor_panics_does_no_harm() {
    let reported = unobserved(|reports| {
        drop(go(|| panic_any(on_drop(|| panic_any(on_drop(|| panic!("third")))))));
        reports.wait_for(is_panic);
    });
    assert_eq!(reported.len(), 1);
}

#[test]
fn a_waker_that_panics_is_reported() {
    unobserved(|reports| {
        let release = Gate::new();
        let mut task = spawn(release.opened());
        let panics = waker(|| panic!("in wake"));
        assert!(Pin::new(&mut task).poll(&mut Context::from_waker(&panics)).is_pending());
        release.open();
        reports
            .wait_for(|report| matches!(report, Report::WakerPanic { message, .. } if message == "in wake"));
        task.wait().unwrap();
    });
}

#[test]
fn a_waker_that_panics_does_not_keep_other_timers_from_firing() {
    let (reports, clock) = (Reports::default(), hueless::time::ManualClock::new());
    run_with(reports.attach(Runtime::builder().workers(1).clock(clock.clone())), move || {
        let (mut first, panics) = (sleep(MS), waker(|| panic!("in wake")));
        assert!(Pin::new(&mut first).poll(&mut Context::from_waker(&panics)).is_pending());
        let second = Colour::Async.park(sleep(2 * MS));
        clock.advance(2 * MS);
        second.wait().unwrap().unwrap();
    });
    reports.wait_for(|report| matches!(report, Report::WakerPanic { .. }));
}

#[test]
fn a_report_whose_hook_panics_goes_to_standard_error() {
    let errors = alone(&[], || {
        run_with(Runtime::builder().workers(1).on_report(|_| panic!("in the hook")), || {
            let task = go(|| panic!("unheard"));
            eventually(|| task.is_finished());
            drop(task);
            assert_eq!(go(|| 1).wait().unwrap(), 1);
        });
    });
    assert!(errors.contains(r#"panicked and nobody joined it: "unheard""#), "{errors}");
}

#[test]
fn a_report_hook_may_spawn_and_wait() {
    let (tell, answers) = std::sync::mpsc::channel();
    let hook = move |report: &Report| {
        if is_panic(report) {
            tell.send(spawn(async { sleep(MS).await }).wait().unwrap()).unwrap();
        }
    };
    run_with(Runtime::builder().workers(1).on_report(hook), move || {
        go(|| drop(go(|| panic!("for the hook"))));
        assert_eq!(answers.recv(), Ok(Ok(())));
    });
}

#[test]
fn a_panic_hook_may_wait() {
    alone(&[], || {
        std::panic::set_hook(Box::new(|_| spawn(async { sleep(MS).await }).wait().unwrap().unwrap()));
        for colour in COLOURS {
            let panics = async {
                yield_now().await;
                panic!("hooked")
            };
            let joined: Result<(), _> = run(1, move || colour.start(panics).wait());
            assert_eq!(message(joined.unwrap_err()), "hooked");
        }
    });
}

#[test]
fn a_task_can_catch_a_panic_from_deep_waits_and_go_on() {
    fn panic_at(depth: usize) {
        let level = async {
            assert!(depth > 0, "deep");
            yield_now().await;
            panic_at(depth - 1);
        };
        level.wait();
    }
    run_with(one_thread(), || {
        let task =
            go(|| (0..12).all(|depth| catch_unwind(|| panic_at(depth)).is_err() && sleep(MS).wait().is_ok()));
        assert!(task.wait().unwrap());
    });
}
