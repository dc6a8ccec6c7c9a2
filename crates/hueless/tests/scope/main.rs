//! Scopes, cancellation, groups, task-locals and combinators.

#[path = "../support/mod.rs"]
mod support;

mod cancel;
mod children;
mod combine;
mod eager;
mod group;
mod locals;
mod map;
mod misuse;
mod subtask;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use hueless::time::{ManualClock, sleep};
use hueless::{Runtime, prelude::*};

/// Runs `test` on a plain thread, in a closure task and in an async task.
fn everywhere(test: fn()) {
    for workers in [1, 3] {
        support::run(workers, move || {
            test();
            hueless::go(test).wait().unwrap();
            hueless::spawn(async move { test() }).wait().unwrap();
        });
    }
}

/// Runs `test` with a clock that stands still, and a grace period of one second on it.
fn with_clock(test: impl FnOnce(&ManualClock) + Send + 'static) {
    let clock = ManualClock::new();
    let builder = Runtime::builder().workers(2).clock(clock.clone()).grace_period(SECOND);
    support::run_with(builder, move || test(&clock));
}

const SECOND: Duration = Duration::from_secs(1);

/// Waits, whatever is cancelled, until `condition` holds.
fn until(condition: impl Fn() -> bool) {
    while !condition() {
        hueless::cancel::shield(|| sleep(support::MS).wait()).unwrap();
    }
}

/// The same for a plain thread, with no use of the clock.
fn spin_until(condition: impl Fn() -> bool) {
    while !condition() {
        std::thread::sleep(support::MS);
    }
}

#[derive(Clone, Default)]
struct Counter(Arc<AtomicUsize>);

impl Counter {
    fn add(&self) -> usize {
        self.0.fetch_add(1, SeqCst) + 1
    }

    fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// A value that adds one when it is dropped.
    fn on_drop(&self) -> OnDrop<impl FnMut() + Send + Sync + use<>> {
        let counter = self.clone();
        OnDrop(move || _ = counter.add())
    }
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

fn panic_of<T>(code: impl FnOnce() -> T) -> String {
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(code)).err().expect("it panics");
    payload
        .downcast_ref::<&str>()
        .map_or_else(|| payload.downcast_ref::<String>().unwrap().clone(), |&text| text.into())
}

#[cfg(feature = "macros")]
#[test]
fn the_main_attribute_runs_either_colour_in_a_runtime_that_ends_with_it() {
    static LEFT_BEHIND: AtomicUsize = AtomicUsize::new(0);

    #[hueless::main(workers = 3)]
    fn plain() -> usize {
        let guard = OnDrop(|| _ = LEFT_BEHIND.fetch_add(1, SeqCst));
        hueless::go(move || drop((hueless::cancel::cancelled().wait(), guard)));
        hueless::Handle::current().workers()
    }

    /// Documented and public.
    #[hueless::main]
    pub async fn fallible() -> Result<u32, Box<dyn std::error::Error + Send + Sync>> {
        Ok(hueless::spawn(async { "x" }).await?.parse()?)
    }

    assert_eq!((support::guarded(plain), LEFT_BEHIND.load(SeqCst)), (3, 1));
    assert!(support::guarded(fallible).unwrap_err().is::<std::num::ParseIntError>());
}
