//! A wait that would block the loop's thread.

use hueless::prelude::*;
use hueless::sync::Mutex;
use hueless::time::sleep;

use crate::fixtures::{Log, OnDrop, panic_of, quiet_loop, with_loop};
use crate::support::{MS, run};

#[track_caller]
fn assert_names(message: &str, line: u32) {
    let start = format!("hueless: the wait at {}:{line}:", file!());
    assert!(message.starts_with(&start) && message.contains("event loop \"main\""), "{message}");
}

#[test]
fn waiting_for_a_task_that_needs_the_loop_panics_and_names_the_site() {
    with_loop(|event_loop| {
        let needs_the_loop = || event_loop.spawn(async {});

        let task = needs_the_loop();
        assert_names(&panic_of(|| task.wait()), line!());

        let task = needs_the_loop();
        let (line, _) = (line!(), event_loop.next_tick(|| _ = task.wait()));
        assert_names(&panic_of(|| event_loop.run()), line);

        let handle = event_loop.handle();
        let (line, waits) = (line!(), async move { handle.spawn(async {}).wait() });
        let waiter = event_loop.spawn(waits);
        let panic = event_loop.block_on(waiter).unwrap_err().try_into_panic().unwrap();
        assert_names(panic.downcast_ref::<String>().unwrap(), line);
    });
}

#[test]
fn blocking_and_scope_panic_before_they_start_anything() {
    with_loop(|_event_loop| {
        assert_names(&panic_of(|| hueless::blocking(|| unreachable!())), line!());
        assert_names(&panic_of(|| hueless::scope(|_| unreachable!())), line!());
    });
}

#[test]
fn blocking_panics_on_a_loop_whose_thread_could_otherwise_block() {
    run(1, || {
        let thread = hueless::spawn_thread(|| {
            let _event_loop = quiet_loop();
            assert_names(&panic_of(|| hueless::blocking(|| ())), line!());
        });
        thread.wait().unwrap();
    });
}

#[test]
fn waits_that_are_ready_at_once_are_allowed_in_any_number() {
    with_loop(|event_loop| {
        let count = event_loop.spawn(async {
            let mutex = Mutex::new(0);
            (0..1000).for_each(|_| *mutex.lock().wait().unwrap() += 1);
            mutex.into_inner()
        });
        assert_eq!(event_loop.block_on(count).unwrap(), 1000);
    });
}

#[test]
fn a_destructor_may_wait_during_a_panic() {
    with_loop(|event_loop| {
        let log = Log::default();
        let inner = log.clone();
        event_loop.next_tick(move || {
            let _waits = OnDrop(|| inner.add(sleep(MS).wait().is_ok()));
            panic!("the callback");
        });
        assert_eq!(panic_of(|| event_loop.run()), "the callback");
        assert_eq!(log.take(), "true");
    });
}

#[test]
fn the_thread_can_wait_again_once_the_loop_is_dropped() {
    with_loop(|event_loop| {
        drop(event_loop);
        assert_eq!(sleep(MS).wait(), Ok(()));
    });
}
