//! Code that goes on after a cancel is reported, and a loop over a sleep keeps its pace.

use std::io::{Read, Write};
use std::time::Duration;

#[cfg(feature = "macros")]
use futures::future::join_all;
use hueless::cancel::{self, Source};
use hueless::event_loop::EventLoop;
use hueless::report::{IgnoredCancelKind, Report, WaitKind};
use hueless::sync::Event;
use hueless::time::{ManualClock, now, sleep, timeout};
#[cfg(feature = "macros")]
use hueless::time::{MissedTicks, interval};
use hueless::{Builder, Runtime, TaskGroup, go, prelude::*, spawn, spawn_blocking};

use crate::support::tasks::{COLOURS, Colour, Count, Flag, Gate};
use crate::support::{FOR_EVER, MS, Reports, eventually, run_with};

const HOUR: Duration = Duration::from_secs(3600);

fn kind_of(report: &Report) -> Option<IgnoredCancelKind> {
    let Report::IgnoredCancel { kind, site, .. } = report else { return None };
    assert!(site.file().contains("tests/"), "{report}");
    Some(*kind)
}

/// Runs `test`, and opens its gate at the first report. Returns the kinds of all of them.
fn reported(test: impl FnOnce(Gate) + Send + 'static) -> Vec<IgnoredCancelKind> {
    reported_with(Runtime::builder(), test)
}

fn reported_with(builder: Builder, test: impl FnOnce(Gate) + Send + 'static) -> Vec<IgnoredCancelKind> {
    let (reports, gate) = (Reports::default(), Gate::new());
    let (watched, opened) = (reports.clone(), gate.clone());
    let opener = std::thread::spawn(move || {
        watched.wait_for(|report| kind_of(report).is_some());
        opened.open();
    });
    run_with(reports.attach(builder.workers(2).grace_period(100 * MS)), || test(gate));
    opener.join().unwrap();
    reports.all().iter().filter_map(kind_of).collect()
}

type Body = Box<dyn FnOnce() + Send>;

/// Every way to have sync code cancelled.
const SCOPES: [fn(Body); 9] = [
    |body| cancel::with_timeout(MS, body),
    |body| go(|| cancel::with_timeout(MS, body)).wait().unwrap(),
    |body| spawn_blocking(|| cancel::with_timeout(MS, body)).wait().unwrap(),
    |body| go(|| cancel::with_timeout(MS, || hueless::blocking(body))).wait().unwrap(),
    |body| spawn(timeout(MS, async { body() })).wait().unwrap().unwrap(),
    |body| spawn(cancel::with_timeout_async(MS, async { body() })).wait().unwrap(),
    |body| {
        let source = Source::new();
        source.cancel_after(MS);
        cancel::with_token(&source.token(), body);
    },
    |body| cancel::with_timeout(MS, || hueless::scope(|scope| drop(scope.go(body)))),
    |body| {
        let task = go(body);
        task.cancel();
        task.wait().unwrap();
    },
];

#[test]
fn retries_are_reported_once_in_every_kind_of_scope() {
    for scope in SCOPES {
        for pause in [Duration::ZERO, MS] {
            let kinds = reported(move |gate| {
                scope(Box::new(move || {
                    while !gate.is_open() {
                        Event::new().until_set().wait().unwrap_err();
                        std::thread::sleep(pause);
                    }
                }));
            });
            assert_eq!(kinds, [IgnoredCancelKind::Retries]);
        }
    }
}

#[test]
fn a_foreign_wait_is_reported_once_in_every_kind_of_scope() {
    for scope in SCOPES {
        assert_eq!(
            reported(move |gate| scope(Box::new(move || gate.opened().wait()))),
            [IgnoredCancelKind::Waits]
        );
    }
}

