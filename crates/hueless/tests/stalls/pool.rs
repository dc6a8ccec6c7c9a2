//! `blocking`, `spawn_blocking` and `spawn_thread`.

use std::collections::HashSet;
use std::panic::catch_unwind;
use std::sync::{Arc, Barrier};

use hueless::cancel::Reason;
use hueless::time::{sleep, timeout};
use hueless::{
    Cancelled, Handle, JoinHandle, Runtime, blocking, go, prelude::*, spawn, spawn_blocking, spawn_thread,
};

use crate::offender::Offence;
use crate::support::tasks::{COLOURS, Count, Flag, Gate, join_all, thread_id};
use crate::support::{FOR_EVER, MS, one_thread, run, run_with};

fn both<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(job: impl Fn() -> F) -> [JoinHandle<T>; 2] {
    [spawn_blocking(job()), spawn_thread(job())]
}

#[test]
fn blocking_borrows() {
    run(1, || {
        let call = || async {
            let mut words = vec!["lent"];
            let first = blocking(|| {
                words.push("changed");
                &words[..1]
            });
            assert_eq!(first, ["lent"]);
            assert_eq!(words, ["lent", "changed"]);
        };
        call().wait();
        join_all(COLOURS.map(|colour| colour.start(call())));
    });
}

#[test]
fn blocking_leaves_the_worker_to_its_fibers() {
    run_with(one_thread(), || {
        let offence = Offence::blocking();
        let job = offence.job();
        let caller = go(|| blocking(job));
        offence.wait_for_offenders(1);
        go(move || sleep(MS).wait().map(|()| offence.release()));
        caller.wait().unwrap();
    });
}

#[test]
fn a_panic_in_blocking_is_the_callers() {
    run(1, || {
        let caller = go(|| catch_unwind(|| blocking(|| panic!("on the pool"))));
        assert_eq!(caller.wait().unwrap().unwrap_err().downcast_ref(), Some(&"on the pool"));
        assert_eq!(blocking(|| 1), 1);
    });
}

#[test]
fn blocking_shares_the_callers_cancel_scope() {
    for colour in COLOURS {
        run(1, move || {
            let parked = Gate::new();
            let sleeping = parked.open_when_pending(sleep(FOR_EVER));
            let caller =
                colour.start(async { [blocking(|| sleeping.wait()), blocking(|| sleep(FOR_EVER).wait())] });
            parked.opened().wait();
            caller.cancel();
            assert_eq!(
                caller.wait().unwrap().map(|slept| slept.unwrap_err().reason()),
                [Reason::Requested; 2]
            );

            let limited = colour.start(timeout(2 * MS, async { blocking(|| sleep(FOR_EVER).wait()) }));
            assert_eq!(limited.wait().unwrap().unwrap().map_err(Cancelled::reason), Err(Reason::Deadline));
        });
    }
}

#[test]
fn blocking_outlasts_an_abort_and_a_deadline_since_it_borrows() {
    run(1, || {
        let offence = Offence::blocking();
        let job = offence.job();
        let caller = spawn(timeout(MS, async {
            let mut lent = 0;
            blocking(|| {
                job();
                lent = 1;
            });
            lent
        }));
        offence.wait_for_offenders(1);
        caller.abort();
        spawn(sleep(5 * MS)).wait().unwrap().unwrap();
        assert!(!caller.is_finished());
        offence.release();
        assert_eq!(caller.wait().unwrap(), Ok(1));
    });
}

#[test]
fn blocking_inside_blocking_is_a_plain_call_even_at_the_cap() {
    run_with(Runtime::builder().workers(1).max_blocking_threads(1), || {
        assert!(blocking(|| thread_id() == blocking(thread_id)));
    });
}

#[test]
fn a_spawned_closure_joins_panics_and_is_cancelled_as_a_task_is() {
    run(3, || {
        assert_eq!(join_all(both(|| || go(|| Handle::current().workers()).wait().unwrap())), [3, 3]);
        for task in both(|| || panic!("on a thread")) {
            assert!(task.wait().unwrap_err().is_panic());
        }
        for task in both(|| || sleep(FOR_EVER).wait()) {
            sleep(2 * MS).wait().unwrap();
            task.cancel();
            assert_eq!(task.wait().unwrap().unwrap_err().reason(), Reason::Requested);
        }
    });
}

#[test]
fn the_pool_grows_to_meet_a_burst() {
    run(1, || {
        let together = Arc::new(Barrier::new(100));
        let meet = |together: Arc<Barrier>| {
            spawn_blocking(move || {
                together.wait();
                thread_id()
            })
        };
        let first: HashSet<_> = join_all(std::iter::repeat_n(together, 100).map(meet)).into_iter().collect();
        assert_eq!(first.len(), 100);
        let later = (0..20).map(|_| spawn_blocking(thread_id).wait().unwrap());
        assert!(later.filter(|thread| first.contains(thread)).count() > 0, "idle threads are used again");
    });
}

#[test]
fn the_pool_keeps_to_its_cap_and_a_thread_of_its_own_is_outside_it() {
    run_with(Runtime::builder().workers(1).max_threads(1).max_blocking_threads(3), || {
        let offence = Offence::blocking();
        let job = |job: Box<dyn FnOnce() + Send>| {
            spawn_blocking(|| {
                job();
                thread_id()
            })
        };
        let jobs: Vec<_> = (0..30).map(|_| job(Box::new(offence.job()))).collect();
        offence.wait_for_offenders(3);
        let seen = offence.clone();
        assert_eq!(spawn_thread(move || seen.offenders()).wait().unwrap(), 3);
        offence.release();
        assert_eq!(join_all(jobs).into_iter().collect::<HashSet<_>>().len(), 3);
    });
}

#[test]
fn an_abort_drops_a_closure_that_is_still_queued() {
    run_with(Runtime::builder().workers(1).max_blocking_threads(1), || {
        let (offence, drops, ran) = (Offence::blocking(), Count::default(), Flag::default());
        let (held, running) = (drops.on_drop(), ran.clone());
        spawn_blocking(offence.job());
        let queued = spawn_blocking(move || {
            running.set();
            drop(held);
        });
        queued.abort();
        offence.release();
        assert!(queued.wait().unwrap_err().is_cancelled());
        assert_eq!((drops.get(), ran.is_set()), (1, false));
    });
}

#[test]
fn no_job_is_lost_to_a_thread_that_is_retiring() {
    for keep_alive in [0, 20, 200].map(std::time::Duration::from_micros) {
        run_with(Runtime::builder().workers(1).max_blocking_threads(1).thread_keep_alive(keep_alive), || {
            assert_eq!(
                (0..300).map(|number| spawn_blocking(move || number).wait().unwrap()).sum::<u32>(),
                44_850
            );
        });
    }
}

#[test]
fn a_queued_call_that_borrows_is_still_made_when_the_runtime_ends() {
    let offence = Offence::blocking();
    let occupant = offence.clone();
    let builder = Runtime::builder().workers(1).max_blocking_threads(1).grace_period(MS).on_report(|_| ());
    let caller = run_with(builder, move || {
        spawn_blocking(occupant.job());
        occupant.wait_for_offenders(1);
        let began = Gate::new();
        let tell = began.clone();
        let caller = go(move || {
            let mut lent = 0;
            tell.open();
            blocking(|| lent += 1);
            lent
        });
        began.opened().wait();
        caller
    });
    assert_eq!(crate::support::guarded(|| caller.wait().unwrap()), 1);
    offence.release();
}
