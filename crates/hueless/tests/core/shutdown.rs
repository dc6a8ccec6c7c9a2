//! A shutdown always ends: it cancels, waits, drops what it can, and leaks and reports the rest.

use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Waker};

use hueless::cancel::Reason;
use hueless::report::{Report, TaskId, WaitKind};
use hueless::time::sleep;
use hueless::{
    Cancelled, JoinHandle, Runtime, go, prelude::*, spawn, spawn_blocking, spawn_thread, yield_now,
};

use crate::support::tasks::{
    COLOURS, Colour, Count, Flag, Gate, hold_for_ever, join_all, on_drop, own_waker,
};
use crate::support::{FOR_EVER, HANG, MS, Reports, eventually, guarded, one_thread, run, run_with};

fn patient() -> hueless::Builder {
    Runtime::builder().workers(2).grace_period(HANG)
}

/// Shuts down after `main` with a short grace period. Returns its result, and the tasks reported as left.
fn left_by<T: Send + 'static>(main: impl FnOnce() -> T + Send + 'static) -> (T, Vec<TaskId>) {
    let reports = Reports::default();
    let result = run_with(reports.attach(Runtime::builder().workers(2).grace_period(10 * MS)), main);
    let report = reports.wait_for(|report| matches!(report, Report::LeftAtShutdown { .. }));
    let Report::LeftAtShutdown { count, tasks, .. } = report else { unreachable!() };
    assert_eq!(count, tasks.len(), "{tasks:?}");
    (result, tasks.iter().map(|task| task.id).collect())
}

fn was_shut_down<T>(task: JoinHandle<T>) -> bool {
    task.wait().err().and_then(|error| error.cancelled()).map(Cancelled::reason) == Some(Reason::Shutdown)
}

#[test]
fn every_task_is_cancelled_and_has_ended_when_the_drop_returns() {
    let reports = Reports::default();
    let tasks = run_with(reports.attach(patient()), || {
        let mut tasks = Vec::from(COLOURS.map(|colour| colour.park(sleep(FOR_EVER))));
        tasks.extend(COLOURS.map(|colour| colour.start(sleep(FOR_EVER))));
        tasks.extend([spawn_blocking(|| sleep(FOR_EVER).wait()), spawn_thread(|| sleep(FOR_EVER).wait())]);
        tasks
    });
    for task in tasks {
        assert!(task.is_finished());
        assert_eq!(task.wait().unwrap().unwrap_err().reason(), Reason::Shutdown);
    }
    assert!(!reports.all().iter().any(|report| matches!(report, Report::LeftAtShutdown { .. })));
}

#[test]
fn cleanup_may_spawn_and_wait_during_the_grace_period() {
    for colour in COLOURS {
        let task = run_with(patient(), move || {
            colour.park(async {
                sleep(FOR_EVER).await.unwrap_err();
                hueless::blocking(|| std::thread::sleep(5 * MS));
                go(|| {
                    yield_now().wait();
                    sleep(MS).wait()
                })
                .await
            })
        });
        assert!(task.is_finished());
        assert_eq!(task.wait().unwrap().unwrap().unwrap_err().reason(), Reason::Shutdown);
    }
}

#[test]
fn an_async_task_that_outstays_the_grace_period_is_reported_and_dropped() {
    let drops = Count::default();
    let held = drops.on_drop();
    let (task, left) = left_by(|| Colour::Async.park(hold_for_ever(held)));
    assert_eq!(left, [task.id()]);
    assert!(guarded(|| was_shut_down(task)));
    assert_eq!(drops.get(), 1);
}

#[test]
fn an_async_task_that_yields_for_ever_is_dropped() {
    let (task, left) = left_by(|| {
        Colour::Async.park(async {
            loop {
                yield_now().await;
            }
        })
    });
    assert_eq!(left, [task.id()]);
    assert!(guarded(|| was_shut_down::<()>(task)));
}

#[test]
fn a_fiber_that_outstays_the_grace_period_is_leaked_whole_and_can_still_end() {
    let (release, drops) = (Gate::new(), Count::default());
    let (released, held) = (release.opened(), drops.on_drop());
    let (fiber, left) = left_by(|| {
        Colour::Plain.park(async move {
            let _held = held;
            released.await;
            (sleep(MS).await.unwrap_err().reason(), was_shut_down(go(|| ())))
        })
    });
    assert_eq!((left, drops.get()), (vec![fiber.id()], 0));
    release.open();
    assert_eq!(guarded(|| fiber.wait().unwrap()), (Reason::Shutdown, true));
    assert_eq!(drops.get(), 1);
}

