//! A site or label that has stalled a thread runs apart from the others, until it has behaved.

use std::collections::HashSet;
use std::sync::mpsc;
use std::thread::ThreadId;

use hueless::time::sleep;
use hueless::{JoinHandle, TaskBuilder, go, prelude::*, set_label, yield_now};

use crate::offender::{KINDS, Offence, stall_of};
use crate::support::tasks::{Gate, join_all, thread_id};
use crate::support::{MS, Reports, eventually, run_with, switching};

type Job = Box<dyn FnOnce() + Send>;
type Start = fn(Job) -> JoinHandle<()>;

const SUSPECT: Start = |job| go(job);
const INNOCENT: Start = |job| go(job);

fn labelled(label: &str, job: Job) -> JoinHandle<()> {
    TaskBuilder::new().label(label).go(job)
}

/// Has a task from `start` commit `offence` until that is reported, and then runs `test`.
fn once_caught(
    builder: hueless::Builder,
    start: Start,
    offence: Offence,
    test: impl FnOnce() + Send + 'static,
) {
    let reports = Reports::default();
    run_with(reports.attach(builder.stall_threshold(20 * MS)), move || {
        let offender = start(Box::new(offence.job()));
        reports.wait_for(stall_of(offender.id()));
        offence.release();
        offender.wait().unwrap();
        test();
    });
}

/// Starts fibers that stay until `release`, and returns their threads.
fn homes(start: Start, release: &Gate) -> HashSet<ThreadId> {
    let (tell, homes) = mpsc::channel();
    let fiber = |_| {
        let (tell, released) = (tell.clone(), release.opened());
        start(Box::new(move || {
            yield_now().wait();
            tell.send(thread_id()).unwrap();
            released.wait();
        }));
        homes.recv().unwrap()
    };
    (0..10).map(fiber).collect()
}

fn assert_apart(suspect: Start, innocent: Start) {
    let release = Gate::new();
    let (before, suspects, after) =
        (homes(innocent, &release), homes(suspect, &release), homes(innocent, &release));
    release.open();
    assert!(
        suspects.is_disjoint(&before) && suspects.is_disjoint(&after),
        "{suspects:?} {before:?} {after:?}"
    );
}

#[test]
fn later_fibers_of_a_site_run_apart_from_those_of_other_sites() {
    for kind in KINDS {
        once_caught(switching(2), SUSPECT, Offence::new(kind), || assert_apart(SUSPECT, INNOCENT));
    }
}

#[test]
fn a_suspect_does_not_start_on_the_thread_of_the_fiber_that_spawns_it() {
    once_caught(switching(1), SUSPECT, Offence::blocking(), || {
        let parent = go(|| {
            let (tell, ran_on) = futures::channel::oneshot::channel();
            yield_now().wait();
            SUSPECT(Box::new(|| tell.send(thread_id()).unwrap()));
            assert_ne!(ran_on.wait(), Ok(thread_id()));
        });
        parent.wait().unwrap();
    });
}

#[test]
fn a_label_is_marked_and_not_the_site_that_it_shares() {
    once_caught(
        switching(2),
        |job| labelled("upload", job),
        Offence::blocking(),
        || {
            assert_apart(|job| labelled("upload", job), |job| labelled("ping", job));
            assert_apart(|job| TaskBuilder::new().label("upload").go(job), INNOCENT);
        },
    );
}

#[test]
fn a_label_that_a_task_gives_itself_is_marked() {
    let relabelled: Start = |job| {
        go(|| {
            assert_eq!(set_label(Some("upload".into())), None);
            job();
        })
    };
    once_caught(switching(2), relabelled, Offence::blocking(), || {
        assert_apart(|job| labelled("upload", job), INNOCENT);
    });
}

#[test]
fn a_second_wave_holds_up_no_fiber_of_another_site() {
    once_caught(switching(1), SUSPECT, Offence::blocking(), || {
        let (offence, ticking) = (Offence::blocking(), Gate::new());
        let (wave, began) = (offence.clone(), ticking.opened());
        let ticker = go(move || {
            while wave.offenders() < 20 {
                sleep(MS).wait().unwrap();
                ticking.open();
            }
            wave.release();
        });
        began.wait();
        join_all((0..20).map(|_| SUSPECT(Box::new(offence.job()))));
        ticker.wait().unwrap();
    });
}

#[test]
fn the_mark_fades_when_the_site_behaves() {
    once_caught(switching(1), SUSPECT, Offence::blocking(), || {
        let (tell, threads) = mpsc::channel();
        let thread_of = |start: Start| {
            let tell = tell.clone();
            start(Box::new(move || tell.send(std::thread::current()).unwrap()));
            threads.recv().unwrap()
        };
        let is_on_the_worker = |start| thread_of(start).name() == Some("hueless-0");
        assert!(!is_on_the_worker(SUSPECT));
        eventually(|| (0..20).any(|_| is_on_the_worker(SUSPECT)));
    });
}

#[test]
fn a_marked_site_still_runs_when_there_is_no_thread_to_spare() {
    for cap in [1, 2] {
        once_caught(switching(1).max_threads(cap), SUSPECT, Offence::blocking(), || {
            join_all((0..20).map(|_| SUSPECT(Box::new(|| sleep(MS).wait().unwrap()))));
        });
    }
}