#[test]
fn a_job_that_is_cancelled_in_a_foreign_wait_is_reported() {
    let kinds = reported(|gate| {
        let (tell, waiting) = std::sync::mpsc::channel();
        let mut opened = Box::pin(gate.opened());
        let job = spawn_blocking(move || {
            let announced = std::future::poll_fn(|cx| {
                let _ = tell.send(());
                opened.as_mut().poll(cx)
            });
            announced.wait();
        });
        waiting.recv().unwrap();
        // Time for the thread to go to sleep, which the cancel does not end.
        std::thread::sleep(20 * MS);
        job.cancel();
        job.wait().unwrap();
    });
    assert_eq!(kinds, [IgnoredCancelKind::Waits]);
}

#[test]
fn a_foreign_future_is_reported_in_async_code_too() {
    let scopes: [fn(Gate); 4] = [
        |gate| spawn(cancel::with_timeout_async(MS, gate.opened())).wait().unwrap(),
        |gate| cancel::with_timeout_async(HOUR, cancel::with_timeout_async(MS, gate.opened())).wait(),
        |gate| {
            let task = Colour::Async.park(gate.opened());
            task.cancel();
            task.wait().unwrap();
        },
        |gate| {
            let event_loop = EventLoop::new().unwrap();
            event_loop.spawn(cancel::with_timeout_async(MS, gate.opened()));
            event_loop.run().unwrap();
        },
    ];
    for scope in scopes {
        assert_eq!(reported(scope), [IgnoredCancelKind::Waits]);
    }
}

#[test]
fn a_foreign_future_is_reported_in_a_group() {
    // The report follows real time. The abort, which could overtake it, follows a clock that stands still.
    let kinds = reported_with(Runtime::builder().clock(ManualClock::new()), |gate| {
        let mut group = TaskGroup::new();
        group.spawn(gate.opened());
        group.cancel();
        group.join_next().wait().unwrap().unwrap();
    });
    assert_eq!(kinds, [IgnoredCancelKind::Waits]);
}

#[test]
fn a_futures_io_read_is_reported_even_while_bytes_trickle_in() {
    for colour in COLOURS {
        let kinds = reported(move |gate| {
            let (mut reader, mut writer) = hueless::io::pipe().unwrap();
            let read = async move { futures::AsyncReadExt::read_to_end(&mut reader, &mut Vec::new()).await };
            let reading = colour.start(cancel::with_timeout_async(MS, read));
            while !gate.is_open() {
                writer.write_all(b"x").unwrap();
                sleep(5 * MS).wait().unwrap();
            }
            drop(writer);
            reading.wait().unwrap().unwrap();
        });
        assert_eq!(kinds, [IgnoredCancelKind::Waits]);
    }
}

#[test]
fn a_shielded_wait_and_many_short_scopes_are_not_reported() {
    let reports = Reports::default();
    run_with(reports.attach(Runtime::builder().workers(2).grace_period(20 * MS)), || {
        let gate = Gate::new();
        let (first, second, third) = (gate.opened(), gate.opened(), gate.opened());
        let tasks = [
            go(|| cancel::shield(|| first.wait())),
            spawn(cancel::shield_async(second)),
            spawn(cancel::with_timeout_async(MS, cancel::shield_async(third))),
        ];
        tasks.iter().for_each(|task| task.cancel());
        let start = now();
        while now() - start < 100 * MS {
            cancel::with_timeout(Duration::ZERO, || sleep(FOR_EVER).wait()).unwrap_err();
        }
        gate.open();
        tasks.into_iter().for_each(|task| task.wait().unwrap());
    });
    assert_eq!(reports.all().iter().find_map(kind_of), None);
}

#[test]
fn an_endless_writer_is_reported_and_then_refused() {
    let kinds = reported(|_| {
        let (mut ours, mut peer) = hueless::net::UnixStream::pair().unwrap();
        // The peer always has room.
        let mut echo = || ours.write_all(b"x").and_then(|()| cancel::shield(|| peer.read_exact(&mut [0])));
        let error = cancel::with_timeout(MS, || std::iter::repeat_with(&mut echo).find_map(Result::err));
        assert_eq!(error.unwrap().kind(), std::io::ErrorKind::TimedOut);
    });
    assert_eq!(kinds, [IgnoredCancelKind::Writes]);
}

