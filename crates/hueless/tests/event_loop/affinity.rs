//! A local future is polled and dropped on its loop's thread, whatever happens to wakers and handles.

use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::task::{Poll, Waker};
use std::thread::{self, ThreadId};

use hueless::event_loop::{Closed, LocalHandle};
use hueless::prelude::*;

use crate::fixtures::{Log, OnDrop, quiet_loop, with_loop};
use crate::support::{FOR_EVER, run};

/// The threads on which futures have been polled, and dropped.
#[derive(Clone, Default)]
struct Witness {
    polls: Arc<Mutex<Vec<ThreadId>>>,
    drops: Arc<Mutex<Vec<ThreadId>>>,
    wakers: Arc<Mutex<Vec<Waker>>>,
}

impl Witness {
    /// A future that is not `Send`, never ends, and gives its waker away.
    fn future(&self) -> impl Future<Output = ()> + use<> {
        let Self { polls, drops, wakers } = self.clone();
        let held = Rc::new(OnDrop(move || drops.lock().unwrap().push(thread::current().id())));
        poll_fn(move |cx| {
            let _held = &held;
            polls.lock().unwrap().push(thread::current().id());
            wakers.lock().unwrap().push(cx.waker().clone());
            Poll::Pending
        })
    }

    fn take_wakers(&self) -> Vec<Waker> {
        std::mem::take(&mut self.wakers.lock().unwrap())
    }

    #[track_caller]
    fn assert_all_here(&self, drops: usize) {
        let here = thread::current().id();
        assert!(self.polls.lock().unwrap().iter().all(|&thread| thread == here));
        assert_eq!(*self.drops.lock().unwrap(), vec![here; drops]);
    }
}

#[test]
fn a_wake_or_an_abort_from_elsewhere_takes_effect_on_the_loop() {
    with_loop(|event_loop| {
        let witness = Witness::default();
        let task = event_loop.spawn(witness.future());
        event_loop.step();
        let wakers = witness.take_wakers();
        event_loop.block_on(hueless::go(|| wakers.into_iter().for_each(Waker::wake))).unwrap();
        event_loop.step();
        assert_eq!(witness.polls.lock().unwrap().len(), 2);

        let joined = hueless::go(move || {
            task.abort();
            task.wait()
        });
        assert!(event_loop.block_on(joined).unwrap().unwrap_err().is_cancelled());
        witness.assert_all_here(1);
    });
}

#[test]
fn dropping_the_loop_drops_every_future_though_others_wake_and_spawn_meanwhile() {
    run(1, || {
        for _ in 0..100 {
            let (event_loop, witness, start) = (quiet_loop(), Witness::default(), Barrier::new(2));
            let tasks: Vec<_> = (0..50).map(|_| event_loop.spawn(witness.future())).collect();
            event_loop.step();
            event_loop.spawn(witness.future());
            let remote = event_loop.remote();
            thread::scope(|threads| {
                threads.spawn(|| {
                    start.wait();
                    let wake_and_spawn = |waker: Waker| {
                        waker.wake();
                        remote.spawn(pending::<()>)
                    };
                    let late: Vec<_> = witness.take_wakers().into_iter().map(wake_and_spawn).collect();
                    assert!(
                        tasks.into_iter().chain(late).all(|task| task.wait().unwrap_err().is_cancelled())
                    );
                });
                start.wait();
                drop(event_loop);
            });
            witness.assert_all_here(51);
        }
    });
}

#[test]
fn the_futures_of_a_leaked_loop_are_leaked_too() {
    let witness = Witness::default();
    let inner = witness.clone();
    let task = run(1, move || {
        let event_loop = quiet_loop();
        let task = event_loop.spawn(inner.future());
        event_loop.step();
        std::mem::forget(event_loop);
        task
    });
    witness.take_wakers().into_iter().for_each(Waker::wake);
    task.abort();
    assert!(!task.is_finished());
    drop(task);
    assert_eq!((witness.polls.lock().unwrap().len(), witness.drops.lock().unwrap().len()), (1, 0));
}

#[test]
fn a_loop_in_a_thread_local_drops_its_futures_as_the_thread_ends() {
    thread_local!(static LOOP: std::cell::OnceCell<hueless::event_loop::EventLoop> = Default::default());
    let (dropped, drops) = mpsc::channel();
    run(1, move || {
        LOOP.with(|slot| {
            let event_loop = slot.get_or_init(quiet_loop);
            let held = OnDrop(move || dropped.send(()).unwrap());
            event_loop.spawn(async move {
                let _held = held;
                hueless::time::sleep(FOR_EVER).await
            });
            event_loop.step();
        });
    });
    assert_eq!(drops.try_recv(), Ok(()));
}

#[test]
fn a_wake_from_one_loop_sends_a_task_to_its_own() {
    with_loop(|event_loop| {
        let witness = Witness::default();
        event_loop.spawn(witness.future());
        event_loop.step();
        let wakers = witness.take_wakers();
        let other = hueless::spawn_thread(|| {
            let other = quiet_loop();
            other.set_immediate(|| wakers.into_iter().for_each(Waker::wake));
            other.run()
        });
        event_loop.block_on(other).unwrap().unwrap();
        event_loop.step();
        assert_eq!(witness.polls.lock().unwrap().len(), 2);
        witness.assert_all_here(0);
    });
}

#[test]
fn handles_outlive_the_loop_and_take_no_more_work() {
    with_loop(|event_loop| {
        let (local, remote, log) = (event_loop.handle(), event_loop.remote(), Log::default());
        let (inner, respawned) = (local.clone(), log.clone());
        let respawn = OnDrop(move || respawned.add(inner.spawn(async {}).is_finished()));
        local.spawn(async move { drop(respawn) });
        let (inner, held) = (local.clone(), OnDrop(log.says("callback-dropped")));
        let timer = local.set_timeout(FOR_EVER, move || drop((inner, held)));
        drop(event_loop);
        assert_eq!(log.take(), "true callback-dropped");

        let held = [1, 2].map(|number| OnDrop(log.says(number)));
        let [first, second] = held.map(|held| move || drop(held));
        local.next_tick(first);
        assert!(!local.set_immediate(second).is_pending() && !timer.refresh());
        assert_eq!(log.take(), "1 2");
        assert_eq!(remote.post(|| ()), Err(Closed::default()));
        assert!(remote.spawn(|| async {}).wait().unwrap_err().is_cancelled());
        assert!(LocalHandle::current().is_none() && !local.is_alive());
    });
}