#[test]
fn a_leaked_fiber_may_block_on_another() {
    let (release, second_ran) = (Gate::new(), Gate::new());
    let (first, second) = (release.opened(), release.opened());
    let (awaited, opened) = (second_ran.clone(), second_ran.clone());
    let (fibers, _) = left_by(|| {
        let first = Colour::Plain.park(async move { (first.await, awaited.block_until_open()).1 });
        [first, Colour::Plain.park(async move { (second.await, opened.open()).1 })]
    });
    release.open();
    guarded(|| join_all(fibers));
}

#[cfg(target_os = "linux")]
#[test]
fn a_leaked_fiber_that_yields_starts_no_threads() {
    let release = Gate::new();
    let released = release.opened();
    let (fiber, _) = left_by(|| {
        Colour::Plain.park(async move {
            released.await;
            let threads = (0..200).map(|_| (yield_now().wait(), crate::support::tasks::kernel_thread()).1);
            threads.collect::<std::collections::HashSet<_>>().len()
        })
    });
    release.open();
    assert!(guarded(|| fiber.wait().unwrap()) <= 3);
}

#[test]
fn a_stuck_thread_does_not_keep_the_shutdown_from_ending() {
    type Start = fn(Box<dyn FnOnce() + Send>) -> JoinHandle<()>;
    let starts: [Start; 3] = [|job| go(job), |job| spawn_blocking(job), |job| spawn_thread(job)];
    for start in starts {
        let (began, release, reports) = (Gate::new(), Gate::new(), Reports::default());
        let (tell, released) = (began.clone(), release.clone());
        let task = run_with(reports.attach(Runtime::builder().grace_period(MS)), move || {
            let task = start(Box::new(move || {
                tell.open();
                released.block_until_open();
            }));
            began.opened().wait();
            task
        });
        reports.wait_for(|report| matches!(report, Report::LeftAtShutdown { count: 1, .. }));
        release.open();
        guarded(|| task.wait().unwrap());
    }
}

#[test]
fn the_report_says_what_each_task_waits_for() {
    let (reports, release) = (Reports::default(), Gate::new());
    let released = release.opened();
    let builder = one_thread().grace_period(200 * MS);
    run_with(reports.attach(builder), || {
        let child = Colour::Async.park(released);
        drop(Colour::Plain.park(child));
    });
    let report = reports.wait_for(|report| matches!(report, Report::LeftAtShutdown { .. }));
    let Report::LeftAtShutdown { tasks, .. } = &report else { unreachable!() };
    // A task that the cancel has woken, and that has not had its turn yet, waits for nothing.
    assert!(matches!(tasks[0].waits_for, Some(WaitKind::Foreign) | None), "{report}");
    assert!(matches!(tasks[1].waits_for, Some(WaitKind::Join) | None), "{report}");
    assert!(report.to_string().starts_with("2 tasks did not end"), "{report}");
}

#[test]
fn tasks_that_spawn_for_ever_do_not_keep_the_shutdown_from_ending() {
    fn breed(generations: Count, _heirloom: impl Send + 'static) {
        generations.add();
        go(move || breed(generations, _heirloom));
    }
    let (generations, drops) = (Count::default(), Count::default());
    let heirloom = drops.on_drop();
    run_with(Runtime::builder().workers(2).grace_period(10 * MS).on_report(|_| ()), move || {
        breed(generations.clone(), heirloom);
        eventually(|| generations.get() > 100);
    });
    eventually(|| drops.get() == 1);
}

#[test]
fn a_runtime_can_be_dropped_by_its_own_task() {
    for on_pool in [false, true] {
        guarded(move || {
            let runtime = patient().build().unwrap();
            let (handle, sleeper) = (runtime.handle().clone(), runtime.spawn(sleep(FOR_EVER)));
            let last_act = move || {
                drop(runtime);
                sleep(FOR_EVER).wait()
            };
            let task = if on_pool { handle.spawn_blocking(last_act) } else { handle.go(last_act) };
            for task in [task, sleeper] {
                assert_eq!(task.wait().unwrap().unwrap_err().reason(), Reason::Shutdown);
            }
        });
    }
}

