//! No task sees the thread-locals of one that waits.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use hueless::{go, go_now, prelude::*, spawn, yield_now};

use crate::moving::side_by_side;
use crate::support::tasks::{Count, Gate, OnDrop, change_thread, join_all, on_drop};
use crate::support::{eventually, one_thread, run_with, switching};

#[test]
fn a_thread_local_that_is_set_around_a_wait_is_not_seen_by_neighbours() {
    thread_local!(static USER: Cell<Option<usize>> = const { Cell::new(None) });
    side_by_side(|user| {
        assert_eq!(USER.replace(Some(user)), None);
        change_thread();
        assert_eq!(spawn(async { USER.get() }).wait().unwrap(), None);
        assert_eq!(go_now(|| USER.get()).wait().unwrap(), None);
        assert_eq!(USER.take(), Some(user));
    });
}

#[test]
fn a_scoped_thread_local_points_to_its_own_fibers_value() {
    scoped_tls::scoped_thread_local!(static NAME: String);
    side_by_side(|number| {
        let name = format!("request {number}");
        NAME.set(&name, || {
            change_thread();
            NAME.with(|seen| assert!(std::ptr::eq(seen, &name)));
        });
        change_thread();
        assert!(!NAME.is_set());
    });
}

#[test]
fn a_foreign_block_on_that_waits_inside_does_not_stop_a_neighbours() {
    let numbers = side_by_side(|number| {
        futures::executor::block_on(async {
            // A neighbour that shared our thread-locals would find itself inside our `block_on`, and panic.
            yield_now().wait();
            number
        })
    });
    assert_eq!(numbers, [0, 1, 2, 3]);
}

#[test]
fn a_thread_local_cell_may_stay_borrowed_across_a_wait() {
    thread_local!(static CELL: RefCell<Rc<u8>> = RefCell::default());
    side_by_side(|_| {
        CELL.with_borrow_mut(|shared| {
            let _copy = shared.clone();
            change_thread();
            assert_eq!(Rc::strong_count(shared), 2);
        });
    });
}

#[test]
fn a_fiber_may_wait_while_it_unwinds_and_no_neighbour_thinks_that_it_does() {
    side_by_side(|_| {
        let unwind = || {
            let _waits = on_drop(|| {
                change_thread();
                assert!(std::thread::panicking() && !go(std::thread::panicking).wait().unwrap());
            });
            std::panic::resume_unwind(Box::new(()))
        };
        assert!(std::panic::catch_unwind(unwind).is_err() && !std::thread::panicking());
    });
}

#[test]
fn a_destructor_may_join_a_neighbour_during_a_panic_with_no_thread_to_spare() {
    run_with(one_thread(), || {
        let owner = go(|| {
            let helper = go_now(|| hueless::cancel::cancelled().wait());
            let _joins = on_drop(|| {
                helper.cancel();
                helper.wait().unwrap();
            });
            std::panic::resume_unwind(Box::new(()))
        });
        let joined: Result<(), _> = owner.wait();
        assert!(joined.unwrap_err().is_panic());
    });
}

type Destructor = OnDrop<Box<dyn FnOnce()>>;
thread_local!(static KEPT: RefCell<Vec<Destructor>> = const { RefCell::new(Vec::new()) });

/// Has so many fibers at once each leave a value in a thread-local, which counts its drop.
fn leave_thread_locals(fibers: usize, drops: &Count) {
    let (arrived, all_alive, drops) = (Count::default(), Gate::new(), drops.clone());
    let fiber = move || {
        KEPT.with_borrow_mut(|kept| kept.push(on_drop(Box::new(move || _ = drops.add()))));
        if arrived.add() == fibers {
            all_alive.open();
        }
        all_alive.opened().wait();
    };
    join_all(std::iter::repeat_n(fiber, fibers).map(go));
}

#[test]
fn thread_locals_of_fibers_are_dropped_when_the_runtime_ends() {
    let drops = Count::default();
    let counted = drops.clone();
    run_with(switching(2), move || leave_thread_locals(20, &counted));
    // A shutdown waits only so long for them.
    eventually(|| drops.get() == 20);
}

#[test]
fn idle_fibers_are_retired_after_a_burst_and_their_thread_locals_dropped() {
    run_with(switching(2), || {
        let drops = Count::default();
        leave_thread_locals(600, &drops);
        eventually(|| drops.get() > 450 && hueless::Handle::current().metrics().stacks.allocated < 150);
    });
}

/// Runs `destructor` when a fiber is retired, while the runtime goes on.
fn at_retirement<T: Send + 'static>(destructor: impl FnOnce() -> T + Send + Clone + 'static) -> Vec<T> {
    let (results, all_alive) = (Arc::new(Mutex::new(Vec::new())), Arc::new(hueless::sync::Barrier::new(200)));
    let kept = results.clone();
    let fiber = move || {
        spawn(async {});
        let destructor = Box::new(move || kept.lock().unwrap().push(destructor()));
        KEPT.with_borrow_mut(|kept| kept.push(on_drop(destructor)));
        all_alive.arrive().wait().unwrap();
    };
    join_all(std::iter::repeat_n(fiber, 200).map(go));
    eventually(|| results.lock().unwrap().len() >= 100);
    std::mem::take(&mut results.lock().unwrap())
}

#[test]
fn tasks_that_destructors_spawn_get_ids_of_their_own() {
    run_with(switching(1), || {
        let handle = hueless::Handle::current();
        let spawned = at_retirement(move || handle.spawn(async {}).id());
        let later = go(|| (0..2000).map(|_| spawn(async {}).id()).collect::<Vec<_>>()).wait().unwrap();
        let distinct: HashSet<_> = spawned.iter().chain(&later).collect();
        assert_eq!(distinct.len(), spawned.len() + later.len());
    });
}

#[test]
fn destructors_run_with_the_programs_signal_mask() {
    let blocked = || {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        status.lines().find(|line| line.starts_with("SigBlk")).unwrap().to_owned()
    };
    let (usual, seen) = (blocked(), run_with(switching(1), move || at_retirement(blocked)));
    assert!(seen.iter().all(|mask| *mask == usual), "{seen:?}");
}
