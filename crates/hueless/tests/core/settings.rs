//! A bad setting names itself, and one that is only sloppy works.

use std::io;
use std::time::Duration;

use hueless::time::sleep;
use hueless::{Runtime, WaitMode, go, prelude::*, spawn_blocking, yield_now};

use crate::support::tasks::{COLOURS, thread_id};
use crate::support::{MS, alone, in_child, run_with};

#[test]
fn a_bad_setting_in_the_builder_names_itself() {
    let builder = Runtime::builder;
    let cases = [
        (builder().workers(0), "workers is 0"),
        (builder().workers(usize::MAX), "workers is 1844"),
        (builder().max_threads(0), "max_threads is 0"),
        (builder().workers(4).max_threads(3), "max_threads is 3"),
        (builder().max_threads(usize::MAX), "max_threads is 1844"),
        (builder().max_blocking_threads(0), "max_blocking_threads is 0"),
        (builder().stack_size(0), "stack_size is 0"),
        (builder().stack_size(4096), "stack_size is 4096"),
        (builder().stack_size(usize::MAX), "stack_size is 1844"),
    ];
    for (builder, start) in cases {
        let error = builder.build().unwrap_err();
        assert!(error.to_string().starts_with(start) && error.to_string().contains("must be"), "{error}");
        assert_eq!(io::Error::from(error).kind(), io::ErrorKind::InvalidInput);
    }
}

#[test]
fn a_bad_setting_in_the_environment_names_itself() {
    let cases: [(_, &[_]); 5] = [
        ("HUELESS_WORKERS", &["abc", "0", "-1", "1.5", "2 2", "99999999999999999999999", "\x1b[2J"]),
        ("HUELESS_MAX_THREADS", &["0", "many"]),
        ("HUELESS_MAX_BLOCKING_THREADS", &["0", "1e3"]),
        ("HUELESS_STACK_SIZE", &["1", "63K", "K", "2G", "1.5M", "1T", "18014398509481985K"]),
        ("HUELESS_WAIT_MODE", &["blocks", "1"]),
    ];
    for (name, value) in
        cases.iter().flat_map(|(name, values)| values.iter().map(move |value| (*name, *value)))
    {
        let error = alone(&[(name, value)], || eprint!("{}", Runtime::new().unwrap_err()));
        assert!(error.starts_with(&format!("{name} is {value:?}, but must be")), "{error}");
    }
}

#[test]
fn a_sloppy_count_works() {
    let usual = std::thread::available_parallelism().unwrap().to_string();
    for (value, workers) in
        [(" 3 ", "3"), ("3\n", "3"), ("+3", "3"), ("03", "3"), ("", &usual), (" ", &usual)]
    {
        let built = alone(&[("HUELESS_WORKERS", value)], || eprint!("{}", Runtime::new().unwrap().workers()));
        assert_eq!(built, workers, "from {value:?}");
    }
}

#[test]
fn a_sloppy_size_works() {
    fn overflow() -> u8 {
        let frame = std::hint::black_box([0; 1024]);
        if frame[0] == 0 { overflow() + std::hint::black_box(&frame)[1] } else { 0 }
    }
    for (value, kib) in [("256K", 256), (" 256 kb ", 256), ("262144", 256), ("1MiB", 1024), ("3m", 3072)] {
        let output = in_child(&[("HUELESS_STACK_SIZE", value), ("HUELESS_WAIT_MODE", " Switch ")], || {
            hueless::run(|| go(overflow).wait().unwrap());
        });
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(errors.contains(&format!("its stack of {kib} KiB")), "from {value:?}: {errors}");
    }
}

#[test]
fn the_environment_can_make_waits_block() {
    alone(&[("HUELESS_WAIT_MODE", "BLOCK"), ("HUELESS_WORKERS", "1")], || {
        let (parent, child) =
            hueless::run(|| go(|| (thread_id(), go(thread_id).wait().unwrap())).wait().unwrap());
        assert_ne!(parent, child);
    });
}

#[test]
fn the_builder_wins_over_the_environment() {
    alone(&[("HUELESS_WORKERS", "abc"), ("HUELESS_WAIT_MODE", "abc")], || {
        assert_eq!(Runtime::builder().workers(3).wait_mode(WaitMode::Switch).build().unwrap().workers(), 3);
    });
}

#[test]
fn a_thread_cap_alone_lowers_the_default_workers() {
    alone(&[("HUELESS_WORKERS", "")], || {
        assert_eq!(Runtime::builder().max_threads(1).build().unwrap().workers(), 1)
    });
}

#[test]
fn the_extremes_of_each_setting_work() {
    let with_spans =
        |span| Runtime::builder().workers(2).grace_period(span).stall_threshold(span).thread_keep_alive(span);
    let builders = [
        with_spans(Duration::ZERO),
        with_spans(Duration::MAX),
        Runtime::builder().stack_size(64 << 10),
        Runtime::builder().stack_size((64 << 10) + 1),
        Runtime::builder().workers(1).stack_size(1 << 30),
        Runtime::builder().workers(1).max_threads(1).max_blocking_threads(1),
        Runtime::builder().workers(64),
    ];
    for builder in builders {
        run_with(builder.on_report(|_| ()), || {
            for colour in COLOURS {
                let task = colour.start(async {
                    std::thread::sleep(15 * MS);
                    yield_now().await;
                    spawn_blocking(|| sleep(MS).wait()).await
                });
                assert_eq!(task.wait().unwrap().unwrap(), Ok(()));
            }
        });
    }
}
