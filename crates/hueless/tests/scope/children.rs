use std::error::Error;
use std::future::pending;
use std::sync::Mutex;

use hueless::cancel::{self, Reason};
use hueless::time::{sleep, timeout};
use hueless::{Cancelled, Runtime, prelude::*, scope, try_scope, try_scope_all, yield_now};

use crate::support::{self, FOR_EVER, MS};
use crate::{Counter, OnDrop, SECOND, everywhere, panic_of, spin_until, until, with_clock};

type Failure = Box<dyn Error + Send + Sync>;

#[test]
fn children_of_both_colours_borrow_and_start_siblings() {
    everywhere(|| {
        let mut cells = [0; 3];
        let [a, b, c] = &mut cells;
        scope(|s| {
            s.go(|| sleep(MS).wait().map(|()| *a = 1));
            s.spawn(async {
                sleep(MS).await.unwrap();
                *b = 2;
                s.go(|| sleep(MS).wait().map(|()| *c = 3));
            });
        });
        assert_eq!(cells, [1, 2, 3]);
    });
}

#[test]
fn children_borrow_when_the_error_is_a_boxed_trait_object() {
    everywhere(|| {
        let (text, mut length) = (String::from("42"), 0);
        let parsed = try_scope::<u32, Failure>(|s| {
            s.spawn(async {
                length = text.len();
                Ok(())
            });
            Ok(s.go(|| Ok(text.parse()?)).wait()?)
        });
        assert_eq!((parsed.unwrap(), length), (42, 2));
    });
}

#[test]
fn a_failure_cancels_the_rest_and_returns_after_their_cleanup() {
    everywhere(|| {
        let log = Mutex::new(Vec::new());
        let note = |entry| log.lock().unwrap().push(entry);
        let outcome = try_scope::<(), Failure>(|s| {
            s.go(|| {
                assert_eq!(cancel::cancelled().wait().reason(), Reason::SiblingFailed);
                cancel::shield(|| sleep(20 * MS).wait())?;
                note("closure cleaned up");
                Ok(())
            });
            s.spawn(async {
                cancel::cancelled().await;
                cancel::shield_async(async { sleep(20 * MS).await }).await?;
                note("future cleaned up");
                Ok(())
            });
            s.spawn(async { Ok(sleep(FOR_EVER).await.inspect_err(|_| note("stopped"))?) });
            s.go(|| Err::<(), _>("failed".into()));
            Ok(())
        });
        assert_eq!(outcome.unwrap_err().to_string(), "failed");
        log.lock().unwrap().sort_unstable();
        assert_eq!(*log.lock().unwrap(), ["closure cleaned up", "future cleaned up", "stopped"]);
        assert_eq!(cancel::check(), Ok(()));
    });
}

#[test]
fn every_error_can_be_had_in_order() {
    everywhere(|| {
        let errors = try_scope_all(|s| {
            let second = s.go(|| sleep(FOR_EVER).wait().map_err(|_| "second"));
            s.spawn(async { Err::<(), _>("first") });
            assert_eq!(second.wait().unwrap_err().reason(), Reason::SiblingFailed);
            Err::<(), _>("the body's")
        });
        assert_eq!(errors, Err(vec!["first", "second", "the body's"]));
    });
}

#[test]
fn a_panic_cancels_the_rest_and_is_resumed_after_they_end() {
    everywhere(|| {
        for culprit in ["body", "closure", "future", "result"] {
            let (ended, blame) = (Counter::default(), |suspect| assert!(suspect != culprit, "{suspect}"));
            let message = panic_of(|| {
                try_scope(|s| {
                    s.go(|| {
                        cancel::cancelled().wait();
                        cancel::shield(|| sleep(MS).wait()).unwrap();
                        assert!(!std::thread::panicking());
                        ended.add();
                        Err::<(), _>("a panic comes before an error")
                    });
                    s.go(|| Ok::<_, &str>(()).inspect(|()| blame("closure")));
                    s.spawn(async { Ok::<_, &str>(()).inspect(|()| blame("future")) });
                    s.go(|| Ok(OnDrop(|| blame("result"))));
                    blame("body");
                    Ok(())
                })
            });
            assert_eq!((message.as_str(), ended.get()), (culprit, 1));
        }
    });
}

#[test]
fn the_scope_waits_for_a_child_whose_handle_is_forgotten() {
    everywhere(|| {
        let mut data = vec![1];
        scope(|s| std::mem::forget(s.go(|| sleep(5 * MS).wait().map(|()| data.push(2)))));
        data.push(3);
        assert_eq!(data, [1, 2, 3]);
    });
}

#[test]
fn an_unclaimed_result_is_dropped_once_before_the_scope_ends() {
    everywhere(|| {
        // The delay sweeps the drop of the handle across the end of the child.
        for delay in 0..1_000 {
            let dropped = Counter::default();
            scope(|s| {
                let child = s.spawn(async { OnDrop(|| _ = dropped.add()) });
                (0..delay * 4).for_each(|_| std::hint::spin_loop());
                drop(child);
            });
            assert_eq!(dropped.get(), 1);
        }
        let dropped = Counter::default();
        scope(|s| {
            let child = s.go(|| dropped.on_drop());
            until(|| child.is_finished());
            assert_eq!(dropped.get(), 0);
        });
        assert_eq!(dropped.get(), 1);
    });
}

#[test]
fn results_are_dropped_whatever_is_left_of_the_budget() {
    everywhere(|| {
        let dropped = Counter::default();
        scope(|s| {
            let children: Vec<_> = (0..500).map(|_| s.go(|| dropped.on_drop())).collect();
            until(|| children.iter().all(|child| child.is_finished()));
        });
        assert_eq!(dropped.get(), 500);
    });
}

