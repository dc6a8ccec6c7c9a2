//! A whole task: its cell, runner, wakers and handle. Whoever wakes it runs it.
//!
//! loom's threads share the real thread's context, so each model has one task, and wakes it by value.
#![allow(unsafe_code)]

use std::future::poll_fn;
use std::panic::Location;
use std::pin::Pin;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use loom::cell::Cell;
use loom::thread;

use crate::cancel::{Node, Reason};
use crate::report::{Reporter, Tags};
use crate::sys::Parker;
use crate::sys::models::{check, fork};
use crate::task::{JoinError, JoinHandle, Owner, Phase, Ran, Runnable, TaskRef, allocate};

fn run(mut task: Runnable) {
    while let Ran::Yielded(again) = task.run(|_| ()) {
        task = again;
    }
}

/// Counts its drops, in a cell that fails the model unless they are ordered with its making.
struct Tracked(Rc<Cell<u32>>);

impl Drop for Tracked {
    fn drop(&mut self) {
        self.0.set(self.0.get() + 1);
    }
}

struct Stage {
    owner: Owner,
    /// The task's name, whose count falls when the task is freed.
    name: Arc<str>,
    drops: Rc<Cell<u32>>,
}

impl Stage {
    fn new() -> Rc<Self> {
        let owner = Owner::new(run, |_| None, Reporter::default(), 1);
        Rc::new(Self { owner, name: "model".into(), drops: Rc::new(Cell::new(0)) })
    }

    fn task<F: Future + 'static>(&self, future: F) -> (Runnable, JoinHandle<F::Output>) {
        // SAFETY: each model keeps the stage until the task has ended, and has one real thread.
        let (task, handle) =
            unsafe { allocate(future, NonNull::from(&self.owner), Location::caller(), None) };
        task.set_tags(Tags { name: Some(self.name.clone()), label: None });
        (task, handle)
    }

    fn finishing_task(&self) -> (Runnable, JoinHandle<Tracked>) {
        let drops = self.drops.clone();
        self.task(async move {
            drops.set(0);
            Tracked(drops)
        })
    }

    fn endless_task(&self) -> (Runnable, JoinHandle<()>) {
        let tracked = Tracked(self.drops.clone());
        self.task(poll_fn(move |_| {
            assert_eq!(tracked.0.replace(0), 0);
            Poll::Pending
        }))
    }

    fn assert_ended(&self) {
        assert_eq!(self.drops.get(), 1);
        assert_eq!(Arc::strong_count(&self.name), 1, "the task has leaked");
    }
}

fn poll_once<T>(handle: &mut JoinHandle<T>, parker: &Arc<Parker>) -> Poll<Result<T, JoinError>> {
    Pin::new(handle).poll(&mut Context::from_waker(&Waker::from(parker.clone())))
}

fn join<T>(mut handle: JoinHandle<T>) -> Result<T, JoinError> {
    let parker = Arc::default();
    loop {
        match poll_once(&mut handle, &parker) {
            Poll::Ready(result) => return result,
            Poll::Pending => _ = parker.park(None),
        }
    }
}

#[test]
fn completion_wakes_the_latest_joiner() {
    check(4, || {
        let stage = Stage::new();
        let (task, mut handle) = stage.finishing_task();
        let runner = thread::spawn(|| run(task));
        let outdated = Arc::default();
        if poll_once(&mut handle, &outdated).is_pending() {
            assert!(join(handle).is_ok());
        } else {
            drop(handle);
        }
        runner.join().unwrap();
        assert_eq!(Arc::strong_count(&outdated), 1);
        stage.assert_ended();
    });
}

#[test]
fn a_handle_dropped_during_completion_leaks_neither_output_nor_waker() {
    check(4, || {
        let stage = Stage::new();
        let (task, mut handle) = stage.finishing_task();
        let runner = thread::spawn(|| run(task));
        let parker = Arc::default();
        drop(poll_once(&mut handle, &parker));
        drop(handle);
        runner.join().unwrap();
        assert_eq!(Arc::strong_count(&parker), 1);
        stage.assert_ended();
    });
}

#[test]
fn a_handle_takes_the_slot_back_before_it_empties_it() {
    /// loom cannot see a race for the slot. But only the handle drops a waker that has not been woken.
    struct Witness(Option<TaskRef>);

    impl Wake for Witness {
        fn wake(self: Arc<Self>) {
            Arc::into_inner(self).expect("the slot has the only one").0 = None;
        }
    }

    impl Drop for Witness {
        fn drop(&mut self) {
            assert!(self.0.as_ref().is_none_or(|task| !task.state.load().has_join_waker()));
        }
    }

    for joins in [false, true] {
        check(4, move || {
            let stage = Stage::new();
            let (task, mut handle) = stage.finishing_task();
            let witness = Waker::from(Arc::new(Witness(Some(task.to_ref()))));
            assert!(Pin::new(&mut handle).poll(&mut Context::from_waker(&witness)).is_pending());
            drop(witness);
            let runner = thread::spawn(|| run(task));
            if joins {
                assert!(join(handle).is_ok())
            } else {
                drop(handle)
            }
            runner.join().unwrap();
            stage.assert_ended();
        });
    }
}

#[test]
fn an_abort_drops_the_future_before_the_join_resolves() {
    check(2, || {
        let stage = Stage::new();
        let (task, handle) = stage.endless_task();
        // SAFETY: the task has not run yet.
        let waker = Waker::clone(&*unsafe { crate::task::waker::borrowed(handle.task().0, 0) });
        let others = [thread::spawn(|| run(task)), thread::spawn(|| waker.wake())];
        handle.abort();
        assert!(join(handle).unwrap_err().is_cancelled());
        assert_eq!(stage.drops.get(), 1);
        others.into_iter().for_each(|other| other.join().unwrap());
        stage.assert_ended();
    });
}

#[test]
fn a_shutdown_reaches_a_task_that_is_about_to_park() {
    check(4, || {
        let stage = Stage::new();
        let (task, handle) = stage.endless_task();
        let shutdown = fork(&stage, |stage| stage.owner.advance(Phase::Closed));
        run(task);
        let cancelled = join(handle).unwrap_err().cancelled();
        assert_eq!(cancelled.map(|cancelled| cancelled.reason()), Some(Reason::Shutdown));
        shutdown.join().unwrap();
        stage.assert_ended();
    });
}

#[test]
fn a_task_that_is_adopted_during_a_cancel_gets_it() {
    check(4, || {
        let (stage, scope) = (Stage::new(), Rc::new(Node::new(None)));
        let (task, handle) = stage.endless_task();
        let canceller = fork(&scope, |scope| scope.cancel(Reason::Deadline));
        let link = scope.adopt(handle.task());
        canceller.join().unwrap();
        handle.abort();
        run(task);
        let cancelled = join(handle).unwrap_err().cancelled();
        assert_eq!(cancelled.map(|cancelled| cancelled.reason()), Some(Reason::Deadline));
        drop(link);
        stage.assert_ended();
    });
}
