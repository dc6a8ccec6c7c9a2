//! Waits that block their thread: while unwinding, in `without_switching` and in `WaitMode::Block`.

use std::cell::Cell;
use std::sync::{Arc, Mutex, mpsc};

use hueless::cancel::Reason;
use hueless::report::Report;
use hueless::time::{sleep, timeout};
use hueless::{Builder, Runtime, WaitMode, go, prelude::*, spawn, without_switching, yield_now};

use crate::support::tasks::{COLOURS, Colour, Gate, join_all, on_drop};
use crate::support::{FOR_EVER, MS, Reports, one_thread, run, run_with, switching};

fn blocking_waits() -> Builder {
    Runtime::builder().workers(1).wait_mode(WaitMode::Block)
}

#[test]
fn a_wait_while_unwinding_is_not_seen_by_a_neighbour() {
    run_with(one_thread(), || {
        let (mutex, unwinding, release) = (Arc::new(Mutex::new(0)), Gate::new(), Gate::new());
        let (shared, woken) = (mutex.clone(), unwinding.opened());
        let neighbour = Colour::Plain.park(async move {
            woken.await;
            assert!(!std::thread::panicking());
            *shared.lock().unwrap() += 1;
            panic!("its own");
        });
        let cleanup = unwinding.open_when_pending(release.opened());
        let first = go(|| {
            let _waits = on_drop(|| cleanup.wait());
            yield_now().wait();
            panic!("the first");
        });
        unwinding.opened().wait();
        sleep(5 * MS).wait().unwrap();
        release.open();
        for (task, message) in [(first, "the first"), (neighbour, "its own")] {
            let joined: Result<(), _> = task.wait();
            assert_eq!(joined.unwrap_err().try_into_panic().unwrap().downcast_ref(), Some(&message));
        }
        assert_eq!(*mutex.lock().unwrap(), 1);
    });
}

#[test]
fn a_wait_while_unwinding_hands_its_work_on() {
    for colour in COLOURS {
        run(1, move || {
            let (tell, answer) = mpsc::channel();
            let task = colour.start(async move {
                let _waits = on_drop(|| tell.send(go(std::thread::panicking).wait().unwrap()).unwrap());
                panic!("unwinds")
            });
            assert!(task.wait().unwrap_err().is_panic());
            assert_eq!(answer.recv(), Ok(false));
        });
    }
}

#[test]
fn a_wait_for_a_stranded_fibers_lock_fails_and_is_reported() {
    let reports = Reports::default();
    run_with(reports.attach(one_thread().grace_period(30 * MS)), move || {
        let (mutex, unwinding) = (Arc::new(hueless::sync::Mutex::new(())), Gate::new());
        let (shared, woken) = (mutex.clone(), unwinding.opened());
        let holder = Colour::Plain.park(async move {
            let _guard = shared.try_lock().unwrap();
            woken.await;
        });
        let (tell, outcome) = mpsc::channel();
        let victim = go(move || {
            let lock = || unwinding.open_when_pending(mutex.lock()).wait().map(drop);
            let _locks = on_drop(|| tell.send(lock()).unwrap());
            panic!("unwinds")
        });
        assert_eq!(outcome.recv().unwrap().unwrap_err().reason(), Reason::Stranded);
        let report = reports.wait_for(|report| matches!(report, Report::Stranded { .. }));
        let Report::Stranded { task, site, fibers_behind, .. } = &report else { unreachable!() };
        assert_eq!((task.as_ref().map(|task| task.id), site.file()), (Some(victim.id()), file!()));
        assert!(matches!(&fibers_behind[..], [fiber] if fiber.id == holder.id()), "{report}");
        assert!(victim.wait().unwrap_err().is_panic());
        holder.wait().unwrap();
    });
}

#[test]
fn a_foreign_wait_that_strands_a_fiber_is_reported_and_goes_on() {
    let reports = Reports::default();
    run_with(reports.attach(one_thread().grace_period(10 * MS)), move || {
        let (parked, release) = (Gate::new(), Gate::new());
        let (neighbour, wait) =
            (Colour::Plain.park(parked.opened()), parked.open_when_pending(release.opened()));
        let task = go(|| {
            without_switching(|| wait.wait());
            sleep(MS).wait()
        });
        reports.wait_for(|report| matches!(report, Report::Stranded { .. }));
        release.open();
        assert_eq!(task.wait().unwrap(), Ok(()));
        neighbour.wait().unwrap();
    });
}

#[test]
fn a_sleep_that_keeps_fibers_waiting_is_not_cut_short() {
    run_with(one_thread().grace_period(MS).on_report(|_| ()), || {
        let wake = Gate::new();
        let neighbour = Colour::Plain.park(wake.opened());
        let task = go(move || {
            wake.open();
            without_switching(|| sleep(100 * MS).wait())
        });
        assert_eq!(task.wait().unwrap(), Ok(()));
        neighbour.wait().unwrap();
    });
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
fn neighbours_see_a_thread_local_that_is_set_around_a_switch() {
    assert!(!run_with(one_thread(), || go(|| serve(1)).wait().unwrap()));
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