#[test]
fn a_scope_cancelled_by_hand_cancels_its_body_and_later_children_only() {
    everywhere(|| {
        scope(|s| {
            let early = s.spawn(cancel::cancelled());
            s.cancel();
            assert_eq!(early.wait().unwrap().reason(), Reason::Requested);
            assert!(s.go(cancel::check).wait().unwrap().is_err());
            assert!(cancel::check().is_err());
            assert_eq!(hueless::go(cancel::check).wait().unwrap(), Ok(()));
        });
        assert_eq!(cancel::check(), Ok(()));
    });
}

#[test]
fn one_child_can_be_cancelled_or_aborted_alone() {
    everywhere(|| {
        let outcome = try_scope(|s| {
            let cancelled = s.spawn(async { Ok(cancel::cancelled().await.reason()) });
            let aborted = s.spawn(pending::<Result<(), Cancelled>>());
            cancelled.cancel();
            aborted.abort();
            assert_eq!(aborted.wait().unwrap_err().reason(), Reason::Requested);
            let reason = cancelled.wait()?;
            cancel::check().map(|()| reason)
        });
        assert_eq!(outcome, Ok(Reason::Requested));
    });
}

#[test]
fn a_timeout_around_async_code_reaches_its_scopes_children() {
    support::run(2, || {
        let outcome = timeout(MS, async { scope(|s| s.go(|| sleep(FOR_EVER).wait()).wait()) }).wait();
        assert_eq!(outcome.unwrap().unwrap().unwrap_err().reason(), Reason::Deadline);
    });
}

/// Moves the clock on, a grace period at a time, until the child has had the chance to start its own.
fn outlast_grace(clock: &hueless::time::ManualClock, finished: impl Fn() -> bool) {
    spin_until(|| {
        clock.advance(SECOND);
        finished()
    });
}

#[test]
fn an_async_child_that_ignores_its_cancel_is_aborted_after_the_grace_period() {
    with_clock(|clock| {
        let (polls, dropped) = (Counter::default(), Counter::default());
        scope(|s| {
            let child = s.spawn(async {
                let _guard = dropped.on_drop();
                loop {
                    polls.add();
                    yield_now().await;
                }
            });
            let idle = s.spawn(pending::<()>());
            s.cancel();
            let run_on = || {
                let before = polls.get();
                spin_until(|| polls.get() > before + 2);
            };
            run_on();
            clock.advance(SECOND - MS);
            run_on();
            clock.advance(MS);
            assert_eq!(child.wait().unwrap_err().reason(), Reason::Requested);
            assert_eq!(dropped.get(), 1);
            outlast_grace(clock, || idle.is_finished());
        });
    });
}

#[test]
fn a_shield_holds_off_the_abort() {
    with_clock(|clock| {
        let (release, released) = futures::channel::oneshot::channel();
        let (shielded, cleaned) = (Counter::default(), Counter::default());
        scope(|s| {
            let child = s.spawn(async {
                cancel::shield_async(async {
                    shielded.add();
                    released.await.unwrap();
                    cleaned.add();
                })
                .await;
                pending::<()>().await;
            });
            let unshielded = s.spawn(pending::<()>());
            spin_until(|| shielded.get() == 1);
            s.cancel();
            outlast_grace(clock, || unshielded.is_finished());
            release.send(()).unwrap();
            outlast_grace(clock, || child.is_finished());
        });
        assert_eq!(cleaned.get(), 1);
    });
}

#[test]
fn a_panic_in_the_drop_of_an_aborted_child_reaches_the_scope() {
    everywhere(|| {
        let guard = OnDrop(|| panic!("in a drop"));
        let child = async move { drop((pending::<()>().await, guard)) };
        assert_eq!(panic_of(|| scope(|s| s.spawn(child).abort())), "in a drop");
    });
}

#[test]
fn aborting_the_parent_does_not_end_the_scope_before_its_children() {
    support::run(2, || {
        let steps = Counter::default();
        let seen = steps.clone();
        let parent = hueless::spawn(async move {
            scope(|s| {
                s.go(|| {
                    steps.add();
                    cancel::cancelled().wait();
                    cancel::shield(|| sleep(5 * MS).wait()).map(|()| steps.add())
                });
            });
            steps.get()
        });
        until(|| seen.get() == 1);
        parent.abort();
        assert_eq!(parent.wait().unwrap(), 2);
    });
}

#[test]
fn a_scope_on_a_runtime_that_has_shut_down_drops_its_children() {
    support::guarded(|| {
        let (handle, dropped) = (Runtime::new().unwrap().handle().clone(), Counter::default());
        let guard = dropped.on_drop();
        let joined = handle.run(|| scope(|s| s.go(move || drop(guard)).wait()));
        assert_eq!((joined.unwrap_err().reason(), dropped.get()), (Reason::Shutdown, 1));
    });
}

#[test]
fn cancelling_a_tree_of_100_000_tasks_ends_them_all() {
    fn subtree(leaves: usize, waiting: &Counter) -> usize {
        let leaf = || async {
            waiting.add();
            usize::from(cancel::cancelled().await.reason() == Reason::Requested)
        };
        scope(|s| {
            let start =
                |_| if leaves == 10 { s.spawn(leaf()) } else { s.go(move || subtree(leaves / 10, waiting)) };
            [(); 10].map(start).map(|child| child.wait().unwrap()).iter().sum()
        })
    }
    let leaves = if support::waits_block() { 100 } else { 100_000 };
    support::run(2, move || {
        let waiting = Counter::default();
        scope(|s| {
            let root = s.go(|| subtree(leaves, &waiting));
            until(|| waiting.get() == leaves);
            s.cancel();
            assert_eq!(root.wait(), Ok(leaves));
        });
    });
}
