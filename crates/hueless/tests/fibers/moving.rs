//! Fibers go from one kernel thread to another, and the means to make them.

use std::collections::HashSet;
use std::rc::Rc;

use hueless::time::sleep;
use hueless::{go, prelude::*, without_switching, yield_now};

use crate::support::tasks::{Count, Gate, change_thread, join_all, kernel_thread, thread_id};
use crate::support::{MS, run_with, switching};

/// Runs `body` in several fibers that share a worker, each with its number.
pub fn side_by_side<T: Send + 'static>(body: fn(usize) -> T) -> Vec<T> {
    run_with(switching(1).on_report(|_| ()), move || join_all((0..4).map(|number| go(move || body(number)))))
}

#[test]
fn a_fiber_keeps_its_thread_id_and_no_other_has_it() {
    let all_alive = Gate::new();
    let ids = run_with(switching(1).on_report(|_| ()), move || {
        let arrived = Count::default();
        let fiber = move || {
            let id = thread_id();
            change_thread();
            assert_eq!(thread_id(), id);
            if arrived.add() == 8 {
                all_alive.open();
            }
            all_alive.opened().wait();
            id
        };
        join_all(std::iter::repeat_n(fiber, 8).map(go))
    });
    assert_eq!(ids.into_iter().collect::<HashSet<_>>().len(), 8);
}

#[test]
fn fibers_are_stolen_with_their_thread_locals() {
    const FIBERS: usize = if cfg!(debug_assertions) { 500 } else { 5000 };
    thread_local!(static OWN: Rc<()> = Rc::new(()));
    run_with(switching(4).max_threads(4).on_report(|_| ()), || {
        let moves = Count::default();
        let fiber = move || {
            let mine = OWN.with(Rc::clone);
            while moves.get() < 100 {
                let (before, again) = (kernel_thread(), OWN.with(Rc::clone));
                // Now and then a worker's queue grows long, and the others steal.
                if Rc::as_ptr(&mine).addr().is_multiple_of(3) {
                    _ = sleep(MS).wait()
                } else {
                    yield_now().wait()
                }
                assert!(Rc::ptr_eq(&mine, &again) && Rc::strong_count(&mine) == 3);
                if kernel_thread() != before {
                    moves.add();
                }
            }
        };
        join_all(std::iter::repeat_n(fiber, FIBERS).map(go));
    });
}

#[test]
fn without_switching_keeps_a_fiber_on_its_kernel_thread_for_any_length_of_wait() {
    run_with(switching(1).grace_period(MS).on_report(|_| ()), || {
        let (ticks, done) = (Count::default(), Gate::new());
        let (counted, tell) = (ticks.clone(), done.clone());
        let ticker = go(move || {
            while counted.add() < 50 {
                sleep(MS).wait().unwrap();
            }
            tell.open();
        });
        let (sender, receiver) = hueless::channel::bounded(1);
        go(move || (done.opened().wait(), sender.send(7).wait().unwrap()));
        let pinned = go(move || {
            yield_now().wait();
            without_switching(|| (kernel_thread(), receiver.recv().wait(), kernel_thread()))
        });
        let (before, received, after) = pinned.wait().unwrap();
        assert_eq!((received, after, ticks.get()), (Ok(7), before, 50));
        ticker.wait().unwrap();
    });
}

#[test]
fn a_fiber_that_outlives_its_runtime_still_goes_on_when_it_is_woken() {
    let release = Gate::new();
    let released = release.clone();
    let fibers = run_with(switching(2).grace_period(MS).on_report(|_| ()), move || {
        let parked = Count::default();
        let start = |number| {
            let (released, parked) = (released.opened(), parked.clone());
            go(move || {
                let id = thread_id();
                parked.add();
                released.wait();
                yield_now().wait();
                (number, id == thread_id())
            })
        };
        let fibers: Vec<_> = (0..50).map(start).collect();
        crate::support::eventually(|| parked.get() == 50);
        fibers
    });
    release.open();
    assert!(
        crate::support::guarded(|| join_all(fibers)).into_iter().eq((0..50).map(|number| (number, true)))
    );
}
