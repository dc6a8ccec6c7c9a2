//! A fiber's park, its move to another thread, and the claim of its stack.
//!
//! A cell stands for the stack. loom fails a model in which two threads touch it without an order between them.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::panic::Location;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Waker;

use loom::cell::Cell;

use crate::cancel::Reason;
use crate::fiber::Suspended;
use crate::report::{Reporter, Tags};
use crate::sys::models::{check, fork};
use crate::task::context::Running;
use crate::task::{JoinHandle, Owner, Parking, Runnable, TaskRef, allocate};

const LEVEL: u8 = 1;

// loom's threads share the real thread's, so this is common to a model.
thread_local!(static FIBER: RefCell<Option<Rc<Fiber>>> = const { RefCell::new(None) });

struct Fiber {
    owner: Owner,
    stack: Cell<u32>,
    resumes: Cell<u32>,
    /// The right to run it, once it has been resumed.
    resumed: RefCell<Option<Runnable>>,
    name: Arc<str>,
}

/// Whoever makes the fiber ready resumes it, as the worker that took it from a queue would.
fn resume(task: Runnable) {
    let fiber = FIBER.with_borrow(|fiber| fiber.clone().expect("the model has begun"));
    assert!(task.take_stack().is_some(), "it was resumed before it had left its stack, or under a claim");
    fiber.stack.set(fiber.stack.get() + 1);
    fiber.resumes.set(fiber.resumes.get() + 1);
    fiber.resumed.replace(Some(task));
}

impl Fiber {
    /// A running fiber that is about to park, and the waker of its wait.
    fn start() -> (Rc<Self>, JoinHandle<()>, Parking, Waker) {
        let owner = Owner::new(resume, |_| None, Reporter::default(), 1);
        let (stack, resumes, resumed) = (Cell::new(0), Cell::new(0), RefCell::new(None));
        let fiber = Rc::new(Self { owner, stack, resumes, resumed, name: "model".into() });
        FIBER.set(Some(fiber.clone()));
        // SAFETY: each model keeps the owner until the task has ended. We hold the right to run the task, and pass
        // it to the park.
        unsafe {
            let (task, handle) = allocate(async {}, NonNull::from(&fiber.owner), Location::caller(), None);
            task.set_tags(Tags { name: Some(fiber.name.clone()), label: None });
            task.set_fiber(true);
            let running = Running::new(handle.task().0);
            let waker = running.waker(LEVEL).clone();
            (fiber, handle, running.prepare_park(LEVEL), waker)
        }
    }

    /// The switch saves registers on the stack, and the other side then commits the park.
    fn switch_away(&self, parking: Parking) {
        self.stack.set(self.stack.get() + 1);
        // SAFETY: nothing in a model looks into a `Suspended`.
        let stack = unsafe { Suspended::from_raw(NonNull::dangling()) };
        parking.commit(Some(stack)).into_iter().for_each(resume);
    }

    fn claim(&self, task: &TaskRef) -> bool {
        task.claim_stack(|_| self.stack.set(self.stack.get() + 1)).is_some()
    }

    fn assert_resumed_once(&self, handle: JoinHandle<()>) {
        assert_eq!(self.resumes.get(), 1, "a wake-up is lost or doubled");
        let task = self.resumed.take().expect("it was resumed");
        task.set_fiber(false);
        let _finished = task.run(|_| ());
        drop((handle, FIBER.take()));
        assert_eq!(Arc::strong_count(&self.name), 1, "the task has leaked");
    }
}

#[test]
fn a_fiber_that_is_woken_as_it_parks_moves_only_once_it_has_left_its_stack() {
    check(4, || {
        let (fiber, handle, parking, waker) = Fiber::start();
        let other_worker = fork(&fiber, |_| waker.wake());
        fiber.switch_away(parking);
        other_worker.join().unwrap();
        fiber.assert_resumed_once(handle);
    });
}

#[test]
fn a_claim_has_the_stack_to_itself_and_loses_no_wake_up() {
    check(3, || {
        let (fiber, handle, parking, waker) = Fiber::start();
        let task = handle.task().clone();
        let others = [fork(&fiber, |_| waker.wake()), fork(&fiber, move |fiber| _ = fiber.claim(&task))];
        fiber.switch_away(parking);
        others.into_iter().for_each(|other| other.join().unwrap());
        fiber.assert_resumed_once(handle);
    });
}

#[test]
fn two_claims_exclude_each_other_and_lose_no_cancel() {
    check(3, || {
        let (fiber, handle, parking, waker) = Fiber::start();
        drop(waker);
        fiber.switch_away(parking);
        let claim = |task: TaskRef| fork(&fiber, move |fiber| fiber.claim(&task));
        let claims = [(); 2].map(|()| claim(handle.task().clone()));
        handle.task().cancel(Reason::Requested);
        claims.into_iter().for_each(|claim| _ = claim.join().unwrap());
        fiber.assert_resumed_once(handle);
    });
}
