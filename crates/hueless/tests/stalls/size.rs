//! How many threads there are, and that they rest. Each test counts in a process of its own.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use hueless::net::TcpListener;
use hueless::time::sleep;
use hueless::{Builder, Runtime, go, prelude::*, spawn, spawn_blocking, spawn_thread};
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
use rustix::time::{ClockId, clock_gettime};

use crate::offender::Offence;
use crate::support::process::{switches_if_asleep, threads};
use crate::support::tasks::{COLOURS, Colour, join_all, kernel_thread};
use crate::support::{FOR_EVER, MS, alone, eventually, run_with, switching};

/// Runs `test`, and then sees the runtime return to the threads that it began with.
fn returns_to_size(builder: Builder, test: impl FnOnce() + Send + 'static) {
    alone(&[], || {
        run_with(builder.thread_keep_alive(50 * MS).on_report(|_| ()), || {
            let before = threads();
            test();
            eventually(|| threads() == before);
        });
    });
}

#[test]
fn a_flood_of_blockers_keeps_to_the_cap_and_the_threads_retire() {
    returns_to_size(Runtime::builder().workers(2).max_threads(64), || {
        let (blocked, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
        let blocker = |number: usize| {
            let (blocked, most) = (blocked.clone(), most.clone());
            COLOURS[number % 2].start(async move {
                most.fetch_max(blocked.fetch_add(1, SeqCst) + 1, SeqCst);
                std::thread::sleep(20 * MS);
                blocked.fetch_sub(1, SeqCst);
            })
        };
        join_all((0..3000).map(blocker));
        assert!((3..=64).contains(&most.load(SeqCst)), "{most:?} were blocked at once");
    });
}

/// Runs `meanwhile` while the only worker is stuck.
fn during_a_stall<T>(meanwhile: impl FnOnce() -> T) -> T {
    let offence = Offence::blocking();
    let offender = go(offence.job());
    offence.wait_for_offenders(1);
    let result = meanwhile();
    offence.release();
    offender.wait().unwrap();
    result
}

#[test]
fn a_long_timer_does_not_keep_a_spare_thread() {
    returns_to_size(Runtime::builder().workers(1), || {
        let (_long, short) = during_a_stall(|| (Colour::Async.park(sleep(FOR_EVER)), spawn(sleep(300 * MS))));
        assert_eq!(short.wait().unwrap(), Ok(()));
    });
}

#[test]
fn a_spare_thread_retires_though_a_fiber_has_begun_there() {
    returns_to_size(switching(1), || {
        let before = threads();
        let fiber = during_a_stall(|| Colour::Plain.park(async { (sleep(FOR_EVER).await, sleep(MS).await) }));
        eventually(|| threads() == before);
        fiber.cancel();
        fiber.wait().unwrap().0.unwrap_err();
    });
}

#[test]
fn pool_threads_retire() {
    returns_to_size(Runtime::builder().workers(1), || {
        let offence = Offence::blocking();
        let jobs: Vec<_> =
            (0..20).flat_map(|_| [spawn_blocking(offence.job()), spawn_thread(offence.job())]).collect();
        offence.wait_for_offenders(40);
        offence.release();
        join_all(jobs);
    });
}

fn assert_that_load_is_not_blocking(workers: usize) {
    let job = || {
        let used = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
        let end = used() + 2 * MS;
        while used() < end {}
        kernel_thread()
    };
    let used = run_with(Runtime::builder().workers(workers), move || join_all((0..500).map(|_| go(job))));
    let used = used.into_iter().collect::<HashSet<_>>().len();
    // A wait for a page or for the allocator's lock is real blocking, and may bring in a few.
    assert!(used <= 2 * workers + 2, "{used} threads did the work of {workers}");
}

#[test]
fn load_is_not_blocking() {
    alone(&[], || assert_that_load_is_not_blocking(2));
}

#[test]
fn waiting_for_a_core_is_not_blocking() {
    alone(&[], || {
        keep_to_one_core();
        assert_that_load_is_not_blocking(4);
    });
}

fn keep_to_one_core() {
    let mut one_core = CpuSet::new();
    one_core.set(sched_getcpu());
    sched_setaffinity(None, &one_core).unwrap();
}

#[test]
fn a_lock_whose_holder_waits_for_a_core_adds_no_thread() {
    static LOCK: std::sync::Mutex<()> = std::sync::Mutex::new(());
    alone(&[], || {
        keep_to_one_core();
        run_with(switching(8).on_report(|_| ()), || {
            let compute = |steps| (0..steps).for_each(|step: u32| _ = std::hint::black_box(step));
            // Now and then the kernel takes the core from the holder.
            let job = async move || {
                for _ in 0..100 {
                    compute(5000);
                    LOCK.lock().map(|_held| compute(250)).unwrap();
                    hueless::yield_now().await;
                }
            };
            join_all((0..200).map(|_| spawn(async move { job().await })));
            let threads = hueless::Handle::current().metrics().threads;
            assert!(threads.running + threads.idle + threads.stuck <= 16, "{threads:?}");
        });
    });
}

#[test]
fn an_idle_runtime_makes_no_wake_ups() {
    returns_to_size(switching(2), || {
        let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
        Colour::Async.park(async move { listener.accept().await });
        let sleepers: Vec<_> = (0..100).map(|number| COLOURS[number % 2].park(sleep(FOR_EVER))).collect();
        // It leaves a spare to retire and idle stacks to free.
        go(|| std::thread::sleep(30 * MS)).wait().unwrap();
        join_all((0..100).map(|_| go(|| sleep(5 * MS).wait())));
        eventually(|| {
            let before = switches_if_asleep();
            // Longer than the period of any chore.
            std::thread::sleep(if before.is_some() { 1200 * MS } else { MS });
            before.is_some() && before == switches_if_asleep()
        });
        sleepers.iter().for_each(hueless::JoinHandle::cancel);
    });
}