#[test]
fn a_task_can_run_and_drop_another_runtime() {
    let inner =
        || Runtime::builder().workers(1).build().unwrap().run(|| go(|| sleep(MS).wait()).wait().unwrap());
    assert_eq!(run(1, move || go(inner).wait().unwrap()), Ok(()));
}

#[test]
fn a_panic_in_main_still_shuts_down() {
    guarded(|| {
        let (tell, tasks) = mpsc::channel();
        let main = || {
            tell.send(Colour::Plain.park(sleep(FOR_EVER))).unwrap();
            panic!("in main")
        };
        assert!(std::panic::catch_unwind(|| hueless::run(main)).is_err());
        assert_eq!(tasks.recv().unwrap().wait().unwrap().unwrap_err().reason(), Reason::Shutdown);
    });
}

#[test]
fn a_task_spawned_afterwards_is_dropped_and_joins_as_cancelled() {
    guarded(|| {
        let handle = patient().build().unwrap().handle().clone();
        let (drops, ran) = (Count::default(), Flag::default());
        let job = || {
            let (held, ran) = (drops.on_drop(), ran.clone());
            move || {
                ran.set();
                drop(held);
            }
        };
        let in_future = job();
        assert!(was_shut_down(handle.spawn(async { in_future() })));
        assert!(was_shut_down(handle.go(job())) && was_shut_down(handle.spawn_blocking(job())));
        assert!(was_shut_down(handle.run(|| spawn_thread(job()))));
        assert_eq!((drops.get(), ran.is_set()), (4, false));
        assert_eq!(handle.run(|| (hueless::blocking(|| 1), sleep(MS).wait())), (1, Ok(())));
    });
}

#[test]
fn no_task_is_lost_when_spawns_race_the_shutdown() {
    guarded(|| {
        for _ in 0..30 {
            let runtime = Runtime::builder().workers(2).grace_period(MS).on_report(|_| ()).build().unwrap();
            let (handle, started) = (runtime.handle().clone(), Gate::new());
            let began = started.opened();
            let spawner = std::thread::spawn(move || {
                loop {
                    let sleeper = handle.spawn(sleep(FOR_EVER));
                    let others = [handle.go(|| yield_now().wait()), handle.spawn_blocking(|| ())];
                    started.open();
                    let refused = others.map(was_shut_down).contains(&true);
                    sleeper.cancel();
                    if was_shut_down(sleeper) || refused {
                        break;
                    }
                }
            });
            began.wait();
            drop(runtime);
            spawner.join().unwrap();
        }
    });
}

#[test]
fn wakers_and_handles_outlive_the_runtime() {
    let reports = Reports::default();
    let (waker, finished, panicked) = run_with(reports.attach(patient()), || {
        (spawn(own_waker()).wait().unwrap(), go(|| 5), go(|| panic!("found late")))
    });
    waker.wake_by_ref();
    waker.wake();
    finished.abort();
    assert_eq!(finished.wait().unwrap(), 5);
    drop(panicked);
    reports.wait_for(|report| matches!(report, Report::UnobservedPanic { .. }));
}

#[test]
fn a_sleep_outlives_the_runtime_that_armed_it() {
    let begin = || {
        let mut timer = sleep(100 * MS);
        let _ = Pin::new(&mut timer).poll(&mut Context::from_waker(Waker::noop()));
        timer
    };
    for timer in run(1, move || [begin(), go(begin).wait().unwrap()]) {
        let deadline = timer.deadline();
        assert_eq!(guarded(|| timer.wait()), Ok(()));
        assert!(std::time::Instant::now() >= deadline);
    }
}

#[test]
fn a_thread_that_sleeps_through_the_shutdown_still_wakes() {
    guarded(|| {
        let (runtime, parked) = (patient().build().unwrap(), Gate::new());
        let (handle, tell) = (runtime.handle().clone(), parked.clone());
        let sleeper = std::thread::spawn(move || {
            handle.run(|| {
                let _even_if_never_pending = on_drop(|| tell.open());
                tell.open_when_pending(sleep(100 * MS)).wait()
            })
        });
        parked.opened().wait();
        drop(runtime);
        assert_eq!(sleeper.join().unwrap(), Ok(()));
    });
}

