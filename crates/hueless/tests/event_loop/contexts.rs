//! Posting to a thread, and hopping to the pool and back.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::thread;

use hueless::cancel::{self, Reason};
use hueless::channel::{RecvError, oneshot};
use hueless::event_loop::{SynchronizationContext, on_pool};
use hueless::prelude::*;
use hueless::time::{sleep, timeout};
use hueless::{Handle, Runtime};

use crate::fixtures::{panic_of, with_loop};
use crate::support::{FOR_EVER, MS};

#[test]
fn a_task_hops_to_the_pool_where_it_may_wait_and_comes_back() {
    with_loop(|event_loop| {
        let home = thread::current().id();
        let task = event_loop.remote().spawn(|| async {
            let before = Rc::new(thread::current().id());
            let away = on_pool(async { sleep(MS).wait().map(|()| thread::current().id()) }).await;
            (*before, away.unwrap().unwrap(), thread::current().id())
        });
        let (before, away, after) = event_loop.block_on(task).unwrap();
        assert!(before == home && away != home && after == home);
    });
}

#[test]
fn a_hop_shares_its_callers_cancel_drop_and_panic() {
    with_loop(|event_loop| {
        let cancelled = event_loop.block_on(cancel::with_timeout_async(MS, on_pool(sleep(FOR_EVER))));
        assert_eq!(cancelled.unwrap().unwrap_err().reason(), Reason::Deadline);

        let (held, released) = oneshot::channel::<()>();
        let endless = async move {
            let _held = held;
            std::future::pending::<()>().await;
        };
        assert!(event_loop.block_on(timeout(MS, on_pool(endless))).is_err());
        assert_eq!(event_loop.block_on(released), Err(RecvError::Closed));

        assert_eq!(panic_of(|| event_loop.block_on(on_pool(async { panic!("away") }))), "away");
    });
}

#[test]
fn each_threads_posts_and_spawns_run_in_order() {
    thread_local!(static SEEN: RefCell<[Vec<u32>; 3]> = RefCell::default());
    with_loop(|event_loop| {
        for sender in 0..3 {
            let (remote, alive) = (event_loop.remote(), event_loop.keep_alive());
            thread::spawn(move || {
                for number in 0..2000 {
                    let note = move || SEEN.with_borrow_mut(|seen| seen[sender].push(number));
                    if number % 2 == 0 {
                        remote.post(note).unwrap();
                    } else {
                        remote.spawn(move || async move { note() });
                    }
                }
                drop(alive);
            });
        }
        event_loop.run().unwrap();
        assert!(SEEN.take().into_iter().all(|seen| seen.into_iter().eq(0..2000)));
    });
}

#[test]
fn a_call_gives_its_result_or_its_panic_to_the_caller() {
    with_loop(|event_loop| {
        let home = thread::current().id();
        let contexts: [Arc<dyn SynchronizationContext>; 2] =
            [Arc::new(event_loop.remote()), Arc::new(Handle::current())];
        let caller = hueless::go(move || {
            contexts.map(|context| {
                assert_eq!(panic_of(|| context.call(|| panic!("called")).wait()), "called");
                context.call(move || thread::current().id() == home).wait()
            })
        });
        assert_eq!(event_loop.block_on(caller).unwrap(), [Ok(true), Ok(false)]);
    });
}

#[test]
fn a_call_to_a_context_that_has_gone_fails() {
    with_loop(|event_loop| {
        let remote = event_loop.remote();
        let queued = remote.call(|| ());
        drop(event_loop);
        assert_eq!([queued.wait(), remote.call(|| ()).wait()], [Err(RecvError::Closed); 2]);

        let ended = Runtime::builder().workers(1).build().unwrap().handle().clone();
        assert!(ended.post(Box::new(|| ())).is_err());
    });
}
