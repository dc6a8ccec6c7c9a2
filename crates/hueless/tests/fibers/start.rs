//! When a runtime turns fibers on.

use hueless::time::sleep;
use hueless::{Handle, blocking, go, prelude::*, spawn, spawn_blocking, spawn_now, yield_now};

use crate::support::tasks::{Colour, Gate, join_all};
use crate::support::{MS, eventually, run_with, switching};

fn stacks() -> usize {
    Handle::current().metrics().stacks.allocated
}

#[test]
fn a_program_that_never_waits_in_a_task_runs_on_plain_threads() {
    run_with(switching(2), || {
        let task = || async {
            sleep(MS).await.unwrap();
            spawn_blocking(|| ()).await.unwrap();
            blocking(|| ());
            // These need not wait, though they spend the budget.
            let mutex = hueless::sync::Mutex::new(());
            (0..1000).for_each(|_| drop(mutex.lock().wait()));
            std::thread::current().name().unwrap().to_owned()
        };
        assert!(join_all((0..20).map(|_| spawn(task()))).iter().all(|name| name.starts_with("hueless-")));
        assert_eq!(stacks(), 0);
    });
}

#[test]
fn the_first_closure_already_finds_a_fiber() {
    run_with(switching(2), || {
        let fibers = go(|| (yield_now().wait(), Handle::current().metrics().stacks.fibers).1);
        assert_eq!(fibers.wait().unwrap(), 1);
    });
}

#[test]
fn the_first_wait_in_async_code_blocks_its_thread_and_later_ones_do_not() {
    run_with(switching(1), || {
        let release = Gate::new();
        let metrics = || Handle::current().metrics();
        let waiters = std::iter::repeat_n(release.clone(), 10).map(|release| {
            let parked = Gate::new();
            let wait = parked.open_when_pending(release.opened());
            let task = spawn(async { wait.wait() });
            parked.opened().wait();
            // The first wait turns fibers on only after its poll.
            eventually(|| metrics().threads.waiting > 0);
            task
        });
        let waiters: Vec<_> = waiters.collect();
        eventually(|| (metrics().threads.waiting, metrics().stacks.fibers) == (1, 9));
        release.open();
        join_all(waiters);
    });
}

#[test]
fn an_eager_start_from_a_threads_own_stack_may_wait_for_its_parent() {
    run_with(switching(1), || {
        let parent = Colour::Async.start(async {
            let (began, release) = (Gate::new(), Gate::new());
            let (begins, released) = (began.clone(), release.opened());
            let child = spawn_now(async move { (begins.open(), released.wait()) });
            assert!(began.is_open());
            release.open();
            child.await.unwrap();
        });
        parent.wait().unwrap();
    });
}
