//! Phases, ticks, microtasks and an engine's jobs.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use hueless::event_loop::{JobQueue, LocalHandle};

use crate::fixtures::{Log, panic_of, with_loop};

fn here() -> LocalHandle {
    LocalHandle::current().unwrap()
}

#[test]
fn the_phases_come_in_nodes_order() {
    with_loop(|event_loop| {
        let log = Log::default();
        event_loop.queue_close(log.says("close"));
        event_loop.set_immediate(log.says("check"));
        thread_local!(static POSTED: Cell<Option<Log>> = const { Cell::new(None) });
        POSTED.set(Some(log.clone()));
        event_loop.remote().post(|| POSTED.take().unwrap().add("poll")).unwrap();
        let task = log.says("task");
        event_loop.spawn(async move { task() });
        event_loop.queue_pending(log.says("pending"));
        event_loop.set_timeout(Duration::ZERO, log.says("timer"));
        event_loop.queue_microtask(log.says("microtask"));
        event_loop.next_tick(log.says("tick"));
        event_loop.run().unwrap();
        assert_eq!(log.take(), "tick microtask timer pending task poll check close");
    });
}

#[test]
fn the_first_timers_microtasks_run_before_the_second_timer() {
    with_loop(|event_loop| {
        let log = Log::default();
        for name in ["a", "b"] {
            let [timer, first, second] = [0, 1, 2].map(|step| log.says(format!("{name}{step}")));
            event_loop.set_timeout(Duration::ZERO, move || {
                timer();
                here().queue_microtask(move || {
                    first();
                    here().queue_microtask(second);
                });
            });
        }
        event_loop.run().unwrap();
        assert_eq!(log.take(), "a0 a1 a2 b0 b1 b2");
    });
}

#[test]
fn a_checkpoint_follows_each_poll_of_a_task() {
    with_loop(|event_loop| {
        let log = Log::default();
        for name in ["a", "b"] {
            let log = log.clone();
            event_loop.spawn(async move {
                here().queue_microtask(log.says(format!("{name}-microtask")));
                hueless::yield_now().await;
                log.add(name);
            });
        }
        event_loop.run().unwrap();
        assert_eq!(log.take(), "a-microtask b-microtask a b");
    });
}

#[test]
fn a_tick_from_a_microtask_waits_for_all_the_microtasks() {
    with_loop(|event_loop| {
        let log = Log::default();
        let [late_tick, nested_tick, nested_microtask] = ["t3", "t2", "m2"].map(|name| log.says(name));
        event_loop.enter(|| {
            here().queue_microtask(|| {
                here().next_tick(late_tick);
                here().queue_microtask(nested_microtask);
            });
            here().queue_microtask(log.says("m1"));
            here().next_tick(|| here().next_tick(nested_tick));
            here().next_tick(log.says("t1"));
        });
        assert_eq!(log.take(), "t1 t2 m1 m2 t3");
    });
}

#[test]
fn a_task_can_ask_for_a_checkpoint_and_a_tick_cannot() {
    with_loop(|event_loop| {
        let log = Log::default();
        let inner = log.clone();
        let task = event_loop.spawn(async move {
            let first = inner.clone();
            here().next_tick(move || {
                here().checkpoint();
                first.add(format!("first:{:?}", hueless::cancel::check()));
            });
            here().next_tick(inner.says("second"));
            here().checkpoint();
            inner.add(format!("task:{}", hueless::cancel::check().is_err()));
        });
        task.cancel();
        event_loop.next_tick(log.says("outside"));
        event_loop.checkpoint();
        assert_eq!(log.take(), "");
        event_loop.run().unwrap();
        assert_eq!(log.take(), "outside first:Ok(()) second task:true");
    });
}

#[derive(Default)]
struct Engine {
    jobs: RefCell<VecDeque<Box<dyn FnOnce()>>>,
    on_rejection: Cell<Option<Box<dyn FnOnce()>>>,
}

impl JobQueue for Engine {
    fn run_job(&self) -> bool {
        let job = self.jobs.borrow_mut().pop_front();
        job.map(|job| job()).is_some()
    }

    fn drained(&self) -> bool {
        self.on_rejection.take().map(|handler| handler()).is_some()
    }
}

