//! A stuck thread gives up its queue, next slot, timers and the poller.

use std::io::{Read, Write};
use std::sync::{Arc, Barrier};

use futures::StreamExt;
use hueless::net::TcpListener;
use hueless::report::Report;
use hueless::time::{interval, sleep};
use hueless::{Builder, Runtime, go, prelude::*, spawn};

use crate::offender::{KINDS, Offence};
use crate::support::tasks::{COLOURS, Colour, Count, Gate, join_all, waker};
use crate::support::{MS, Reports, eventually, one_thread, run_with, switching};

fn quiet(workers: usize) -> Builder {
    Runtime::builder().workers(workers).on_report(|_| ())
}

/// Starts an async echo server, and returns a way to ask it once.
fn echo() -> impl FnMut() {
    let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
    let mut client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    spawn(async move {
        let (stream, _) = listener.accept().await?;
        futures::io::copy(&stream, &mut &stream).await
    });
    move || {
        let mut answer = [0; 4];
        client.write_all(b"ping").and_then(|()| client.read_exact(&mut answer)).unwrap();
        assert_eq!(&answer, b"ping");
    }
}

fn assert_others_go_on_beside_offenders(workers: usize, offenders: usize, with_ticker: bool) {
    for (colour, kind) in COLOURS.into_iter().flat_map(|colour| KINDS.map(|kind| (colour, kind))) {
        let reports = Reports::default();
        run_with(reports.attach(quiet(workers).stall_threshold(20 * MS)), move || {
            let (ticks, mut ask, offence) = (Count::default(), echo(), Offence::new(kind));
            if with_ticker {
                let ticks = ticks.clone();
                spawn(interval(MS).map(move |_| ticks.add()).count());
            }
            ask();
            let wakes_and_offends = |job: Box<dyn FnOnce() + Send>| async {
                sleep(10 * MS).await.unwrap();
                job();
            };
            let start = |_| (colour.start(wakes_and_offends(Box::new(offence.job()))), line!());
            let (tasks, lines): (Vec<_>, Vec<_>) = (0..offenders).map(start).unzip();
            offence.wait_for_offenders(offenders);

            let so_far = ticks.get();
            (0..10).for_each(|_| ask());
            eventually(|| !with_ticker || ticks.get() > so_far + 10);
            reports.wait_for(|report| match report {
                Report::Stall { task, .. } => (task.site.file(), task.site.line()) == (file!(), lines[0]),
                _ => false,
            });
            offence.release();
            join_all(tasks);
        });
    }
}

#[test]
fn a_ticker_and_an_echo_go_on_beside_one_offender() {
    assert_others_go_on_beside_offenders(2, 1, true);
}

#[test]
fn a_ticker_and_an_echo_go_on_with_an_offender_on_every_worker() {
    assert_others_go_on_beside_offenders(1, 1, true);
    assert_others_go_on_beside_offenders(3, 3, true);
}

#[test]
fn the_poller_is_served_with_no_timer_to_wake_anybody() {
    assert_others_go_on_beside_offenders(1, 1, false);
    assert_others_go_on_beside_offenders(2, 1, false);
    assert_others_go_on_beside_offenders(2, 2, false);
}

/// The offender runs `prepare`, whose task is all that can release it.
fn is_released_by(prepare: fn(Offence)) {
    for (workers, kind) in [1, 2].into_iter().flat_map(|workers| KINDS.map(|kind| (workers, kind))) {
        run_with(quiet(workers), move || {
            let offender = spawn(async move {
                let offence = Offence::new(kind);
                prepare(offence.clone());
                offence.commit();
            });
            offender.wait().unwrap();
        });
    }
}

#[test]
fn an_unstarted_task_is_rescued() {
    is_released_by(|offence| drop(spawn(async move { offence.release() })));
    is_released_by(|offence| drop(go(move || offence.release())));
}

#[test]
fn the_task_in_the_next_slot_is_rescued() {
    is_released_by(|offence| {
        let gate = Gate::new();
        let opened = gate.opened();
        Colour::Async.park(async move {
            opened.await;
            offence.release();
        });
        gate.open();
    });
}

