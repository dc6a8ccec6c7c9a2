//! Stacks by the hundred thousand: their guards, and the return of their memory.

use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;

use hueless::report::Report;
use hueless::{JoinHandle, go, prelude::*, yield_now};

use crate::faults::refuse_guard_advice;
use crate::support::process::memory;
use crate::support::tasks::{Count, Gate, join_all};
use crate::support::{Reports, alone, eventually, in_child, run_with, switching};

const FIBERS: usize = 100_000;
const STACK: usize = 256 << 10;
const THREADS: usize = 64;

/// Whether there is a guard one stack's length below the caller, who must be near the top.
fn is_guarded() -> bool {
    let here = 0u8;
    let below = (&raw const here).wrapping_sub(STACK);
    // SAFETY: the kernel only reads a path from there, and fails if it cannot.
    let status = unsafe { libc::access(below.cast(), libc::F_OK) };
    status != 0 && std::io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT)
}

/// Parks fibers until all are parked or stacks run out, and releases them. Returns the report, if any.
fn park_and_release() -> Option<Report> {
    let reports = Reports::default();
    run_with(reports.attach(switching(2).stack_size(STACK).max_threads(THREADS)), move || {
        let (release, parked, guarded, before) = (Gate::new(), Count::default(), Count::default(), memory());
        let fiber = |_| {
            let (released, parked, guarded) = (release.opened(), parked.clone(), guarded.clone());
            go(move || {
                if is_guarded() {
                    guarded.add();
                }
                parked.add();
                released.wait();
            })
        };
        let fibers: Vec<JoinHandle<()>> = (0..FIBERS).map(fiber).collect();
        let no_stack = || reports.all().into_iter().find(|report| matches!(report, Report::NoStack { .. }));
        eventually(|| parked.get() == FIBERS || no_stack().is_some());

        // Those that found no stack wait on their threads' own, whose guards are elsewhere.
        let (parked, peak) = (parked.get(), memory());
        let on_threads = if no_stack().is_some() { THREADS } else { 0 };
        assert!(guarded.get() + on_threads >= parked, "{} of {parked} have guards", guarded.get());
        assert!(peak - before > parked * 4, "{parked} fibers cannot fit in {} KiB", peak - before);

        release.open();
        join_all(fibers);
        eventually(|| memory() < before + (peak - before) / 3);
        assert!(go(is_guarded).wait().unwrap(), "stacks can be had again");
        no_stack()
    })
}

fn assert_that_it_names_the_limit(report: Option<Report>) {
    assert!(
        report.as_ref().is_none_or(|report| report.to_string().contains("vm.max_map_count")),
        "{report:?}"
    );
}

#[test]
fn a_hundred_thousand_fibers_park_and_their_memory_returns() {
    alone(&[], || {
        let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
        let version: Vec<u32> = release.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
        let report = park_and_release();
        assert!(report.is_none() || version < vec![6, 13], "{report:?}");
        assert_that_it_names_the_limit(report);
    });
}

#[test]
fn with_protected_guards_a_report_names_the_limit_and_all_still_end() {
    alone(&[], || {
        refuse_guard_advice();
        let limit: usize =
            std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap().trim().parse().unwrap();
        let report = park_and_release();
        assert!(report.is_some() || limit > 2 * FIBERS);
        assert_that_it_names_the_limit(report);
    });
}

/// Dirties at least `kib` KiB of stack.
fn dig(kib: usize) -> usize {
    let frame = black_box([1u8; 1024]);
    if kib == 0 { 0 } else { dig(kib - 1) + usize::from(black_box(&frame)[0]) }
}

#[test]
fn a_protected_guard_catches_an_overflow() {
    let output = in_child(&[], || {
        refuse_guard_advice();
        run_with(switching(1).stack_size(STACK), || go(|| dig(usize::MAX)).wait().unwrap());
    });
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.signal() == Some(libc::SIGABRT) && errors.contains("stack of 256 KiB"), "{errors}");
}

/// Parks under `depth` frames of known contents, after a much deeper call. Returns whether they are intact.
fn park_under(depth: usize, park: &dyn Fn()) -> bool {
    let frame = black_box([depth as u8 + 1; 97]);
    let below_is_intact = if depth == 0 {
        dig(128);
        park();
        dig(128) == 128
    } else {
        park_under(depth - 1, park)
    };
    below_is_intact && *black_box(&frame) == [depth as u8 + 1; 97]
}

#[test]
fn long_parked_stacks_are_trimmed_and_resume_intact() {
    const SLEEPERS: usize = 1000;
    alone(&[], || {
        run_with(switching(1).max_threads(1), || {
            let (release, parked, before) = (Gate::new(), Count::default(), memory());
            let fiber = |number: usize| {
                let (release, parked) = (release.clone(), parked.clone());
                go(move || {
                    yield_now().wait();
                    // The depths put the stack pointer at all sorts of places in a page.
                    park_under(number % 100, &|| {
                        parked.add();
                        release.opened().wait();
                    })
                })
            };
            let fibers: Vec<_> = (0..SLEEPERS).map(fiber).collect();
            eventually(|| parked.get() == SLEEPERS && memory() < before + SLEEPERS * 96);
            release.open();
            assert_eq!(join_all(fibers), [true; SLEEPERS]);
        });
    });
}
