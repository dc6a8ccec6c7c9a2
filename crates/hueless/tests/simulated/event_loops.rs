//! An event loop inside a test.

use hueless::event_loop::{EventLoop, on_pool};
use hueless::testing::{self, FailureKind};
use hueless::time::{now, sleep, timeout};
use hueless::{channel, prelude::*, spawn_thread};

use crate::support::MS;
use crate::{HOUR, Log, expect, impatient};

#[hueless::test(seeds = 3)]
fn a_loops_timers_use_the_tests_clock() {
    let (start, log) = (now(), Log::default());
    let note = {
        let log = log.clone();
        move |what: &str| log.add(format!("{what} {}", (now() - start).as_secs()))
    };
    let host = spawn_thread(move || {
        let (event_loop, note_too) = (EventLoop::new().unwrap(), note.clone());
        event_loop.set_timeout(2 * HOUR, move || note_too("callback"));
        event_loop.spawn(async move {
            sleep(HOUR).await.unwrap();
            note("task");
            on_pool(sleep(2 * HOUR)).await.unwrap().unwrap();
            note("back");
        });
        event_loop.run()
    });
    host.wait().unwrap().unwrap();
    assert_eq!(log.take(), ["task 3600", "callback 7200", "back 10800"]);
}

#[hueless::test(patience = MS)]
fn the_clock_and_idle_wait_for_a_loop_that_works() {
    let (start, (sender, receiver)) = (now(), channel::unbounded());
    let (give, remote) = channel::bounded(1);
    let host = spawn_thread(move || {
        let event_loop = EventLoop::new().unwrap();
        give.try_send((event_loop.remote(), event_loop.keep_alive())).unwrap();
        event_loop.run()
    });
    let (remote, keep_alive) = remote.recv().wait().unwrap();
    let work = move || {
        std::thread::sleep(20 * MS);
        sender.try_send(()).unwrap();
    };
    remote.post(work.clone()).unwrap();
    assert_eq!(timeout(MS, receiver.recv()).wait(), Ok(Ok(())));
    remote.post(work).unwrap();
    testing::idle().wait();
    assert_eq!((receiver.len(), now()), (1, start));
    drop(keep_alive);
    host.wait().unwrap().unwrap();
}

#[test]
fn a_loop_that_waits_for_ever_fails_the_test() {
    let outcome = impatient().runtime(hueless::Runtime::builder().grace_period(MS)).check(|| {
        let (_sender, receiver) = channel::bounded::<()>(1);
        let _ = spawn_thread(move || EventLoop::new().unwrap().block_on(receiver.recv())).wait();
    });
    let failure = expect(FailureKind::Deadlock, outcome);
    assert!(failure.dump().unwrap().threads.iter().any(|thread| thread.event_loop.is_some()), "{failure}");
}

#[test]
fn an_unseen_panic_on_a_loop_fails_the_test() {
    let outcome = impatient().check(|| {
        let host = spawn_thread(|| {
            let event_loop = EventLoop::new().unwrap();
            event_loop.spawn(async { panic!("on the loop") });
            event_loop.run()
        });
        let _ = host.wait();
    });
    expect(FailureKind::UnobservedPanic, outcome);
}
