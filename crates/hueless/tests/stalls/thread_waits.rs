//! Waits that block their thread: in `without_switching` and in `WaitMode::Block`.

use std::cell::Cell;

use hueless::cancel::Reason;
use hueless::time::{sleep, timeout};
use hueless::{Builder, Runtime, WaitMode, go, prelude::*, spawn, without_switching, yield_now};

use crate::support::tasks::{COLOURS, Colour, Gate, join_all};
use crate::support::{FOR_EVER, MS, one_thread, run_with, switching};

fn blocking_waits() -> Builder {
    Runtime::builder().workers(1).wait_mode(WaitMode::Block)
}

thread_local!(static USER: Cell<Option<usize>> = const { Cell::new(None) });

/// Sets a thread-local around waits of several kinds. Returns whether it had that to itself.
fn serve(user: usize) -> bool {
    let before = USER.replace(Some(user));
    yield_now().wait();
    sleep(MS).wait().unwrap();
    let in_child = spawn(async { USER.get() }).wait().unwrap();
    (before, in_child, USER.take()) == (None, None, Some(user))
}

#[test]
fn without_switching_keeps_a_thread_local_from_neighbours() {
    for colour in COLOURS {
        let start = move |user| colour.start(async move { without_switching(|| serve(user)) });
        assert_eq!(run_with(switching(2), move || join_all((0..30).map(start))), [true; 30]);
    }
}

#[test]
fn the_blocking_mode_keeps_a_thread_local_from_neighbours() {
    for colour in COLOURS {
        let start = move |user| colour.start(async move { serve(user) });
        assert_eq!(run_with(blocking_waits(), move || join_all((0..30).map(start))), [true; 30]);
    }
}

#[test]
fn switching_resumes_after_the_section_even_if_it_panics() {
    run_with(one_thread(), || {
        let task = go(|| {
            std::panic::catch_unwind(|| without_switching(|| panic!("inside"))).unwrap_err();
            // With one thread the child can only run if this wait switches.
            go(|| 1).wait().unwrap()
        });
        assert_eq!(task.wait().unwrap(), 1);
    });
}

#[test]
fn a_cancel_and_a_deadline_end_a_wait_that_blocks() {
    run_with(switching(1), || {
        let parked = Gate::new();
        let sleeping = parked.open_when_pending(sleep(FOR_EVER));
        let task = go(|| without_switching(|| sleeping.wait()));
        parked.opened().wait();
        task.cancel();
        assert_eq!(task.wait().unwrap().unwrap_err().reason(), Reason::Requested);

        let limited = spawn(timeout(2 * MS, async { without_switching(|| sleep(FOR_EVER).wait()) }));
        assert_eq!(limited.wait().unwrap().unwrap().unwrap_err().reason(), Reason::Deadline);
    });
}

#[test]
fn in_the_blocking_mode_waiting_threads_do_not_count_towards_the_cap() {
    run_with(blocking_waits().max_threads(1), || {
        let release = Gate::new();
        let waiters: Vec<_> = (0..50).map(|_| Colour::Plain.park(release.opened())).collect();
        go(move || release.open());
        assert_eq!(join_all(waiters).len(), 50);
    });
}
