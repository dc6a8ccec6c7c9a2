//! The state word alone, so that a task can park at any level with no stack, and a free can be counted.

use std::rc::Rc;

use loom::cell::Cell;

use crate::sys::models::{check, fork};
use crate::sys::sync::atomic::AtomicBool;
use crate::sys::sync::atomic::Ordering::Relaxed;
use crate::task::state::{Completion, State, Then};

/// A task that joins two things: one awaited at level 0, and one under a `.wait()` at level 1.
struct Task {
    state: State,
    /// By level. Only the state word orders them.
    events: [AtomicBool; 2],
    /// The runner's: the level it is in, and whether this poll found level 0 ready.
    frame: Cell<(u8, bool)>,
    has_output: Cell<bool>,
    outputs_dropped: Cell<u32>,
    /// Every holder of a reference reads it, so a free that comes too early is a race or a panic.
    freed: Cell<bool>,
}

impl Task {
    /// It has a handle, and `wakers` more references.
    fn new(wakers: usize) -> Rc<Self> {
        let state = State::new();
        (0..wakers).for_each(|_| state.retain());
        Rc::new(Self {
            state,
            events: Default::default(),
            frame: Cell::new((0, false)),
            has_output: Cell::new(false),
            outputs_dropped: Cell::new(0),
            freed: Cell::new(false),
        })
    }

    fn touch(&self) {
        assert!(!self.freed.get(), "used after its free");
    }

    fn free(&self) {
        assert!(!self.freed.replace(true), "freed twice");
    }

    fn is_ready(&self, level: u8) -> bool {
        self.events[usize::from(level)].load(Relaxed) || self.state.load().reason_code() != 0
    }

    fn run(&self) {
        self.touch();
        loop {
            let (level, outer_ready) = self.frame.get();
            let outer_ready = if level == 0 { self.is_ready(0) } else { outer_ready };
            let level = u8::from(!self.is_ready(1));
            if level == 0 && outer_ready {
                return self.complete();
            }
            self.frame.set((level, outer_ready));
            if self.state.park(level) {
                return;
            }
        }
    }

    fn complete(&self) {
        self.has_output.set(true);
        let mut completion = self.state.complete(false);
        if completion == Completion::DropOutput {
            self.drop_output();
            completion = self.state.complete(true);
        }
        match completion {
            Completion::Done => {}
            Completion::Free => self.free(),
            other => panic!("{other:?} with no join waker and no output"),
        }
    }

    fn drop_output(&self) {
        assert!(self.has_output.replace(false));
        self.outputs_dropped.set(self.outputs_dropped.get() + 1);
    }

    fn follow(&self, then: Then) {
        match then {
            Then::Nothing => {}
            Then::Schedule => self.run(),
            Then::Free => self.free(),
        }
    }

    /// Uses up a waker.
    fn deliver(&self, level: u8) {
        self.touch();
        self.events[usize::from(level)].store(true, Relaxed);
        self.follow(self.state.wake(level, true));
    }

    fn release(&self) {
        self.touch();
        if self.state.release() {
            self.free();
        }
    }

    fn drop_handle(&self) {
        self.touch();
        if !self.state.detach() {
            self.drop_output();
            self.release();
        }
    }

    fn assert_ended(&self) {
        assert_eq!(self.outputs_dropped.get(), 1, "a wake-up was lost");
        assert!(self.freed.get(), "leaked");
    }
}

#[test]
fn wakes_of_two_levels_are_not_lost_and_give_one_runner() {
    check(3, || {
        let task = Task::new(2);
        let wakers = [0, 1].map(|level| fork(&task, move |task| task.deliver(level)));
        task.run();
        wakers.into_iter().for_each(|waker| waker.join().unwrap());
        task.drop_handle();
        task.assert_ended();
    });
}

#[test]
fn a_wake_of_an_outer_level_resumes_an_inner_wait_at_most_once_and_stays_noted() {
    check(4, || {
        let state = Rc::new(State::new());
        let waker = fork(&state, |state| state.wake(0, false));
        assert!(state.park(1));
        if waker.join().unwrap() == Then::Schedule {
            assert!(state.park(1));
        }
        assert_eq!(state.wake(0, false), Then::Nothing);
        assert_eq!(state.wake(1, false), Then::Schedule);
        assert!(!state.park(0));
    });
}

#[test]
fn a_cancel_wakes_every_level_whatever_else_wakes_one() {
    for level in [0, 1] {
        check(3, move || {
            let task = Task::new(1);
            let waker = fork(&task, move |task| task.deliver(level));
            let handle = fork(&task, |task| {
                task.follow(task.state.cancel(1, false));
                task.drop_handle();
            });
            task.run();
            [waker, handle].into_iter().for_each(|other| other.join().unwrap());
            task.assert_ended();
        });
    }
}

#[test]
fn of_two_cancels_one_schedules_and_the_first_reason_stays() {
    check(4, || {
        let state = Rc::new(State::new());
        assert!(state.park(1));
        let other = fork(&state, |state| state.cancel(2, true));
        let first = match (state.cancel(1, false), other.join().unwrap()) {
            (Then::Schedule, Then::Nothing) => 1,
            (Then::Nothing, Then::Schedule) => 2,
            both => panic!("{both:?}"),
        };
        assert_eq!(state.load().reason_code(), first);
        assert!(state.load().is_aborted());
    });
}

#[test]
fn a_cancel_finds_the_new_scope_or_the_scope_finds_the_cancel() {
    check(4, || {
        let shared = Rc::new((State::new(), AtomicBool::new(false)));
        let canceller = fork(&shared, |(state, has_scope)| {
            assert_eq!(state.cancel(1, false), Then::Nothing);
            has_scope.load(Relaxed)
        });
        let (state, has_scope) = &*shared;
        has_scope.store(true, Relaxed);
        let saw_cancel = state.synchronise().reason_code() != 0;
        assert!(canceller.join().unwrap() || saw_cancel);
    });
}

#[test]
fn the_output_is_dropped_once_and_the_last_reference_frees() {
    check(3, || {
        let task = Task::new(1);
        task.events.iter().for_each(|event| event.store(true, Relaxed));
        let handle = fork(&task, Task::drop_handle);
        let waker = fork(&task, |task| {
            task.state.retain();
            task.deliver(0);
            task.release();
        });
        task.run();
        [handle, waker].into_iter().for_each(|other| other.join().unwrap());
        task.assert_ended();
    });
}

#[test]
fn the_join_wakers_slot_has_one_owner() {
    check(4, || {
        let shared = Rc::new((State::new(), Cell::new(0)));
        let runner = fork(&shared, |(state, slot)| {
            (state.complete(false) == Completion::WakeJoiner).then(|| slot.replace(0))
        });
        let (state, slot) = &*shared;
        let give = |waker| {
            slot.set(waker);
            state.give_join_waker().then_some(waker)
        };
        let left_with_task =
            give(1).and_then(|first| if state.reclaim_join_waker() { give(2) } else { Some(first) });
        assert_eq!(runner.join().unwrap(), left_with_task);
        // The handle's drop goes by the bit.
        assert_eq!(state.load().has_join_waker(), left_with_task.is_some());
    });
}

#[test]
fn a_handle_that_finds_the_task_complete_sees_its_output() {
    check(3, || {
        let shared = Rc::new((State::new(), Cell::new(0)));
        let handle = fork(&shared, |(state, output)| state.load().is_complete().then(|| output.get()));
        let (state, output) = &*shared;
        output.set(1);
        let _ = state.complete(false);
        assert_ne!(handle.join().unwrap(), Some(0));
    });
}
