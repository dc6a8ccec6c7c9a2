//! Tasks that start inside the call that spawns them.

use hueless::time::sleep;
use hueless::{go, go_now, prelude::*, spawn_now, without_switching};

use crate::support::tasks::{Count, Gate};
use crate::support::{FOR_EVER, MS, one_thread, run, run_with};

#[test]
fn an_eager_task_runs_up_to_its_first_wait_before_the_call_returns() {
    run_with(one_thread(), || {
        let parent = go(|| {
            let (steps, release) = (Count::default(), Gate::new());
            let child = || {
                let (steps, released) = (steps.clone(), release.opened());
                async move { (steps.add(), released.await, steps.add()) }
            };
            let (first, second) = (child(), child());
            let children = [spawn_now(first), go_now(|| second.wait())];
            assert_eq!(steps.get(), 2);
            release.open();
            children.map(|child| child.wait().unwrap().0)
        });
        assert_eq!(parent.wait().unwrap(), [1, 2]);
    });
}

#[test]
fn an_eager_task_shares_neither_a_panic_nor_a_cancel_with_its_parent() {
    run(1, || {
        let parent = go(|| {
            sleep(FOR_EVER).wait().unwrap_err();
            assert!(go_now(|| panic!("eager")).wait().unwrap_err().is_panic());
            (go_now(|| sleep(MS).wait()).wait().unwrap(), sleep(MS).wait().is_err())
        });
        parent.cancel();
        assert_eq!(parent.wait().unwrap(), (Ok(()), true));
    });
}

#[test]
fn eager_starts_nest_to_any_depth() {
    fn chain(depth: usize) -> usize {
        if depth == 0 { 0 } else { go_now(move || chain(depth - 1)).wait().unwrap() + 1 }
    }
    assert_eq!(run(2, || chain(200)), 200);
}

#[test]
fn nothing_starts_eagerly_where_switching_is_forbidden() {
    run_with(one_thread(), || {
        let parent = go(|| without_switching(|| go_now(|| ()).is_finished()));
        assert!(!parent.wait().unwrap());
    });
}
