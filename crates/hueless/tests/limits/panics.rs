//! A panic in code that the runtime calls for its own reasons harms nobody else.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Context;

use futures::FutureExt;
use hueless::channel::{self, watch};
use hueless::net::UnixStream;
use hueless::report::Report;
use hueless::sync::{Event, Semaphore};
use hueless::{SharedHandle, cancel, go, prelude::*, spawn, yield_now};

use crate::faults::allow_threads;
use crate::support::tasks::{Colour, Count, Gate, hold_for_ever, on_drop, waker};
use crate::support::{MS, Reports, alone, eventually, in_child, run, run_with, switching};

#[test]
fn a_waker_that_panics_costs_the_next_waiter_nothing() {
    /// Two wait, and the first one's waker panics when `release` wakes both.
    #[track_caller]
    fn check<F: Future>(wait: impl Fn() -> F, release: impl FnOnce()) {
        let (panics, wakes) = (Count::default(), Count::default());
        let counted = panics.clone();
        let wakers = [waker(move || panic!("in wake {}", counted.add())), wakes.waker()];
        let _waits = wakers.map(|waker| {
            let mut wait = Box::pin(wait());
            assert!(wait.poll_unpin(&mut Context::from_waker(&waker)).is_pending());
            wait
        });
        release();
        eventually(|| panics.get() > 0 && wakes.get() > 0);
    }

    alone(&[("RUST_BACKTRACE", "0")], || {
        let reports = Reports::default();
        run_with(reports.attach(switching(1)), || {
            let (sender, receiver) = channel::unbounded::<()>();
            check(|| receiver.recv(), || drop(sender));
            let (sender, receiver) = watch::channel(0);
            check(|| async { receiver.clone().changed().await }, || sender.send(1));
            let semaphore = Semaphore::new(0);
            check(|| semaphore.acquire(), || semaphore.add_permits(2));
            let event = Event::new();
            check(|| event.until_set(), || event.set());
            let source = cancel::Source::new();
            check(|| async { source.token().cancelled().await }, || source.cancel());
            let (near, far) = UnixStream::pair().unwrap();
            check(|| async { near.as_async().read(&mut [0]).await }, || (&far).write_all(b"ab").unwrap());
            let release = Gate::new();
            let shared = SharedHandle::new(spawn(release.opened()));
            check(|| shared.clone(), || release.open());
        });
        assert_eq!(
            reports.all().iter().filter(|report| matches!(report, Report::WakerPanic { .. })).count(),
            7
        );
    });
}

#[test]
fn a_message_whose_destructor_panics_leaves_the_others_dropped_and_the_senders_woken() {
    alone(&[("RUST_BACKTRACE", "0")], || {
        run(1, || {
            let ((sender, receiver), drops) = (channel::bounded::<Box<dyn Send>>(2), Count::default());
            assert!(sender.try_send(Box::new(on_drop(|| panic!("in drop")))).is_ok());
            assert!(sender.try_send(Box::new(drops.on_drop())).is_ok());
            let waiting = Colour::Async.park(async move { sender.send(Box::new(())).await.is_err() });
            assert!(catch_unwind(AssertUnwindSafe(|| drop(receiver))).is_err());
            assert_eq!(drops.get(), 1);
            assert!(waiting.wait().unwrap());
        });
    });
}

#[test]
fn destructors_and_a_hook_that_panic_do_not_stop_a_shutdown() {
    let errors = alone(&[("RUST_BACKTRACE", "0")], || {
        let (drops, builder) = (Count::default(), switching(2).grace_period(MS));
        let counted = drops.clone();
        run_with(builder.on_report(|_| panic!("in the hook")), move || {
            for _ in 0..10 {
                Colour::Async.park(hold_for_ever((on_drop(|| panic!("in drop")), counted.on_drop())));
            }
        });
        eventually(|| drops.get() == 10);
    });
    assert!(errors.contains("did not end within the grace period"), "{errors}");
}

#[test]
fn a_hook_that_panics_on_the_monitor_does_not_end_the_rescues() {
    alone(&[("RUST_BACKTRACE", "0")], || {
        let (reported, release) = (Gate::new(), Gate::new());
        let reports = reported.clone();
        let hook = move |_: &Report| {
            reports.open();
            panic!("in the hook");
        };
        run_with(switching(1).stall_threshold(5 * MS).on_report(hook), move || {
            // So that the monitor has to call the hook itself.
            allow_threads(0);
            let released = release.clone();
            let blocker = go(move || released.block_until_open());
            reported.opened().wait();
            allow_threads(usize::MAX);
            go(move || release.open());
            blocker.wait().unwrap();
        });
    });
}

#[test]
fn a_destructor_that_panics_while_a_fiber_unwinds_aborts_as_on_a_thread() {
    let output = in_child(&[], || {
        // The usual hook would take a backtrace of the second, which is slow.
        std::panic::set_hook(Box::new(|panic| eprintln!("{panic}")));
        run_with(switching(1), || {
            let fiber = go(|| {
                let _guard = on_drop(|| panic!("the second"));
                yield_now().wait();
                panic!("the first");
            });
            drop(fiber.wait());
        });
    });
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.signal(), Some(libc::SIGABRT), "{errors}");
    assert!(errors.contains("the first") && errors.contains("the second"), "{errors}");
}