#[test]
fn an_engines_jobs_run_after_ticks_and_its_rejections_after_both() {
    with_loop(|event_loop| {
        let (log, engine) = (Log::default(), Rc::new(Engine::default()));
        event_loop.set_job_queue(engine.clone());
        let inner = log.clone();
        event_loop.set_immediate(move || {
            let (log, last_job) = (inner, engine.clone());
            let (tick, job, rejection) =
                (log.says("job's-tick"), log.says("handler's-job"), log.says("rejection"));
            engine.on_rejection.set(Some(Box::new(move || {
                rejection();
                last_job.jobs.borrow_mut().push_back(Box::new(job));
            })));
            engine.jobs.borrow_mut().push_back(Box::new(|| here().next_tick(tick)));
            engine.jobs.borrow_mut().push_back(Box::new(log.says("job")));
            here().next_tick(log.says("tick"));
        });
        event_loop.set_immediate(log.says("next"));
        event_loop.run().unwrap();
        assert_eq!(log.take(), "tick job job's-tick rejection handler's-job next");
    });
}

#[test]
fn jobs_that_a_stop_has_left_keep_the_loop_from_sleeping() {
    with_loop(|event_loop| {
        let engine = Rc::new(Engine::default());
        event_loop.set_job_queue(engine.clone());
        let stop_with_a_job = || {
            let (engine, (done, is_done)) = (engine.clone(), hueless::channel::oneshot::channel());
            event_loop.set_immediate(move || {
                engine.jobs.borrow_mut().push_back(Box::new(|| _ = done.send(())));
                here().stop();
            });
            is_done
        };
        assert_eq!(event_loop.block_on(stop_with_a_job()), Ok(()));
        let _is_done = stop_with_a_job();
        event_loop.step();
        assert_eq!(event_loop.timeout(), Some(Duration::ZERO));
    });
}

#[test]
fn what_a_phase_queues_for_itself_waits_for_the_next_turn() {
    type Queue = fn(Box<dyn FnOnce()>);
    fn again(queue: Queue) {
        queue(Box::new(move || again(queue)));
    }
    with_loop(|event_loop| {
        again(|next| _ = here().set_timeout(Duration::ZERO, next));
        again(|next| here().queue_pending(next));
        again(|next| _ = here().spawn(async { next() }));
        again(|next| _ = here().set_immediate(next));
        again(|next| here().queue_close(next));
        event_loop.spawn(async {
            loop {
                hueless::yield_now().await;
            }
        });
        let slept = event_loop.spawn(hueless::time::sleep(Duration::from_millis(2)));
        assert_eq!(event_loop.block_on(slept).unwrap(), Ok(()));
    });
}

#[test]
fn a_stop_runs_nothing_more_and_loses_nothing() {
    with_loop(|event_loop| {
        let log = Log::default();
        let tick = log.says("tick");
        event_loop.set_timeout(Duration::ZERO, || {
            here().next_tick(tick);
            here().stop();
        });
        event_loop.set_timeout(Duration::ZERO, log.says("timer"));
        event_loop.set_immediate(log.says("immediate"));
        event_loop.run().unwrap();
        assert_eq!(log.take(), "");

        event_loop.stop();
        event_loop.run().unwrap();
        assert_eq!(log.take(), "");

        event_loop.run().unwrap();
        assert_eq!(log.take(), "tick timer immediate");
    });
}

#[test]
fn a_callbacks_panic_leaves_run_and_the_loop_goes_on_from_there() {
    with_loop(|event_loop| {
        let log = Log::default();
        let (mut calls, second) = (0, log.says("second-call"));
        let interval = event_loop.set_interval(Duration::ZERO, move || {
            calls += 1;
            assert!(calls > 1, "the first call");
            second();
            here().stop();
        });
        event_loop.set_timeout(Duration::ZERO, log.says("timer"));
        assert_eq!(panic_of(|| event_loop.run()), "the first call");
        event_loop.run().unwrap();
        assert_eq!(log.take(), "timer second-call");
        assert!(interval.is_pending());
    });
}

#[test]
fn driving_a_loop_from_inside_itself_panics() {
    with_loop(|event_loop| {
        let message = event_loop.enter(|| panic_of(|| event_loop.run()));
        assert_eq!(message, "hueless: event loop \"main\" is driven from inside itself");
        assert_eq!(event_loop.enter(|| 1), 1);
    });
}
