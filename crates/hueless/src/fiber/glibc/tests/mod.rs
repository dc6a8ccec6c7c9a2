//! Tests of the whole module, through a small coroutine built on it.
#![allow(unsafe_code)]

mod allocator;
mod c_library;
mod life;
mod switching;

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;
use std::sync::Arc;
use std::thread;

use crate::fiber::{Stacks, Suspended, make, retire, switch};

const STACK_SIZE: usize = 256 * 1024;

/// What a coroutine and its owner share.
struct Shared {
    body: Option<Box<dyn FnOnce() + Send>>,
    outcome: Option<thread::Result<()>>,
}

thread_local! {
    /// On a fiber, the stack that resumed it.
    static RESUMER: Cell<Option<NonNull<()>>> = const { Cell::new(None) };
}

struct Coroutine {
    fiber: Option<Suspended>,
    shared: Shared,
}

impl Coroutine {
    fn new(body: impl FnOnce() + Send + 'static) -> Self {
        Self::on(fresh(&Stacks::new(STACK_SIZE), 1).remove(0), body)
    }

    fn on(fiber: Suspended, body: impl FnOnce() + Send + 'static) -> Self {
        Self { fiber: Some(fiber), shared: Shared { body: Some(Box::new(body)), outcome: None } }
    }

    fn fiber(&mut self) -> &mut Suspended {
        self.fiber.as_mut().unwrap()
    }

    /// Runs to the next pause. Returns whether there is more to run.
    fn resume(&mut self) -> bool {
        if self.shared.outcome.is_none() {
            // SAFETY: the fiber switches back to us on this kernel thread.
            let (fiber, _) =
                unsafe { switch(self.fiber.take().unwrap(), NonNull::from(&mut self.shared).cast()) };
            self.fiber = Some(fiber);
        }
        self.shared.outcome.is_none()
    }

    fn resume_on_a_new_thread(&mut self) -> bool {
        thread::scope(|scope| scope.spawn(|| self.resume()).join().unwrap())
    }

    /// Runs to the end, and passes a panic on.
    fn into_finished_fiber(mut self) -> Suspended {
        while self.resume() {}
        self.shared.outcome.unwrap().unwrap_or_else(|payload| panic::resume_unwind(payload));
        self.fiber.unwrap()
    }

    fn finish(self) {
        retire_all(vec![self.into_finished_fiber()]);
    }
}

thread_local! {
    /// On a fiber, where its owner's `Shared` is during this turn.
    static SHARED: Cell<NonNull<Shared>> = const { Cell::new(NonNull::dangling()) };
}

unsafe extern "C" fn entry(from: Suspended, message: NonNull<()>) -> ! {
    RESUMER.set(Some(from.into_raw()));
    SHARED.set(message.cast());
    // SAFETY: the owner lends its `Shared` for each turn.
    unsafe {
        let body = SHARED.get().as_mut().body.take().unwrap();
        let outcome = panic::catch_unwind(AssertUnwindSafe(body));
        SHARED.get().as_mut().outcome = Some(outcome);
    }
    pause();
    std::process::abort()
}

fn pause() {
    // SAFETY: the resumer was stored once, and waits on this kernel thread.
    let (from, message) =
        unsafe { switch(Suspended::from_raw(RESUMER.take().unwrap()), NonNull::dangling()) };
    RESUMER.set(Some(from.into_raw()));
    SHARED.set(message.cast());
}

fn fresh(stacks: &Arc<Stacks>, count: usize) -> Vec<Suspended> {
    let fibers = make(stacks, count, entry).unwrap();
    assert_eq!(fibers.len(), count);
    fibers
}

fn retire_all(fibers: Vec<Suspended>) {
    // SAFETY: the tests retire only fibers that have finished or never started.
    assert!(unsafe { retire(fibers) }.is_empty());
}

fn on_a_fiber(body: impl FnOnce() + Send + 'static) {
    Coroutine::new(body).finish();
}

/// Two fibers take turns, and each turn is on a new kernel thread.
fn interleaved(body: fn()) {
    let mut pair = [Coroutine::new(body), Coroutine::new(body)];
    while pair.each_mut().map(Coroutine::resume_on_a_new_thread).contains(&true) {}
    pair.into_iter().for_each(Coroutine::finish);
}

/// Set for qemu and valgrind, under which a few things cannot be observed.
fn is_emulated() -> bool {
    std::env::var_os("HUELESS_TEST_RUNNER").is_some()
}

/// Runs `body` in a forked child, and returns its wait status.
fn status_of_child(body: impl FnOnce() -> i32) -> i32 {
    // SAFETY: the child runs only `body`, and `status` is ours to write.
    unsafe {
        let child = libc::fork();
        assert!(child >= 0);
        if child == 0 {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::_exit(body());
        }
        let mut status = 0;
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
        status
    }
}

/// How many pages of the stack are in memory.
fn resident_pages(stack: std::ops::Range<usize>) -> usize {
    let mut pages = vec![0u8; stack.len() / crate::sys::memory::page_size()];
    // SAFETY: there is a byte for each page.
    assert_eq!(unsafe { libc::mincore(stack.start as _, stack.len(), pages.as_mut_ptr()) }, 0);
    pages.iter().filter(|&page| page & 1 != 0).count()
}