#[test]
fn a_timer_on_the_stuck_thread_fires() {
    is_released_by(|offence| {
        hueless::spawn_now(async move {
            sleep(30 * MS).await.unwrap();
            offence.release();
        });
    });
}

#[test]
fn a_task_that_is_spawned_after_the_handoff_runs() {
    is_released_by(|offence| {
        std::thread::sleep(20 * MS);
        go(move || offence.release());
    });
}

#[test]
fn a_burst_of_two_hundred_blockers_all_get_threads() {
    for colour in COLOURS {
        run_with(quiet(2), move || {
            let together = Arc::new(Barrier::new(200));
            let start = |together: Arc<Barrier>| colour.start(async move { together.wait().is_leader() });
            let leaders = join_all(std::iter::repeat_n(together, 200).map(start));
            assert_eq!(leaders.into_iter().filter(|&leader| leader).count(), 1);
        });
    }
}

#[test]
fn more_spinners_than_workers_all_get_threads() {
    run_with(quiet(2), || {
        let offence = Offence::new(hueless::report::StallKind::Computing);
        let spinners: Vec<_> = (0..6).map(|_| go(offence.job())).collect();
        offence.wait_for_offenders(6);
        offence.release();
        join_all(spinners);
    });
}

#[test]
fn a_fiber_behind_a_stall_is_rescued() {
    run_with(switching(1).on_report(|_| ()), || {
        let (offence, wake) = (Offence::blocking(), Gate::new());
        let (job, woken, releaser) = (offence.job(), wake.opened(), offence.clone());
        let offender = go(|| {
            let neighbour = hueless::go_now(move || (woken.wait(), releaser.release()));
            job();
            neighbour
        });
        offence.wait_for_offenders(1);
        wake.open();
        offender.wait().unwrap().wait().unwrap();
    });
}

#[test]
fn at_the_cap_work_waits_and_a_report_names_the_setting() {
    let reports = Reports::default();
    run_with(reports.attach(quiet(1).max_threads(3).stall_threshold(20 * MS)), move || {
        let offence = Offence::blocking();
        let blockers: Vec<_> = (0..6).map(|_| go(offence.job())).collect();
        let report = reports.wait_for(|report| matches!(report, Report::NoThread { .. }));
        assert!(report.to_string().contains("HUELESS_MAX_THREADS"), "{report}");
        offence.wait_for_offenders(3);
        assert_eq!(offence.offenders(), 3);
        offence.release();
        join_all(blockers);
    });
}

/// A connection: our end, and a plain one.
fn connection() -> (hueless::net::TcpStream, std::net::TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
    let client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (listener.accept().wait().unwrap().0, client)
}

#[test]
fn the_poller_is_served_when_every_thread_waits_and_none_can_be_added() {
    run_with(one_thread(), || {
        let ((stream, mut client), parked) = (connection(), Gate::new());
        let tell = parked.clone();
        let reader =
            go(move || hueless::without_switching(|| tell.open_when_pending(stream.peek(&mut [0])).wait()));
        parked.opened().wait();
        client.write_all(b"x").unwrap();
        assert_eq!(reader.wait().unwrap().unwrap(), 1);
    });
}

#[test]
fn a_sockets_waker_may_wait_for_a_task() {
    run_with(quiet(1), || {
        let ((stream, mut client), (tell, answer)) = (connection(), std::sync::mpsc::channel());
        let waits = waker(move || {
            // Long enough for the thread that takes over to fall asleep.
            sleep(20 * MS).wait().unwrap();
            tell.send(spawn(async { 1 }).wait().unwrap()).unwrap();
        });
        let mut byte = [0];
        let mut peek = std::pin::pin!(stream.peek(&mut byte));
        assert!(peek.as_mut().poll(&mut std::task::Context::from_waker(&waits)).is_pending());
        sleep(10 * MS).wait().unwrap();
        client.write_all(b"x").unwrap();
        assert_eq!(answer.recv(), Ok(1));
    });
}

#[test]
fn a_loop_of_eager_starts_is_a_stall_like_any_other() {
    run_with(switching(1).on_report(|_| ()), || {
        let offender = go(|| {
            let queued = spawn(async {});
            while !queued.is_finished() {
                hueless::go_now(|| ());
            }
        });
        offender.wait().unwrap();
    });
}