#[test]
fn a_periodic_job_runs_a_handful_of_times_at_shutdown() {
    for colour in COLOURS {
        for has_inner_scope in [false, true] {
            let (runs, reports, is_over) = (Count::default(), Reports::default(), Flag::default());
            let (counted, ends) = (runs.clone(), is_over.clone());
            let clock = ManualClock::new();
            let builder = Runtime::builder().workers(1).clock(clock.clone()).grace_period(FOR_EVER);
            let runtime = reports.attach(builder).build().unwrap();
            runtime.run(move || {
                colour.park(async move {
                    while !ends.is_set() {
                        let nap = sleep(HOUR);
                        _ = if has_inner_scope {
                            cancel::with_timeout_async(FOR_EVER, nap).await
                        } else {
                            nap.await
                        };
                        counted.add();
                    }
                });
            });
            let (handle, shutdown) = (runtime.handle().clone(), std::thread::spawn(|| drop(runtime)));
            let report = reports.wait_for(|report| kind_of(report).is_some());
            assert_eq!(kind_of(&report), Some(IgnoredCancelKind::Sleeps));
            eventually(|| handle.dump().groups.iter().any(|group| group.waits_for == Some(WaitKind::Sleep)));
            assert!((1..=5).contains(&runs.get()), "{} runs", runs.get());
            is_over.set();
            eventually(|| (clock.advance(HOUR), shutdown.is_finished()).1);
        }
    }
}

#[cfg(feature = "macros")]
#[hueless::test(runtime = Runtime::builder().on_report(|_| ()))]
fn a_periodic_job_keeps_its_pace_past_a_deadline() {
    let mut ticker = interval(HOUR).missed_ticks(MissedTicks::Skip);
    let in_scope = &mut || _ = cancel::with_timeout(FOR_EVER, || sleep(HOUR).wait());
    let in_async_scope = &mut || _ = cancel::with_timeout_async(FOR_EVER, sleep(HOUR)).wait();
    let waits: [&mut dyn FnMut(); 4] =
        [&mut || _ = sleep(HOUR).wait(), &mut || _ = ticker.tick().wait(), in_scope, in_async_scope];
    for wait in waits {
        let start = now();
        let runs = cancel::with_timeout(MS, || {
            std::iter::repeat_with(wait).take_while(|()| now() - start < 10 * HOUR).count()
        });
        assert!((10..=16).contains(&runs), "{runs} runs");
    }
}

#[cfg(feature = "macros")]
#[hueless::test]
fn sleeps_side_by_side_and_a_few_retries_fail_at_once() {
    let start = now();
    cancel::with_timeout(Duration::ZERO, || {
        assert!(join_all((0..1000).map(|_| async { sleep(HOUR).await })).wait().iter().all(Result::is_err));
        (0..4).for_each(|_| _ = sleep(HOUR).wait().unwrap_err());
    });
    assert_eq!(now(), start);
}

#[cfg(feature = "macros")]
#[hueless::test(runtime = Runtime::builder().on_report(|_| ()))]
fn a_periodic_job_keeps_its_pace_if_it_enters_its_scope_anew_at_each_pass() {
    let (source, past) = (Source::new(), now());
    source.cancel();
    let token = source.token();
    let waits: [&dyn Fn(); 5] = [
        &|| _ = cancel::with_token(&token, || sleep(HOUR).wait()),
        &|| _ = cancel::with_deadline(past, || sleep(HOUR).wait()),
        &|| _ = cancel::with_token_async(&token, sleep(HOUR)).wait(),
        &|| _ = cancel::with_deadline_async(past, sleep(HOUR)).wait(),
        &|| _ = hueless::time::timeout_at(past, async { sleep(HOUR).wait() }).wait(),
    ];
    for wait in waits {
        let start = now();
        (0..10).for_each(|_| wait());
        assert_eq!(now() - start, 6 * HOUR);
    }
}
