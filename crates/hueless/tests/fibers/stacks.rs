//! Fibers' stacks.

use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;

use hueless::{TaskBuilder, go, prelude::*, spawn, yield_now};

use crate::support::tasks::{Colour, Gate, join_all};
use crate::support::{in_child, one_thread, run_with, switching};

#[test]
fn a_task_that_has_waited_goes_on_as_an_async_one() {
    run_with(switching(2), || {
        let task = |number: usize| async move {
            let mut sum = 0;
            for _ in 0..50 {
                sum += spawn(async move { number }).wait().unwrap();
                sum += go(move || number).await.unwrap();
            }
            sum
        };
        let sums = join_all((0..40).map(|number| spawn(task(number))));
        assert_eq!(sums, (0..40).map(|number| number * 100).collect::<Vec<_>>());
    });
}

#[test]
fn a_parked_fibers_stack_is_its_own() {
    run_with(one_thread(), || {
        let release = Gate::new();
        let fiber = |byte: u8| {
            let released = release.opened();
            Colour::Plain.park(async move {
                let check = |data: &[u8]| data.iter().all(|&found| found == byte);
                let data = black_box([byte; 8192]);
                released.await;
                check(black_box(&data))
            })
        };
        let fibers: Vec<_> = (0..=255).map(fiber).collect();
        release.open();
        assert_eq!(join_all(fibers), [true; 256]);
    });
}

/// Uses at least `frames` KiB of stack.
fn recurse(frames: usize) -> usize {
    let frame = black_box([1u8; 1024]);
    if frames == 0 { 0 } else { recurse(frames - 1) + usize::from(black_box(&frame)[0]) }
}

#[test]
fn the_default_stack_holds_what_a_std_thread_does() {
    const FRAMES: usize = if cfg!(debug_assertions) { 700 } else { 1400 };
    assert_eq!(std::thread::spawn(|| recurse(FRAMES)).join().unwrap(), FRAMES);
    run_with(switching(1), || {
        assert_eq!(spawn(async { recurse(FRAMES) }).wait().unwrap(), FRAMES);
        assert_eq!(go(|| (yield_now().wait(), recurse(FRAMES)).1).wait().unwrap(), FRAMES);
    });
}

#[test]
fn a_larger_stack_can_be_asked_for() {
    let depth = run_with(switching(1).stack_size(64 << 20), || go(|| recurse(8192)).wait().unwrap());
    assert_eq!(depth, 8192);
}

#[test]
fn an_overflow_aborts_with_the_name_the_size_and_the_cure() {
    for when in ["before a wait", "after a wait"] {
        let output = in_child(&[("OVERFLOW", when)], || {
            run_with(switching(1).stack_size(256 << 10), || {
                let endless = TaskBuilder::new().name("deep thought").go(|| {
                    if std::env::var("OVERFLOW").unwrap() == "after a wait" {
                        yield_now().wait();
                    }
                    recurse(usize::MAX)
                });
                endless.wait().unwrap();
            });
        });
        let errors = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.signal(), Some(libc::SIGABRT), "{errors}");
        for part in ["hueless:", "\"deep thought\"", file!(), "256 KiB", "HUELESS_STACK_SIZE"] {
            assert!(errors.contains(part), "no {part} in {errors}");
        }
    }
}

#[test]
fn an_overflow_of_another_stack_goes_to_the_handler_that_was_there_before() {
    let output = in_child(&[], || _ = run_with(switching(1), || recurse(usize::MAX)));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.contains("has overflowed its stack") && !errors.contains("hueless:"), "{errors}");
}
