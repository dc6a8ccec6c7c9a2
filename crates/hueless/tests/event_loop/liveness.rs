//! When a loop ends, sleeps, and is ended.

use std::future::pending;
use std::sync::mpsc;
use std::time::Duration;

use hueless::Runtime;
use hueless::cancel::{self, Reason};
use hueless::channel::oneshot;
use hueless::event_loop::{EventLoop, on_pool};
use hueless::prelude::*;
use hueless::time::sleep;

use crate::fixtures::{Log, quiet_loop, with_loop};
use crate::support::{FOR_EVER, MS, Reports, guarded, run_with, switching};

#[test]
fn what_is_unreferenced_runs_only_while_something_else_keeps_the_loop_alive() {
    with_loop(|event_loop| {
        let log = Log::default();
        event_loop.set_timeout(Duration::ZERO, log.says("timer")).set_referenced(false);
        event_loop.set_immediate(log.says("immediate")).set_referenced(false);
        event_loop.set_interval(FOR_EVER, || ()).set_referenced(false);
        let task = log.says("task");
        event_loop.spawn_unreferenced(async move {
            task();
            loop {
                hueless::yield_now().await;
            }
        });
        event_loop.run().unwrap();
        assert_eq!(log.take(), "");

        event_loop.queue_close(log.says("close"));
        event_loop.run().unwrap();
        assert_eq!(log.take(), "timer task immediate close");
    });
}

#[test]
fn the_end_of_an_unreferenced_task_does_not_count_against_a_referenced_one() {
    with_loop(|event_loop| {
        let background = event_loop.spawn_unreferenced(async {});
        let waiting = event_loop.spawn(pending::<()>());
        event_loop.block_on(background).unwrap();
        assert!(event_loop.is_alive());
        waiting.abort();
        event_loop.run().unwrap();
        assert!(waiting.is_finished());
    });
}

#[test]
fn a_task_that_another_thread_settles_keeps_the_loop_alive() {
    with_loop(|event_loop| {
        let (log, (settle, promise)) = (Log::default(), oneshot::channel());
        let inner = log.clone();
        event_loop.spawn(async move { inner.add(promise.await.unwrap()) });
        std::thread::spawn(move || {
            std::thread::sleep(100 * MS);
            settle.send("settled")
        });
        event_loop.run().unwrap();
        assert_eq!(log.take(), "settled");
    });
}

#[test]
fn a_post_is_never_missed_between_it_and_the_drop_of_its_guard() {
    with_loop(|event_loop| {
        let (order, orders) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        std::thread::spawn(|| orders.into_iter().for_each(|order| order()));
        for round in 0..2000 {
            let (remote, alive, (ran, runs)) =
                (event_loop.remote(), event_loop.keep_alive(), mpsc::channel());
            let post = move || {
                remote.post(move || ran.send(round).unwrap()).unwrap();
                drop(alive);
            };
            order.send(Box::new(post)).unwrap();
            event_loop.run().unwrap();
            assert_eq!(runs.try_recv(), Ok(round));
        }
    });
}

#[test]
fn the_last_guard_to_go_ends_the_run() {
    with_loop(|event_loop| {
        let first = event_loop.remote().keep_alive();
        let second = first.clone();
        drop(first);
        assert!(event_loop.is_alive());
        event_loop.set_immediate(|| _ = std::thread::spawn(move || drop(second)));
        event_loop.run().unwrap();
        assert!(!event_loop.is_alive());
    });
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_loop_and_the_monitor_never_wake() {
    use crate::support::{alone, eventually, process};
    alone(&[], || {
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new().name("hueless-test".into()).spawn(move || {
            let event_loop = EventLoop::builder().stall_threshold(4 * MS).build().unwrap();
            event_loop.set_interval(FOR_EVER, || ()).set_referenced(false);
            event_loop.enter(|| sender.send(event_loop.keep_alive()).unwrap());
            event_loop.run()
        });
        let alive = receiver.recv().unwrap();
        eventually(|| {
            let before = process::switches_if_asleep();
            std::thread::sleep(300 * MS);
            before.is_some() && process::switches_if_asleep() == before
        });
        let threads = process::threads();
        drop(alive);
        thread.unwrap().join().unwrap().unwrap();
        eventually(|| process::threads() == threads - 1);
    });
}

#[test]
fn a_cancel_of_the_caller_ends_run_and_does_not_reach_the_loops_tasks() {
    with_loop(|event_loop| {
        let task = event_loop.spawn(sleep(FOR_EVER));
        assert_eq!(cancel::with_timeout(5 * MS, || event_loop.run()).unwrap_err().reason(), Reason::Deadline);
        let slept = cancel::with_timeout(5 * MS, || event_loop.block_on(sleep(FOR_EVER)));
        assert_eq!(slept.unwrap_err().reason(), Reason::Deadline);
        assert!(event_loop.step() && !task.is_finished());
    });
}

#[test]
fn a_shutdown_ends_a_loop_on_one_of_the_runtimes_threads() {
    guarded(|| {
        let reports = Reports::default();
        let runtime = reports.attach(Runtime::builder().workers(1).grace_period(FOR_EVER)).build().unwrap();
        let (started, start) = mpsc::channel();
        let thread = runtime.run(|| {
            hueless::spawn_thread(move || {
                let event_loop = quiet_loop();
                started.send(event_loop.spawn(pending::<()>())).unwrap();
                event_loop.run()
            })
        });
        let task = start.recv().unwrap();
        drop(runtime);
        assert_eq!(thread.wait().unwrap().unwrap_err().reason(), Reason::Shutdown);
        assert!(task.wait().unwrap_err().is_cancelled());
        assert!(reports.all().is_empty(), "{:?}", reports.all());
    });
}

#[test]
fn a_loop_on_a_thread_of_the_users_outlives_its_runtime() {
    guarded(|| {
        let runtime = Runtime::builder().workers(1).grace_period(FOR_EVER).build().unwrap();
        let event_loop = runtime.run(quiet_loop);
        let task = event_loop.spawn(async { (sleep(5 * MS).await, on_pool(async {}).await) });
        event_loop.enter(|| drop(runtime));
        let (slept, hopped) = event_loop.block_on(task).unwrap();
        assert_eq!((slept, hopped.unwrap_err().reason()), (Ok(()), Reason::Shutdown));
    });
}

#[test]
fn a_loop_needs_a_thread_to_itself() {
    run_with(switching(1), || {
        let on_a_worker = hueless::go(|| EventLoop::new().unwrap_err().to_string()).wait().unwrap();
        assert!(on_a_worker.contains("spawn_thread"), "{on_a_worker}");

        assert!(hueless::go(|| hueless::without_switching(EventLoop::new).is_err()).wait().unwrap());

        let first = quiet_loop();
        assert_eq!(EventLoop::new().unwrap_err().to_string(), "this thread already has event loop \"main\"");
        drop(first);
        quiet_loop();
    });
}
