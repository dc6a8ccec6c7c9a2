//! What happens when one of the threads that run no tasks cannot be started.

use std::path::Path;
use std::pin::pin;
use std::process::Stdio;
use std::sync::{Arc, mpsc};
use std::task::Context;

use hueless::event_loop::EventLoop;
use hueless::process::Command;
use hueless::report::Report;
use hueless::sync::Mutex;
use hueless::time::sleep;
use hueless::{go, prelude::*, spawn_blocking, yield_now};

use crate::faults::{allow_threads, refuse_pidfd};
use crate::support::process::descriptors;
use crate::support::tasks::{COLOURS, Gate, join_all, waker};
use crate::support::{MS, alone, eventually, run, run_with, switching};

#[test]
fn contended_locks_work_without_their_watchdog() {
    async fn count(counter: Arc<Mutex<usize>>) {
        for _ in 0..100 {
            let mut count = counter.lock().await.unwrap();
            yield_now().await;
            *count += 1;
        }
    }
    alone(&[], || {
        run_with(switching(2).on_report(|_| ()), || {
            // Making a fiber takes a thread for a moment, so enough are made first.
            let release = Gate::new();
            let fibers: Vec<_> = (0..80).map(|_| COLOURS[1].park(release.opened())).collect();
            release.open();
            join_all(fibers);
            allow_threads(0);
            let counter = Arc::new(Mutex::new(0));
            join_all((0..8).map(|number| COLOURS[number % 2].start(count(counter.clone()))));
            assert_eq!(*counter.try_lock().unwrap(), 800);
        });
    });
}

#[test]
fn a_swallowed_wake_up_is_passed_on_without_the_watchdog() {
    static MUTEX: Mutex<()> = Mutex::new(());
    alone(&[], || {
        run(1, || {
            allow_threads(0);
            let (held, mut abandoned) = (MUTEX.try_lock(), MUTEX.lock());
            assert!(futures::FutureExt::now_or_never(&mut abandoned).is_none());
            let behind = COLOURS[0].park(async { MUTEX.lock().await.is_ok() });
            drop(held);
            assert!(behind.wait().unwrap());
        });
    });
}

#[test]
fn a_hook_that_has_to_run_on_the_monitor_may_still_sleep() {
    alone(&[], || {
        let (tell, slept) = mpsc::channel();
        let hook = move |report: &Report| {
            if matches!(report, Report::Stall { .. }) {
                _ = tell.send(sleep(MS).wait());
            }
        };
        run_with(switching(1).stall_threshold(5 * MS).on_report(hook), || {
            allow_threads(0);
            assert_eq!(go(move || slept.recv()).wait().unwrap(), Ok(Ok(())));
        });
    });
}

#[test]
fn a_waker_may_sleep_on_a_monitor_that_can_have_no_successor() {
    alone(&[], || {
        run(1, || {
            allow_threads(0);
            let (tell, slept) = mpsc::channel();
            let sleeps = waker(move || _ = tell.send(sleep(MS).wait()));
            // The monitor fires this thread's timers. One that is due before it is armed calls no waker.
            let _timer = loop {
                let mut timer = Box::pin(sleep(5 * MS));
                if timer.as_mut().poll(&mut Context::from_waker(&sleeps)).is_pending() {
                    break timer;
                }
            };
            assert_eq!(slept.recv(), Ok(Ok(())));
        });
    });
}

#[test]
fn an_event_loop_needs_no_thread_but_its_own() {
    alone(&[], || {
        run(1, || {
            allow_threads(0);
            assert_eq!(EventLoop::new().unwrap().block_on(sleep(MS)), Ok(()));
        });
    });
}

#[test]
#[cfg(feature = "inspect")]
fn an_inspector_without_its_thread_is_an_error_and_one_with_it_needs_no_more() {
    use std::io::{Read, Write};

    use crate::support::process::threads;

    const WORKER_AND_MONITOR: usize = 2;
    alone(&[], || {
        let (before, build) = ((threads(), descriptors()), || switching(1).inspect("127.0.0.1:0").build());
        allow_threads(WORKER_AND_MONITOR);
        let error = build().unwrap_err().to_string();
        assert!(
            error.contains("inspector") && error.contains(&format!("os error {}", libc::EAGAIN)),
            "{error}"
        );
        eventually(|| (threads(), descriptors()) == before);

        allow_threads(WORKER_AND_MONITOR + 1);
        let runtime = build().unwrap();
        runtime.start_recording();
        runtime.go(|| ()).wait().unwrap();
        let mut client = std::net::TcpStream::connect(runtime.inspector_address().unwrap()).unwrap();
        client.write_all(b"GET /trace HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        let mut answer = String::new();
        client.read_to_string(&mut answer).unwrap();
        assert!(answer.contains("traceEvents") && answer.ends_with("\r\n0\r\n\r\n"), "{answer}");
    });
}

#[test]
fn a_dropped_child_that_found_no_reaper_is_reaped_with_the_next() {
    alone(&[], || {
        run(1, || {
            let [first, second] =
                [(); 2].map(|()| Command::new("cat").stdin(Stdio::piped()).spawn().wait().unwrap());
            let entries = [&first, &second].map(|child| format!("/proc/{}", child.id()));
            for (mut child, threads) in [(first, 0), (second, usize::MAX)] {
                let _keeps_it_running = child.stdin.take();
                allow_threads(threads);
                drop(child);
            }
            eventually(|| !entries.iter().any(|entry| Path::new(entry).exists()));
        });
    });
}

#[test]
fn a_wait_for_a_child_that_had_no_pidfd_and_no_thread_can_be_repeated() {
    alone(&[], || {
        refuse_pidfd();
        run(1, || {
            let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().wait().unwrap();
            let input = child.stdin.take();
            allow_threads(0);
            assert_eq!(child.status().wait().unwrap_err().raw_os_error(), Some(libc::EAGAIN));
            allow_threads(usize::MAX);
            let mut status = pin!(child.status());
            assert!(futures::FutureExt::now_or_never(&mut status).is_none());
            drop(input);
            assert!(status.wait().unwrap().success());
        });
    });
}

#[test]
fn a_shutdown_with_no_thread_to_help_still_drops_the_closures_that_never_began() {
    alone(&[], || {
        let (has_begun, release) = (Gate::new(), Gate::new());
        let (begins, released) = (has_begun.clone(), release.clone());
        let builder = switching(1).max_blocking_threads(1).grace_period(MS).on_report(|_| ());
        let queued = run_with(builder, move || {
            spawn_blocking(move || (begins.open(), released.block_until_open()));
            has_begun.opened().wait();
            allow_threads(0);
            spawn_blocking(|| ())
        });
        assert!(queued.wait().unwrap_err().is_cancelled());
        release.open();
    });
}

#[test]
fn a_signal_listener_without_a_thread_is_an_error() {
    use hueless::signal::{Signal, Signals};
    alone(&[], || {
        allow_threads(0);
        Signals::new(&[Signal::HANGUP]).unwrap_err();
        allow_threads(1);
        Signals::new(&[Signal::HANGUP]).unwrap();
    });
}
