use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use hueless::Runtime;
use hueless::event_loop::EventLoop;
use hueless::time::ManualClock;

use crate::support::run_with;

/// Runs `test` with a loop of its own, and fails if it hangs.
pub fn with_loop(test: impl FnOnce(EventLoop) + Send + 'static) {
    run_with(Runtime::builder().workers(1), || test(quiet_loop()));
}

/// As [`with_loop`], on a clock that moves only when the test says.
pub fn with_clock(test: impl FnOnce(EventLoop, ManualClock) + Send + 'static) {
    let clock = ManualClock::new();
    run_with(Runtime::builder().workers(1).clock(clock.clone()), || test(quiet_loop(), clock));
}

pub fn quiet_loop() -> EventLoop {
    EventLoop::builder().name("main").stall_threshold(None).build().unwrap()
}

/// What has happened, in order.
#[derive(Clone, Default)]
pub struct Log(Rc<RefCell<Vec<String>>>);

impl Log {
    pub fn add(&self, entry: impl ToString) {
        self.0.borrow_mut().push(entry.to_string());
    }

    /// A callback that adds `entry`.
    pub fn says<T: ToString>(&self, entry: T) -> impl Fn() + use<T> {
        let (log, entry) = (self.clone(), entry.to_string());
        move || log.add(&entry)
    }

    /// The entries since the last call, with spaces between.
    pub fn take(&self) -> String {
        self.0.take().join(" ")
    }
}

pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[track_caller]
pub fn panic_of<T>(code: impl FnOnce() -> T) -> String {
    let payload = catch_unwind(AssertUnwindSafe(code)).err().expect("it should panic");
    payload
        .downcast_ref::<String>()
        .cloned()
        .unwrap_or_else(|| payload.downcast_ref::<&str>().unwrap().to_string())
}