#[test]
fn a_destructor_that_joins_another_dropped_closure_does_not_hang_the_shutdown() {
    let (release, builder) = (Gate::new(), Runtime::builder().max_blocking_threads(1).grace_period(MS));
    let released = release.clone();
    run_with(builder.on_report(|_| ()), || {
        spawn_blocking(move || released.block_until_open());
        let (tell, second) = mpsc::channel::<JoinHandle<()>>();
        let joins = on_drop(move || drop(second.recv().unwrap().wait()));
        spawn_blocking(|| drop(joins));
        tell.send(spawn_blocking(|| ())).unwrap();
    });
    release.open();
}

#[test]
fn a_shutdown_is_not_taken_for_a_deadline() {
    guarded(|| {
        let (runtime, parked) = (patient().build().unwrap(), Gate::new());
        let (handle, sleeping) = (runtime.handle().clone(), parked.open_when_pending(sleep(300 * MS)));
        let limited = hueless::time::timeout(FOR_EVER, async { sleeping.wait() });
        let sleeper = std::thread::spawn(move || handle.block_on(limited));
        eventually(|| parked.is_open() || sleeper.is_finished());
        drop(runtime);
        assert_ne!(sleeper.join().unwrap().unwrap().map_err(Cancelled::reason), Err(Reason::Deadline));
    });
}

#[test]
fn cleanup_that_an_aborted_task_starts_still_runs() {
    let starts: [fn(Count); 4] = [
        |done| drop(spawn_blocking(move || (std::thread::sleep(150 * MS), done.add()))),
        |done| drop(spawn_thread(move || (std::thread::sleep(150 * MS), done.add()))),
        |done| drop(go(move || done.add())),
        |done| drop(spawn(hueless::cancel::shield_async(async move { (sleep(150 * MS).await, done.add()) }))),
    ];
    let (done, reports) = (Count::default(), Reports::default());
    let counted = done.clone();
    // Under an emulator, starting these threads can take long enough to be a stall.
    let builder = Runtime::builder().workers(2).max_blocking_threads(1).stall_threshold(FOR_EVER);
    run_with(reports.attach(builder), move || {
        let cleans_up =
            on_drop(move || starts.repeat(2).into_iter().for_each(|start| start(counted.clone())));
        Colour::Async.park(hold_for_ever(cleans_up));
    });
    assert_eq!(done.get(), 8);
    assert!(matches!(reports.all()[..], [Report::LeftAtShutdown { count: 1, .. }]), "{:?}", reports.all());
}

#[test]
fn every_job_that_is_left_behind_is_named() {
    let (reports, release) = (Reports::default(), Gate::new());
    let builder = Runtime::builder().workers(1).max_blocking_threads(1).grace_period(10 * MS);
    let runtime = reports.attach(builder).build().unwrap();
    let job = || {
        let release = release.clone();
        move || release.block_until_open()
    };
    let (handle, mut ids) = (runtime.handle().clone(), Vec::new());
    ids.extend(
        [runtime.spawn_blocking(job()), runtime.spawn_blocking(job()), runtime.run(|| spawn_thread(job()))]
            .map(|job| job.id()),
    );
    eventually(|| runtime.dump().groups.iter().map(|group| group.count).sum::<usize>() == 3);
    drop(runtime);
    ids.push(handle.spawn_blocking(job()).id());
    ids.push(handle.run(|| spawn_thread(job())).id());
    release.open();
    let named = |report| if let Report::LeftAtShutdown { tasks, .. } = report { tasks } else { Vec::new() };
    assert_eq!(reports.all().into_iter().flat_map(named).map(|task| task.id).collect::<Vec<_>>(), ids);
}

#[test]
fn a_backlog_of_jobs_does_not_prolong_a_shutdown() {
    let (reports, done) = (Reports::default(), Count::default());
    let counted = done.clone();
    run_with(
        reports.attach(Runtime::builder().workers(1).max_blocking_threads(1).grace_period(MS)),
        move || {
            for counted in std::iter::repeat_n(counted, 5000) {
                spawn_blocking(move || (std::thread::sleep(10 * MS), counted.add()));
            }
        },
    );
    let [Report::LeftAtShutdown { tasks, .. }] = &reports.all()[..] else { panic!("{:?}", reports.all()) };
    assert!(done.get() < 5000 && done.get() + tasks.len() >= 5000);
}
